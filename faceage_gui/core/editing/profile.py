"""Landmarks of the soft-tissue profile, located on any mesh by one geometric rule."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.editing.cross_section import SAMPLE_SPACING_MM, compute_sagittal_section, smooth_section

_SMOOTHING_SIGMA_MM = 1.0
# Samples this close to an extremum are averaged, so that the result is stable on a flat forehead or chin.
_EXTREMUM_TOLERANCE_MM = 0.3
_TIP_HALF_HEIGHT_MM, _TIP_DEPTH_MM = 10, 6
_GROOVE_SIGMA_MM = 3
_TANGENT_MM_PER_RADIAN = 10  # converts angles to scores comparable with `_EXTREMUM_TOLERANCE_MM`


@dataclass(frozen=True, eq=False)
class Profile:
    """polyline: (N, 3) mm from the forehead to the throat. points: (3,) mm each, by anatomical name."""

    polyline: FloatArray
    points: dict[str, FloatArray]


def find_profile(
    vertices: FloatArray, triangles: IndexArray, seeds: FloatArray | None = None, scale: float = 1.0
) -> Profile:
    """Locate the profile landmarks of an upright head, `vertices` (V, 3) mm, that faces +z.

    seeds: (3, 3) points near the nose tip, the mouth and the bottom of the chin, which narrow the search.
        Without them the face must be an adult's, and its nose tip the most anterior vertex.
    scale: the face's height relative to an adult's, which multiplies the search intervals.

    The numbers in the body define each landmark: its search interval, in adult mm or as a fraction of the distance
    between two other landmarks, and its direction in degrees.
    """
    seed = vertices[vertices[:, 2].argmax()] if seeds is None else seeds[0]
    section = compute_sagittal_section(vertices, triangles, _compute_tip_x(vertices, seed, scale))
    curve = _SectionCurve(smooth_section(section, _SMOOTHING_SIGMA_MM * scale), scale)

    tip = curve.find_extremum(curve.find_height(seed[1] + 12 * scale), curve.find_height(seed[1] - 8 * scale), 0)
    tip_y = curve.interpolate_point(tip)[1]
    nasion = curve.find_extremum(curve.find_height(tip_y + 52 * scale), curve.find_height(tip_y + 24 * scale), 188)
    forehead = curve.find_height(curve.interpolate_point(nasion)[1] + 24 * scale)
    glabella = curve.find_extremum(forehead, nasion - curve.count_samples(8), 4)
    subnasale = curve.find_concavity(tip, curve.find_height(tip_y - 24 * scale))
    if seeds is None:
        upper_y, lower_y = tip_y - 52 * scale, tip_y - 105 * scale
    else:
        upper_y, lower_y = seeds[2, 1] + 12 * scale, seeds[2, 1]
    gnathion = curve.find_extremum(curve.find_height(upper_y), curve.find_height(lower_y), -40)
    subnasale_y, gnathion_y = curve.interpolate_point(subnasale)[1], curve.interpolate_point(gnathion)[1]
    if seeds is None:
        mouth_y, margin_mm = subnasale_y + 0.35 * (gnathion_y - subnasale_y), 9 * scale
    else:
        mouth_y, margin_mm = seeds[1, 1], 4 * scale
    stomion = curve.find_groove(curve.find_height(mouth_y + margin_mm), curve.find_height(mouth_y - margin_mm))
    stomion_y = curve.interpolate_point(stomion)[1]
    upper_y, lower_y = stomion_y + 0.2 * (gnathion_y - stomion_y), stomion_y + 0.8 * (gnathion_y - stomion_y)
    sublabiale = curve.find_concavity(curve.find_height(upper_y), curve.find_height(lower_y))
    menton = curve.find_extremum(gnathion, gnathion + curve.count_samples(15), -65)
    positions = {
        "glabella": glabella,
        "nasion": nasion,
        "rhinion": nasion + 0.45 * (tip - nasion),
        "pronasale": tip,
        "columella": curve.find_tangent(subnasale, tip + 0.25 * (subnasale - tip), tip + 0.65 * (subnasale - tip)),
        "subnasale": subnasale,
        "labiale_superius": curve.find_extremum(subnasale + 0.35 * (stomion - subnasale), stomion, -15),
        "stomion": stomion,
        "labiale_inferius": curve.find_extremum(stomion, sublabiale, -5),
        "sublabiale": sublabiale,
        "pogonion": curve.find_extremum(sublabiale + 0.4 * (gnathion - sublabiale), gnathion, -10),
        "gnathion": gnathion,
        "menton": menton,
        "cervical_point": curve.find_concavity(menton, menton + curve.count_samples(75)),
    }
    start, end = glabella - curve.count_samples(45), positions["cervical_point"] + curve.count_samples(20)
    points = {name: curve.interpolate_point(position) for name, position in positions.items()}
    return Profile(section[curve.get_indices(start, end)], points)


def _compute_tip_x(vertices: FloatArray, seed: FloatArray, scale: float) -> float:
    """Compute the x of the nose tip, as the depth-weighted centroid of the vertices near the height of `seed`."""
    candidates = vertices[np.abs(vertices[:, 1] - seed[1]) < _TIP_HALF_HEIGHT_MM * scale]
    weights = np.maximum(candidates[:, 2] - (candidates[:, 2].max() - _TIP_DEPTH_MM * scale), 0)
    return float(candidates[:, 0] @ weights / weights.sum())


class _SectionCurve:
    """A sagittal section, `points` (N, 3) mm from top to bottom. Positions on it are fractional indices."""

    def __init__(self, points: FloatArray, scale: float) -> None:
        self.points, self.scale = points, scale

    def count_samples(self, adult_mm: float) -> float:
        return adult_mm * self.scale / SAMPLE_SPACING_MM

    def interpolate_point(self, position: float) -> FloatArray:
        index = min(int(position), len(self.points) - 2)
        return self.points[index] + (position - index) * (self.points[index + 1] - self.points[index])

    def get_indices(self, start: float, end: float) -> IndexArray:
        first = int(np.clip(round(start), 0, len(self.points) - 1))
        return np.arange(first, np.clip(round(end), first, len(self.points) - 1) + 1)

    def find_height(self, y: float) -> float:
        """Return the first index below height `y`."""
        indices_below = np.flatnonzero(self.points[:, 1] < y)
        return float(indices_below[0] if len(indices_below) else len(self.points) - 1)

    def find_extremum(self, start: float, end: float, elevation_degrees: float) -> float:
        """Find the position farthest in the direction `elevation_degrees` above +z."""
        indices, angle = self.get_indices(start, end), np.radians(elevation_degrees)
        return self._compute_soft_argmax(indices, self.points[indices, 1:] @ (np.sin(angle), np.cos(angle)))

    def find_concavity(self, start: float, end: float) -> float:
        """Find the position farthest behind the chord from `start` to `end`."""
        indices = self.get_indices(start, end)
        _, dy, dz = self.points[indices[0]] - self.points[indices[-1]]
        return self.find_extremum(start, end, np.degrees(np.arctan2(dz, -dy)))

    def find_groove(self, start: float, end: float) -> float:
        """Find the sharpest concavity: the position farthest behind the smoothed curve."""
        indices, depth = self.get_indices(start, end), self.points[:, 2:]
        concavity = smooth_section(depth, _GROOVE_SIGMA_MM * self.scale) - depth
        return self._compute_soft_argmax(indices, concavity[indices, 0])

    def find_tangent(self, origin: float, start: float, end: float) -> float:
        """Find where a line from `origin` is tangent to the curve from below."""
        indices = self.get_indices(start, end)
        _, dy, dz = (self.points[indices] - self.interpolate_point(origin)).T
        return self._compute_soft_argmax(indices, -np.arctan2(dy, dz) * _TANGENT_MM_PER_RADIAN * self.scale)

    def _compute_soft_argmax(self, indices: IndexArray, scores: FloatArray) -> float:
        """Compute the weighted mean of the `indices` whose `scores` (mm) are within the tolerance of the maximum."""
        weights = np.maximum(scores - scores.max() + _EXTREMUM_TOLERANCE_MM * self.scale, 0)
        return float(indices @ weights / weights.sum())
