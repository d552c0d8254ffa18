from dataclasses import replace

import cv2
import numpy as np
import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_landmarks
from faceage_gui.core.geometry.transforms import apply_affine
from faceage_gui.core.landmarks.correction import move_points, set_occluded
from faceage_gui.core.landmarks.recognition import create_custom_scheme
from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.io.images import read_photo
from faceage_gui.io.landmark_files import read_landmarks
from faceage_gui.models.bundled import load_face_detector, load_head_model
from faceage_gui.models.landmark_schemes import TEMPLATE, load_landmark_scheme
from faceage_gui.pipeline.delineation import anchor_scheme, delineate_face, delineate_from_clicks
from faceage_gui.pipeline.sidecars import (
    LandmarksOutOfBoundsError,
    load_landmarks,
    load_sidecar_landmarks,
    read_scheme_file,
    save_landmarks,
    save_sidecar,
)
from faceage_gui.workflows.annotation import describe_overwrite_loss
from faceage_gui.workflows.photo_directories import AnnotationStatus, delineate_file, scan_directory
from support.faces import MODELS


@pytest.fixture(scope="module")
def face(sample_path):
    image = read_photo(sample_path).image
    return image, load_face_detector().detect_faces(image)[0]


@pytest.fixture(scope="module")
def automatic_landmarks(face):
    return delineate_face(MODELS, *face)


@pytest.fixture(scope="module")
def size(face):
    return face[0].shape[1::-1]


def compute_normalised_error(points, truth, pupils):
    return np.linalg.norm(points - truth, axis=1).mean() / np.linalg.norm(pupils[0] - pupils[1])


@pytest.mark.parametrize(("degrees", "scale", "grey"), [(25, 1, False), (0, 0.25, True)])
def test_delineate_face_is_equivariant_to_image_transforms(face, automatic_landmarks, size, degrees, scale, grey):
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, scale)
    image = cv2.warpAffine(cv2.GaussianBlur(face[0], (0, 0), 0.4 / scale), matrix, size, borderMode=1)
    image = image[..., [1, 1, 1]].copy() if grey else image
    expected = apply_affine(automatic_landmarks.points, matrix)
    assert (
        compute_normalised_error(
            delineate_face(MODELS, image, load_face_detector().detect_faces(image)[0]).points, expected, expected
        )
        < 0.025
    )


def test_delineate_face_agrees_across_schemes(face, automatic_landmarks):
    corners = automatic_landmarks.points[[18, 27, 87, 93, 55]]
    assert (
        compute_normalised_error(
            delineate_face(MODELS, *face, "ibug68").points[[36, 45, 48, 54, 33]], corners, automatic_landmarks.points
        )
        < 0.001
    )
    assert (
        compute_normalised_error(
            delineate_face(MODELS, *face, "fgnet68").points[[27, 32, 48, 54, 41]], corners, automatic_landmarks.points
        )
        < 0.04
    )


def test_delineate_from_clicks_finds_an_undetected_face(face, automatic_landmarks):
    clicks = automatic_landmarks.points[list(automatic_landmarks.scheme.guided_indices)] + 1.5
    detection, landmarks = delineate_from_clicks(MODELS, face[0], None, automatic_landmarks.scheme, clicks)
    assert detection is not None
    np.testing.assert_array_equal(landmarks.points[landmarks.is_manual], clicks)
    assert compute_normalised_error(landmarks.points, automatic_landmarks.points, automatic_landmarks.points) < 0.02
    assert delineate_from_clicks(MODELS, np.zeros_like(face[0]), None, automatic_landmarks.scheme, clicks)[0] is None


def test_anchor_scheme_transfers_a_custom_scheme_to_other_photos(face, automatic_landmarks, tmp_path):
    chosen = [0, 1, 55, 87, 93, 129, 151]
    own = Landmarks(
        create_custom_scheme("mine", automatic_landmarks.points[chosen]),
        automatic_landmarks.points[chosen],
        np.ones(7, bool),
    )
    with pytest.raises(FaceAgeError, match="no map to the head"):
        delineate_face(MODELS, *face, own.scheme)
    fit = fit_landmarks(load_head_model(), [FitInput(*face)])
    TEMPLATE.write(
        tmp_path / "mine.template", anchor_scheme(MODELS, own, (fit.compute_vertices(), fit.views[0].camera))
    )
    cropped = face[0][40:, 70:].copy()
    again = delineate_face(
        MODELS, cropped, load_face_detector().detect_faces(cropped)[0], read_scheme_file(tmp_path / "mine.template")
    )
    assert compute_normalised_error(again.points + np.array([70, 40]), own.points, own.points) < 0.04


def test_load_landmarks_refuses_points_for_another_image_size(automatic_landmarks, size, tmp_path):
    save_landmarks(
        tmp_path / "a.pts", replace(automatic_landmarks, points=automatic_landmarks.points * 2), size, "a.jpg"
    )
    with pytest.raises(LandmarksOutOfBoundsError, match=r"a\.pts: \d+ of its 189 points fall outside a\.jpg"):
        load_landmarks(tmp_path / "a.pts", size, "a.jpg")


def test_sidecar_keeps_automatic_flags_until_edited_externally(automatic_landmarks, size, tmp_path):
    photo = tmp_path / "a.jpg"
    photo.touch()
    worked = set_occluded(
        move_points(automatic_landmarks, [3], automatic_landmarks.points[[3]] + 2), np.array([120]), True
    )
    path, _ = save_sidecar(photo, worked, size, is_reviewed=False)
    back = load_sidecar_landmarks(photo, size)
    assert (np.flatnonzero(back.is_manual).tolist(), np.flatnonzero(back.is_occluded).tolist()) == ([3], [120])
    assert scan_directory(tmp_path) == {photo: AnnotationStatus.UNREVIEWED}
    assert describe_overwrite_loss(photo, worked, size) == ""
    assert "2 placed points" in describe_overwrite_loss(photo, automatic_landmarks, size)
    save_landmarks(path, automatic_landmarks, size, photo.name)
    assert load_sidecar_landmarks(photo, size).is_manual.all()


def test_save_sidecar_preserves_curves_and_notes(automatic_landmarks, size, tmp_path):
    rows = "".join(f"{x:.3f}\t{y:.3f}\n" for x, y in automatic_landmarks.points)
    path = tmp_path / "a.TEM"
    path.write_text(f'189\n{rows}1\n1\n3\n0 1 55\n{{"by": "me"}}\n')
    before = read_landmarks(path)[0]
    assert save_sidecar(tmp_path / "a.jpg", load_sidecar_landmarks(tmp_path / "a.jpg", size), size, True)[0].samefile(
        path
    )
    after = read_landmarks(path)[0]
    np.testing.assert_array_equal(after.points, before.points)
    assert after.curves == ((0, 1, 55, 0),)
    assert path.read_text().endswith('\n1\n1\n3\n0 1 55\n{"by": "me"}\n')


def test_scan_directory_sorts_naturally_and_skips_hidden_files(tmp_path):
    for name in ("10.JPG", "9.png", "._9.png", "9.PTS", "._10.tem", "notes.txt"):
        (tmp_path / name).touch()
    assert [(p.name, status) for p, status in scan_directory(tmp_path).items()] == [
        ("9.png", AnnotationStatus.UNREVIEWED),
        ("10.JPG", AnnotationStatus.NEW),
    ]


def test_published_files_are_recognised_and_matched(shared_data):
    for name, scheme in (("formats/einstein.pts", "ibug68"), ("formats/lisa1.tem", "custom")):
        assert read_scheme_file(shared_data / name).name == scheme
    assert {read_scheme_file(path).name for path in (shared_data / "fgnet/points").glob("00[12]*")} == {"fgnet68"}
    drawn = read_scheme_file(shared_data / "formats/f_multi.tem")
    assert drawn is load_landmark_scheme("frl189")  # so its curves are ours too


def test_delineate_file_selects_the_profile_scheme_by_yaw(shared_data):
    for side in ("left", "right"):
        photo = min((shared_data / f"london/neutral_{side}_profile").glob("*.jpg"))
        assert delineate_file(MODELS, photo, None)[0].scheme.name == f"profile_{side}"
    with pytest.raises(FaceAgeError, match=r"not a clear front view.*use the profile template"):
        delineate_file(MODELS, photo, "frl189")
