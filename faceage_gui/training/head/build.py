"""The head model's training pipeline.

The colour model needs fits, and fits need the landmark embedding and the colour model, so training alternates.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Memory

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.detection.detector import FaceDetector
from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.fitting.basis import get_fit_basis
from faceage_gui.core.fitting.camera_initialisation import estimate_camera_from_face_mesh
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.colour import from_log
from faceage_gui.io.images import read_photo
from faceage_gui.io.landmark_files import read_landmarks
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.parsing import attach_parsing
from faceage_gui.training.head import colour
from faceage_gui.training.head.landmark_embedding import train_landmark_embedding
from faceage_gui.training.head.london import attach_manual_landmarks
from faceage_gui.training.head.makehuman import MakeHuman
from faceage_gui.training.head.population import build_expression_basis, calibrate_growth_scales, train_shape_model
from faceage_gui.training.head.skin import SkinMesh
from faceage_gui.training.head.synthetic_portraits import build_procedural_texture
from faceage_gui.training.head.template import HeadTemplate, build_template
from faceage_gui.workflows.training.datasets import PhotoRecord, read_dataset

_PROCEDURAL_SKIN_COLOURS = ((200, 150, 125), (225, 180, 160), (150, 105, 80), (215, 170, 140))
_RETAINED_FRACTION = 0.45
"""Of each group's unconstrained photos; the rest have glasses, hands, hard shadows or poor fits."""
_PORTRAIT_ATLAS_SIZE = 512
_LONDON_AGE_YEARS = 30
_UNCONSTRAINED_AGE_YEARS = 45
_MAX_PHOTOS_PER_GROUP = 100
_MAX_YAW_DEGREES = 32
_SHAPE_STEP_MM = 2**-9  # quantisation
_EXPRESSION_STEP_MM = 2**-8
_LOG_COLOUR_STEP = 2**-10


def build_head_model(data_directory: Path, cache_directory: Path, progress: Progress = ignore_progress) -> HeadModel:
    """Train on the data sets in `data_directory`. Stages are cached in `cache_directory`, so a run can resume."""
    memory = Memory(cache_directory, verbose=0)
    detector = ModelSet().detector
    photos = _TrainingPhotos(data_directory, memory, detector)
    progress(0.0, "Building the mesh")
    template = memory.cache(_build_template)(data_directory, cache_directory)
    progress(0.05, "Learning shapes")
    model = memory.cache(_train_initial_model, ignore=["detector"])(template, cache_directory, detector)
    update_colours = memory.cache(_update_colour_model, ignore=["photos"])
    update_embedding = memory.cache(train_landmark_embedding, ignore=["detector"])
    for round_index, use_photometric_term in enumerate((False, True, True)):
        progress(0.1 + 0.3 * round_index, f"Learning colours, round {round_index + 1} of 3")
        model, textures = update_colours(model, template.skin, photos, use_photometric_term)
        if round_index < 2:
            model = update_embedding(model, detector, textures)
    return _quantise_model(calibrate_growth_scales(model))


def _build_template(data_directory: Path, cache_directory: Path) -> HeadTemplate:
    return build_template(MakeHuman(cache_directory), data_directory / "ict" / "ict_light.npz")


def _train_initial_model(template: HeadTemplate, cache_directory: Path, detector: FaceDetector) -> HeadModel:
    """Train the shape model, and bootstrap the colour model and the landmark embedding from procedural textures."""
    shape, growth = train_shape_model(template, MakeHuman(cache_directory))
    textures = [
        build_procedural_texture(template.mesh, template.adults.mean, skin_colour)
        for skin_colour in _PROCEDURAL_SKIN_COLOURS
    ]
    empty_embedding, empty = SurfacePoints(np.zeros((0, 3), int), np.zeros((0, 3))), np.zeros(0)
    colour_model = colour.build_initial_colour_model(textures[0])
    expressions = build_expression_basis(template)
    model = HeadModel(template.mesh, shape, expressions, growth, colour_model, empty_embedding, empty, empty)
    return train_landmark_embedding(model, detector, textures)


def _detect_largest_face(path: Path, detector: FaceDetector) -> Detection | None:
    return next(iter(detector.detect_faces(read_photo(path).image)), None)


class _TrainingPhotos:
    """The training split's photos: London's by subject (the delineated front first), the others by group."""

    def __init__(self, data_directory: Path, memory: Memory, detector: FaceDetector) -> None:
        self._detect_face = partial(memory.cache(_detect_largest_face, ignore=["detector"]), detector=detector)
        self.london: dict[str, list[PhotoRecord]] = defaultdict(list)
        self.unconstrained: dict[str, list[PhotoRecord]] = defaultdict(list)
        for dataset_name in ("london", "fairface", "congress"):
            for record in read_dataset(data_directory, dataset_name):
                if dataset_name == "london" and not record.is_test_split:
                    self.london[record.subject].append(record)
                elif not record.is_test_split:
                    self.unconstrained[record.columns.get("race", dataset_name)].append(record)
        for records in self.london.values():
            records.sort(key=lambda record: (not record.columns["landmarks"], record.columns["expression"]))

    def load_fit_input(self, record: PhotoRecord) -> FitInput:
        fit_input = FitInput(read_photo(record.path).image, self._detect_face(record.path))
        return attach_parsing(ModelSet(), fit_input) if fit_input.detection else fit_input


def _update_colour_model(
    model: HeadModel, skin: SkinMesh, photos: _TrainingPhotos, use_photometric_term: bool
) -> tuple[HeadModel, list[Image]]:
    """Return `model` with a retrained colour model, and each London subject's completed texture."""
    subject_records = list(photos.london.values())
    landmark_points = [read_landmarks(records[0].path.with_suffix(".tem"))[0].points for records in subject_records]
    frontal_inputs = [photos.load_fit_input(records[0]) for records in subject_records]
    frontal_inputs = attach_manual_landmarks(model, skin, frontal_inputs, landmark_points)
    albedos, textures = [], []
    for frontal_input, (_, *side_records, smile_record) in zip(frontal_inputs, subject_records, strict=True):
        side_inputs = map(photos.load_fit_input, side_records)
        fit_inputs = [frontal_input, *(fit_input for fit_input in side_inputs if fit_input.detection)]
        problem = colour.solve_problem(model, fit_inputs, _LONDON_AGE_YEARS, use_photometric_term)
        smile_input = photos.load_fit_input(smile_record)
        smile_problem = colour.solve_problem(model, [smile_input], _LONDON_AGE_YEARS, use_photometric_term)
        albedos += [colour.extract_albedo(problem), colour.extract_albedo(smile_problem)]
        textures.append(colour.extract_albedo(problem, _PORTRAIT_ATLAS_SIZE))
    for records in photos.unconstrained.values():
        stride = 1 + len(records) // _MAX_PHOTOS_PER_GROUP
        albedos += _extract_best_albedos(model, map(photos.load_fit_input, records[::stride]), use_photometric_term)
    model = replace(model, colour=colour.train_colour_model(model.mesh, model.shape.mean, albedos))
    if use_photometric_term:
        model = replace(model, colour_noise_std=colour.estimate_colour_noise_std(model.mesh, albedos))
    return model, [from_log(colour.complete_albedo(model, texture)) for texture in textures]


def _extract_best_albedos(
    model: HeadModel, fit_inputs: Iterable[FitInput], use_photometric_term: bool
) -> list[colour.Albedo]:
    """Extract the albedos of the near-frontal `fit_inputs`, and keep those with the lowest fit error."""
    albedos = []
    for fit_input in fit_inputs:
        points = fit_input.detection.points if fit_input.detection else None
        if points is None:
            continue
        if abs(estimate_camera_from_face_mesh(get_fit_basis(model), points).pose.yaw) < _MAX_YAW_DEGREES:
            problem = colour.solve_problem(model, [fit_input], _UNCONSTRAINED_AGE_YEARS, use_photometric_term)
            albedos.append(colour.extract_albedo(problem))
    return sorted(albedos, key=lambda albedo: albedo.fit_error)[: round(_RETAINED_FRACTION * len(albedos))]


def _quantise_model(model: HeadModel) -> HeadModel:
    """Quantise the bases far below what a photo can resolve, so that the model file compresses."""

    def quantise_array(step: float, values: FloatArray) -> FloatArray:
        return (np.rint(values / step) * step + 0.0).astype(np.float32)

    return replace(
        model,
        shape=replace(model.shape, basis=quantise_array(_SHAPE_STEP_MM, model.shape.basis)),
        expressions=replace(model.expressions, basis=quantise_array(_EXPRESSION_STEP_MM, model.expressions.basis)),
        colour=replace(
            model.colour,
            mean=quantise_array(_LOG_COLOUR_STEP, model.colour.mean),
            basis=quantise_array(_LOG_COLOUR_STEP, model.colour.basis),
        ),
    )
