"""Accuracy on side views: landmarks on CFP's profiles, and yaw on Pointing'04 and on rendered heads."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.matting.mattes import compute_mattes
from faceage_gui.core.render.draw import composite_on_background, draw_head
from faceage_gui.core.texturing.bake import bake_texture
from faceage_gui.io.images import write_image
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.delineation import delineate_face
from faceage_gui.workflows.pose_estimation import estimate_pose

CFP_INDICES = {"pronasale": 21, "labiale_superius": 26, "labiale_inferius": 28, "exocanthion": 12, "cheilion": 25}
MAX_PROFILE_ERROR = 0.06
"""Of nasion to chin. A profile with a larger error counts as failed."""
_CFP_NASION, _CFP_CHIN = 18, 8
_CFP_SHAPE = (30, 2)
_RENDER_SIZE, _RENDER_HEIGHT_MM, _RENDER_DISTANCE_MM = (400, 400), 420, 1100
_RENDER_BACKGROUND = (150, 170, 190)
_TEXTURE_SIDE = 512


def compute_cfp_error(models: ModelSet, fit_input: FitInput, landmark_path: Path) -> float:
    """Return the mean error at `CFP_INDICES`, over nasion to chin; infinite if no face was detected."""
    try:
        expected = np.loadtxt(landmark_path, delimiter=",").reshape(_CFP_SHAPE) - 1
    except (OSError, ValueError) as error:
        raise FaceAgeError(f"{landmark_path}: expected {_CFP_SHAPE[0]} rows of x,y: {error}") from error
    if fit_input.detection is None:
        return np.inf
    fit = fit_head(models.head, [fit_input])
    posed_head = fit.compute_vertices(), fit.views[0].camera
    landmarks = delineate_face(models, fit_input.image, fit_input.detection, "profile", posed_head)
    points = landmarks.points[[landmarks.scheme.get_point_index(name) for name in CFP_INDICES]]
    distances = np.linalg.norm(points - expected[list(CFP_INDICES.values())], axis=1)
    return float(distances.mean() / np.linalg.norm(expected[_CFP_NASION] - expected[_CFP_CHIN]))


def estimate_yaw(models: ModelSet, path: Path) -> float:
    """Return the yaw in degrees that `faceage pose` reports; NaN if no face was detected."""
    pose, _ = estimate_pose(models, path, ignore_sidecars=True)
    return pose.yaw if pose else np.nan


def estimate_rendered_yaws(
    models: ModelSet, fit_inputs: list[FitInput], poses: Iterable[Pose], scratch_directory: Path
) -> FloatArray:
    """Fit and texture a head from `fit_inputs`, and return `estimate_yaw` of its render at each of `poses`."""
    model = models.head
    fit = fit_head(model, fit_inputs)
    mattes = [compute_mattes(model, fit, fit_input, index) for index, fit_input in enumerate(fit_inputs)]
    texture = bake_texture(model, fit, fit_inputs, mattes, _TEXTURE_SIDE).lit
    yaws, path = [], scratch_directory / "render.png"
    for pose in poses:
        camera = Camera.from_framing(_RENDER_SIZE, pose, _RENDER_HEIGHT_MM, _RENDER_DISTANCE_MM)
        rendering = draw_head(fit.neutral_vertices, model.mesh, camera, _RENDER_SIZE, texture)
        write_image(path, composite_on_background(rendering, _RENDER_BACKGROUND))
        yaws.append(estimate_yaw(models, path))
    return np.array(yaws)
