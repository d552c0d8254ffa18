"""Hyperparameters of PPLS training and pose analysis."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class PplsSetting:
    """The choices that Okada and von der Malsburg leave open, and extensions of their method.

    has_pairwise_terms: the pose vector K also holds the products of two angles' cosines and sines.
    width_factor: each Gaussian's sigma, as a multiple of the RMS distance of its poses from their centre.
    ridge: regularisation of the transfer matrices, for noisy angle labels.
    solver: the paper's gradient descent (eq. 14 to 17), with `step_count` and `learning_rate`, or Gauss-Newton.
    has_normalised_shapes: the training shapes are normalised for translation and scale.
    has_exact_views: rendered views give subpixel positions, for occluded landmarks too.
    has_magnitudes: jet magnitudes are learnt separately, since a blend of complex values shrinks where phases differ.
    """

    name: str
    shape_component_count: int = 8
    texture_component_count: int = 20
    has_pairwise_terms: bool = False
    width_factor: float = 1.0
    ridge: float = 0.0
    solver: Literal["descent", "newton"] = "descent"
    step_count: int = 500
    learning_rate: float = 0.01
    has_normalised_shapes: bool = False
    has_exact_views: bool = False
    has_magnitudes: bool = False


PAPER = PplsSetting("paper")
DEFAULT = PplsSetting(
    "default", has_pairwise_terms=True, width_factor=0.5, solver="newton", has_exact_views=True, has_magnitudes=True
)
PICTURES = PplsSetting(
    "pictures",
    width_factor=0.6,
    ridge=0.05,
    step_count=60,
    learning_rate=0.1,
    has_normalised_shapes=True,
    has_magnitudes=True,
)
