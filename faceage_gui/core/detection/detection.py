"""The outputs of the detection networks for one face."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image

if TYPE_CHECKING:  # imports OpenCV, which would delay the window's start
    from faceage_gui.core.imaging.crop import OrientedCrop


@dataclass(frozen=True, eq=False)
class Detection:
    """Coordinates are photo pixels; left and right are the image's.

    box: (4,) left, top, right, bottom.
    keypoints: (6, 2) left eye, right eye, nose tip, mouth, left ear, right ear.
    score: the detector's confidence, 0..1.
    points: (478, 3) MediaPipe's face mesh with refined eyelids, then the centre and four contour points of the left
        and the right iris; z increases away from the camera. None if the face-mesh network rejected the box, as it
        does for many profiles.
    person_mask: (256, 256) person probability, 0..255, of the pixels around the head.
    mask_to_photo: (2, 3) affine map from `person_mask` to the photo.
    """

    box: FloatArray
    keypoints: FloatArray
    score: float
    points: FloatArray | None
    person_mask: Image
    mask_to_photo: FloatArray

    def warp_person_mask(self, crop: OrientedCrop) -> FloatArray:
        """Return the person probability, 0..1, of each pixel of `crop`."""
        return crop.warp_map(self.person_mask.astype(np.float32) / 255, self.mask_to_photo)
