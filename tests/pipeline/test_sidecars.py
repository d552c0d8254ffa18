from pathlib import Path
from xml.etree import ElementTree

import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.pipeline.sidecars import load_landmarks, save_landmarks

IMAGE_SIZE = (300, 400)


def load_text(path, text, photo="birch.png"):
    path.write_text(text)
    return load_landmarks(path, IMAGE_SIZE, photo)


def test_load_landmarks_selects_specimen_by_id(tmp_path):
    text = "LM=1\n100 250\nID=ash.png\nLM=1\n107 239\nID=birch.png\nLM=0\nID=cedar.png\n"
    assert load_text(tmp_path / "a.tps", text).points.tolist() == [[107, 160]]
    with pytest.raises(FaceAgeError, match="has no points"):
        load_text(tmp_path / "a.tps", text, "cedar.png")
    with pytest.raises(FaceAgeError, match="but not of elm"):
        load_text(tmp_path / "a.tps", text, "elm.png")


def test_load_landmarks_distinguishes_equal_file_names_by_directory(tmp_path):
    text = "image,x,y\nanna/front.jpg,10,20\nben\\front.jpg,30,40\n"
    assert load_text(tmp_path / "a.csv", text, Path("study/ben/front.jpg")).points.tolist() == [[30, 40]]
    with pytest.raises(FaceAgeError, match="ambiguous"):
        load_text(tmp_path / "a.csv", text, "front.jpg")


def test_load_landmarks_scales_fractions(tmp_path):
    assert load_text(tmp_path / "a.csv", "x,y\n0.25,0.5\n0.5,0.75\n").points.tolist() == [[74.5, 199.5], [149.5, 299.5]]


@pytest.mark.parametrize(
    ("name", "text"), [("a.tem", "3\n0.2 0.4\n0.7 0.4\n0.5 0.8\n"), ("a.csv", "x_mm,y_mm\n10,20\n30,40\n")]
)
def test_load_landmarks_refuses_other_units(tmp_path, name, text):
    with pytest.raises(FaceAgeError, match="expected pixels"):
        load_text(tmp_path / name, text)


def test_save_landmarks_refers_to_the_photo_as_each_tool_expects(tmp_path):
    landmarks = load_text(tmp_path / "a.csv", "name,x,y\nnose,10,20\nchin,30,40\n")
    for format_name in ("xml", "tps", "csv"):
        save_landmarks(tmp_path / f"out/a.{format_name}", landmarks, IMAGE_SIZE, tmp_path / "photos/anna.jpg")
    root = ElementTree.parse(tmp_path / "out/a.xml")
    assert root.find("images/image").get("file") == "../photos/anna.jpg"
    assert [part.get("name") for part in root.iter("part")] == ["00", "01"]
    assert (tmp_path / "out/a.tps").read_text().endswith("IMAGE=anna.jpg\nID=anna\n")
    assert (tmp_path / "out/a.csv").read_text("utf-8-sig").startswith("index,name,x,y\n")
