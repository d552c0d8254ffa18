"""Face averaging and prototype-based transforms in 2D (Rowland and Perrett)."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image
from faceage_gui.core.geometry.transforms import (
    align_points_2d,
    apply_affine,
    compute_affine_scale,
    estimate_similarity_2d,
    invert_affine,
)
from faceage_gui.core.imaging.colour import to_uint8
from faceage_gui.core.imaging.filters import blur_gaussian, make_pixel_grid, resize_array
from faceage_gui.core.render.rasteriser import rasterise_triangles

# The flow is computed on a coarse grid, with about this many nodes across the face or the image.
_FLOW_NODES_PER_FACE, _FLOW_NODES_PER_IMAGE = 300, 1500
Size = tuple[int, int]
_PREFILTER_MIN_SCALE = 1.5
_INNER_RING_MARGIN = 0.3  # fraction of the face's extent
_MIN_FLOW_SIGMA_NODES = 0.3
_EXTENT_PER_FLOW_SIGMA = 600
_EXTENT_PER_FEATHER_SIGMA = 40


@dataclass(frozen=True, eq=False)
class DelineatedImage:
    """A photo and its (N, 2) points."""

    image: Image
    points: FloatArray

    @property
    def size(self) -> Size:
        return self.image.shape[1], self.image.shape[0]


def downscale_face(face: DelineatedImage, max_side: float) -> DelineatedImage:
    size = np.rint(np.multiply(face.size, min(1, max_side / max(face.size)))).astype(int).clip(1)
    return DelineatedImage(resize_array(face.image, tuple(size[::-1])), (face.points + 0.5) * size / face.size - 0.5)


def warp_face(face: DelineatedImage, target_points: FloatArray, size: Size) -> Image:
    """Warp `face` piecewise-affinely to `target_points` in an image of `size`; far from them, by a similarity."""
    if (scale := compute_affine_scale(estimate_similarity_2d(target_points, face.points))) > _PREFILTER_MIN_SCALE:
        face = downscale_face(face, max(face.size) / scale)
    sample_coordinates = _compute_sampling_map(face.points, target_points, size)
    return cv2.remap(face.image, sample_coordinates, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _compute_sampling_map(source: FloatArray, target: FloatArray, size: Size) -> FloatArray:
    """Return the (H, W, 2) sampling map of the warp from `source` to `target` points."""
    from scipy.spatial import Delaunay

    is_finite = np.isfinite(source + target).all(axis=1)
    source, target = source[is_finite], target[is_finite]
    low, high = target.min(axis=0), target.max(axis=0)
    ring = np.array([(x, y) for x in np.linspace(-1, 1, 5) for y in np.linspace(-1, 1, 5) if 1 in (abs(x), abs(y))])
    extent = (high - low).max()
    inner_ring = ring * ((high - low) / 2 + _INNER_RING_MARGIN * extent)
    boundary_points = (low + high) / 2 + np.vstack([inner_ring, ring * (2 * extent + 4 * max(size))])
    nodes = np.vstack([target, boundary_points])
    similarity = estimate_similarity_2d(target, source)
    residuals = np.vstack([source - apply_affine(target, similarity), np.zeros_like(boundary_points)])
    step = 2 ** int(np.log2(max(1, extent / _FLOW_NODES_PER_FACE, max(size) / _FLOW_NODES_PER_IMAGE)))
    grid_size = (size[0] // step + 2, size[1] // step + 2)
    triangles = Delaunay(nodes).simplices
    raster = rasterise_triangles(nodes / step, np.ones(len(nodes)), triangles, grid_size)
    sigma = max(_MIN_FLOW_SIGMA_NODES, extent / step / _EXTENT_PER_FLOW_SIGMA)
    residual_flow = blur_gaussian(raster.interpolate_values(residuals, triangles), sigma)
    sample_coordinates = residual_flow + cv2.transform(make_pixel_grid(grid_size[::-1]), similarity * (step, step, 1))
    return cv2.warpAffine(sample_coordinates, np.eye(2, 3) * step, size)


def align_face(face: DelineatedImage, target_points: FloatArray, size: Size) -> DelineatedImage:
    """Align `face` to `target_points` by a similarity transform."""
    points = align_points_2d(face.points, target_points)
    return DelineatedImage(warp_face(face, points, size), points)


def average_faces(faces: Iterable[DelineatedImage], mean_points: FloatArray, size: Size) -> DelineatedImage:
    """Return the mean of `faces`, each warped to `mean_points`. Only one photo is in memory at a time."""
    total, face_count = np.zeros((size[1], size[0], 3), np.float32), 0
    for face in faces:
        total += warp_face(face, mean_points, size)
        face_count += 1
    return DelineatedImage(to_uint8(total / face_count), mean_points)


def transform_face(
    face: DelineatedImage,
    start: DelineatedImage,
    end: DelineatedImage,
    shape_weight: float,
    colour_weight: float,
    is_skin: BoolArray | None = None,
) -> DelineatedImage:
    """Add to `face` the difference from `start` to `end`, scaled by `shape_weight` and `colour_weight`.

    Colour changes within the convex hull of the points that `is_skin` (N,) selects; by default, of all points.
    """
    start_points = align_points_2d(start.points, face.points)
    # Remove the similarity component from the shape difference.
    end_points = apply_affine(end.points, invert_affine(estimate_similarity_2d(start_points, end.points)))
    points = face.points + shape_weight * np.nan_to_num(end_points - start_points)
    image = warp_face(face, points, face.size) if shape_weight else face.image
    if not colour_weight:
        return DelineatedImage(image, points)
    colour_difference = warp_face(end, points, face.size).astype(np.float32) - warp_face(start, points, face.size)
    weight = colour_weight * _compute_hull_mask(points if is_skin is None else points[is_skin], face.size)
    return DelineatedImage(to_uint8(image.astype(np.float32) + colour_difference * weight[..., None]), points)


def _compute_hull_mask(points: FloatArray, size: Size) -> FloatArray:
    """Return the (H, W) feathered convex hull of `points`, which keeps the background's colour unchanged."""
    if np.isnan(points).all():
        return np.zeros(size[::-1], np.float32)
    hull = cv2.convexHull(np.rint(points[np.isfinite(points[:, 0])]).astype(np.int32))
    mask = cv2.fillConvexPoly(np.zeros(size[::-1], np.float32), hull, (1.0,))
    return blur_gaussian(mask, max(1.0, float(np.ptp(hull, axis=0).max()) / _EXTENT_PER_FEATHER_SIGMA))
