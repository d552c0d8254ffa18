"""Cubic Bézier curves through landmarks."""

from functools import lru_cache

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.landmarks.scheme import Curves


@lru_cache(maxsize=16)
def get_segment_indices(curves: Curves) -> IndexArray:
    """Return (S, 4) point indices of each segment: its predecessor, its two ends and its successor."""
    rows = []
    for curve in curves:
        if len(set(curve)) < 2:
            continue
        is_closed = curve[0] == curve[-1]
        padded = (curve[-2 if is_closed else 0], *curve, curve[1 if is_closed else -1])
        rows += [padded[index : index + 4] for index in range(len(curve) - 1)]
    return np.array(rows, int).reshape(-1, 4)


def compute_bezier_control_points(points: FloatArray, curves: Curves) -> FloatArray:
    """Return (S, 4, 2) cubic control points, omitting segments that end at a missing point.

    Each handle is a third of its own segment's length, so that unevenly spaced points form no loop.
    """
    before, start, end, after = points[get_segment_indices(curves)].transpose(1, 0, 2)
    handle_length = np.linalg.norm(end - start, axis=1, keepdims=True) / 3
    direction = _normalise_vectors(end - start)
    start_tangent = _normalise_vectors(_normalise_vectors(start - before) + direction)
    end_tangent = _normalise_vectors(direction + _normalise_vectors(after - end))
    control_points = np.stack(
        [start, start + handle_length * start_tangent, end - handle_length * end_tangent, end], axis=1
    )
    return control_points[np.isfinite(control_points).all(axis=(1, 2))]


def _normalise_vectors(vectors: FloatArray) -> FloatArray:
    vectors = np.nan_to_num(vectors)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
