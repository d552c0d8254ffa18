"""`Face` on a photo of two people."""

import shutil
from dataclasses import replace
from math import nan

import numpy as np
import pytest

from faceage_gui import Face, FaceAgeError
from faceage_gui.core.detection.detector import FaceDetector
from faceage_gui.pipeline.sidecars import save_landmarks
from support import faces
from support.groups import list_changed_faces, simulate_different_people


@pytest.fixture(scope="module")
def photo_path(tmp_path_factory):
    return faces.write_two_face_photo(tmp_path_factory.mktemp("group") / "group.png")


@pytest.fixture(scope="module")
def group(photo_path):
    return Face.open(photo_path, face="all")


def list_target_ages(face):
    return [face.select_face(summary.number).state.age.target for summary in face.list_faces()]


def test_aged_by_counts_from_each_present_age_and_clamps(group):
    group = group.select_face(1).aged(present=20).select_face(2).aged(present=70, sex="m").select_face("all")
    assert [(each.number, each.age, each.is_selected) for each in group.list_faces()] == [(1, 20, True), (2, 70, True)]
    assert list_target_ages(group.aged(by=30)) == [50, 90]
    assert list_target_ages(group.aged(by=30).aged(by=-25)) == [1, 45]
    assert list_target_ages(group.aged(60)) == [60, 60]
    assert list_target_ages(group.select_face(2).aged(by=5, present=40)) == [None, 45]


def test_select_face_keeps_changes_and_leaves_the_other_face_bit_exact(group, photo_path):
    first = group.select_face(1).aged(80)
    both = first.select_face(2).aged(8).edited({"chin.projection": 3}).turned(yaw=10)
    assert list_changed_faces(first.picture(), faces.read_rgb_image(photo_path)) == [1]
    assert list_changed_faces(both.picture(), first.picture()) == [2]
    assert np.array_equal(both.select_face(1).picture(), both.picture())


def test_select_face_fits_on_demand_without_detecting_again(photo_path, monkeypatch):
    calls, detect_faces = [], FaceDetector.detect_faces
    monkeypatch.setattr(FaceDetector, "detect_faces", lambda *args: calls.append(None) or detect_faces(*args))
    face = Face.open(photo_path, face=2, age=33)
    assert [(each.age, each.is_selected) for each in face.list_faces()] == [(None, False), (33, True)]
    assert face.list_faces()[1].box[0] > 400 < np.nanmin(face.landmarks[:, 0])
    assert all(each.age for each in face.select_face("all").list_faces())
    assert len(calls) == 1


def test_sidecar_applies_only_to_the_face_that_it_lies_on(group, photo_path, tmp_path):
    path, second = shutil.copy(photo_path, tmp_path / "group.png"), group.select_face(2)
    landmarks = second.state.selected_observation.landmarks
    landmarks = replace(landmarks, points=landmarks.points + 2)
    save_landmarks(tmp_path / "group.tem", landmarks, (700, 450), path)
    first = Face.open(path, face=1)
    assert np.nanmax(first.landmarks[:, 0]) < 400
    assert first.select_face(2).landmarks[0] == pytest.approx(landmarks.points[0], abs=0.01)
    with pytest.raises(FaceAgeError, match="do not lie on face 1"):
        Face.open(path, face=1, landmarks=tmp_path / "group.tem")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda group: group.select_face(3), r"no face 3; it has 2 faces: 1 at \(\d+, \d+\), 2 at"),
        (lambda group: group.select_face(0), "a number from 1"),
        (lambda group: group.select_face("2"), "a number from 1"),
        (lambda group: group.select_face(True), "a number"),
        (lambda group: group.select_face(1.5), "an integer"),
        (lambda group: group.aged(50, by=5), "one of them"),
        (lambda group: group.aged(by=nan), "finite"),
        (lambda group: group.aged(by="5"), "a number"),
        (lambda group: group.aged(50, present=30), "present is for one face"),
        (lambda group: group.vertices, "vertices is for one face"),
        (lambda group: group.measures(), "measures is for one face"),
        (lambda group: group.save("head.glb"), "is for one face"),
        (lambda group: Face.open("a.jpg", face="all", age=30), "describes one person"),
        (lambda group: Face.open("a.jpg", "b.jpg", face="all"), "describes one person"),
    ],
)
def test_invalid_arguments_raise_descriptive_error(group, call, message):
    with pytest.raises(FaceAgeError, match=message):
        call(group)


def test_open_refuses_different_people_unless_same_person(sample_path, tmp_path, monkeypatch):
    simulate_different_people(monkeypatch)
    other_path = faces.write_mirrored_photo(tmp_path / "other.jpg")
    with pytest.raises(FaceAgeError, match=r"other\.jpg .* different .*sample\.jpg.*--same-person.*same_person=True"):
        Face.open(sample_path, other_path)
    Face.open(sample_path, other_path, same_person=True).save(tmp_path / "merged.faceage")
    assert len(Face.open(tmp_path / "merged.faceage").state.fitted_observations) == 2
