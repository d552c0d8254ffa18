"""The expression sliders, as linear combinations of the model's blendshapes."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.editing.plan import Expression
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.head.model import ExpressionBasis

# For each slider: the blendshape weights, equal on both sides, at -1 and at +1.
SLIDER_BLENDSHAPE_WEIGHTS: dict[str, tuple[dict[str, float], dict[str, float]]] = {
    "smile": ({"mouthFrown": 0.7}, {"mouthSmile": 0.8, "cheekSquint": 0.35, "eyeSquint": 0.15}),
    "brows": ({"browDown": 0.9}, {"browInnerUp": 0.7, "browOuterUp": 0.8}),
    "eyes": ({"eyeBlink": 0.4, "eyeSquint": 0.4}, {"eyeWide": 0.8}),
    "mouth": ({"mouthPucker": 0.5}, {"jawOpen": 0.25}),
}


def compute_expression_offset(
    expressions: ExpressionBasis, expression: Expression, fit: Fit, view_index: int = 0
) -> FloatArray:
    """Compute the offset (V, 3) mm from the expression of `fit.views[view_index]` to `expression`."""
    weights = -fit.views[view_index].expression if expression.neutral else np.zeros(len(expressions.names))
    for slider, (negative_weights, positive_weights) in SLIDER_BLENDSHAPE_WEIGHTS.items():
        value = getattr(expression, slider)
        weights_by_name = positive_weights if value > 0 else negative_weights
        slider_weights = np.array([weights_by_name.get(name.split("_")[0], 0.0) for name in expressions.names])
        weights = weights + abs(value) * slider_weights
    return expressions.compute_offset(weights) * fit.scale if weights.any() else np.zeros_like(fit.neutral_vertices)
