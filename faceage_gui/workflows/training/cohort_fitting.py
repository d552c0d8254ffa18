"""Manifests of photos of known age, and the head model's parameters for each photo."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceage_gui.core.ageing.model import compute_head_signature
from faceage_gui.core.ageing.shape.cohort import Cohort
from faceage_gui.core.ageing.shape.trajectory import get_face_parameters
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head
from faceage_gui.io.images import read_photo, read_photo_size
from faceage_gui.io.landmark_files.specimen import MAX_FILE_BYTES
from faceage_gui.io.reading import read_bytes
from faceage_gui.io.sidecar_paths import list_sidecars
from faceage_gui.io.tables import read_table
from faceage_gui.pipeline.opening import attach_landmark_file, create_observation
from faceage_gui.pipeline.parsing import attach_parsing
from faceage_gui.pipeline.sidecars import resolve_landmarks
from faceage_gui.workflows.training.dataset_processor import DatasetProcessor, PhotoFeatures
from faceage_gui.workflows.training.datasets import PhotoRecord, is_tight_crop

FittedRecords = list[tuple[PhotoRecord, PhotoFeatures]]
_MAX_AGE_YEARS = 125


def read_ageing_manifest(path: Path, use_landmarks: bool = True) -> list[PhotoRecord]:
    """Read a manifest with the columns file, subject and age, and optionally sex and landmarks.

    With `use_landmarks`, a row without a landmark file takes its photo's sidecar. Evaluation and bundled models do not.
    """
    records = []
    for row in read_table(path, required_columns=["file", "subject", "age"], optional_columns=["sex", "landmarks"]):
        age = row.get_number("age")
        if age is None or not 0 <= age <= _MAX_AGE_YEARS:
            raise row.create_error(f"the age must be a number of years from 0 to {_MAX_AGE_YEARS}")
        if not row["subject"]:
            raise row.create_error("subject is empty")
        sex = row.get_sex()
        has_landmarks = use_landmarks and not row.is_missing("landmarks")
        columns = {"landmarks": str(row.get_path("landmarks"))} if has_landmarks else {}
        if use_landmarks and not has_landmarks and (sidecar_path := _find_manual_sidecar(row.get_path("file"))):
            columns = {"landmarks": str(sidecar_path)}
        records.append(PhotoRecord(row.get_path("file"), row["subject"], age, sex, False, columns))
    if not records:
        raise FaceAgeError(f"{path}: lists no photos")
    return records


def _find_manual_sidecar(photo_path: Path) -> Path | None:
    source = resolve_landmarks(photo_path, read_photo_size(photo_path)) if list_sidecars(photo_path) else None
    return source.path if source and source.has_manual_work else None


def fit_photos(records: Sequence[PhotoRecord], processor: DatasetProcessor, label: str = "Fitting") -> FittedRecords:
    """Fit each of `records` with the shape prior of its own age, skipping those that fail."""
    models = processor.models
    head = models.head
    head_signature = compute_head_signature(head).tolist()

    def extract_features(record: PhotoRecord) -> PhotoFeatures:
        age = record.age
        landmark_path = Path(record.columns["landmarks"]) if record.columns.get("landmarks") else None

        def fit_photo() -> PhotoFeatures:
            photo = read_photo(record.path)
            if landmark_path:
                fit_input = attach_landmark_file(
                    create_observation(photo, record.path, models=models), landmark_path
                ).fit_input
            else:
                detection = processor.detect_face(record, photo.image, is_tight_crop(record))
                fit_input = FitInput(photo.image, detection, focal_length=photo.focal_length)
            fitted = fit_head(head, [attach_parsing(models, fit_input)], age)
            return {
                "face": get_face_parameters(fitted),
                "offset": (fitted.neutral_vertices - head.shape.mean).astype(np.float16),
                "expression": fitted.views[0].expression,
                "yaw": np.array(fitted.views[0].camera.pose.yaw),
            }

        inputs = head_signature, age, landmark_path and read_bytes(landmark_path, MAX_FILE_BYTES)
        return processor.get_or_compute("fits", record, inputs, fit_photo)

    fitted = processor.map_records(label, records, extract_features)
    if not fitted:
        raise FaceAgeError(f"none of the photos could be fitted; the first: {processor.failures[0]}")
    return fitted


def build_cohort(fitted_records: FittedRecords) -> Cohort:
    _, subject_ids = np.unique([record.subject for record, _ in fitted_records], return_inverse=True)
    ages = np.array([record.age for record, _ in fitted_records], float)
    return Cohort(np.stack([features["face"] for _, features in fitted_records]), ages, subject_ids)
