"""Alpha estimation under the two-colour model: each pixel is a mixture of a foreground and a background colour."""

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.filters import resize_array


def estimate_two_colour_alpha(
    colours: FloatArray, foreground: FloatArray, background: FloatArray, epsilon: float
) -> tuple[FloatArray, FloatArray]:
    """Project `colours` (H, W, 3) onto the line from `background` to `foreground` (h, w, 3), which may be coarser.

    Returns the unclipped alpha (H, W) and the contrast (h, w): the squared distance between the two colours.
    `epsilon` is added to the contrast, so that alpha tends to 0 where they are equal.
    """
    axis = foreground - background
    contrast = compute_channel_dot(axis, axis)
    if axis.shape == colours.shape:
        return compute_channel_dot(colours - background, axis) / (contrast + epsilon), contrast
    normalised_axis = resize_array(axis / (contrast[..., None] + epsilon), colours.shape)
    return compute_channel_dot(colours - resize_array(background, colours.shape), normalised_axis), contrast


def compute_channel_dot(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return the (H, W) dot product of `a` and `b` (H, W, C) at each pixel."""
    return np.einsum("ijk,ijk->ij", a, b)
