import tracemalloc

import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.landmark_files import read_landmarks

MAX_PEAK_BYTES = 50_000_000


@pytest.mark.parametrize(
    ("name", "prefix", "item", "count", "suffix"),
    [
        ("a.xml", "<dataset><image>", '<box parts="10000"/>', 900, "</image></dataset>"),
        ("a.xml", "<dataset><image>", "<box/>", 250_001, "</image></dataset>"),
        ("a.csv", "x0,y0,x9999,y9999\n", "1,2,3,4\n", 900, ""),
        ("a.csv", "x,y\n", "1,2\n", 1_000_000, ""),
        ("a.pts", "", "1 2\n", 1_000_000, ""),
        ("a.tem", "", "1\n", 2_000_001, ""),
        ("a.tps", "", "LM=0\n", 250_001, ""),
        ("a.ljson", '{"landmarks": {"points": [', "[1,2],", 1_000_000, "[1,2]]}}"),
    ],
)
def test_file_over_a_limit_is_refused_without_large_allocations(tmp_path, name, prefix, item, count, suffix):
    (tmp_path / name).write_text(prefix + item * count + suffix)
    tracemalloc.start()
    try:
        with pytest.raises(FaceAgeError, match="exceeds the limit"):
            read_landmarks(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < MAX_PEAK_BYTES
    finally:
        tracemalloc.stop()


def test_dlib_part_names_are_counted_before_parsing(tmp_path):
    (tmp_path / "a.xml").write_text("<dataset><box>" + "".join(f"<part name='{index}'/>" for index in range(10_001)))
    with pytest.raises(FaceAgeError, match="10,000 points for one face"):
        read_landmarks(tmp_path / "a.xml")


def test_missing_points_count_towards_the_total(tmp_path):
    (tmp_path / "a.csv").write_text("image,index,x,y\n" + "".join(f"{i},0,1,2\n{i},9999,1,2\n" for i in range(900)))
    with pytest.raises(FaceAgeError, match="2,000,000 points in one file"):
        read_landmarks(tmp_path / "a.csv")
