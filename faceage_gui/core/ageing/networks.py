"""Two small convolutional networks on the reference frame: an age and sex estimator, and a U-Net skin gain generator.

Both are defined against `NetworkBackend`, so that one definition runs on NumPy for inference and on PyTorch for
training. Images are (N, H, W, C), with H and W divisible by 16. Weight names are keys in `skin.model`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np

from faceage_gui.core.ageing.age_scale import AGE_KNOTS
from faceage_gui.core.arrays import FloatArray

LEAKY_RELU_SLOPE = 0.2
_GENERATOR_WIDTHS = (32, 64, 96, 128, 128)
_ESTIMATOR_WIDTHS = (24, 48, 96, 128)
_STYLE_WIDTH = 64
_RESIDUAL_SCALE, _SHIFT_SCALE = 0.5, 0.3
_POSITION_EMBEDDING_STD, _MODULATION_INITIAL_GAIN, _OUTPUT_INITIAL_GAIN = 0.1, 0.3, 0.02
_BLOCK_ELEMENT_COUNT = 16_384  # input elements per matrix product, to fit the CPU cache

Tensor = Any


class NetworkBackend(Protocol):
    def get_weight(self, name: str, shape: tuple[int, ...], std: float) -> Tensor:
        """Return the weight `name`, which training initialises with normal noise of standard deviation `std`."""

    def convolve_3x3(self, x: Tensor, kernel: Tensor) -> Tensor:
        """Cross-correlate `x` with `kernel` (3, 3, in, out), with zero padding."""

    def leaky_relu(self, x: Tensor) -> Tensor: ...

    def downsample_2x(self, x: Tensor) -> Tensor: ...

    def upsample_2x(self, x: Tensor) -> Tensor: ...


@dataclass(frozen=True, eq=False)
class NumpyBackend:
    """A `NetworkBackend` on NumPy, for a batch size of 1."""

    weights: dict[str, FloatArray]

    def get_weight(self, name: str, shape: tuple[int, ...], std: float) -> FloatArray:
        return self.weights[name]

    def convolve_3x3(self, x: FloatArray, kernel: FloatArray) -> FloatArray:
        _, height, width, channel_count = x.shape
        padded = np.pad(x[0], ((1, 1), (1, 1), (0, 0)))
        output = np.empty((height, width, kernel.shape[3]), np.float32)
        patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3, channel_count))[:, :, 0]
        row_count = max(1, _BLOCK_ELEMENT_COUNT // (width * channel_count))
        matrix = kernel.reshape(9 * channel_count, -1)
        for top in range(0, height, row_count):
            block = output[top : top + row_count].reshape(-1, kernel.shape[3])
            np.matmul(patches[top : top + row_count].reshape(-1, 9 * channel_count), matrix, out=block)
        return output[None]

    def leaky_relu(self, x: FloatArray) -> FloatArray:
        return np.maximum(x, LEAKY_RELU_SLOPE * x)

    def downsample_2x(self, x: FloatArray) -> FloatArray:
        return (x[:, ::2, ::2] + x[:, 1::2, ::2] + x[:, ::2, 1::2] + x[:, 1::2, 1::2]) / 4

    def upsample_2x(self, x: FloatArray) -> FloatArray:
        return cv2.resize(x[0], None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)[None]


def encode_age_and_sex(ages: FloatArray, is_male: FloatArray) -> FloatArray:
    """Return the (N, 23) age code: a centred thermometer code of the life stage, its product with sex, and sex."""
    stages = np.clip((np.asarray(ages)[:, None] - AGE_KNOTS[:-1]) / np.diff(AGE_KNOTS), 0, 1) - 0.5
    sex = np.asarray(is_male)[:, None] - 0.5
    return np.hstack([stages, stages * sex, sex]).astype(np.float32)


def predict_age_logits(backend: NetworkBackend, face: Tensor) -> Tensor:
    """Return (N, 12) logits for `face` (N, H, W, 4): 11 ordinal logits of the life stage, then one for male."""
    x = face
    for level, width in enumerate(_ESTIMATOR_WIDTHS):
        x = backend.leaky_relu(apply_convolution(backend, f"read{level}a", backend.downsample_2x(x), width))
        if level == 1:
            x = x + backend.get_weight("read_place", tuple(x.shape[1:]), _POSITION_EMBEDDING_STD)
        x = x + _RESIDUAL_SCALE * backend.leaky_relu(apply_convolution(backend, f"read{level}b", x, width))
    return apply_dense(backend, "read_out", backend.downsample_2x(x[:, :12, :10]).reshape(len(x), -1), len(AGE_KNOTS))


def encode_face(backend: NetworkBackend, face: Tensor) -> list[Tensor]:
    """Return the feature pyramid of `face` (N, H, W, 4), finest first. It is independent of the target age."""
    features: list[Tensor] = []
    for level, width in enumerate(_GENERATOR_WIDTHS):
        x = apply_convolution(backend, f"down{level}", backend.downsample_2x(features[-1]) if features else face, width)
        if level == 2:
            x = x + backend.get_weight("place", tuple(x.shape[1:]), _POSITION_EMBEDDING_STD)
        x = backend.leaky_relu(x)
        if level:
            x = x + _RESIDUAL_SCALE * backend.leaky_relu(apply_convolution(backend, f"mix{level}", x, width))
        features.append(x)
    return features


def decode_skin_gain(backend: NetworkBackend, features: Sequence[Tensor], age_code: Tensor) -> Tensor:
    """Decode `features` to a log gain (N, H, W, 3), with FiLM conditioning on `age_code` (N, 23)."""
    style = backend.leaky_relu(apply_dense(backend, "style", age_code, _STYLE_WIDTH))

    def apply_modulated_convolution(name: str, x: Tensor, width: int) -> Tensor:
        x = apply_convolution(backend, name, x, width)
        gain = apply_dense(backend, f"{name}.gain", style, width, _MODULATION_INITIAL_GAIN)
        shift = apply_dense(backend, f"{name}.shift", style, width, _MODULATION_INITIAL_GAIN)
        return backend.leaky_relu(x * (1 + gain[:, None, None]) + _SHIFT_SCALE * shift[:, None, None])

    x = features[-1]
    for level in range(len(_GENERATOR_WIDTHS) - 1, 0, -1):
        x = apply_modulated_convolution(f"up{level}a", x, _GENERATOR_WIDTHS[level])
        x = (
            backend.upsample_2x(apply_modulated_convolution(f"up{level}b", x, _GENERATOR_WIDTHS[level - 1]))
            + features[level - 1]
        )
    return apply_convolution(
        backend, "out", apply_modulated_convolution("up0", x, _GENERATOR_WIDTHS[0]), 3, _OUTPUT_INITIAL_GAIN
    )


def apply_convolution(
    backend: NetworkBackend, name: str, x: Tensor, channel_count: int, initial_gain: float = 1.2
) -> Tensor:
    kernel = backend.get_weight(name, (3, 3, x.shape[3], channel_count), initial_gain / (9 * x.shape[3]) ** 0.5)
    return backend.convolve_3x3(x, kernel) + backend.get_weight(f"{name}.bias", (channel_count,), 0.0)


def apply_dense(backend: NetworkBackend, name: str, x: Tensor, unit_count: int, initial_gain: float = 1.0) -> Tensor:
    matrix = backend.get_weight(name, (x.shape[1], unit_count), initial_gain / x.shape[1] ** 0.5)
    return x @ matrix + backend.get_weight(f"{name}.bias", (unit_count,), 0.0)
