"""The subjects of section 4: the textured scans, then fits of the London test split."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.ppls.head import LANDMARK_INDICES
from faceage_gui.core.ppls.views import ViewRenderer, create_view_camera
from faceage_gui.evaluation.pose.scans import find_textured_scans, load_scan_subject
from faceage_gui.models.bundled import RESOURCE_DIRECTORY
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.opening import open_photos
from faceage_gui.workflows.training.datasets import read_dataset

_MODELS = ModelSet()


def list_subject_factories(data_directory: Path, subject_count: int) -> list[Callable[[], ViewRenderer]]:
    """Return a factory for each of `subject_count` subjects."""
    model = _MODELS.head
    face_centre = model.landmark_embedding[LANDMARK_INDICES].interpolate_values(model.shape.mean).mean(axis=0)
    factories = [
        partial(load_scan_subject, path, _MODELS.detector, face_centre)
        for path in find_textured_scans(data_directory / "scans")
    ]
    factories += [
        partial(_fit_subject, record.path)
        for record in read_dataset(data_directory, "london")
        if record.is_test_split and (record.columns["expression"], record.columns["view"]) == ("neutral", "front")
    ]
    if len(factories) < subject_count:
        raise FaceAgeError(f"{data_directory}: has {len(factories)} heads; expected at least {subject_count}")
    return list(factories[:subject_count])


def load_sample_subject() -> ViewRenderer:
    """Fit the sample portrait, whose images may be published."""
    return _fit_subject(RESOURCE_DIRECTORY / "sample.jpg")


def _fit_subject(photo_path: Path) -> ViewRenderer:
    reconstruction = open_photos(_MODELS, [photo_path], ignore_sidecars=True).reconstruction
    assert reconstruction is not None
    vertices = reconstruction.fit.compute_vertices()
    landmarks = _MODELS.head.landmark_embedding[LANDMARK_INDICES].interpolate_values(vertices)
    return ViewRenderer(vertices, reconstruction.mesh, landmarks, create_view_camera(), reconstruction.texture.lit)
