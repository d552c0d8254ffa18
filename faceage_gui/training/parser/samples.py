"""Training samples, and the archive that caches them between face detection and training."""

import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image

MAX_SAMPLE_SIZE = 448
_JPEG_QUALITY = 90


@dataclass(frozen=True, eq=False)
class Sample:
    """A photo of at most `MAX_SAMPLE_SIZE` pixels a side, with its largest face.

    image: (H, W, 3) RGB.
    labels: (H, W) `FaceClass` values or `UNKNOWN_LABEL`; all unknown if the photo has no mask.
    box: (4,) and keypoints: (6, 2), as the detector returns them.
    """

    name: str
    image: Image
    labels: Image
    box: FloatArray
    keypoints: FloatArray
    is_validation: bool


def write_samples(path: Path, samples: Iterable[Sample]) -> None:
    """Write `samples` to the ZIP archive `path`. Its index is written last, so a partial archive is unreadable."""
    index = []
    with zipfile.ZipFile(path, "w") as archive:
        for sample in samples:
            bgr = cv2.cvtColor(sample.image, cv2.COLOR_RGB2BGR)
            jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1]
            archive.writestr(f"{sample.name}.jpg", jpeg.tobytes())
            archive.writestr(f"{sample.name}.png", cv2.imencode(".png", sample.labels)[1].tobytes())
            index.append([sample.name, sample.box.tolist(), sample.keypoints.tolist(), sample.is_validation])
        archive.writestr("index.json", json.dumps(index), zipfile.ZIP_DEFLATED)


def read_samples(path: Path) -> list[Sample]:
    """Read the archive that `write_samples` wrote to `path`."""
    with zipfile.ZipFile(path) as archive:

        def decode_image(member: str, flags: int) -> Image:
            return cv2.imdecode(np.frombuffer(archive.read(member), np.uint8), flags)

        return [
            Sample(
                name,
                decode_image(f"{name}.jpg", cv2.IMREAD_COLOR_RGB),
                decode_image(f"{name}.png", cv2.IMREAD_GRAYSCALE),
                np.array(box),
                np.array(keypoints),
                is_validation,
            )
            for name, box, keypoints, is_validation in json.loads(archive.read("index.json"))
        ]
