import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from faceage_gui.io.images import read_photo, write_image
from faceage_gui.io.landmark_files import read_landmarks
from faceage_gui.io.outputs import HASH_LOG_FILE_NAME
from faceage_gui.workflows.photo_directories import collect_photo_paths


@pytest.fixture
def photos(tmp_path, sample_path):
    directory = tmp_path / "фото"
    directory.mkdir()
    shutil.copy(sample_path, directory / "a.JPG")
    write_image(directory / "b.jpg", np.roll(read_photo(sample_path).image // 2, 30, axis=1))
    return directory


def read_points(path, height=None):
    return read_landmarks(path, height)[0].points


def test_landmarks_skips_bad_photos_and_keeps_existing_files(faceage, photos, tmp_path):
    (photos / "0.jpg").write_text("not a photo")
    (photos / "b.tem").write_text("mine")
    output = faceage("landmarks", photos, "-o", photos)
    assert (output.exit_code, "0.jpg" in output.stderr, "b.tem: kept" in output.stderr) == (1, True, True)
    assert ((photos / "b.tem").read_text(), read_points(photos / "a.tem").shape) == ("mine", (189, 2))
    assert faceage("landmarks", photos / "b.jpg", "-o", photos, "--overwrite").exit_code == 0
    assert np.abs(np.median(read_points(photos / "b.tem") - read_points(photos / "a.tem"), axis=0) - (30, 0)).max() < 1
    faceage("landmarks", photos / "a.JPG", "--scheme", "ibug68", "--format", "pts", "-o", tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"a.pts", HASH_LOG_FILE_NAME}
    assert read_points(tmp_path / "out/a.pts").shape == (68, 2)


def test_landmarks_refuses_stem_collisions_and_unknown_schemes(faceage, photos, tmp_path):
    assert faceage("landmarks", photos, "--scheme", "frl", "-o", tmp_path).exit_code == 2
    shutil.copy(photos / "b.jpg", photos / "A.jpeg")
    assert "would share" in faceage("landmarks", photos, "-o", tmp_path).stderr


@pytest.mark.parametrize("with_image", [True, False])
def test_convert_round_trips_through_every_format(faceage, photos, tmp_path, with_image):
    faceage("landmarks", photos / "a.JPG", "-o", tmp_path)
    image = ["--image", photos / "a.JPG"] * with_image
    chain = [tmp_path / name for name in ("a.tem", "b.tps", "c.xml", "d.csv", "e.ljson", "f.pts", "g.tem")]
    for source, target in pairwise(chain):
        assert faceage("convert", source, target, *image).exit_code == 0
    assert chain[-1].read_text() == chain[0].read_text()
    assert faceage("convert", chain[0], chain[0]).exit_code == 1


def test_average_align_and_transform_produce_consistent_outputs(faceage, photos, tmp_path, sample_path):
    brightness = read_photo(sample_path).image.mean()
    assert faceage("average", photos, "-o", tmp_path / "mean.png").exit_code == 0
    assert read_photo(tmp_path / "mean.png").image.mean() == pytest.approx(0.75 * brightness, rel=0.02)
    assert faceage("align", photos, "-o", tmp_path / "aligned").exit_code == 0
    assert np.abs(read_points(tmp_path / "aligned/b.tem") - read_points(tmp_path / "mean.tem")).mean() < 2
    endpoint_options = "--from", photos / "b.jpg", "--to", tmp_path / "mean.png"
    assert (
        faceage("transform", photos / "b.jpg", *endpoint_options, "--colour", 100, "-o", tmp_path / "t.png").exit_code
        == 0
    )
    x, y = read_points(tmp_path / "t.tem")[165].astype(int)
    ratio = read_photo(tmp_path / "t.png").image[y, x] / read_photo(photos / "b.jpg").image[y, x]
    np.testing.assert_allclose(ratio, 1.5, atol=0.1)


def test_average_refuses_to_overwrite_inputs_or_mix_schemes(faceage, photos, tmp_path):
    faceage("landmarks", photos / "a.JPG", "-o", photos)
    faceage("landmarks", photos / "b.jpg", "--scheme", "ibug68", "-o", photos)
    assert "a.tem" in faceage("average", photos, "--automatic", "-o", photos / "a.png").stderr
    assert "b.tem: its 68 points are not those of" in faceage("average", photos, "-o", tmp_path / "m.png").stderr


@pytest.fixture
def manual_points(faceage, photos, tmp_path):
    """Write a.pts beside a.JPG, as another tool would, 3 px from the automatic points."""
    faceage("landmarks", photos / "a.JPG", "-o", tmp_path / "automatic")
    points = read_points(tmp_path / "automatic/a.tem") + 3
    np.savetxt(photos / "a.pts", points + 1, header="version: 1\nn_points: 189\n{", footer="}", comments="")
    return points


def test_landmarks_exports_manual_points_unless_automatic(faceage, photos, manual_points, tmp_path):
    height = len(read_photo(photos / "a.JPG").image)
    for name, options, offset in (("manual", [], 0), ("fresh", ["--automatic"], -3)):
        output = faceage("landmarks", photos / "a.JPG", "-o", tmp_path / name, "--format", "tps", *options)
        assert (output.exit_code, output.stderr) == (0, "")
        np.testing.assert_allclose(read_points(tmp_path / name / "a.tps", height), manual_points + offset, atol=1e-4)
    assert (tmp_path / "manual/a.tps").read_text().endswith("ID=a\n")
    output = faceage("landmarks", photos / "a.JPG", "-o", tmp_path / "other", "--scheme", "ibug68")
    assert (output.exit_code, "a.pts: holds manual landmarks" in output.stderr) == (1, True)
    faceage("landmarks", photos / "a.JPG", "-o", tmp_path / "dlib", "--format", "xml")
    assert "../фото/a.JPG" in (tmp_path / "dlib/a.xml").read_text("utf-8")


def test_landmarks_leaves_a_manual_sidecar_in_force(faceage, photos, manual_points):
    output = faceage("landmarks", photos, "-o", photos)
    assert (output.exit_code, "a.pts: kept in force" in output.stderr) == (0, True)
    assert [path.name for path in photos.glob("*.tem")] == ["b.tem"]


def test_landmarks_shows_writer_warnings(faceage, photos, tmp_path):
    (photos / "a.pts").write_text("version: 1\nn_points: 3\n{\n10 10\nNaN NaN\n50 90\n}\n")
    assert "1 missing points" in faceage("landmarks", photos / "a.JPG", "-o", tmp_path).stderr


@pytest.mark.parametrize("command", ["fit", "age", "edit", "measure", "pose", "landmarks", "align", "average"])
def test_command_fails_on_an_unreadable_sidecar(faceage, photos, tmp_path, command):
    (photos / "a.tem").write_text("2\n1 2\nx y\n")
    options = [] if command in ("measure", "pose") else ["-o", tmp_path / "out.png"]
    output = faceage(command, photos / "a.JPG", *options, *(["--to", 70] if command == "age" else []))
    assert (output.exit_code, "a.tem, line 3" in output.stderr) == (1, True)


def test_landmarks_replaces_manual_sidecar_only_with_overwrite_and_automatic(faceage, photos, manual_points):
    command = "landmarks", photos / "a.JPG", "-o", photos, "--format", "pts"
    for options in ([], ["--overwrite"], ["--automatic"]):
        output = faceage(*command, *options)
        assert (output.exit_code, "--overwrite with --automatic" in output.stderr) == (0, True)
        np.testing.assert_allclose(read_points(photos / "a.pts"), manual_points)
    assert faceage(*command, "--overwrite", "--automatic").stderr == ""
    np.testing.assert_allclose(read_points(photos / "a.pts"), manual_points - 3, atol=1e-4)
    assert faceage(*command, "--overwrite", "--scheme", "ibug68").stderr == ""
    assert len(read_points(photos / "a.pts")) == 68


def test_average_refuses_empty_directory_after_another(faceage, photos, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "empty: holds no photos" in faceage("average", photos, tmp_path / "empty", "-o", tmp_path / "a.png").stderr


def test_collect_photo_paths_lists_photo_once_under_two_spellings(photos, monkeypatch):
    monkeypatch.chdir(photos)
    assert collect_photo_paths([photos, Path("b.jpg")]) == [photos / "a.JPG", photos / "b.jpg"]


@pytest.mark.parametrize("other_name", ["a.pts", "a.jpg"])
@pytest.mark.parametrize(("command", "output_name"), [("average", "a.png"), ("align", "")])
def test_command_refuses_sidecar_that_another_file_would_share(
    faceage, photos, tmp_path, command, output_name, other_name
):
    (tmp_path / other_name).write_text("manual")
    output = faceage(command, photos, "-o", tmp_path / output_name)
    assert (f"confused with {other_name}" in output.stderr, (tmp_path / "a.tem").exists()) == (True, False)
