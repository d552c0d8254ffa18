"""Selects the parser's training photos, detects their faces and reduces them to the training scale."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from faceage_gui.core.arrays import Image
from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.parsing.classes import UNKNOWN_LABEL
from faceage_gui.core.parsing.crop import FACE_SIZE, compute_face_size
from faceage_gui.io.images import read_photo
from faceage_gui.io.tables import read_table
from faceage_gui.models.bundled import load_face_detector
from faceage_gui.training.parser.samples import MAX_SAMPLE_SIZE, Sample
from faceage_gui.workflows.training.datasets import read_dataset

_UNLABELLED_SETS = ("sfhq", "fairface", "congress", "london")
"""Their photos that have no mask are labelled by the teacher."""
_EXCLUDED_SET = "pointing04"
"""It has masks, but yaw is scored on its people."""
_MAX_FACE_SIZE = 1.35 * FACE_SIZE
"""Augmentation samples bilinearly, so a larger face would alias."""
_VALIDATION_MODULUS = 14


def list_photos(data_directory: Path) -> dict[str, Path | None]:
    """Map each training photo's path, relative to `data_directory`, to the path of its mask, if it has one."""
    rows = read_table(data_directory / "masks" / "manifest.csv", required_columns=["image", "mask"])
    photos: dict[str, Path | None] = {
        row["image"]: data_directory / row["mask"] for row in rows if not row["image"].startswith(_EXCLUDED_SET)
    }
    for set_name in _UNLABELLED_SETS:
        if (data_directory / set_name).is_dir():
            for record in read_dataset(data_directory, set_name):
                if not record.is_test_split:
                    photos.setdefault(record.path.relative_to(data_directory).as_posix(), None)
    return photos


def is_validation_photo(name: str) -> bool:
    """Hold out one person in `_VALIDATION_MODULUS`, by a hash of the photo's `name` or of its subject's number."""
    subject = re.match(r"london/\w+/(\d+)_", name)
    key = subject[1] if subject else name
    return zlib.crc32(key.encode()) % _VALIDATION_MODULUS == 0


def prepare_samples(data_directory: Path, progress: Progress = ignore_progress) -> Iterator[Sample]:
    """Yield a sample for each training photo in which a face is detected."""
    photos = list_photos(data_directory)
    for index, (name, mask_path) in enumerate(photos.items()):
        progress(index / len(photos), "Detecting faces")
        image = read_photo(data_directory / name).image
        detections = load_face_detector().detect_faces(image)
        if not detections:
            continue
        box, keypoints = detections[0].box, detections[0].keypoints
        scale = min(1.0, MAX_SAMPLE_SIZE / max(image.shape), _MAX_FACE_SIZE / compute_face_size(box))
        size = (round(image.shape[1] * scale), round(image.shape[0] * scale))
        if mask_path is None:
            labels = np.full(size[::-1], UNKNOWN_LABEL, np.uint8)
        else:
            labels = _resize_labels(read_photo(mask_path).image[..., 0], size)
        yield Sample(
            name,
            cv2.resize(image, size, interpolation=cv2.INTER_AREA),
            labels,
            (box + 0.5) * scale - 0.5,
            (keypoints + 0.5) * scale - 0.5,
            is_validation=mask_path is not None and is_validation_photo(name),
        )


def _resize_labels(labels: Image, size: tuple[int, int]) -> Image:
    values = np.unique(labels)
    coverage = [cv2.resize((labels == value).astype(np.float32), size) for value in values]
    return values[np.argmax(coverage, axis=0)]
