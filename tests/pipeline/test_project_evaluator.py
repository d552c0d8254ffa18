"""Two subjects in one photo, and two visits of one subject."""

import datetime
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from faceage_gui import Face
from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.editing.plan import Change, Plan, Planning
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.document.project import read_project, write_project
from faceage_gui.document.state import FaceObservation, Project, Subject, Visit, Workspace
from faceage_gui.pipeline.fitting import fit_visit
from faceage_gui.pipeline.opening import open_photos, open_project
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator
from support.faces import MODELS, load_sample_visit, write_two_face_photo


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    left = open_photos(MODELS, [write_two_face_photo(tmp_path_factory.mktemp("group") / "group.png")])
    photo = left.selected_observation.photo
    right = fit_visit(MODELS, Visit((FaceObservation(photo, photo.detections[1]),), age=AgeSettings(8, 30)))
    edits = Planning((Plan(changes=(Change("chin.projection", 4.0),)),))
    follow_up = replace(load_sample_visit(), date=datetime.date(2026, 9, 1), edits=edits)
    project = Project.from_visit(replace(left, age=AgeSettings(75, 30), date=datetime.date(2026, 3, 1)))
    project = project.add_visit(project.selected_subject.id, follow_up).add_subject(Subject((right,)))
    return replace(project.select_visit(right.id), workspace=Workspace.DELINEATE)


@pytest.fixture(scope="module")
def project_path(project, tmp_path_factory):
    path = tmp_path_factory.mktemp("project") / "group.faceage"
    write_project(path, project)
    return path


def crop_face(image, visit):
    left, top, right, bottom = np.rint(visit.selected_observation.detection.box).astype(int)
    return image[top:bottom, left:right].astype(int)


def list_settings(project):
    return [
        (subject.id, visit.id, visit.date, visit.age, visit.edits, visit.pose)
        for subject in project.subjects
        for visit in subject.visits
    ]


def test_save_and_reopen_preserves_the_settings_and_pixels_of_every_visit(project, project_path):
    reopened = open_project(MODELS, project_path)
    assert list_settings(reopened) == list_settings(project)
    assert (reopened.selected_visit_id, reopened.workspace) == (project.selected_visit_id, Workspace.DELINEATE)
    left, _, right = reopened.visits.values()
    assert left.selected_observation.photo is right.selected_observation.photo
    for visit_id in project.visits:
        actual, expected = (ProjectEvaluator(MODELS, each.select_visit(visit_id)) for each in (reopened, project))
        assert np.array_equal(actual.render_image(), expected.render_image())


def test_archive_stores_a_shared_photo_once_and_the_selected_head_at_the_top_level(project, project_path):
    with zipfile.ZipFile(project_path) as archive:
        assert sum(name.endswith(".bin") for name in archive.namelist()) == 2
        head = json.loads(archive.read("index.json"))["content"]["head"]
        reconstruction = project.selected_visit.reconstruction
        assert np.array_equal(np.load(archive.open(head["fit"]["rest"])), reconstruction.fit.neutral_vertices)
        assert np.array_equal(np.load(archive.open(head["mesh"]["triangles"])), reconstruction.mesh.triangles)


def test_render_image_applies_every_subject_whichever_is_selected(project):
    left, _, right = project.visits.values()
    evaluator = ProjectEvaluator(MODELS, project)
    image, source = evaluator.render_image(), evaluator.head.get_source_image()
    for visit in left, right:
        assert np.abs(crop_face(image, visit) - crop_face(source, visit)).mean() > 3
    assert np.array_equal(evaluator.replace_project(project.select_visit(left.id)).render_image(), image)
    preview = evaluator.render_preview(10_000)
    assert (
        np.abs(image[preview.box[1] : preview.box[3], preview.box[0] : preview.box[2]] - 1.0 * preview.image).mean()
        < 0.5
    )


@pytest.mark.parametrize("subject_index", [0, 1])
def test_changing_one_subject_leaves_the_other_face_bit_exact(project, subject_index):
    changed, other = project.subjects[subject_index].visits[0], project.subjects[1 - subject_index].visits[0]
    evaluator = ProjectEvaluator(MODELS, project)
    before = evaluator.render_image()
    after = evaluator.replace_visit(replace(changed, age=AgeSettings(50, 30), pose=Pose(15))).render_image()
    assert np.array_equal(crop_face(after, other), crop_face(before, other))
    assert np.abs(crop_face(after, changed) - crop_face(before, changed)).mean() > 3


def test_face_changes_the_selected_visit_and_saves_all_of_them(project, project_path, tmp_path):
    Face.open(project_path).aged(12).save(tmp_path / "copy.faceage")
    expected = project.replace_visit(replace(project.selected_visit, age=AgeSettings(12, 30)))
    assert list_settings(read_project(MODELS, tmp_path / "copy.faceage")) == list_settings(expected)


def get_first_visit(content):
    return content["subjects"][0]["visits"][0]


@pytest.mark.parametrize(
    ("modify", "cause"),
    [
        (lambda content: content.update(selected_visit="x"), "selected_visit is 'x'; expected one of"),
        (lambda content: content.update(workspace="x"), "workspace is 'x'; expected one of"),
        (lambda content: content["photos"].append(content["photos"][0]), "2 photos have the id"),
        (lambda content: content["subjects"].append(content["subjects"][0]), "2 subjects have the id"),
        (lambda content: content["subjects"][0]["visits"].append(get_first_visit(content)), "2 visits have the id"),
        (lambda content: content["subjects"][0]["visits"].clear(), "the length of subjects[0].visits is 0"),
        (lambda content: get_first_visit(content).update(date="May"), "date is 'May'; expected YYYY-MM-DD"),
        (lambda content: get_first_visit(content)["observations"][0].update(photo="x"), "[0].photo is 'x'; expected"),
        (lambda content: get_first_visit(content)["observations"][0].update(face=2), "face is 2; expected an index"),
    ],
)
def test_read_project_names_the_invalid_id_or_reference(project_path, tmp_path, modify, cause):
    with zipfile.ZipFile(project_path) as source, zipfile.ZipFile(tmp_path / "invalid.faceage", "w") as target:
        index = json.loads(source.read("index.json"))
        modify(index["content"])
        for name in source.namelist():
            target.writestr(name, json.dumps(index) if name == "index.json" else source.read(name))
    with pytest.raises(FaceAgeError) as raised:
        read_project(MODELS, tmp_path / "invalid.faceage")
    assert cause in str(raised.value)
