"""The parsing network's input: its geometry, padding and scaling, for both training and inference."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.imaging.crop import Box, Crop

INPUT_WIDTH, INPUT_HEIGHT = 320, 352
FACE_SIZE = 104
"""The side of the face box, in input pixels."""
FACE_CENTRE = (160, 152)
"""The position (x, y) of `compute_head_centre` in the input, from its top-left corner."""
INPUT_MEAN, INPUT_STD = 114.0, 58.0
"""Of 8-bit RGB. Pixels outside the photo are `INPUT_MEAN`, which is 0 after normalisation."""
OUTPUT_STRIDE = 2
MARGIN_STEP = 32
"""The encoder's stride, in input pixels: both sides of the input must be multiples of it."""

_MAX_EAR_OFFSET = 0.3  # in face sizes
_MAX_UPRIGHT_ROLL_DEGREES = 60.0  # above 45, because the roll of a profile is noisy


@dataclass(frozen=True)
class ParsingCrop:
    """An axis-aligned rectangle of the photo, and its position in the network's input.

    bounds: left, top, right, bottom, in photo pixels; right and bottom are exclusive.
    size: width and height of the rectangle after resizing, in input pixels.
    padding: left, top, right, bottom, in input pixels, before rotation.
    quarter_turns: anticlockwise rotations by 90° that make the face upright.
    """

    bounds: Box
    size: tuple[int, int]
    padding: tuple[int, int, int, int]
    quarter_turns: int

    def extract_input(self, image: Image) -> FloatArray:
        """Return the network's input (1, 3, H, W) for the RGB photo `image` (height, width, 3)."""
        # Training enlarges bilinearly.
        resized = Crop(self.bounds, self.size).extract_image(image, cv2.INTER_LINEAR)
        left, top, right, bottom = self.padding
        padded = np.pad(normalise_image(resized.astype(np.float32)), ((top, bottom), (left, right), (0, 0)))
        return np.ascontiguousarray(np.rot90(padded, self.quarter_turns).transpose(2, 0, 1)[None])

    def remove_padding(self, output: FloatArray) -> FloatArray:
        """Return the part of the network's `output` (C, H, W) that covers `bounds`, oriented as the photo."""
        left, top = (value // OUTPUT_STRIDE for value in self.padding[:2])
        width, height = (value // OUTPUT_STRIDE for value in self.size)
        return np.rot90(output, -self.quarter_turns, axes=(1, 2))[:, top : top + height, left : left + width]


def normalise_image[Array: FloatArray](image: Array) -> Array:
    """Scale RGB values in 0..255, as an array or a tensor, to the network's input range."""
    return (image - INPUT_MEAN) / INPUT_STD  # type: ignore[return-value]


def compute_face_size(box: FloatArray) -> float:
    """Return the longer side of `box` (left, top, right, bottom)."""
    return float(np.max(box[2:] - box[:2]))


def compute_head_centre(box: FloatArray, keypoints: FloatArray) -> FloatArray:
    """Return the centre (2,) of `box`, moved halfway to the ears: in a profile the head is behind the face."""
    centre = (box[:2] + box[2:]) / 2
    limit = _MAX_EAR_OFFSET * compute_face_size(box)
    return centre + np.clip((keypoints[4:].mean(axis=0) - centre) / 2, -limit, limit)


def compute_roll_degrees(keypoints: FloatArray) -> float:
    """Return the clockwise roll of a face from the detector's `keypoints` (6, 2)."""
    # The eyes nearly coincide in a profile, so the direction from them to the mouth contributes too.
    down = keypoints[3] - keypoints[:2].mean(axis=0)
    across = 2 * (keypoints[1] - keypoints[0]) + (down[1], -down[0])
    return float(np.degrees(np.arctan2(across[1], across[0])))


def compute_crop(
    photo_shape: tuple[int, ...], box: FloatArray, keypoints: FloatArray, margin_steps: int = 0
) -> ParsingCrop:
    """Return the crop around the detector's `box` (4,) and `keypoints` (6, 2) in a photo of `photo_shape`.

    Each of `margin_steps` adds `MARGIN_STEP` input pixels to all four sides, at the same scale.
    """
    face_size = compute_face_size(box)
    if not (np.isfinite(box).all() and np.isfinite(keypoints).all() and face_size > 0):
        raise FaceAgeError(f"box is {box.tolist()}; expected a positive size, and finite box and keypoints")
    if margin_steps < 0:
        raise FaceAgeError(f"margin_steps is {margin_steps}; expected at least 0")
    roll = compute_roll_degrees(keypoints)
    quarter_turns = round(roll / 90) % 4 if abs(roll) > _MAX_UPRIGHT_ROLL_DEGREES else 0

    # Distances from the head's centre to the left, top, right and bottom of the input, oriented as the photo.
    upright_extents = np.array([*FACE_CENTRE, INPUT_WIDTH - FACE_CENTRE[0], INPUT_HEIGHT - FACE_CENTRE[1]])
    extents = np.roll(upright_extents + margin_steps * MARGIN_STEP, quarter_turns)
    input_size = extents[:2] + extents[2:]
    scale = FACE_SIZE / face_size
    origin = compute_head_centre(box, keypoints) + 0.5 - extents[:2] / scale

    corners = np.clip(np.round([origin, origin + input_size / scale]), 0, photo_shape[1::-1]).astype(int)
    input_corners = np.round((corners - origin) * scale / OUTPUT_STRIDE).astype(int) * OUTPUT_STRIDE
    start, end = np.clip(input_corners, 0, input_size)
    if (end <= start).any():
        raise FaceAgeError(f"box {box.tolist()} is outside the photo of {photo_shape[1]}×{photo_shape[0]} pixels")
    return ParsingCrop(
        bounds=tuple(corners.ravel().tolist()),
        size=tuple((end - start).tolist()),
        padding=tuple(np.concatenate([start, input_size - end]).tolist()),
        quarter_turns=quarter_turns,
    )
