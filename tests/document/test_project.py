import io
import json
import random
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.editing.plan import Change, Expression, KnownDistance, Plan, Planning, Ruler, Stroke
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.document.project import write_project
from faceage_gui.document.state import FaceObservation, Project, Visit
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.opening import open_project
from support.faces import MODELS, create_evaluator, load_sample_visit

VERSION_1 = Path(__file__).parents[1] / "data/version1/one_photo.faceage"
AGE = AgeSettings(60.0, 28.0, "f", "lifespan", 0.8, 0.9, 0.5, 1)


def save_visit(path, visit):
    write_project(path, Project.from_visit(visit))


def open_visit(path):
    return open_project(MODELS, path).selected_visit


def populate_settings(visit):
    """Something in every field."""
    stroke = Stroke("pull", np.array([3, 4]), np.full((2, 3), 0.25))
    plan = Plan("鼻 <b>", (Change("nose.hump", -2.0), Change("brow.lift", 2.0, "left", False)), (stroke,), "a\nb")
    ruler = Ruler("Ruler 1", SurfacePoints(visit.reconstruction.mesh.triangles[[10, 900]], np.full((2, 3), 1 / 3)))
    edits = Planning((Plan(), plan), 1, Expression(smile=0.2), (ruler,), KnownDistance("pupil_distance", 62.0), "Zoë")
    return replace(visit, edits=edits, age=AGE, pose=Pose(10.0, -5.0, 2.0))


def assert_is_populated(visit):
    edits = visit.edits
    assert (visit.age, visit.pose) == (AGE, Pose(10, -5, 2))
    assert (edits.plan.name, edits.plan.notes, edits.person, edits.known.mm) == ("鼻 <b>", "a\nb", "Zoë", 62)
    assert edits.plan.changes == (Change("nose.hump", -2.0), Change("brow.lift", 2.0, "left", False))
    assert (edits.expression.smile, len(edits.rulers[0].points)) == (0.2, 2)
    assert edits.plan.strokes[0].vertices.tolist() == [3, 4]
    assert len(visit.selected_observation.landmarks.points) == 189


@pytest.fixture
def saved(tmp_path):
    save_visit(tmp_path / "work.faceage", populate_settings(load_sample_visit()))
    return tmp_path / "work.faceage"


def test_open_project_renders_exactly_what_was_saved(saved):
    before, after = populate_settings(load_sample_visit()), open_visit(saved)
    assert_is_populated(after)
    assert after.selected_observation.photo.data == before.selected_observation.photo.data
    assert np.array_equal(HeadEvaluator(MODELS, after).neutral_vertices, HeadEvaluator(MODELS, before).neutral_vertices)
    assert np.array_equal(create_evaluator(after).render_image(), create_evaluator(before).render_image())


def test_open_project_migrates_version_1():
    visit = open_visit(VERSION_1)
    assert_is_populated(visit)
    with zipfile.ZipFile(VERSION_1) as archive:
        head = json.loads(archive.read("index.json"))["content"]["head"]
        assert np.array_equal(visit.reconstruction.fit.neutral_vertices, np.load(archive.open(head["fit"]["rest"])))
        assert np.array_equal(visit.reconstruction.texture.lit, np.load(archive.open(head["texture"]["lit"])))
    assert not np.array_equal(create_evaluator(visit).render_image(), visit.selected_observation.photo.image)


def test_open_project_keeps_the_geometry_of_another_head_model(tmp_path):
    visit = populate_settings(load_sample_visit())
    fit = visit.reconstruction.fit
    views = (replace(fit.views[0], expression=np.zeros(3)),)
    old = replace(fit, shape=np.ones(7), colour=np.ones(500), neutral_vertices=fit.neutral_vertices * 1.01, views=views)
    reconstruction = replace(visit.reconstruction, fit=old, model_checksum="older")
    save_visit(tmp_path / "old.faceage", replace(visit, reconstruction=reconstruction))
    opened = open_visit(tmp_path / "old.faceage")
    assert np.array_equal(opened.reconstruction.fit.neutral_vertices, old.neutral_vertices)
    assert np.array_equal(opened.reconstruction.texture.lit, visit.reconstruction.texture.lit)
    assert np.allclose(opened.reconstruction.fit.shape, fit.shape, atol=1.5)
    assert np.isfinite(HeadEvaluator(MODELS, opened).edited_vertices).all()


def test_a_photo_without_a_face_can_be_saved(tmp_path):
    save_visit(tmp_path / "a.faceage", Visit((FaceObservation(load_sample_visit().selected_observation.photo),)))
    opened = open_visit(tmp_path / "a.faceage")
    assert (opened.reconstruction, opened.selected_observation.detection, opened.selected_observation.photo.name) == (
        None,
        None,
        "sample.jpg",
    )


def iterate_keys(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node[:3]):
        yield node, key
        if isinstance(value, dict | list):
            yield from iterate_keys(value)


def corrupt_members(members, rng):
    """A well-formed zip whose content is invalid_arrays in one place."""
    index = json.loads(members["index.json"])
    node, key = rng.choice(list(iterate_keys(index["content"])))
    value = node[key]
    if isinstance(value, str) and value.endswith(".npy"):
        array, stream = np.load(io.BytesIO(members[value])), io.BytesIO()
        invalid_arrays = (
            array[:-1],
            array[:0],
            array[None],
            array * np.nan,
            array + np.int64(10**8),
            array.astype("S1")[:1],
        )
        np.save(stream, rng.choice(invalid_arrays))
        return members | {value: stream.getvalue()}
    node[key] = rng.choice((None, -1, 10**9, float("nan"), "", "0.bin", [], {}))
    return members | {"index.json": json.dumps(index)}


def collect_corruption_errors(path, seeds):
    save_visit(path, open_visit(VERSION_1))
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    messages = []
    for seed in seeds:
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in corrupt_members(members, random.Random(seed)).items():
                archive.writestr(name, data)
        try:
            visit = open_visit(path)
        except FaceAgeError as error:
            messages.append(str(error))
        else:
            assert (
                visit.reconstruction is None
                or np.isfinite(HeadEvaluator(MODELS, visit).precompute_stages().edited_vertices).all()
            ), seed
    return messages


def test_open_project_reports_corrupt_content_in_one_line(tmp_path):
    messages = collect_corruption_errors(tmp_path / "bad.faceage", range(24))
    assert len(messages) > 12
    assert all("bad.faceage" in message and "\n" not in message for message in messages)


def test_open_project_refuses_a_newer_version(tmp_path):
    with zipfile.ZipFile(tmp_path / "new.faceage", "w") as archive:
        archive.writestr("index.json", json.dumps({"format": "FaceAge project", "version": 3, "content": {}}))
    with pytest.raises(FaceAgeError, match="newer FaceAge"):
        open_visit(tmp_path / "new.faceage")
