"""Constraints that keep a head's warp off the other heads in its photo."""

from dataclasses import replace

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.compositing.warps import WarpMesh
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.imaging.filters import blur_gaussian, compute_distance_transform, sample_bilinear, smoothstep
from faceage_gui.core.matting.mattes import Mattes

_MAX_APPROACH_FRACTION = 0.5
"""Of the distance to another head. The outlines of two heads that both move therefore never collide."""
_INSET_SCALE_MM = 20
"""Inside the outline, limits grow by the squared inset over this, so that the face's features are not distorted."""
_CLEARANCE_MM = 1.5
_CONTACT_DISTANCE_MM = 4
_DIRECTION_SIGMA_MM = 6
_MARGIN_FRACTION_RANGE = (0.5, 0.8)


class NeighbourConstraint:
    """Divides the crop of `mattes` between the subject and the other heads, by distance.

    margin_weight: (h, w) the fraction of the subject's surroundings that may move with it; 0 on other people.
    """

    def __init__(self, mattes: Mattes, pixels_per_mm: float) -> None:
        self._mattes = mattes
        self.margin_weight = 1 - smoothstep(mattes.others, 0.1, 0.5)
        self._is_active = bool((mattes.other_heads > 0.5).any())
        if not self._is_active:
            return
        person_distance = compute_distance_transform(mattes.person > 0.5)
        head_distance = compute_distance_transform(mattes.other_heads > 0.5)
        subject_fraction = head_distance / (head_distance + person_distance + 1e-6)
        self.margin_weight *= smoothstep(subject_fraction, *_MARGIN_FRACTION_RANGE)
        self._surroundings, self._heads = (
            cv2.convertScaleAbs(matte, alpha=255) for matte in (1 - subject_fraction, mattes.other_heads)
        )
        is_contact = (mattes.occluding_heads > 0.5) & (person_distance < _CONTACT_DISTANCE_MM * pixels_per_mm)
        distances = np.dstack([head_distance, compute_distance_transform(is_contact)])
        limits = _MAX_APPROACH_FRACTION * np.maximum(distances - _CLEARANCE_MM * pixels_per_mm, 0)
        inset_px = compute_distance_transform(mattes.person <= 0.5)
        limits += (inset_px**2 / (_INSET_SCALE_MM * pixels_per_mm))[..., None]
        smooth_distance = blur_gaussian(head_distance, _DIRECTION_SIGMA_MM * pixels_per_mm)
        gradient = np.dstack([cv2.Sobel(smooth_distance, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))])
        approach = -gradient / (np.linalg.norm(gradient, axis=2, keepdims=True) + 1e-2)
        self._limits = np.dstack([limits, approach]).astype(np.float32)

    def constrain_warp(self, warp_mesh: WarpMesh) -> WarpMesh:
        """Limit motion towards any other head, and all motion near a contact with a head that may be in front.

        The subject has no pixels behind such a head, so moving away from it would open a gap.
        """
        if not self._is_active:
            return warp_mesh
        approach_limit, contact_limit, direction = np.split(sample_bilinear(self._limits, warp_mesh.points), [1, 2], 1)
        displacements = warp_mesh.displacements
        approach = np.maximum((displacements * direction).sum(axis=1, keepdims=True), 0)
        displacements = displacements - direction * approach * (1 - _compute_soft_limit(approach, approach_limit))
        length = np.linalg.norm(displacements, axis=1, keepdims=True)
        return replace(warp_mesh, displacements=displacements * _compute_soft_limit(length, contact_limit))

    def compute_protected_mask(self, crop: Crop, include_surroundings: bool) -> BoolArray | None:
        """Return the other heads in `crop`, or None if there is none.

        With `include_surroundings`, add the pixels that are nearer to them than to the subject.
        """
        if not self._is_active:
            return None
        return self._mattes.crop.resample_map(self._surroundings if include_surroundings else self._heads, crop) > 127


def _compute_soft_limit(length: FloatArray, limit: FloatArray) -> FloatArray:
    """Return the factor that saturates `length` smoothly at `limit`."""
    return limit / (np.sqrt(np.hypot(length**2, limit**2)) + 1e-9)
