import ast
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import faceage_gui
from faceage_gui import Face, FaceAgeError
from faceage_gui.core.landmarks.correction import move_points
from faceage_gui.document.project import write_project
from faceage_gui.document.state import Project, Visit
from faceage_gui.io.images import read_photo
from faceage_gui.pipeline.delineation import delineate_face
from faceage_gui.pipeline.opening import attach_landmark_file, create_observation, open_document, open_photos
from faceage_gui.pipeline.photos import add_photos
from faceage_gui.pipeline.sidecars import resolve_landmarks, save_landmarks, save_sidecar
from faceage_gui.workflows.pose_estimation import estimate_pose
from faceage_gui.workflows.training.cohort_fitting import read_ageing_manifest
from support.faces import MODELS, write_two_face_photo


@pytest.fixture(scope="module")
def sample(sample_path):
    observation = create_observation(read_photo(sample_path))
    return replace(
        observation, landmarks=delineate_face(MODELS, observation.photo.image, observation.detection, "ibug68")
    )


@pytest.fixture
def photo_path(tmp_path, sample_path):
    return Path(shutil.copy(sample_path, tmp_path / "a.jpg"))


def write_pts(path, points):
    np.savetxt(path, points + 1, header=f"version: 1\nn_points: {len(points)}\n{{", footer="}", comments="")
    return path


def rotate_points(points, degrees):
    positions = points @ (1, 1j)
    rotated = (positions - positions.mean()) * np.exp(1j * np.radians(degrees)) + positions.mean()
    return np.column_stack([rotated.real, rotated.imag])


def attach_file(photo_path, landmark_path=None):
    return attach_landmark_file(create_observation(read_photo(photo_path), photo_path), landmark_path)


def test_api_and_window_fit_the_same_sidecar(sample, photo_path):
    points = sample.landmarks.points.copy()
    points[6:11, 1] += 15
    write_pts(photo_path.with_suffix(".pts"), points)
    fit = Face.open(photo_path).state.reconstruction.fit
    window_fit = open_document(MODELS, [photo_path])[0].visit.reconstruction.fit
    np.testing.assert_allclose(fit.compute_vertices(), window_fit.compute_vertices(), atol=1e-3)
    automatic_fit = Face.open(photo_path, automatic=True).state.reconstruction.fit
    assert np.abs(fit.compute_vertices() - automatic_fit.compute_vertices()).max() > 1
    assert add_photos(MODELS, Visit((sample,)), [photo_path]).observations[1].landmarks.is_manual.all()


def test_open_document_names_photos_given_with_a_project(sample, photo_path):
    project_path = photo_path.with_name("study.faceage")
    write_project(project_path, Project.from_visit(Visit((sample,))))
    assert open_document(MODELS, [project_path])[1] == []
    document, problems = open_document(MODELS, [photo_path, project_path])
    assert document.path == project_path
    assert problems == ["study.faceage is a project, which is opened by itself. Not opened: a.jpg."]


def test_estimate_pose_uses_sidecar_only_for_the_numbered_face_that_it_lies_on(tmp_path):
    path = write_two_face_photo(tmp_path / "two.png")
    observation = create_observation(read_photo(path))
    points = delineate_face(MODELS, observation.photo.image, observation.detections[1], "ibug68").points
    automatic_rolls = [estimate_pose(MODELS, path, face_number=number)[0].roll for number in (1, 2)]
    write_pts(path.with_suffix(".pts"), rotate_points(points, 10))
    rolls = [estimate_pose(MODELS, path, face_number=number)[0].roll for number in (1, 2)]
    assert rolls[0] == automatic_rolls[0]
    assert rolls[1] - automatic_rolls[1] == pytest.approx(10, abs=3)


def test_open_photos_resolves_every_photo(sample_path, photo_path):
    photo_path.with_suffix(".tem").write_text("2\n1 2\nx y\n")
    with pytest.raises(FaceAgeError, match=r"a\.tem, line 3"):
        open_photos(MODELS, [sample_path, photo_path])


def test_estimate_pose_follows_manual_landmarks(sample, photo_path):
    write_pts(photo_path.with_suffix(".pts"), rotate_points(sample.landmarks.points, 10))
    automatic_roll = estimate_pose(MODELS, photo_path, ignore_sidecars=True)[0].roll
    assert estimate_pose(MODELS, photo_path)[0].roll - automatic_roll == pytest.approx(10, abs=3)


def test_manual_sidecar_overrides_an_automatic_one_across_saves(sample, photo_path):
    save_sidecar(photo_path, sample.landmarks, sample.image_size, is_reviewed=False)
    manual_path = write_pts(photo_path.with_suffix(".pts"), sample.landmarks.points + 2)
    source = resolve_landmarks(photo_path, sample.image_size)
    assert source.path == manual_path
    edited = move_points(source.landmarks, [8], source.landmarks.points[[8]] + 5)
    assert save_sidecar(photo_path, edited, sample.image_size, is_reviewed=True)[0] == manual_path
    np.testing.assert_allclose(resolve_landmarks(photo_path, sample.image_size).landmarks.points, edited.points)


def test_manual_sidecars_conflict_only_if_they_differ(sample, photo_path):
    for suffix in (".tem", ".pts"):
        save_landmarks(photo_path.with_suffix(suffix), sample.landmarks, sample.image_size, photo_path)
    edited = move_points(resolve_landmarks(photo_path, sample.image_size).landmarks, [8], np.array([[400.0, 720]]))
    save_sidecar(photo_path, edited, sample.image_size, is_reviewed=False)
    assert resolve_landmarks(photo_path, sample.image_size).landmarks.points[8].tolist() == [400, 720]
    write_pts(photo_path.with_suffix(".pts"), sample.landmarks.points)
    with pytest.raises(FaceAgeError, match=r"a\.tem: conflicts with a\.pts"):
        resolve_landmarks(photo_path, sample.image_size)


def test_five_points_constrain_the_fit(sample, photo_path, tmp_path):
    points = sample.landmarks.points
    five_points = np.array([points[36:42].mean(axis=0), points[42:48].mean(axis=0), *points[[30, 48, 54]]])
    five_points[3:, 0] += (-12, 12)
    face = Face.open(photo_path, landmarks=write_pts(tmp_path / "five.pts", five_points))
    face.save(tmp_path / "five.faceage")
    visit = Face.open(tmp_path / "five.faceage").state
    fit, anchors = visit.reconstruction.fit, visit.selected_observation.landmarks.scheme.anchors
    projected = fit.views[0].camera.project_points(anchors.interpolate_values(fit.compute_vertices()))
    np.testing.assert_allclose(projected, five_points, atol=4)
    dlib_path = write_pts(tmp_path / "dlib.pts", points[[45, 42, 36, 39, 33]])
    assert attach_file(photo_path, dlib_path).landmarks.scheme.title == "Five points (dlib)"


@pytest.mark.parametrize("indices", [sorted(range(68), key=str), [45, 36, 30, 54, 48], [0, 8, 16, 30]])
def test_unknown_scheme_or_order_is_refused(sample, photo_path, tmp_path, indices):
    with pytest.raises(FaceAgeError, match="no known template"):
        Face.open(photo_path, landmarks=write_pts(tmp_path / "other.pts", sample.landmarks.points[indices]))


def test_sidecar_for_a_smaller_photo_is_refused(sample, photo_path):
    write_pts(photo_path.with_suffix(".pts"), sample.landmarks.points / 3)
    with pytest.raises(FaceAgeError, match="lie on no face"):
        Face.open(photo_path)


@pytest.mark.parametrize("layout", ["normalised", "openface"])
def test_csv_layouts_are_used_as_ibug68(sample, photo_path, tmp_path, layout):
    points, path = sample.landmarks.points, tmp_path / "points.csv"
    if layout == "normalised":
        np.savetxt(path, (points + 0.5) / sample.image_size, delimiter=",", header="x,y", comments="")
    else:
        columns = ["face", "gaze_0_x", "gaze_0_y", *(f"{axis}_{index}" for axis in "xy" for index in range(68))]
        np.savetxt(path, [[0, 0.1, 0.2, *points.T.ravel()]], "%g", ", ", header=", ".join(columns), comments="")
    landmarks = attach_file(photo_path, path).landmarks
    assert (landmarks.scheme.name, landmarks.is_manual.all()) == ("ibug68", True)
    np.testing.assert_allclose(landmarks.points, points, atol=0.01)


def test_one_corrected_point_outside_the_box_keeps_its_face(tmp_path):
    path = write_two_face_photo(tmp_path / "two.png")
    observation = create_observation(read_photo(path))
    landmarks = delineate_face(MODELS, observation.photo.image, observation.detections[1])
    top_index = int(landmarks.points[:, 1].argmin())
    corrected = move_points(landmarks, [top_index], landmarks.points[[top_index]] - 2)
    save_sidecar(path, corrected, observation.image_size, is_reviewed=False)
    attached = attach_file(path)
    assert attached.detection is attached.detections[1]


@pytest.mark.parametrize(("nose_index", "title"), [(30, "Five points (nose tip)"), (33, "Five points (nose base)")])
def test_five_point_nose_is_identified_on_the_face(sample, photo_path, nose_index, title):
    points = sample.landmarks.points
    five_points = np.array([points[36:42].mean(axis=0), points[42:48].mean(axis=0), *points[[nose_index, 48, 54]]])
    write_pts(photo_path.with_suffix(".pts"), five_points)
    assert attach_file(photo_path).landmarks.scheme.title == title


def test_ageing_manifest_uses_sidecars_except_for_evaluation(sample, photo_path, tmp_path):
    sidecar_path = write_pts(photo_path.with_suffix(".pts"), sample.landmarks.points)
    (tmp_path / "manifest.csv").write_text("file,subject,age\na.jpg,anna,30\n")
    assert read_ageing_manifest(tmp_path / "manifest.csv")[0].columns == {"landmarks": str(sidecar_path)}
    assert read_ageing_manifest(tmp_path / "manifest.csv", use_landmarks=False)[0].columns == {}


def test_evaluation_and_bundled_training_ignore_sidecars():
    """Data sets keep their ground truth beside each photo, so every call that could read it must opt out."""
    required_keywords = {
        "Face.open": "automatic=True",
        "open_input": "automatic=True",
        "open_photos": "ignore_sidecars=True",
        "open_photo_or_project": "ignore_sidecars=True",
        "estimate_pose": "ignore_sidecars=True",
        "FaceSet.from_photos": "ignore_sidecars=True",
    }
    package = Path(faceage_gui.__file__).parent
    patterns = "evaluation/**/*.py", "training/**/*.py", "cli/evaluate_*.py"
    calls = [
        (ast.unparse(node.func), list(map(ast.unparse, node.keywords)), path.name)
        for pattern in patterns
        for path in package.glob(pattern)
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in required_keywords
    ]
    assert calls
    assert [call for call in calls if required_keywords[call[0]] not in call[1]] == []
