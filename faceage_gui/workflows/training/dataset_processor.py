"""Parallel feature extraction over a data set, with a cache on disk."""

import hashlib
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceage_gui.core.arrays import Image
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.io.atomic import open_atomic
from faceage_gui.io.images import MAX_FILE_BYTES
from faceage_gui.io.reading import read_bytes
from faceage_gui.models.model_set import ModelSet
from faceage_gui.workflows.parallel import map_photos
from faceage_gui.workflows.training.datasets import PhotoRecord

PhotoFeatures = dict[str, NDArray[Any]]
_TIGHT_CROP_BOX_FRACTIONS = (0.05, 0.05, 0.95, 0.95)


def get_cache_directory(output_path: Path) -> Path:
    return output_path.with_name(f"{output_path.name}.cache")


@dataclass
class DatasetProcessor:
    """Caches features in `cache_directory`, privately and keyed by photo content, so that a run can be resumed.

    failures: one line for each photo that was skipped, naming it and the cause.
    """

    cache_directory: Path
    worker_count: int | None = None
    progress: Progress = ignore_progress
    failures: list[str] = field(default_factory=list)
    models: ModelSet = field(default_factory=ModelSet)

    def map_records(
        self, label: str, records: Sequence[PhotoRecord], extract_features: Callable[[PhotoRecord], PhotoFeatures]
    ) -> list[tuple[PhotoRecord, PhotoFeatures]]:
        """Return each of `records` with its features, in order. Records that fail are added to `failures`."""
        results = []
        for record, features in map_photos(
            extract_features,
            records,
            get_path=lambda record: record.path,
            worker_count=self.worker_count,
            progress=lambda fraction, message: self.progress(fraction, f"{label}: {message}"),
        ):
            if isinstance(features, FaceAgeError):
                self.failures.append(str(features))
            else:
                results.append((record, features))
        return results

    def get_or_compute(
        self, stage: str, record: PhotoRecord, inputs: object, compute: Callable[[], PhotoFeatures]
    ) -> PhotoFeatures:
        """Return `compute()`, cached by `stage`, the content of the photo of `record`, and `repr(inputs)`."""
        digest = hashlib.sha256(read_bytes(record.path, MAX_FILE_BYTES) + repr(inputs).encode())
        path = self.cache_directory / stage / f"{digest.hexdigest()[:24]}.npz"
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as cached:
            return dict(cached)
        features = compute()
        with open_atomic(path, is_private=True) as stream:
            np.savez_compressed(stream, allow_pickle=False, **features)
        return features

    def detect_face(self, record: PhotoRecord, image: Image, is_tightly_cropped: bool = False) -> Detection:
        """Detect the largest face and its mesh. If `is_tightly_cropped`, the face is known to fill `image`."""

        def run_detector() -> PhotoFeatures:
            height, width = image.shape[:2]
            box = np.array(_TIGHT_CROP_BOX_FRACTIONS) * (width, height, width, height)
            faces = (
                [self.models.detector.detect_face_in_box(image, box)]
                if is_tightly_cropped
                else self.models.detector.detect_faces(image)
            )
            if not faces or faces[0].points is None:
                raise FaceAgeError("no face was found")
            return {name: np.asarray(value) for name, value in vars(faces[0]).items()}

        fields = self.get_or_compute("face_detections", record, is_tightly_cropped, run_detector)
        return Detection(score=float(fields.pop("score")), **fields)
