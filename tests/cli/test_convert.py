import json
import os
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

from faceage_gui.io.images import write_image
from faceage_gui.io.landmark_files import read_landmarks

ASH, BIRCH = "100 250\n200 252\n150 190\n151 140\n", "107 239\n207 241\n157 179\n158 129\n"
ASH_POINTS = [[100, 149], [200, 147], [150, 209], [151, 259]]
SEMILANDMARKS = f"LM=4\n{ASH}CURVES=1\nPOINTS=2\n10 10\n20 20\nIMAGE=ash.png\nID=anna_pre\nSCALE=0.125\nCOMMENT=côté\n"


@pytest.fixture
def convert(faceage, tmp_path):
    """Converts `text`, saved as Windows-1252 beside two photos of 300 x 400 pixels, to out/`target`."""
    for name in ("ash.png", "birch.png"):
        write_image(tmp_path / name, np.zeros((400, 300, 3), np.uint8))

    def run_convert(source, text, target, *options, image=None):
        (tmp_path / source).write_text(text, "cp1252")
        path = tmp_path / "out" / target
        result = faceage(
            "convert", tmp_path / source, path, *options, *(["--image", tmp_path / image] if image else [])
        )
        assert path.exists() == (result.exit_code == 0), result.stderr
        return SimpleNamespace(path=path, stderr=result.stderr)

    return run_convert


def read_points(result):
    return read_landmarks(result.path)[0].points.tolist()


def create_xml(parts, attributes="", others=""):
    body = "".join(f"<part name='{name}' x='{100 + index}' y='250'/>" for index, name in enumerate(parts))
    box = f"<box top='9' left='6' width='200' height='220' {attributes}><label>face</label>{body}</box>"
    return f"<dataset><images><image file='ash.png'>{box}</image>{others}</images></dataset>"


@pytest.mark.parametrize("suffix", [".png", ""])
def test_tps_id_selects_the_photo(convert, suffix):
    text = f"LM=4\n{ASH}ID=ash{suffix}\nLM=4\n{BIRCH}ID=birch{suffix}\n"
    assert read_points(convert("a.tps", text, "b.tem", image="birch.png"))[0] == [107, 160]
    assert read_points(convert("a.tps", text, "c.tem", "--face", 2))[0] == [107, 160]
    assert "belongs to" in convert("a.tps", text, "d.tem", "--face", 1, image="birch.png").stderr


def test_unnamed_specimens_are_not_assigned_to_a_photo(convert):
    assert "--face" in convert("a.tps", f"LM=4\n{ASH}ID=0\nLM=4\n{BIRCH}ID=1\n", "b.tem", image="birch.png").stderr


@pytest.mark.parametrize("unfinished", ["LM=4\n" + "0 0\n" * 4, "LM=0\n"])
def test_undigitised_specimen_has_no_points_and_affects_no_other(convert, unfinished):
    text = f"LM=4\n{ASH}ID=ash.png\n{unfinished}ID=birch.png\n"
    assert read_points(convert("a.tps", text, "b.tem", image="ash.png")) == ASH_POINTS
    assert "has no points" in convert("a.tps", text, "c.tem", "--face", 2).stderr


@pytest.mark.parametrize(("key", "curve"), [("CURVES", (0, 1, 2, 3)), ("OUTLINES", (0, 1, 2, 3, 0))])
def test_tps_with_only_curves_gives_their_points(convert, key, curve):
    text = f"LM=0\n{key}=1\nPOINTS=4\n{ASH}IMAGE=ash.png\nID=0\n"
    (face,) = read_landmarks(convert("a.tps", text, "b.tem").path)
    assert (face.points.tolist(), face.curves) == (ASH_POINTS, (curve,))
    assert convert("a.tps", text, "b.tps").path.read_text().replace(".0", "") == text


def test_tps_to_tps_keeps_everything(convert):
    result = convert("a.tps", SEMILANDMARKS, "b.tps")
    assert (result.path.read_text("utf-8").replace(".0", ""), result.stderr) == (SEMILANDMARKS, "")


@pytest.mark.parametrize("format_name", ["csv", "ljson", "xml"])
def test_tps_keeps_curves_id_and_scale_in_other_formats(convert, format_name):
    result = convert("a.tps", SEMILANDMARKS, f"b.{format_name}")
    (face,) = read_landmarks(result.path)
    assert face.points.tolist() == [*ASH_POINTS, [10, 389], [20, 379]]
    assert (face.specimen_id, face.scale, face.image_name[-7:]) == ("anna_pre", 0.125, "ash.png")
    assert face.curves == (() if format_name == "xml" else ((4, 5),))
    assert "COMMENT" in result.stderr and ("curves (" in result.stderr) == (format_name == "xml")


def test_dropped_content_is_named(convert):
    assert "photo names, ID, SCALE, curves (their points are kept), COMMENT" in (
        convert("a.tps", SEMILANDMARKS, "b.pts").stderr
    )


def test_scale_gives_mm_in_markups_without_the_photo(convert):
    result = convert("a.tps", SEMILANDMARKS.replace("ash", "gone"), "b.mrk.json")
    point_list, curve = json.loads(result.path.read_text())["markups"]
    first, second = (point["position"] for point in point_list["controlPoints"][:2])
    assert (point_list["name"], curve["type"], second[0] - first[0]) == ("anna_pre", "Curve", 12.5)


def test_tem_with_missing_points_has_only_rows_that_webmorph_counts(convert):
    result = convert("a.tps", "LM=4\n0.00001 250\n-1 -1\nNA NA\n150 190\nIMAGE=ash.png\n", "b.tem")
    assert all(re.fullmatch(r"[-0-9.\s]+", line) for line in result.path.read_text().splitlines())
    assert read_landmarks(result.path)[0].is_present.tolist() == [True, False, False, True]
    assert "2 missing points" in result.stderr


def test_closed_tem_curve_stays_closed(convert):
    result = convert("a.tem", f"4\n{ASH}1\n1\n4\n0 1 2 3\n", "b.ljson")
    connectivity = json.loads(result.path.read_text())["groups"]["LJSON"]["landmarks"]["connectivity"]
    assert connectivity == [[0, 1], [1, 2], [2, 3], [3, 0]]


def test_tps_without_photo_explains_negative_y_and_writes_na(convert):
    result = convert("a.csv", "image_id,eye_x,eye_y,nose_x,nose_y\n001.jpg,69,109,,\n", "b.tps")
    assert result.path.read_text() == "LM=2\n69.0 -109.0\nNA NA\nIMAGE=001.jpg\nID=001\n"
    assert "negNA" in result.stderr and "point names" in result.stderr


@pytest.mark.parametrize("format_name", ["csv", "ljson", "xml"])
def test_convert_preserves_photo_and_point_names(convert, format_name):
    text = "image_id,nose_x,nose_y,eye_x,eye_y\n-1.jpg,69,109,106,113\nb.jpg,69,110,107,112\n"
    faces = read_landmarks(convert("a.csv", text, f"b.{format_name}").path)
    assert [(face.image_name, face.point_names) for face in faces] == [
        (name, ("nose", "eye")) for name in ("-1.jpg", "b.jpg")
    ]


def test_fractions_are_scaled_to_the_photo(convert):
    result = convert("a.csv", "x,y\n0.25,0.5\n0.5,0.75\n", "b.tem", image="ash.png")
    assert read_points(result) == [[74.5, 199.5], [149.5, 299.5]]


def test_dlib_subset_keeps_its_indices(convert):
    (face,) = read_landmarks(convert("a.xml", create_xml(["36", "37"]), "b.tem").path)
    assert np.flatnonzero(face.is_present).tolist() == [36, 37]


@pytest.mark.parametrize("names", [["right_eye", "left_eye", "chin"], ["1", "2", "3"], ["00", "01", "02"]])
def test_xml_to_xml_keeps_names_attributes_and_empty_images(convert, tmp_path, names):
    others = "<image file='b.png'/><image file='c.png'><box top='1' left='1' width='5' height='5' ignore='1'/></image>"
    result = convert("a.xml", create_xml(names, "ignore='1'", others), "b.xml")
    root = ElementTree.parse(result.path)
    assert [part.get("name") for part in root.iter("part")] == names
    assert [(box.get("ignore"), box.findtext("label")) for box in root.iter("box")] == [("1", "face"), ("1", None)]
    assert [image.get("file") for image in root.iter("image")] == ["../ash.png", "b.png", "c.png"]
    assert (read_points(result), result.stderr) == ([[100, 250], [101, 250], [102, 250]], "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("image,rater,index,x,y,note\nash.png,AB,0,1,2,\nash.png,AB,1,3,4,blurred\n", "'rater', 'note'"),
        ("file,Age,x0,y0,x1,y1\nash.png,31,1,2,3,4\n", "'Age'"),
    ],
)
def test_convert_names_unread_columns_but_none_of_its_own(convert, text, expected):
    result = convert("a.csv", text, "b.csv")
    assert f"dropped the columns {expected}\n" in result.stderr
    assert convert("c.csv", result.path.read_text("utf-8-sig"), "d.csv").stderr == ""


def test_tps_with_one_negative_point_needs_its_photo(convert):
    assert (
        "give it with --image" in convert("a.tps", "LM=3\n100 900\n300 900\n-3.5 650\nIMAGE=gone.jpg\n", "b.tem").stderr
    )


def test_convert_lists_directory_once_for_many_photos(convert, monkeypatch, tmp_path):
    directories, real_listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: directories.append(path) or real_listdir(path))
    convert("a.csv", "file,x0,y0,x1,y1\n" + "".join(f"{index}.jpg,1,2,3,4\n" for index in range(50)), "b.tps")
    assert directories.count(tmp_path) == 1
