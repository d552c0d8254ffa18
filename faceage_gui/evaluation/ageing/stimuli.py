"""Rating stimuli, rendered as in the paper: from model parameters, evenly lit, on black, without hair."""

from pathlib import Path

import cv2

from faceage_gui.core.ageing.method_table import AGEING_METHODS
from faceage_gui.core.ageing.shape.trajectory import COMPONENT_COUNT
from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.colour import from_log, to_uint8
from faceage_gui.core.imaging.filters import blur_gaussian, smoothstep
from faceage_gui.core.render.atlas import interpolate_to_atlas
from faceage_gui.core.render.draw import composite_on_background, draw_head
from faceage_gui.evaluation.ageing.prediction import PredictionTrial
from faceage_gui.io.images import encode_image
from faceage_gui.io.outputs import OutputSet, write_generated_file
from faceage_gui.io.tables import encode_table
from faceage_gui.workflows.ratings import RATINGS_FILE_NAME, STIMULI_FILE_NAME, STIMULUS_COLUMNS

_RENDER_SIZE_PX = (800, 960)
_FRAME_HEIGHT_MM = 260
_LIGHT_STRENGTH = 0.5
_MASK_SIGMA_TEXELS = 1.5
_MASK_EDGE_RANGE = (0.3, 0.7)


def render_stimulus(model: HeadModel, coefficients: FloatArray) -> Image:
    colour = model.colour.synthesise(coefficients[COMPONENT_COUNT:][: len(model.colour)])
    face_mask = interpolate_to_atlas(model.mesh.regions["face"], model.mesh, len(colour))
    face_alpha = smoothstep(blur_gaussian(face_mask, _MASK_SIGMA_TEXELS), *_MASK_EDGE_RANGE)
    texture = to_uint8(from_log(colour) * face_alpha[..., None])
    camera = Camera.from_framing(_RENDER_SIZE_PX, Pose(), height_mm=_FRAME_HEIGHT_MM)
    rendering = draw_head(
        model.shape.synthesise(coefficients[:COMPONENT_COUNT]),
        model.mesh,
        camera,
        _RENDER_SIZE_PX,
        texture,
        light_strength=_LIGHT_STRENGTH,
    )
    return cv2.pyrDown(composite_on_background(rendering, (0, 0, 0)))


def create_stimulus_outputs(output_directory: Path, max_subject_count: int, input_paths: list[Path]) -> OutputSet:
    """Classify every file that `write_stimuli` may write. Raise `FaceAgeError` if the directory has ratings."""
    _check_unrated(output_directory)
    groups = "child", "adult", *AGEING_METHODS
    names = [_format_file_name(number, group) for group in groups for number in range(1, max_subject_count + 1)]
    return OutputSet(
        generated=[output_directory / name for name in (STIMULI_FILE_NAME, *names)], input_paths=input_paths
    )


def _check_unrated(output_directory: Path) -> None:
    if (output_directory / RATINGS_FILE_NAME).exists():
        raise FaceAgeError(f"{output_directory}: its faces have been rated; choose another directory")


def _format_file_name(number: int, group: str) -> str:
    return f"{number:03}-{group}.png"


def write_stimuli(model: HeadModel, trial: PredictionTrial, output_directory: Path) -> None:
    """Write each subject as a child, as an adult and aged by each method, and the rating mode's stimulus table."""
    _check_unrated(output_directory)
    groups = {
        "child": (trial.children.parameters, trial.children.ages),
        "adult": (trial.adults.parameters, trial.adults.ages),
    }
    for method, predictions in trial.predictions.items():
        if method in AGEING_METHODS:
            groups[method] = predictions, trial.adults.ages
    rows = []
    for group, (parameters, ages) in groups.items():
        for number, (coefficients, age) in enumerate(zip(parameters, ages, strict=True), 1):
            rows.append((_format_file_name(number, group), group, age))
            write_generated_file(
                output_directory / rows[-1][0], encode_image(render_stimulus(model, coefficients), ".png")
            )
    write_generated_file(output_directory / STIMULI_FILE_NAME, encode_table(STIMULUS_COLUMNS, rows))
