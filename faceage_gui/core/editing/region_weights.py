"""Smooth per-vertex weights and distances, from which the displacement fields are built."""

from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.editing.anatomy import SIDE_SIGNS, Anatomy, compute_squared_distances
from faceage_gui.core.imaging.filters import smoothstep

Vector3 = tuple[float, float, float]


class RegionWeights:
    """Falloff weights and distances on one head. Weights are (V,), in 0..1, with compact support.

    Coordinates are in mm at adult scale, with x from the midline, so that one set of radii serves every head.
    """

    def __init__(self, anatomy: Anatomy) -> None:
        self.anatomy = anatomy
        self.landmarks = anatomy.locate_landmarks(anatomy.neutral_vertices)

    def _normalise_points(self, points: FloatArray) -> FloatArray:
        return (points - (self.anatomy.points["pronasale"][0], 0, 0)) / self.anatomy.scale

    @cached_property
    def vertices(self) -> FloatArray:
        return np.asfortranarray(self._normalise_points(self.anatomy.neutral_vertices))

    @cached_property
    def points(self) -> dict[str, FloatArray]:
        """The landmarks by name. A bilateral name without its suffix is the mean of the pair, mirrored to +x."""
        points = {name: self._normalise_points(point) for name, point in self.anatomy.points.items()}
        bilateral_names = [name.removesuffix("_left") for name in points if name.endswith("_left")]
        return points | {
            name: (points[f"{name}_left"] + points[f"{name}_right"] * (-1, 1, 1)) / 2 for name in bilateral_names
        }

    @property
    def x(self) -> FloatArray:
        return self.vertices[:, 0]

    @cached_property
    def abs_x(self) -> FloatArray:
        return np.abs(self.x)

    @property
    def y(self) -> FloatArray:
        return self.vertices[:, 1]

    @property
    def z(self) -> FloatArray:
        return self.vertices[:, 2]

    def compute_ellipsoid_falloff(
        self, centre: FloatArray, radii: Vector3, core_fraction: float = 0.0, offset: Vector3 = (0, 0, 0)
    ) -> FloatArray:
        """Compute weights that fall from 1 at `core_fraction` of `radii` to 0 at `radii`, about `centre + offset`."""
        x, y, z = ((self.vertices[:, axis] - centre[axis] - offset[axis]) / radii[axis] for axis in range(3))
        return smoothstep(np.sqrt(x * x + y * y + z * z), 1, core_fraction)

    def compute_bilateral_field(
        self, name: str, radii: Vector3, direction: Vector3, offset: Vector3 = (0, 0, 0), core_fraction: float = 0
    ) -> FloatArray:
        """Compute a (V, 3) field along `direction`, with an ellipsoidal falloff at both landmarks of the pair `name`.

        Positive x is lateral in `direction` and `offset`.
        """
        field = np.zeros_like(self.vertices)
        for side, sign in SIDE_SIGNS.items():
            reflection = np.array([sign, 1, 1])
            centre = self.points[f"{name}_{side}"] + offset * reflection
            field += np.outer(self.compute_ellipsoid_falloff(centre, radii, core_fraction), direction * reflection)
        return field

    def compute_widening_field(self, half_width_mm: float) -> FloatArray:
        """Compute a (V, 3) field that separates the points at x = ±`half_width_mm` by 1 mm, with a tanh profile."""
        lateral_weight = np.tanh(self.x / half_width_mm) / np.tanh(1)
        return np.outer(lateral_weight / 2, (1, 0, 0))

    def get_region_mask(self, *regions: str) -> BoolArray:
        return np.any([self.anatomy.mesh.regions[name] >= 0.5 for name in regions], axis=0)

    def compute_boundary_distance(self, region_mask: BoolArray) -> FloatArray:
        """Compute the unsigned distance (V,) mm to the nearest boundary vertex of `region_mask` (V,)."""
        triangles = self.anatomy.mesh.triangles
        inside_count = region_mask.view(np.uint8)[triangles] @ np.ones(3, np.uint8)
        boundary_triangles = triangles[(inside_count == 1) | (inside_count == 2)]
        boundary_indices = np.flatnonzero(np.bincount(boundary_triangles[region_mask[boundary_triangles]]))
        vertices = self.vertices.astype(np.float32)
        distances = np.sqrt(compute_squared_distances(vertices[boundary_indices], vertices).min(axis=0))
        distances[boundary_indices] = 0
        return distances

    def _compute_region_distance(self, *regions: str) -> FloatArray:
        is_inside = self.get_region_mask(*regions)
        return np.where(is_inside, 0, self.compute_boundary_distance(is_inside))

    @cached_property
    def distance_to_eyes(self) -> FloatArray:
        """(V,) mm from the lid margins. Like the other region distances, it is 0 inside the region."""
        return self._compute_region_distance("eyes")

    @cached_property
    def distance_to_lips(self) -> FloatArray:
        return self._compute_region_distance("lips", "mouth")

    @cached_property
    def distance_to_nose(self) -> FloatArray:
        return self._compute_region_distance("nose")

    @cached_property
    def distance_to_ears(self) -> FloatArray:
        return self._compute_region_distance("ears")

    @cached_property
    def height_above_mouth(self) -> FloatArray:
        """(V,) mm above the parabola fitted to the inner lip contour."""
        lip_contour = self._normalise_points(self.anatomy.face_mesh_points[face_mesh_indices.INNER_LIPS])
        parabola = np.polyfit(lip_contour[:, 0], lip_contour[:, 1], 2)
        return self.y - np.polyval(parabola, np.clip(self.x, *lip_contour[[0, 10], 0]))
