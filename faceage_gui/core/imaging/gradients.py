"""Image gradients and the structure tensor."""

from typing import NamedTuple

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.imaging.filters import blur_gaussian


def stack_gradients(image: FloatArray) -> FloatArray:
    """Return (H, W, 3 C): the channels of the float32 `image`, then their central differences in x, then in y."""
    gradients = [cv2.Sobel(image, cv2.CV_32F, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))]
    return np.dstack([image, *gradients])


class StructureTensor(NamedTuple):
    """The (H, W) second moments of an image's gradient."""

    xx: FloatArray
    yy: FloatArray
    xy: FloatArray

    @staticmethod
    def from_gradients(dx: FloatArray, dy: FloatArray) -> StructureTensor:
        return StructureTensor(dx * dx, dy * dy, dx * dy)

    def blur_components(self, sigma: float) -> StructureTensor:
        """Integrate the tensor over a Gaussian window of `sigma` pixels."""
        return StructureTensor(*(blur_gaussian(component, sigma) for component in self))

    @property
    def energy(self) -> FloatArray:
        """The sum of the eigenvalues."""
        return self.xx + self.yy

    @property
    def orientation(self) -> tuple[FloatArray, FloatArray]:
        """The dominant gradient in double-angle form, in which opposite gradients are equal."""
        return self.xx - self.yy, 2 * self.xy

    @property
    def anisotropy(self) -> FloatArray:
        """The difference of the eigenvalues."""
        return np.hypot(*self.orientation)

    def compute_coherence(self, epsilon: float) -> FloatArray:
        """Return 0 for isotropic texture, up to 1 for parallel lines; `epsilon` is added to `energy`."""
        return self.anisotropy / (self.energy + epsilon)
