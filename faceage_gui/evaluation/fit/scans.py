"""The surface distance from a 3D scan to a fitted head, after similarity alignment."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.geometry.transforms import estimate_similarity_transform
from faceage_gui.core.render.rasteriser import rasterise_triangles

_FACE_RADIUS_MM = 75
_GRID_SPACING_MM = 3
_ORTHOGRAPHIC_DEPTH_MM = 1e5
"""At this depth the rasteriser's perspective correction is negligible."""
_ICP_ITERATION_COUNT = 60
_CANDIDATE_TRIANGLE_COUNT = 16


def load_scan_points(path: Path) -> FloatArray:
    """Read `vertices_mm` and `triangles` from the NumPy archive at `path`, and return `sample_face_points` of them."""
    with np.load(path) as scan:
        return sample_face_points(scan["vertices_mm"].astype(float), scan["triangles"])


def sample_face_points(vertices: FloatArray, triangles: IndexArray) -> FloatArray:
    """Return (N, 3) mm: the frontmost surface at each node of a 3 mm grid in x and y, within 75 mm of the nose tip."""
    nose_tip, side = _get_nose_tip(vertices), 2 * _FACE_RADIUS_MM // _GRID_SPACING_MM
    grid_points = (vertices[:, :2] - nose_tip[:2] + _FACE_RADIUS_MM) / _GRID_SPACING_MM
    raster = rasterise_triangles(grid_points, _ORTHOGRAPHIC_DEPTH_MM - vertices[:, 2], triangles, (side, side))
    points = raster.interpolate_values(vertices, triangles)[raster.mask].astype(float)
    return points[np.linalg.norm(points - nose_tip, axis=1) < _FACE_RADIUS_MM]


def measure_scan_distance(scan_points: FloatArray, vertices: FloatArray, triangles: IndexArray) -> float:
    """Return the mean distance, in the scan's mm, from `scan_points` (N, 3) to the mesh's surface.

    The mesh is aligned to the scan by similarity ICP, starting with the nose tips superimposed.
    """
    from trimesh.triangles import closest_point  # takes 1 s to import

    corners = vertices[triangles].astype(float)
    centroid_tree = KDTree(corners.mean(axis=1))

    def find_closest_points(points: FloatArray) -> FloatArray:
        triangle_indices = np.ravel(centroid_tree.query(points, _CANDIDATE_TRIANGLE_COUNT)[1])
        candidates = closest_point(corners[triangle_indices], np.repeat(points, _CANDIDATE_TRIANGLE_COUNT, axis=0))
        candidates = candidates.reshape(len(points), -1, 3)
        return candidates[np.arange(len(points)), np.linalg.norm(candidates - points[:, None], axis=2).argmin(axis=1)]

    # The scan's points move into the mesh's frame, so that the tree is built once.
    points, scale = scan_points + _get_nose_tip(vertices) - _get_nose_tip(scan_points), 1.0
    for _ in range(_ICP_ITERATION_COUNT):
        scale, rotation, translation = estimate_similarity_transform(find_closest_points(points), scan_points)
        points = (scan_points - translation) @ rotation / scale
    return scale * float(np.linalg.norm(find_closest_points(points) - points, axis=1).mean())


def _get_nose_tip(points: FloatArray) -> FloatArray:
    return points[points[:, 2].argmax()]
