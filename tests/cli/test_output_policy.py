import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import PIL.Image
import pytest

from faceage_gui import Face, FaceAgeError
from faceage_gui.io.outputs import HASH_LOG_FILE_NAME
from faceage_gui.models.bundled import RESOURCE_DIRECTORY
from faceage_gui.pipeline import opening
from faceage_gui.workflows.batch_journal import JOURNAL_FILE_NAME
from faceage_gui.workflows.batch_migration import HASHES_LOGGED_KEY
from support import faces


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("policy")
    exif = PIL.Image.Exif()
    exif[0x013B] = "Anna"  # the artist, which a project does not keep
    faces.load_sample_image().reduce(2).save(directory / "p.jpg", exif=exif)
    shutil.copy(directory / "p.jpg", directory / "q.jpg")
    Face.open(directory / "p.jpg").save(directory / "p.faceage")
    (directory / "a.pts").write_text("version: 1\nn_points: 3\n{\n1 2\n30 4\n5 60\n}\n")
    (directory / "list.csv").write_text("file,age\np.jpg,30\n")
    return directory


@pytest.fixture(autouse=True)
def working_directory(template_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template_directory, tmp_path / "work"))


def read_tree():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def read_model_reference(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("index.json"))["content"]["subjects"][0]["visits"][0]["age"]["model"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fit p.jpg -o ann.faceage", "ann.faceage"),
        ("edit p.faceage -o a.mrk.json", "a.mrk.json"),
        ("age p.jpg --to 70 -o head.obj", "head.mtl"),
        ("fit p.jpg -o head.obj", "head_texture.png"),
        ("convert a.pts hand.tem", "hand.tem"),
        ("average p.jpg q.jpg -o mine.png", "mine.tem"),
        ("transform p.jpg --from p.jpg --to q.jpg -o mine.png", "mine.tem"),
        ("align p.jpg q.jpg -o out", "out/q.tem"),
        ("batch list.csv --to 70 -o out", "out/results.csv"),
        ("batch list.csv --to 70 -o out", "out/p_70.png"),
        ("demo -o out", "out/sample.faceage"),
        ("pose p.jpg --model a.ppls --views out", "out/p_view.png"),
        ("train ageing list.csv", "list.model"),
        ("train head data -o ann.faceage", "ann.faceage"),
        ("train landmarks data -o out", "out/delineator.model"),
        ("evaluate pose data -o out", "out/figure5_pose_error.png"),
    ],
)
def test_command_refuses_users_file_before_any_work(command, name, faceage, monkeypatch):
    monkeypatch.setattr(opening, "read_observations", None)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("manual")
    before = read_tree()
    result = faceage(*command.split())
    assert (result.exit_code, name in result.stderr, "--overwrite" in result.stderr) == (1, True, True)
    assert read_tree() == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fit p.faceage -o head.obj", "head_texture.png"),
        ("average p.jpg q.jpg -o mine.png", "mine.tem"),
        ("align p.jpg q.jpg -o out", "out/q.tem"),
        ("batch list.csv --to 70 -o out --jobs 1", "out/results.csv"),
    ],
)
def test_rerun_replaces_own_file_until_it_is_edited(command, name, faceage):
    assert [faceage(*command.split()).exit_code for _ in range(2)] == [0, 0]
    Path(name).write_text("edited")
    assert (faceage(*command.split()).exit_code, Path(name).read_bytes()) == (1, b"edited")
    assert faceage(*command.split(), "--overwrite").exit_code == 0
    assert Path(name).read_bytes() != b"edited"


def test_landmarks_refreshes_own_output_and_keeps_edited_one(faceage):
    command = "landmarks", "p.jpg", "q.jpg", "-o", "out", "--format", "pts"
    faceage(*command)
    Path("out/q.pts").write_text("edited")
    assert "q.pts: kept" in faceage(*command, "--scheme", "ibug68").stderr
    assert (Path("out/q.pts").read_text(), "68" in Path("out/p.pts").read_text().splitlines()[1]) == ("edited", True)


def test_identical_side_files_are_replaced_without_hash_log(faceage):
    faceage("fit", "p.faceage", "-o", "head.obj")
    Path(HASH_LOG_FILE_NAME).unlink()
    assert faceage("fit", "p.faceage", "-o", "head.obj").exit_code == 0


@pytest.mark.parametrize("is_edited", [False, True])
def test_batch_resumes_directory_without_hash_log_unless_results_are_edited(is_edited, faceage):
    command = "batch", "list.csv", "--to", "70", "-o", "out", "--jobs", "1"
    faceage(*command)
    journal_path, results_path = Path("out", JOURNAL_FILE_NAME), Path("out/results.csv")
    Path("out", HASH_LOG_FILE_NAME).unlink()
    journal_path.write_text(journal_path.read_text().replace(HASHES_LOGGED_KEY, "unused"))
    Path("list.csv").write_text("file,age\np.jpg,35\n")
    if is_edited:
        results_path.write_bytes(results_path.read_bytes().replace(b"30.0", b"31.0"))
    assert faceage(*command).exit_code == is_edited
    assert (b"31.0" if is_edited else b"35.0") in results_path.read_bytes()


@pytest.mark.parametrize("name", ["p.jpg", "q.jpg", "link.png"])
def test_photo_of_project_is_never_replaced(name, faceage):
    Path("link.png").hardlink_to("p.jpg")
    before = read_tree()
    result = faceage("age", "p.faceage", "--to", 70, "-o", name, "--overwrite")
    assert (result.exit_code, "is a photo of this project" in result.stderr, read_tree()) == (1, True, before)


def test_unedited_export_of_project_can_be_repeated(faceage):
    assert [faceage("fit", "p.faceage", "-o", "out/p.jpg").exit_code for _ in range(2)] == [0, 0]


def test_project_is_saved_over_itself_only_if_unchanged(faceage):
    first, second = Face.open("p.faceage"), Face.open("p.faceage")
    first.aged(40).save("p.faceage")
    first.aged(50).save("p.faceage")
    with pytest.raises(FaceAgeError, match="has been changed"):
        second.aged(60).save("p.faceage")
    assert faceage("edit", "p.faceage", "nose.hump=-2", "-o", "p.faceage").exit_code == 0
    visit = Face.open("p.faceage").state
    assert (visit.age.target, len(visit.edits.plan.changes)) == (50, 1)
    assert Path("p.faceage").stat().st_mode & 0o777 == 0o600


def test_own_ageing_model_is_relative_and_is_kept_while_missing(faceage, tmp_path, monkeypatch):
    shutil.copy(RESOURCE_DIRECTORY / "ageing.model", "mine.model")
    assert faceage("age", "p.faceage", "--to", 70, "--model", "mine.model", "-o", "out/a.faceage").exit_code == 0
    assert read_model_reference("out/a.faceage") == "../mine.model"
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert faceage("fit", "out/a.faceage", "-o", "a.stl").exit_code == 0
    Path("mine.model").unlink()
    result = faceage("age", "out/a.faceage", "--to", 60, "-o", "a.png")
    assert (result.exit_code, "mine.model" in result.stderr, Path("a.png").exists()) == (1, True, False)
    Face.open("out/a.faceage").save("b.faceage")
    assert read_model_reference("b.faceage") == "mine.model"


@pytest.mark.parametrize(
    "command",
    [
        "age p.jpg --to 70 --method pls --grey 0 --variant 2 -o a.png",
        "age p.jpg --to 70 --yaw 20 -o a.glb",
        "age p.jpg --to 70 --skin 0 -o a.stl",
        "edit p.jpg --notes text -o a.png",
        "fit p.faceage --automatic -o a.png",
        "train head data --components 5 -o a.model",
        "evaluate pose --heads 3",
        "evaluate ageing --ratings ratings.csv --jobs 2",
    ],
)
def test_command_refuses_option_without_effect(command, faceage):
    result = faceage(*command.split())
    assert result.exit_code != 0
    assert "not apply" in result.stderr


def test_command_prints_in_legacy_code_page(faceage):
    faceage("edit", "p.faceage", "chin.projection=-3", "-o", "p.faceage")
    command = [sys.executable, "-m", "faceage_gui", "measure", "p.faceage"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": os.pathsep.join(sys.path)}
    assert b"->" in subprocess.run(command, env=environment, capture_output=True, check=True).stdout


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_command_runs_with_closed_streams():
    command = ["sh", "-c", '"$0" -m faceage_gui pose p.jpg >&- 2>&-', sys.executable]
    assert subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}).returncode == 0
