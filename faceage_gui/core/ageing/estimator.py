"""The interface of apparent age and sex estimation."""

from dataclasses import dataclass
from typing import Protocol

from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.head.model import HeadModel


@dataclass(frozen=True)
class AgeEstimate:
    """age: whole years. sex: "f" or "m"."""

    age: float
    sex: str


class AgeEstimator(Protocol):
    """An implementation owns its network's preprocessing, output decoding and corrections."""

    def estimate_age(self, head: HeadModel, fit: Fit, fit_input: FitInput) -> AgeEstimate:
        """Estimate age and sex from `fit_input`, the input of `fit.views[0]`."""
