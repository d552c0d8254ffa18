"""Fits of the sample portrait, and of renders of it with known ground truth."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest

from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.errors import Cancelled, FaceAgeError
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head, fit_landmarks
from faceage_gui.core.fitting.normal_equations import Correspondences
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.core.matting.mattes import compute_mattes
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.render.draw import composite_on_background, draw_head
from faceage_gui.core.texturing.bake import bake_texture
from faceage_gui.io.images import read_photo
from faceage_gui.models.bundled import load_face_detector, load_head_model
from faceage_gui.pipeline.parsing import attach_parsing
from support.faces import MODELS

MANUAL_INDICES = [*face_mesh_indices.OUTER_EYE_CORNERS, face_mesh_indices.NOSE_TIP, *face_mesh_indices.MOUTH_CORNERS]


def make_fit_input(image):
    return attach_parsing(MODELS, FitInput(image, load_face_detector().detect_faces(image)[0]))


@pytest.fixture(scope="module")
def frontal_input(sample_path):
    return make_fit_input(read_photo(sample_path).image)


@pytest.fixture(scope="module")
def fit(frontal_input):
    return fit_head(load_head_model(), [frontal_input])


@pytest.fixture(scope="module")
def render_image(frontal_input, fit):
    model = load_head_model()
    texture = bake_texture(model, fit, [frontal_input], [compute_mattes(model, fit, frontal_input)], 512).lit

    def render_view(vertices, pose, distance_mm=1100, background=(215, 222, 230)):
        camera = Camera.from_framing((640, 640), pose, 420, distance_mm)
        image = composite_on_background(draw_head(vertices, model.mesh, camera, (640, 640), texture), background)
        return cv2.GaussianBlur(image, (0, 0), 0.6), camera

    return render_view


@pytest.fixture(scope="module")
def render_fit_input(render_image):
    return lambda *arguments, **options: make_fit_input(render_image(*arguments, **options)[0])


def project_landmarks(fit, indices, view_index=0):
    return fit.views[view_index].camera.project_points(
        load_head_model().landmark_embedding[indices].interpolate_values(fit.compute_vertices(view_index))
    )


def make_manual_landmarks(points, manual_indices):
    order = np.arange(len(MANUAL_INDICES))
    scheme = LandmarkScheme(
        "manual", tuple("abcde"), (), order, load_head_model().landmark_embedding[MANUAL_INDICES], order < 0
    )
    return Landmarks(scheme, points, np.isin(order, manual_indices))


def test_fit_head_gives_frontal_neutral_view_for_sample(fit):
    view = fit.views[0]
    assert max(map(abs, vars(view.camera.pose).values())) < 7
    assert view.expression.max() < 0.3
    assert view.landmark_error < 0.03
    assert fit.warnings == ()


def test_fit_head_separates_pose_and_expression_from_identity(fit, render_fit_input):
    expressions = load_head_model().expressions
    is_smile = np.array([name.startswith("mouthSmile") for name in expressions.names])
    refit = fit_head(
        load_head_model(),
        [render_fit_input(fit.neutral_vertices + expressions.compute_offset(0.6 * is_smile), Pose(22, -8, 6))],
    )
    assert list(vars(refit.views[0].camera.pose).values()) == pytest.approx([22, -8, 6], abs=4.5)
    assert refit.views[0].expression[is_smile].mean() > 0.3

    def measure_mouth_width(vertices):
        return np.ptp(
            load_head_model().landmark_embedding[face_mesh_indices.MOUTH_CORNERS].interpolate_values(vertices)[:, 0]
        )

    assert measure_mouth_width(refit.neutral_vertices) == pytest.approx(
        measure_mouth_width(fit.neutral_vertices), abs=4
    )


def test_fit_head_recovers_dorsal_hump_only_with_profile(fit, render_fit_input):
    bridge = load_head_model().landmark_embedding[[197]].interpolate_values(fit.neutral_vertices)
    falloff = np.exp(-((fit.neutral_vertices - bridge) ** 2).sum(axis=1, keepdims=True) / 100)
    hump_vertices = fit.neutral_vertices + falloff * (0, 2, 4)
    fit_inputs = [render_fit_input(hump_vertices, Pose()), render_fit_input(hump_vertices, Pose(-88))]

    def measure_hump_height(vertices):
        root, middle, tip = load_head_model().landmark_embedding[[8, 197, 4]].interpolate_values(vertices)[:, 1:]
        (a, b), (c, d) = middle - root, tip - root
        return (a * d - b * c) / np.linalg.norm(tip - root)

    two_view_fit = fit_head(load_head_model(), fit_inputs)
    assert two_view_fit.views[1].camera.pose.yaw < -75
    assert abs(measure_hump_height(two_view_fit.neutral_vertices) - measure_hump_height(hump_vertices)) < 1
    assert (
        abs(
            measure_hump_height(fit_head(load_head_model(), fit_inputs[:1]).neutral_vertices)
            - measure_hump_height(hump_vertices)
        )
        > 1.5
    )


def test_fit_head_recovers_distance_from_valid_focal_length(fit, render_fit_input):
    fit_input = replace(render_fit_input(fit.neutral_vertices, Pose(), distance_mm=400), focal_length=640 * 400 / 420)
    assert -fit_head(load_head_model(), [fit_input]).views[0].camera.translation[2] == pytest.approx(400, rel=0.12)


@pytest.mark.parametrize("fit_function", [fit_landmarks, fit_head])
@pytest.mark.parametrize("crop_factor", [2, 4])
def test_fit_ignores_focal_length_that_predates_crop(fit, render_fit_input, fit_function, crop_factor):
    fit_input = render_fit_input(fit.neutral_vertices, Pose(), distance_mm=1100)
    stale_input = replace(fit_input, focal_length=640 * 1100 / 420 / crop_factor)
    expected, actual = (fit_function(load_head_model(), [view]) for view in (fit_input, stale_input))
    np.testing.assert_array_equal(actual.neutral_vertices, expected.neutral_vertices)


def test_fit_head_reduces_selfie_distance_error_with_valid_focal_length(fit, render_fit_input):
    fit_input = render_fit_input(fit.neutral_vertices, Pose(), distance_mm=300)
    error_without_exif, error_with_exif = (
        abs(fit_head(load_head_model(), [view]).views[0].camera.translation[2] + 300)
        for view in (fit_input, replace(fit_input, focal_length=640 * 300 / 420))
    )
    assert error_with_exif < error_without_exif / 2


@pytest.mark.parametrize("is_incremental", [False, True])
def test_manual_landmark_overrides_face_mesh(frontal_input, fit, is_incremental):
    points = project_landmarks(fit, MANUAL_INDICES) + np.array([0, 0, 0, 0, 1])[:, None] * (10, -6)
    fit_inputs = [replace(frontal_input, landmarks=make_manual_landmarks(points, [4]))]
    refit = (
        fit_landmarks(load_head_model(), fit_inputs, initial_fit=fit)
        if is_incremental
        else fit_head(load_head_model(), fit_inputs)
    )
    assert project_landmarks(refit, MANUAL_INDICES)[4] == pytest.approx(points[4], abs=1.5)
    assert project_landmarks(refit, MANUAL_INDICES)[:3] == pytest.approx(points[:3], abs=2)


def test_fit_head_succeeds_with_only_manual_landmarks(frontal_input, fit):
    manual_fit = fit_head(
        load_head_model(),
        [
            FitInput(
                frontal_input.image, None, make_manual_landmarks(project_landmarks(fit, MANUAL_INDICES), [0, 1, 3, 4])
            )
        ],
    )
    other_indices = [*face_mesh_indices.ALAE, *face_mesh_indices.INNER_EYE_CORNERS]
    assert project_landmarks(manual_fit, other_indices) == pytest.approx(project_landmarks(fit, other_indices), abs=6)


def test_fit_head_keeps_pitch_with_three_atypical_landmarks(frontal_input, fit):
    points = project_landmarks(fit, MANUAL_INDICES) + np.array([0, 0, 1, 0, 0])[:, None] * (0, -10)
    manual_fit = fit_head(
        load_head_model(), [FitInput(frontal_input.image, None, make_manual_landmarks(points, [0, 1, 2]))]
    )
    assert abs(manual_fit.views[0].camera.pose.pitch - fit.views[0].camera.pose.pitch) < 10


@pytest.mark.parametrize("points", [np.arange(10.0).reshape(5, 2) * 40, np.full((5, 2), 50.0)])
def test_fit_head_rejects_too_few_distinct_landmarks(frontal_input, points):
    manual_indices = [0, 1] if np.ptp(points) else range(5)
    with pytest.raises(FaceAgeError, match="at least three"):
        fit_head(
            load_head_model(), [FitInput(frontal_input.image, None, make_manual_landmarks(points, manual_indices))]
        )


@pytest.mark.parametrize("seed", range(4))
def test_fit_head_is_finite_and_warns_with_random_landmarks(frontal_input, seed):
    points = np.random.default_rng(seed).uniform(-50, 900, (5, 2))
    detection = frontal_input.detection if seed % 2 else None
    fit_input = replace(frontal_input, detection=detection, landmarks=make_manual_landmarks(points, range(5)))
    random_fit = fit_head(load_head_model(), [fit_input])
    assert np.isfinite(random_fit.views[0].camera.project_points(random_fit.compute_vertices())).all()
    assert random_fit.warnings


def test_fit_head_warns_about_small_face(frontal_input):
    small_image = cv2.resize(frontal_input.image, None, fx=0.11, fy=0.11, interpolation=cv2.INTER_AREA)
    assert "small" in " ".join(fit_head(load_head_model(), [make_fit_input(small_image)]).warning_messages)


@dataclass
class ShapeCoefficientTerm:
    """A prior on the first shape coefficient: a term in parameter space, as a 3D scan would give."""

    expected: float

    def add_to_equations(self, equations, context):
        columns = context.parameters.shape_columns[:1]
        equations.add_gaussian_prior(columns, np.eye(1) * 1e6, self.expected - context.parameters.values[columns])

    def find_deformation_constraints(self, context):
        return []


@dataclass
class NoseTipTerm:
    """The image position of the nose tip, used only by the deformation."""

    target: np.ndarray

    def add_to_equations(self, equations, context):
        pass

    def find_deformation_constraints(self, context):
        points, geometry = load_head_model().landmark_embedding[[face_mesh_indices.NOSE_TIP] * 2], context.view_geometry
        residuals = self.target - geometry.camera.project_points(points.interpolate_values(geometry.vertices))[0]
        return [Correspondences(points, np.eye(2), residuals, np.full(2, 0.05))]


@pytest.mark.parametrize("fit_function", [fit_landmarks, fit_head])
def test_extra_term_contributes_to_normal_equations(frontal_input, fit, fit_function):
    term = ShapeCoefficientTerm(fit.shape[0] + 1.5)
    refit = fit_function(load_head_model(), [replace(frontal_input, extra_terms=(term,))])
    assert refit.shape[0] == pytest.approx(term.expected, abs=0.01)


def test_extra_term_contributes_to_deformation(frontal_input, fit):
    term = NoseTipTerm(project_landmarks(fit, [face_mesh_indices.NOSE_TIP])[0] + (6, -4))
    refit = fit_head(load_head_model(), [replace(frontal_input, extra_terms=(term,))])
    assert project_landmarks(refit, [face_mesh_indices.NOSE_TIP])[0] == pytest.approx(term.target, abs=0.3)
    np.testing.assert_array_equal(refit.shape, fit.shape)


def test_fit_head_is_cancelled_by_progress_callback(frontal_input):
    def cancel_early(fraction, stage_name):
        if fraction > 0.2:
            raise Cancelled

    with pytest.raises(Cancelled):
        fit_head(load_head_model(), [frontal_input], progress=cancel_early)


@pytest.mark.parametrize("yaw", [-62, 75, 88])
def test_fit_head_recovers_tightly_cropped_side_view_on_cluttered_background(fit, render_image, yaw):
    cells = np.random.default_rng(0).integers(0, 200, (12, 12, 3), np.uint8) // (2, 1, 1)
    background = cv2.resize(cells.astype(np.uint8), (640, 640), interpolation=cv2.INTER_NEAREST)
    image, camera = render_image(fit.neutral_vertices, Pose(yaw, 8), background=background)
    origin = np.array([110, 130])
    refit = fit_head(load_head_model(), [make_fit_input(image[origin[1] : 520, origin[0] : 530].copy())])
    indices = [face_mesh_indices.NOSE_TIP, face_mesh_indices.LIP_CENTRES[0], face_mesh_indices.NASION]
    expected = camera.project_points(
        load_head_model().landmark_embedding[indices].interpolate_values(fit.neutral_vertices)
    )
    assert refit.views[0].camera.pose.yaw == pytest.approx(yaw, abs=10)
    assert project_landmarks(refit, indices) + origin == pytest.approx(expected, abs=6)


@pytest.mark.parametrize("yaw", [0, 88])
@pytest.mark.parametrize("face_class", [FaceClass.BACKGROUND, FaceClass.HAIR])
def test_fit_head_is_finite_and_warns_if_parsing_has_no_skin(fit, render_fit_input, yaw, face_class):
    fit_input = render_fit_input(fit.neutral_vertices, Pose(yaw))
    probabilities = np.zeros_like(fit_input.parsing.probabilities)
    probabilities[..., face_class] = 1
    refit = fit_head(
        load_head_model(), [replace(fit_input, parsing=replace(fit_input.parsing, probabilities=probabilities))]
    )
    assert np.isfinite(refit.views[0].camera.project_points(refit.compute_vertices())).all()
    assert refit.warnings
