"""Layer extraction and warping at any resolution.

A layer is stored as its difference from an estimate of the background behind it. With zero displacement it therefore
reproduces the photo exactly, whatever the errors of matte and estimate, and stray hairs outside the matte move with it.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.compositing import layer_kernels as kernels
from faceage_gui.core.imaging.crop import Box
from faceage_gui.core.imaging.filters import compute_signed_distance

_FLOW_SIGMA_PX = 0.7
_COVERAGE_GAIN = 2.6
_COVERAGE_SIGMA_PX = 1.7
_COVERAGE_OFFSET = 0.8
_MIN_VALID_WEIGHT = 0.02


@dataclass(frozen=True, eq=False)
class FlowField:
    """A backward flow over `box` of an image. `displacements` (h, w, 3) holds the x and y offsets and coverage."""

    displacements: FloatArray
    box: Box

    @staticmethod
    def from_raw_displacements(raw_displacements: FloatArray, box: Box) -> FlowField:
        """Smooth `raw_displacements`, whose third channel is positive where they are valid and is overwritten.

        Where a layer folds over its own empty margin, the edge gets partial coverage instead of a mean of two offsets.
        """
        validity = (raw_displacements[..., 2] > 0).astype(np.float32)
        raw_displacements[..., 2] = 1
        blurred = cv2.GaussianBlur(
            cv2.multiply(raw_displacements, cv2.cvtColor(validity, cv2.COLOR_GRAY2RGB)), (5, 5), _FLOW_SIGMA_PX
        )
        weight = cv2.extractChannel(blurred, 2)
        displacements = cv2.divide(blurred, cv2.cvtColor(cv2.max(weight, 1e-9), cv2.COLOR_GRAY2RGB))
        coverage = _COVERAGE_GAIN * cv2.GaussianBlur(validity, (9, 9), _COVERAGE_SIGMA_PX) - _COVERAGE_OFFSET
        displacements[..., 2] = np.clip(coverage, 0, 1) * (weight > _MIN_VALID_WEIGHT)
        return FlowField(displacements, box)


@dataclass(frozen=True, eq=False)
class Layer:
    """A compositing layer.

    opacity, hole_matte: (h, w) in 0..1; the hole contains all opaque pixels. background: (h, w, 3) in 0..255.
    The methods' `to_layer` is the (2, 3) scale and shift from image pixels to layer pixels.
    """

    opacity: FloatArray
    hole_matte: FloatArray
    background: FloatArray

    @cached_property
    def _packed(self) -> FloatArray:
        channels = np.dstack([self.background, self.hole_matte, self.opacity]).astype(np.float32)
        return np.pad(channels, ((0, 1), (0, 1), (0, 0)), "edge")

    @cached_property
    def _cell_types(self) -> IndexArray:
        """The type of each 2x2 cell: `EMPTY`, `PARTIAL` (needs blending) or `OPAQUE`."""
        kernel = np.ones((2, 2), np.uint8)
        hole_cells = cv2.dilate((self.hole_matte > 0).view(np.uint8), kernel, anchor=(0, 0))
        opaque_cells = cv2.erode((self.opacity >= 1).view(np.uint8), kernel, anchor=(0, 0))
        cell_types = np.select([opaque_cells > 0, hole_cells > 0], [kernels.OPAQUE, kernels.PARTIAL], kernels.EMPTY)
        return cell_types.astype(np.uint8)

    @cached_property
    def hole_distance_px(self) -> FloatArray:
        """(h, w) signed distance to the hole; positive outside it."""
        return -compute_signed_distance(self.hole_matte > 0)

    def remove_from_image(self, image: Image, box: Box, to_layer: FloatArray) -> None:
        """Replace the layer with its background within `box` of the contiguous `image`, in place."""
        kernels.remove_layer(
            image.ravel(),
            image.shape[1],
            np.array(box),
            self._packed.ravel(),
            self._cell_types,
            _get_scale_shift(to_layer),
        )

    def warp_layer(self, source: Image, flow: FlowField, image: Image, to_layer: FloatArray, is_bicubic: bool) -> None:
        """Warp the layer from `source` along `flow` and composite it over `image`, in place."""
        padded = cv2.copyMakeBorder(flow.displacements, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
        displacements = padded.reshape(len(padded), -1)
        flat_source = source.ravel()
        flat_source.flags.writeable = False  # like a photo, so that numba compiles one signature
        size, box = image.shape[1::-1], np.array(flow.box)
        kernels.warp_layer(
            flat_source,
            image.ravel(),
            size,
            displacements,
            box,
            self._packed.ravel(),
            self._cell_types,
            _get_scale_shift(to_layer),
            is_bicubic,
        )


def composite_over(overlay: Image, image: Image, box: Box) -> None:
    """Resize the RGBA `overlay` to `box` and composite it over `image`, in place."""
    left, top, right, bottom = box
    premultiplied = cv2.resize(cv2.cvtColor(overlay, cv2.COLOR_RGBA2mRGBA), (right - left, bottom - top))
    kernels.composite_over(premultiplied, image, left, top)


def _get_scale_shift(matrix: FloatArray) -> FloatArray:
    return np.array([matrix[0, 0], matrix[0, 2], matrix[1, 1], matrix[1, 2]], np.float32)
