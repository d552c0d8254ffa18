"""The interface of a learned model of skin ageing."""

from typing import Protocol

from faceage_gui.core.ageing.appearance.reference_frame import ReferenceFrame
from faceage_gui.core.ageing.appearance.region_masks import RegionMasks
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import Progress
from faceage_gui.core.texturing.bake import Texture


class SkinGainPredictor(Protocol):
    """Predicts gain maps for one face. An implementation owns its network's corrections and caches.

    A gain map is (H, W, 4), contiguous float32: the log gain of R, G and B, and the attenuation of fine detail in
    0..1. Its sides are at most `kernels.MAX_GAIN_MAP_SIDE`. Skin outside it is unchanged.
    """

    def compute_gain_coordinates(self, uv: FloatArray) -> FloatArray:
        """Map atlas coordinates `uv` (h, w, 2) in 0..1 to pixel coordinates (x, y) in the gain maps."""

    def predict_gain(self, present_age: float, target_age: float, sex: str) -> FloatArray:
        """Return the gain map from `present_age` to `target_age`. It is continuous, and zero when they are equal."""

    def resample_atlas_gain(self, gain: FloatArray) -> FloatArray:
        """Convert a log `gain` (S, S, 3) in atlas space to a gain map, without its mean, which is mostly lighting."""

    def warm_cache(self, sex: str, progress: Progress) -> None:
        """Precompute what `predict_gain` needs for any pair of ages."""


class TextureAgeingModel(Protocol):
    @property
    def reference_frame(self) -> ReferenceFrame:
        """The frame in which the region masks' facial features are rasterised."""

    def create_predictor(self, region_masks: RegionMasks, texture: Texture) -> SkinGainPredictor:
        """Bind the model to one face's `texture`, deferring inference until first use."""
