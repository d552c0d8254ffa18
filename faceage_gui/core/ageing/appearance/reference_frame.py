"""The reference frame: a small shape-normalised face image, made by a piecewise-affine warp to the mean face mesh."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image, IndexArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.imaging.colour import to_log
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.imaging.filters import compute_signed_distance, make_pixel_grid, sample_bilinear
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.parser import FaceParsing
from faceage_gui.core.render.rasteriser import Raster, rasterise_triangles

FRAME_SIZE = (176, 208)
FRAME_SHAPE = FRAME_SIZE[::-1]
EYE_CORNER_POSITIONS = np.array([[37.5, 76.0], [137.5, 76.0]])
"""The outer eye corners in the frame. A pixel is about 0.9 mm of an adult's face."""
MESH_POINT_COUNT = 468
_SKIN_TONE_INDICES = (50, 280, 5, 151)  # cheeks, nose and forehead: rarely occluded
_SKIN_TONE_SIGMA_PX = 11
_FOREHEAD_EXTENSION_PX = 14
_BOUNDARY_SCALE = 1.5  # of the face oval
_MAX_SOURCE_OVERSAMPLING = 1.3
_FACE_CLASSES = [FaceClass.SKIN, FaceClass.BEARD, FaceClass.EYEWEAR]
_OCCLUSION_DILATION_PX = (9, 9)
_TEMPLE_WIDTH_PX, _BROW_MARGIN_PX = 12, 5


def append_boundary_points(points: FloatArray) -> FloatArray:
    """Append to the face mesh `points` (468+, 2) an enlarged face oval, which extends the warp beyond the outline."""
    mesh = points[:MESH_POINT_COUNT, :2]
    centre = mesh[face_mesh_indices.FACE_OVAL].mean(axis=0)
    return np.vstack([mesh, centre + _BOUNDARY_SCALE * (mesh[face_mesh_indices.FACE_OVAL] - centre)])


@dataclass(frozen=True, eq=False)
class ReferenceFrame:
    """mean_points: (468, 2) in frame pixels. triangles: (T, 3) indices into `append_boundary_points(mean_points)`."""

    mean_points: FloatArray
    triangles: IndexArray

    @cached_property
    def _raster(self) -> Raster:
        vertices = append_boundary_points(self.mean_points)
        return rasterise_triangles(vertices, np.ones(len(vertices)), self.triangles, FRAME_SIZE)

    def compute_image_coordinates(self, points: FloatArray) -> FloatArray:
        """Return the (H, W, 2) coordinates of each frame pixel in an image whose face mesh is at `points`."""
        return self._raster.interpolate_values(append_boundary_points(points), self.triangles, fill_value=-1)

    def compute_frame_coordinates(self, points: FloatArray, size: tuple[int, int]) -> FloatArray:
        """Return the (h, w, 2) frame coordinates of an image of `size`; outside the boundary they are out of range."""
        vertices = append_boundary_points(points)
        raster = rasterise_triangles(vertices, np.ones(len(vertices)), self.triangles, size)
        # Extrapolate radially, so that interpolation across the boundary never yields coordinates on the face.
        radial = make_pixel_grid(size[::-1]) - vertices[MESH_POINT_COUNT:].mean(axis=0)
        radius = np.linalg.norm(radial, axis=2, keepdims=True) + 1e-6
        exterior = np.divide(FRAME_SIZE, 2) + 2 * max(FRAME_SIZE) * radial / radius
        interior = raster.interpolate_values(append_boundary_points(self.mean_points), self.triangles)
        return np.where(raster.mask[..., None], interior, exterior).astype(np.float32)

    def warp_to_frame(self, image: Image, points: FloatArray, parsing: FaceParsing | None = None) -> Image:
        """Warp the face at `points` to (H, W, 4) uint8.

        Alpha is 255 on the face inside `image`, except where its `parsing` shows the forehead or temples occluded.
        """
        vertices = append_boundary_points(points)
        box = Crop.from_image(image).compute_bounding_box(vertices)
        face_height = np.linalg.norm(vertices[face_mesh_indices.CHIN] - vertices[face_mesh_indices.FOREHEAD])
        frame_face_height = (
            self.mean_points[face_mesh_indices.CHIN, 1] - self.mean_points[face_mesh_indices.FOREHEAD, 1]
        )
        scale = _MAX_SOURCE_OVERSAMPLING * frame_face_height / max(float(face_height), 1.0)
        crop = Crop.from_box(box, max(2, round(max(box[2] - box[0], box[3] - box[1]) * min(1.0, scale))))
        coordinates = self.compute_image_coordinates(crop.from_photo(points[:, :2]))
        source, border = crop.extract_image(image), cv2.BORDER_REPLICATE
        face = cv2.remap(source, coordinates, None, cv2.INTER_CUBIC, None, border)  # type: ignore[call-overload]
        is_visible = (
            self.face_mask & (coordinates >= 0).all(axis=2) & (coordinates <= np.subtract(crop.size, 1)).all(axis=2)
        )
        if parsing is not None:
            is_visible &= ~self._compute_occlusion_mask(parsing, crop.to_photo(coordinates))
        return np.dstack([face, is_visible.view(np.uint8) * 255])

    def _compute_occlusion_mask(self, parsing: FaceParsing, photo_coordinates: FloatArray) -> BoolArray:
        """Mask hair, headwear and background. The networks are trained with holes only inside `_hairline_mask`."""
        face_probability = parsing.probabilities[..., _FACE_CLASSES].sum(axis=2)
        is_occluded = sample_bilinear(face_probability, parsing.crop.from_photo(photo_coordinates)) < 0.5
        kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, _OCCLUSION_DILATION_PX)
        return (cv2.dilate((is_occluded & self._hairline_mask).view(np.uint8), kernel) > 0) & self._hairline_mask

    def compute_skin_tone(self, values: FloatArray, is_visible: BoolArray) -> FloatArray:
        """Return the (C,) mean of `values` (H, W, C), weighted by `skin_tone_weights` where `is_visible`."""
        weight = (self.skin_tone_weights * is_visible + 1e-6).ravel()
        return (weight @ values.reshape(len(weight), -1) / weight.sum()).astype(np.float32)

    def normalise_skin_tone(self, face: Image) -> FloatArray:
        """Convert `warp_to_frame` output to network input (1, H, W, 4): log colour minus skin tone, and visibility."""
        log_colour, is_visible = to_log(np.ascontiguousarray(face[..., :3])), face[..., 3] > 127
        normalised = (log_colour - self.compute_skin_tone(log_colour, is_visible)) * is_visible[..., None]
        return np.dstack([normalised, is_visible]).astype(np.float32)[None]

    def rasterise_polygons(self, *polygons: list[int]) -> BoolArray:
        mask = np.zeros(FRAME_SHAPE, np.uint8)
        for indices in polygons:
            cv2.fillPoly(mask, [np.rint(self.mean_points[indices] * 8).astype(np.int32)], (1,), shift=3)
        return mask > 0

    @cached_property
    def face_mask(self) -> BoolArray:
        """(H, W) the face, up to the typical hairline."""
        oval = self.rasterise_polygons(face_mesh_indices.FACE_OVAL)
        oval[:-_FOREHEAD_EXTENSION_PX] |= oval[_FOREHEAD_EXTENSION_PX:].copy()
        return compute_signed_distance(oval) > 1

    @cached_property
    def eye_mask(self) -> BoolArray:
        return self.rasterise_polygons(*(lid[:9] + lid[:8:-1] for lid in face_mesh_indices.EYELIDS))

    @cached_property
    def skin_tone_weights(self) -> FloatArray:
        squared_distances = (
            (make_pixel_grid(FRAME_SHAPE)[:, :, None] - self.mean_points[list(_SKIN_TONE_INDICES)]) ** 2
        ).sum(axis=3)
        return np.exp(-squared_distances / (2 * _SKIN_TONE_SIGMA_PX**2)).sum(axis=2).astype(np.float32)

    @cached_property
    def _hairline_mask(self) -> BoolArray:
        rows = make_pixel_grid(FRAME_SHAPE)[..., 1]
        is_near_outline = compute_signed_distance(self.face_mask) < _TEMPLE_WIDTH_PX
        temples = is_near_outline & (rows < self.mean_points[face_mesh_indices.SUBNASALE, 1])
        return (rows < self.mean_points[face_mesh_indices.BROWS[0], 1].min() - _BROW_MARGIN_PX) | temples
