import csv
import json

import numpy as np
import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.images import write_image
from faceage_gui.io.landmark_files import (
    READABLE_FORMATS,
    SINGLE_FACE_FORMATS,
    Specimen,
    read_landmarks,
    write_landmarks,
)
from faceage_gui.io.landmark_files.slicer import write_markups
from support.mutation import count_rejected_mutations

POINTS = np.array([[10.5, 20.25], [130.125, 40.0], [50.0, 1060.75]])
CURVES = ((0, 1, 2, 0), (1, 2))
HEIGHT = 1200


def write_file(tmp_path, name, text):
    path = tmp_path / name
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("format_name", READABLE_FORMATS)
@pytest.mark.parametrize("seed", range(5))
def test_write_then_read_preserves_points_and_curves(tmp_path, format_name, seed):
    rng = np.random.default_rng(seed)
    faces = []
    for number in range(1 if format_name in SINGLE_FACE_FORMATS else 3):
        points = rng.uniform(-50, HEIGHT + 50, (rng.integers(8, 40), 2))
        points[[-1, rng.integers(4)]] = np.nan
        faces.append(Specimen(points, CURVES, f"顔 {number // 2}.jpg"))
    write_landmarks(tmp_path / f"face.{format_name}", faces, HEIGHT)
    for expected, actual in zip(faces, read_landmarks(tmp_path / f"face.{format_name}", HEIGHT), strict=True):
        np.testing.assert_allclose(actual.points, expected.points, atol=1e-6, rtol=0)
        assert actual.curves == (CURVES if format_name in ("tem", "ljson") else ())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tem", "# by hand\n3\n10.5\t20.25\n130.125 40\n50,1060.75\n"),
        ("a.tem", '3\n10,5\t20,25\n130,125\t40\n50\t1060,75\n{"a": 1}\n'),
        ("a.pts", "version: 1\nn_points:  3\n{\n11.5 21.25\n131.125 41\n51 1061.75\n}"),
        ("a.pts", "11.5 21.25\n131.125 41\n51 1061.75\n"),
        ("a.tps", "lm=3\n10.5 1178.75\n130.125 1159.\n50 138.25\nid=1\n"),
        ("a.tps", "LM=3\n10.5 -20.25\n130.125 -40\n50 -1060.75\n"),
        ("a.ljson", '{"version": 2,\n"landmarks": {"points": [[20.25, 10.5], [40, 130.125], [1060.75, 50]]}}'),
        ("a.csv", "Landmarks of a face\nName;X;Y\nnose;10,5;20,25\nchin;130,125;40\near;50;1060,75\n"),
        ("a.csv", 'n,x,y\n3,50,"1060,75"\n1,"10,5","20,25"\n2,"130,125",40\n'),
        ("a.csv", "10.5,20.25\n130.125,40\n50,1060.75\n"),
        ("a.csv", "10,5;20,25\n130,125;40\n50;1060,75\n"),
        ("a.csv", "0\t10.5\t20.25\n1\t130.125\t40\n2\t50\t1060.75\n"),
        ("a.csv", "file,age,x_0,x_1,x_2,y_0,y_1,y_2\na.jpg,30,10.5,130.125,50,20.25,40,1060.75\n"),
        ("a.csv", "a.jpg,10.5,20.25,130.125,40,50,1060.75\n"),
    ],
)
def test_read_landmarks_accepts_formatting_variants(tmp_path, name, text):
    reformatted = "\ufeff\r\n" + text.replace("\n", "\r\n\r\n")
    for path in (write_file(tmp_path, name, text), write_file(tmp_path, f"лицо{name.upper()}", reformatted)):
        (face,) = read_landmarks(path, HEIGHT)
        np.testing.assert_allclose(face.points, POINTS)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.tem", "2\n1 2\n\n3 oops\n", "line 4: expected 2 numbers for point 2 of 2"),
        ("a.tem", "3\n1 2\n3 4\n", "line 3: the file ends before point 3"),
        ("a.tem", "2\n1 2\n3 4\n1\n0\n2\n0 2\n", "line 7: curve 1 uses point 2"),
        ("a.tem", "99999999\n", "line 1: .* exceeds the limit"),
        ("a.tem", "1\ninf 2\n", "line 2"),
        ("a.pts", "n_points: 3\n{\n1 2\n}\n", "line 3: the header declares 3 points"),
        ("a.tps", "LM=1\n1 2\n3 4\n", "line 3: expected a row such as ID="),
        ("a.tps", "LM=1\n1 2\nIMAGE=gone.jpg\n", "bottom of gone.jpg"),
        ("a.ljson", '{\n"landmarks": [}', "line 2: not valid JSON"),
        ("a.ljson", '{"landmarks": {"points": [[1, 2], ["a", 2]]}}', "point 1 is .* expected 2 numbers"),
        ("a.xml", "<dataset>\n<images></dataset>", "line 2: not valid XML"),
        ("a.csv", "x,y\n1,2\n3,four\n", "line 3: 'four' is not a coordinate"),
        ("a.csv", 'x,y\n"1,024",300\n', "line 2: '1,024' is ambiguous"),
        ("a.csv", "n,x,y\n0,1,2\n1,1,2\n1,3,4\n", "line 4: point 1 appears twice"),
        ("a.pts", "{\n1 2\n}\n{\n3 4\n}\n", "line 4: expected no second face"),
        ("a.tps", "LM=2\n100 900\n-3.5 650\nIMAGE=gone.jpg\n", "--image"),
        ("a.tps", "LM=1\n1 2\nID=a\nID=b\n", "line 4: ID= appears twice"),
        ("a.xml", "<annotation/>", "expected dlib's 'dataset'"),
        ("a.txt", "", "not a landmark file"),
    ],
)
def test_read_landmarks_reports_name_line_and_cause(tmp_path, name, text, cause):
    with pytest.raises(FaceAgeError, match=f"{name}.*{cause}"):
        read_landmarks(write_file(tmp_path, name, text))


@pytest.mark.parametrize("format_name", READABLE_FORMATS)
def test_read_landmarks_raises_only_faceage_errors_on_mutated_files(tmp_path, format_name):
    path = tmp_path / f"face.{format_name}"
    write_landmarks(path, [Specimen(np.tile(POINTS, (4, 1)), CURVES, "face.jpg")], HEIGHT)
    assert count_rejected_mutations(path, lambda path: read_landmarks(path, HEIGHT), 150) > 30


def test_tps_locates_photo_and_distinguishes_missing_from_negative(tmp_path):
    write_image(tmp_path / "a.png", np.zeros((100, 50, 3), np.uint8))
    path = write_file(tmp_path, "a.tps", "LM=3\n5 90\n-1 -1\n-2.5 10\nIMAGE=C:\\old\\a.png\nSCALE=0.5\n")
    (face,) = read_landmarks(path)
    np.testing.assert_array_equal(face.points, [[5, 9], [np.nan, np.nan], [-2.5, 89]])
    write_landmarks(path, [face])
    assert path.read_text().split() == [
        "LM=3",
        "5.0",
        "90.0",
        "-1",
        "-1",
        "-2.5",
        "10.0",
        "IMAGE=C:\\old\\a.png",
        "ID=a",
        "SCALE=0.5",
    ]


def test_dlib_integer_edit_overrides_exact_coordinate(tmp_path):
    path = tmp_path / "a.xml"
    write_landmarks(path, [Specimen(POINTS)])
    path.write_text(path.read_text().replace(' x="130"', ' x="99"'))
    assert read_landmarks(path)[0].points[1].tolist() == [99, 40]


def test_write_markups_uses_mesh_coordinates_as_lps(tmp_path):
    write_markups(tmp_path / "a.mrk.json", ["left eye"], np.array([[30.0, 20.0, 80.0]]))
    (markup,) = json.loads((tmp_path / "a.mrk.json").read_text())["markups"]
    assert (markup["coordinateSystem"], markup["controlPoints"][0]["position"]) == ("LPS", [30, 20, 80])


def test_published_files_read_and_round_trip(shared_data, tmp_path):
    converters = {
        "pts": lambda x, y: (x - 1, y - 1),
        "tps": lambda x, y: (x, HEIGHT - 1 - y),
        "ljson": lambda y, x: (x, y),
    }
    for row in csv.DictReader((shared_data / "formats/manifest.csv").read_text().splitlines()):
        path = shared_data / "formats" / row["file"]
        is_aligned = "triangle" in path.name
        faces = read_landmarks(path, None if is_aligned else HEIGHT)
        raw = [float(word.replace("None", "nan")) for word in row["first_point_raw"].split()]
        first = (raw[0], -raw[1]) if is_aligned else converters.get(path.suffix[1:], lambda *xy: xy)(*raw)
        assert len(faces[0].points) == int(row["n_points"])
        np.testing.assert_allclose(faces[0].points[0], first, atol=1e-6)
        for format_name in READABLE_FORMATS:
            write_landmarks(tmp_path / f"copy.{format_name}", faces[:1], HEIGHT)
            (copy,) = read_landmarks(tmp_path / f"copy.{format_name}", HEIGHT)
            expected = faces[0] if format_name == "tps" else faces[0].merge_semilandmarks()
            np.testing.assert_allclose(copy.points, expected.points, atol=1e-6, rtol=0)
        if path.suffix == ".tem":
            words = [list(map(float, file.read_text().split())) for file in (path, tmp_path / "copy.tem")]
            assert words[0] == words[1]
