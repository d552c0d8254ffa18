"""Log and opponent colour spaces, for segmentation, fitting and relighting."""

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image

BLACK_LEVEL = 6.0
"""Added to 8-bit levels before taking the logarithm, to limit the noise of dark pixels."""
WHITE_LEVEL = 255 + BLACK_LEVEL
"""The offset level whose log value is 0."""
LANDMARK_BLACK_LEVEL = 24.0
"""The black level with which the landmark regressors are trained."""

# Rows give brightness, redness and yellowness from log RGB; shading changes mostly the first.
SEGMENTATION_OPPONENT_MATRIX = np.array([[0.3, 0.55, 0.15], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
"""Brightness is luma. The colour thresholds of matting, texturing and ageing are in this space."""
PHOTOMETRIC_OPPONENT_MATRIX = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
"""Brightness is the channel mean. The fit's noise levels and light parameters are in this space."""
LANDMARK_OPPONENT_MATRIX = np.array([[0.3, 0.55, 0.15], [3.0, -3.0, 0.0], [1.0, 1.0, -2.0]])
"""Chroma is amplified. The landmark regressors are trained in this space, and must be retrained if it changes."""

_MAX_GREY_CHROMA_LEVELS = 4
_GREY_SAMPLE_STRIDE = 16


def levels_to_log(levels: FloatArray) -> FloatArray:
    """Convert `levels` in 0..255 to log values, in which illumination is additive and white is 0."""
    return np.log((levels + BLACK_LEVEL) / WHITE_LEVEL)


_LOG_TABLE = levels_to_log(np.arange(256, dtype=np.float32))


def is_grey(image: Image) -> bool:
    """Return whether the RGB `image` has no chroma, as when a greyscale photo is saved as RGB."""
    for sample in (image[::_GREY_SAMPLE_STRIDE, ::_GREY_SAMPLE_STRIDE], image):  # the first decides most photos
        red, green, blue = cv2.split(sample)
        if max(cv2.norm(red, green, cv2.NORM_INF), cv2.norm(blue, green, cv2.NORM_INF)) > _MAX_GREY_CHROMA_LEVELS:
            return False
    return True


def convert_to_grey(image: Image) -> Image:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def to_log(image: Image) -> FloatArray:
    """Apply `levels_to_log` to the 8-bit `image` by table lookup; the result is float32."""
    return cv2.LUT(image, _LOG_TABLE)


def from_log(values: FloatArray) -> Image:
    """Invert `to_log`, with rounding and clipping."""
    scaled = cv2.exp(np.asarray(values, np.float32))
    return cv2.addWeighted(scaled, WHITE_LEVEL, scaled, 0, -BLACK_LEVEL, dtype=cv2.CV_8U)


def to_uint8(values: FloatArray) -> Image:
    """Round `values` and clip them to 0..255."""
    values = np.asarray(values, np.float32)
    return cv2.addWeighted(values, 1, values, 0, 0, dtype=cv2.CV_8U)


def log_to_opponent(log_colours: FloatArray) -> FloatArray:
    """Transform `log_colours` (..., 3) by `SEGMENTATION_OPPONENT_MATRIX`."""
    return log_colours @ np.ascontiguousarray(SEGMENTATION_OPPONENT_MATRIX.T)
