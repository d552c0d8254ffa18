"""The fitted mesh projected into a crop of its photo."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.imaging.filters import make_pixel_grid
from faceage_gui.core.render.atlas import compute_view_cosine
from faceage_gui.core.render.draw import rasterise_view
from faceage_gui.core.render.rasteriser import Raster

_MAX_CROP_SIDE_PX = 416
_CROP_CORNERS_MM = np.array([[-210, 190], [210, 190], [210, -300], [-210, -300]])
"""Relative to the head's origin, with margins for voluminous hair and the shoulders."""


@dataclass(frozen=True, eq=False)
class ProjectedHead:
    """`vertices` (V, 3) are at adult scale, so that thresholds in mm suit every head. `camera` projects to `crop`."""

    model: HeadModel
    vertices: FloatArray
    camera: Camera
    crop: Crop

    @staticmethod
    def from_fit(model: HeadModel, fit: Fit, view_index: int, crop: Crop) -> ProjectedHead:
        adult_fit = fit.rescale_head(1.0)
        camera = crop.transform_camera(adult_fit.views[view_index].camera)
        return ProjectedHead(model, adult_fit.compute_vertices(view_index), camera, crop)

    @staticmethod
    def from_photo(model: HeadModel, fit: Fit, view_index: int, photo: Image) -> ProjectedHead:
        """Project into a crop of `photo` that contains the hair, neck and shoulders."""
        uncropped = ProjectedHead.from_fit(model, fit, view_index, Crop.from_image(photo))
        up = uncropped.up_direction
        corners = uncropped.origin + _CROP_CORNERS_MM @ np.array([(-up[1], up[0]), up]) * uncropped.pixels_per_mm
        crop = Crop.from_box(uncropped.crop.compute_bounding_box(corners), _MAX_CROP_SIDE_PX)
        return ProjectedHead.from_fit(model, fit, view_index, crop)

    @cached_property
    def origin(self) -> FloatArray:
        """(2,) image point of the head's origin, between the ears."""
        return self.camera.project_points(np.zeros(3))

    @cached_property
    def up_direction(self) -> FloatArray:
        """(2,) unit vector towards the top of the head."""
        direction = self.camera.rotation[:2, 1] * (1, -1)
        return direction / max(float(np.linalg.norm(direction)), 1e-9)

    @property
    def distance_mm(self) -> float:
        """Depth of the head's origin along the optical axis."""
        return float(-self.camera.translation[2])

    @property
    def pixels_per_mm(self) -> float:
        return float(self.camera.focal_length / self.distance_mm)

    @cached_property
    def raster(self) -> Raster:
        return rasterise_view(self.vertices, self.model.mesh.triangles, self.camera, self.crop.size)

    @cached_property
    def image_points(self) -> FloatArray:
        """(V, 2) projected vertices."""
        return self.camera.project_points(self.vertices)

    @cached_property
    def normals(self) -> FloatArray:
        return compute_vertex_normals(self.vertices, self.model.mesh.triangles)

    @cached_property
    def view_cosine(self) -> FloatArray:
        """(V,) cosine between each vertex normal and the direction to the camera centre."""
        return compute_view_cosine(self.vertices, self.normals, self.camera)

    @cached_property
    def height_map_mm(self) -> FloatArray:
        """(h, w) millimetres above the origin, in the image plane."""
        return self.compute_height_mm(make_pixel_grid(self.crop.shape))

    @cached_property
    def lateral_map_mm(self) -> FloatArray:
        """(h, w) millimetres to the right of the origin, in the image plane."""
        right = np.array([-self.up_direction[1], self.up_direction[0]]) / self.pixels_per_mm
        return make_pixel_grid(self.crop.shape) @ right.astype(np.float32) - np.float32(self.origin @ right)

    def compute_height_mm(self, image_points: FloatArray) -> FloatArray:
        up = self.up_direction / self.pixels_per_mm
        return image_points @ up.astype(np.float32) - np.float32(self.origin @ up)

    def get_landmarks(self, indices: list[int]) -> FloatArray:
        """Return the (N, 3) positions on the mesh of the face-mesh landmarks at `indices`."""
        return self.model.landmark_embedding[indices].interpolate_values(self.vertices)

    @cached_property
    def chin_height_mm(self) -> float:
        """The chin's value in `height_map_mm`."""
        return self._compute_landmark_height_mm([face_mesh_indices.CHIN])

    @cached_property
    def mouth_height_mm(self) -> float:
        return self._compute_landmark_height_mm(face_mesh_indices.MOUTH_CORNERS)

    @cached_property
    def brow_height_mm(self) -> float:
        return self._compute_landmark_height_mm(face_mesh_indices.BROWS[0] + face_mesh_indices.BROWS[1])

    def _compute_landmark_height_mm(self, indices: list[int]) -> float:
        return float(self.compute_height_mm(self.camera.project_points(self.get_landmarks(indices))).mean())

    def interpolate_values(self, values: FloatArray) -> FloatArray:
        """Render per-vertex `values` as an image, 0 outside the mesh."""
        return self.raster.interpolate_values(values, self.model.mesh.triangles)

    def render_region(self, name: str) -> FloatArray:
        return self.interpolate_values(self.model.mesh.regions[name])
