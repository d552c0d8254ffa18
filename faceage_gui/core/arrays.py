"""Array types by dtype, which the type checker enforces. Shapes and units are in each docstring."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating]
IndexArray = NDArray[np.integer]
BoolArray = NDArray[np.bool_]
Image = NDArray[np.uint8]
"""(H, W, 3) sRGB, unless a docstring gives another shape."""
