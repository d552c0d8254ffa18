"""The two trained ageing models: shape trajectories, and the skin networks."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.ageing.appearance.reference_frame import ReferenceFrame
from faceage_gui.core.ageing.appearance.region_masks import RegionMasks
from faceage_gui.core.ageing.appearance.skin_gain import UNetGainPredictor
from faceage_gui.core.ageing.appearance.texture_model import SkinGainPredictor
from faceage_gui.core.ageing.estimator import AgeEstimate
from faceage_gui.core.ageing.networks import NumpyBackend
from faceage_gui.core.ageing.ordinal_estimator import OrdinalAgeEstimator
from faceage_gui.core.ageing.shape.cohort import IdentityModel
from faceage_gui.core.ageing.shape.pls import PlsModel
from faceage_gui.core.ageing.shape.trajectory import COMPONENT_COUNT, STRATA, STRATUM_MID_AGES, TrajectorySegment
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.texturing.bake import Texture

_SIGNATURE_STRIDE = 8


@dataclass(frozen=True, eq=False)
class AgeingModel:
    """segments: one for each pair of consecutive `STRATA`.

    mean_shape_offsets: (2, 12, V, 3) mm at adult size: the female and male mean head at `AGE_KNOTS`, minus the head
        model's mean.
    head_signature: `compute_head_signature` of the head model used in training.
    """

    pls: PlsModel
    segments: tuple[TrajectorySegment, ...]
    identity_model: IdentityModel
    mean_shape_offsets: FloatArray
    head_signature: FloatArray

    def find_cross_sectional_age_ranges(self) -> list[tuple[float, float]]:
        """Return the age ranges in years that have too few longitudinal subjects, and so only prototype slopes."""
        edges = [STRATA[0][0], *STRATUM_MID_AGES[1:-1], STRATA[-1][1]]
        transitions = np.diff([0, *(int(not segment.is_longitudinal) for segment in self.segments), 0])
        starts, ends = np.flatnonzero(transitions > 0), np.flatnonzero(transitions < 0)
        return [(float(edges[start]), float(edges[end])) for start, end in zip(starts, ends, strict=True)]


@dataclass(frozen=True, eq=False)
class SkinModel:
    """The two networks of `skin.model`. Implements `AgeEstimator` and `TextureAgeingModel` through their adapters."""

    reference_frame: ReferenceFrame
    estimator: NumpyBackend
    generator: NumpyBackend

    @property
    def _age_estimator(self) -> OrdinalAgeEstimator:
        return OrdinalAgeEstimator(self.reference_frame, self.estimator)

    def estimate_age(self, head: HeadModel, fit: Fit, fit_input: FitInput) -> AgeEstimate:
        return self._age_estimator.estimate_age(head, fit, fit_input)

    def create_predictor(self, region_masks: RegionMasks, texture: Texture) -> SkinGainPredictor:
        return UNetGainPredictor(self.reference_frame, self.generator, self._age_estimator, region_masks, texture)


def compute_head_signature(head: HeadModel) -> FloatArray:
    """Return a subsample of the PCA standard deviations of `head`, which changes whenever it is retrained."""
    samples = [pca.component_std[:COMPONENT_COUNT:_SIGNATURE_STRIDE] for pca in (head.shape, head.colour)]
    return np.concatenate(samples).astype(float)
