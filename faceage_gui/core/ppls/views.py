"""Training and test views, rendered from a 3D head."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image, IndexArray
from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.ppls.gabor import BACKGROUND_LEVEL, JET_LENGTH, VIEW_SIZE_PX, ComplexArray, compute_jets
from faceage_gui.core.render.rasteriser import Raster, rasterise_triangles

ORTHOGRAPHIC_DISTANCE_MM = 1e5
"""A camera distance at which the projection is effectively orthographic, as in the paper."""
ADULT_VIEW_HEIGHT_MM = 272.0
"""The smallest view height that contains the chin and the nose at any pose."""
_TEXTURE_SIZE_PX = 256
_DEPTH_TOLERANCE_MM = 1.0
_PROGRESS_INTERVAL_VIEWS = 32


@dataclass(frozen=True, eq=False)
class Views:
    """Samples at M poses.

    points: (M, N, 2) pixels, including occluded ones. is_occluded: (M, N). jets: (M, N, 40), or None without texture.
    """

    points: FloatArray
    is_occluded: BoolArray
    jets: ComplexArray | None

    @property
    def landmarks(self) -> FloatArray:
        """`points`, with NaN where occluded."""
        return np.where(self.is_occluded[..., None], np.nan, self.points)

    def __getitem__(self, rows: slice | IndexArray) -> Views:
        return Views(self.points[rows], self.is_occluded[rows], None if self.jets is None else self.jets[rows])


@dataclass(frozen=True, eq=False)
class ViewRenderer:
    """Renders 128 px square views of a head rotated about its origin in front of `camera`.

    vertices: (V, 3) mm. landmarks: (N, 3) mm on the surface. texture: the colour atlas.
    """

    vertices: FloatArray
    mesh: HeadMesh
    landmarks: FloatArray
    camera: Camera
    texture: Image | None = None

    def compute_occlusion(self, angles: FloatArray) -> BoolArray:
        """Return an (N,) mask of the landmarks that are self-occluded at `angles` (3,)."""
        camera = self.camera.replace_pose(Pose(*angles))
        return self._test_landmark_depth(self._rasterise_head(camera), camera)

    def render_image(self, angles: FloatArray) -> Image:
        """Render the (128, 128) uint8 grey view at `angles` (3,)."""
        return self._sample_texture(self._rasterise_head(self.camera.replace_pose(Pose(*angles))))

    def render_views(self, angles: FloatArray, is_exact: bool = False, progress: Progress = ignore_progress) -> Views:
        """Render views at `angles` (M, 3), with rounded points and occlusion, or with neither if `is_exact`."""
        points = np.empty((len(angles), len(self.landmarks), 2))
        is_occluded = np.zeros(points.shape[:2], bool)
        jets = None if self.texture is None else np.empty((*is_occluded.shape, JET_LENGTH), np.complex64)
        for view_index, pose in enumerate(angles.tolist()):
            camera = self.camera.replace_pose(Pose(*pose))
            points[view_index] = camera.project_points(self.landmarks)
            if is_exact and jets is None:
                continue
            if view_index % _PROGRESS_INTERVAL_VIEWS == 0:
                progress(view_index / len(angles), "Rendering views")
            raster = self._rasterise_head(camera)
            if not is_exact:
                points[view_index], is_occluded[view_index] = (
                    np.rint(points[view_index]),
                    self._test_landmark_depth(raster, camera),
                )
            if jets is not None:
                visible_points = np.where(is_occluded[view_index, :, None], np.nan, points[view_index])
                jets[view_index] = compute_jets(self._sample_texture(raster), visible_points)
        return Views(points, is_occluded, jets)

    def _rasterise_head(self, camera: Camera) -> Raster:
        return rasterise_triangles(
            *camera.project_with_depth(self.vertices),
            self.mesh.triangles,
            (VIEW_SIZE_PX, VIEW_SIZE_PX),
            cull_back_faces=True,
        )

    def _test_landmark_depth(self, raster: Raster, camera: Camera) -> BoolArray:
        image_points, depth = camera.project_with_depth(self.landmarks)
        x, y = np.clip(image_points, 0, VIEW_SIZE_PX - 2).astype(int).T
        surface_depth = np.maximum.reduce([raster.depth[y + dy, x + dx] for dy in (0, 1) for dx in (0, 1)])
        return depth > surface_depth + _DEPTH_TOLERANCE_MM

    def _sample_texture(self, raster: Raster) -> Image:
        texels = raster.interpolate_values(
            self._texel_coordinates, self.mesh.uv_triangles, fill_value=-2 * _TEXTURE_SIZE_PX
        )
        return cv2.remap(self._grey_texture, texels, None, cv2.INTER_LINEAR, borderValue=BACKGROUND_LEVEL)  # type: ignore[call-overload]

    @cached_property
    def _texel_coordinates(self) -> FloatArray:
        return np.clip(self.mesh.uv * _TEXTURE_SIZE_PX - 0.5, 0, _TEXTURE_SIZE_PX - 1).astype(np.float32)

    @cached_property
    def _grey_texture(self) -> Image:
        """The texture downsampled to about the views' resolution, so that fine detail does not alias into the jets."""
        assert self.texture is not None
        grey = cv2.cvtColor(self.texture, cv2.COLOR_RGB2GRAY)
        return cv2.resize(grey, (_TEXTURE_SIZE_PX, _TEXTURE_SIZE_PX), interpolation=cv2.INTER_AREA)


def create_view_camera(
    height_mm: float = ADULT_VIEW_HEIGHT_MM, distance_mm: float = ORTHOGRAPHIC_DISTANCE_MM
) -> Camera:
    """Create a camera at `distance_mm` whose view spans `height_mm` about the head's origin."""
    return Camera.from_framing((VIEW_SIZE_PX, VIEW_SIZE_PX), Pose(), height_mm, distance_mm)
