"""`--face`, `--by`, `--same-person` and `--automatic`."""

import json
import re

import pytest

from faceage_gui.document.project import read_project
from support import faces
from support.groups import list_changed_faces, simulate_different_people, simulate_fit_failure


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return faces.read_rgb_image(faces.write_two_face_photo(tmp_path / "group.png"))


def test_age_all_changes_every_face_and_lists_their_numbers(faceage, photo):
    result = faceage("age", "group.png", "--face", "all", "--by", 40, "-o", "out.png")
    assert result.exit_code == 0
    first_x, second_x = map(int, re.search(r"1 at \((\d+), \d+\), 2 at \((\d+), ", result.stderr).groups())
    assert first_x < 400 < second_x
    assert list_changed_faces(faces.read_rgb_image("out.png"), photo) == [1, 2]


def test_face_option_on_a_project_keeps_the_other_subject(faceage, photo, tmp_path):
    assert faceage("age", "group.png", "--face", 2, "--from", 30, "--by", -22, "-o", "p.faceage").exit_code == 0
    assert faceage("edit", "p.faceage", "--face", 1, "chin.projection=4", "-o", "p.faceage").exit_code == 0
    second, first = read_project(faces.MODELS, tmp_path / "p.faceage").visits.values()
    assert (second.age.target, second.edits.plan.changes, first.age.target) == (8, (), None)
    assert first.edits.plan.changes[0].value == 4
    rows = json.loads(faceage("measure", "p.faceage", "--face", 2, "--json").stdout)
    assert rows["volume_change"]["value"] == 0


def test_age_all_names_a_face_that_cannot_be_fitted_and_ages_the_other(faceage, photo, monkeypatch):
    simulate_fit_failure(monkeypatch, 1)
    result = faceage("age", "group.png", "--face", "all", "--to", 80, "-o", "p.faceage")
    assert (result.exit_code, "face 1 cannot be fitted" in result.stderr) == (0, True)
    assert faceage("fit", "p.faceage", "-o", "out.png").exit_code == 0
    assert list_changed_faces(faces.read_rgb_image("out.png"), photo) == [2]


def test_pose_reads_the_numbered_face(faceage):
    image = faces.load_sample_image().resize((400, 450))
    canvas = image.resize((700, 450))
    canvas.paste((210, 210, 210), (0, 0, 700, 450))
    canvas.paste(image)
    canvas.paste(image.resize((300, 338)).rotate(-20), (400, 112))
    canvas.save("rolled.png")
    rolls = [json.loads(faceage("pose", "rolled.png", "--face", n, "--json").stdout)[0]["roll"] for n in (1, 2)]
    assert rolls == pytest.approx([0, 20], abs=4)
    assert "there is no face 3" in faceage("pose", "rolled.png", "--face", 3).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("age group.png --face all --by 9 -o out.glb", "holds one head"),
        ("age group.png --face all --by 9 --from 30 -o out.png", "--from does not apply"),
        ("age group.png --face all --by 9 --sex f -o out.png", "--sex does not apply"),
        ("age group.png --face all --strip -o out.png", "--strip does not apply"),
        ("age group.png --face 0 --by 9 -o out.png", "neither a number"),
        ("age group.png --to 50 --by 9 -o out.png", "either --to"),
        ("age group.png --by nan -o out.png", "not a number"),
        ("age p.faceage --by 9 --automatic -o out.png", "--automatic does not apply"),
        ("fit group.png group.png --face all -o out.png", "takes one photo"),
    ],
)
def test_inapplicable_options_are_usage_errors(faceage, tmp_path, command, message):
    result = faceage(*command.split())
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert len(list(tmp_path.iterdir())) == 1


def test_fit_refuses_different_people_unless_same_person(faceage, sample_path, tmp_path, monkeypatch):
    simulate_different_people(monkeypatch)
    result = faceage("fit", sample_path, "group.png", "-o", "p.faceage")
    assert (result.exit_code, (tmp_path / "p.faceage").exists()) == (1, False)
    assert all(text in result.stderr for text in ("different", "sample.jpg", "group.png", "--same-person"))
    assert faceage("fit", sample_path, "group.png", "--same-person", "-o", "p.faceage").exit_code == 0


@pytest.mark.parametrize(
    "command",
    [
        "age group.png --to 50 -o out.png",
        "edit group.png chin.projection=2 -o out.png",
        "measure group.png",
        "batch list.csv --to 50 --jobs 1 -o out",
    ],
)
def test_automatic_ignores_an_unreadable_sidecar(faceage, tmp_path, command):
    (tmp_path / "group.pts").write_text("not landmarks")
    (tmp_path / "list.csv").write_text("file\ngroup.png\n")
    assert "group.pts" in faceage(*command.split()).stderr
    assert faceage(*command.split(), "--automatic").exit_code == 0
