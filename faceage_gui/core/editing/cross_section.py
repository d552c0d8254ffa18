"""Sagittal cross-sections: the outer contour of a mesh in a plane of constant x."""

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray

SAMPLE_SPACING_MM = 0.5
# The view is from below: from the front, the nose would occlude its base and the chin the throat.
_VIEW_ANGLE_RADIANS = np.radians(28)
_TRIANGLE_EDGES = np.array([[0, 1], [1, 2], [2, 0]])
_KERNEL_RADIUS_SIGMAS = 3


def compute_sagittal_section(vertices: FloatArray, triangles: IndexArray, x: float) -> FloatArray:
    """Compute the outer contour (N, 3) mm of the mesh at `x`, excluding the mouth cavity and the nostrils.

    Samples run from top to bottom, `SAMPLE_SPACING_MM` apart.
    """
    segments = _intersect_plane(vertices, triangles, x)
    cos, sin = np.cos(_VIEW_ANGLE_RADIANS), np.sin(_VIEW_ANGLE_RADIANS)
    view_rotation = np.array([[cos, -sin], [sin, cos]])
    contour = _compute_upper_envelope(segments @ view_rotation)[::-1] @ view_rotation.T
    contour = contour[: contour[:, 0].argmin() + 1]  # past the lowest point lies the inside of the open neck
    arc_length = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(contour, axis=0), axis=1))])
    sample_positions = np.arange(0, arc_length[-1], SAMPLE_SPACING_MM)
    y, z = (np.interp(sample_positions, arc_length, column) for column in contour.T)
    return np.column_stack([np.full(len(sample_positions), x), y, z])


def smooth_section(values: FloatArray, sigma_mm: float) -> FloatArray:
    """Smooth `values` (N, C), sampled along a section, with a Gaussian of `sigma_mm`."""
    from scipy.ndimage import gaussian_filter1d  # slow to import, and not needed at start-up

    radius = int(np.ceil(_KERNEL_RADIUS_SIGMAS * sigma_mm / SAMPLE_SPACING_MM))
    return gaussian_filter1d(values, sigma_mm / SAMPLE_SPACING_MM, axis=0, mode="nearest", radius=radius)


def _intersect_plane(vertices: FloatArray, triangles: IndexArray, x: float) -> FloatArray:
    """Intersect the mesh with the plane at `x`, and return segments (S, 2, 2): two endpoints of (y, z)."""
    plane_side = (vertices[:, 0] > x).view(np.uint8)
    positive_count = plane_side[triangles[:, 0]] + plane_side[triangles[:, 1]] + plane_side[triangles[:, 2]]
    edges = triangles[(positive_count == 1) | (positive_count == 2)][:, _TRIANGLE_EDGES]
    start, end = vertices[edges[plane_side[edges[..., 0]] != plane_side[edges[..., 1]]].T].astype(float)
    fraction = (x - start[:, :1]) / (end[:, :1] - start[:, :1])
    return (start + fraction * (end - start))[:, 1:].reshape(-1, 2, 2)


def _compute_upper_envelope(segments: FloatArray) -> FloatArray:
    """Sample the maximum second coordinate of `segments` (S, 2, 2) at ascending steps of the first, as (M, 2)."""
    spacing = SAMPLE_SPACING_MM / 2
    first_rows = np.ceil(segments[..., 0].min(axis=1) / spacing).astype(int)
    row_counts = np.ceil(segments[..., 0].max(axis=1) / spacing).astype(int) - first_rows
    segment_indices = np.repeat(np.arange(len(segments)), row_counts)
    segment_starts = np.repeat(np.cumsum(row_counts) - row_counts, row_counts)
    rows = first_rows[segment_indices] + np.arange(len(segment_indices)) - segment_starts
    start, direction = segments[segment_indices, 0], segments[segment_indices, 1] - segments[segment_indices, 0]
    envelope = np.full(np.ptp(rows) + 1, -np.inf)
    depth = start[:, 1] + (rows * spacing - start[:, 0]) / direction[:, 0] * direction[:, 1]
    np.maximum.at(envelope, rows - rows.min(), depth)
    covered_rows = np.flatnonzero(np.isfinite(envelope))
    return np.column_stack([(covered_rows + rows.min()) * spacing, envelope[covered_rows]])
