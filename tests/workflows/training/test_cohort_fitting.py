import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.workflows.training.cohort_fitting import read_ageing_manifest


@pytest.mark.parametrize(
    ("row", "cause"),
    [("a.jpg,ann,,f", "age"), ("a.jpg,ann,-1,f", "age"), ("a.jpg,,5,f", "subject"), ("a.jpg,ann,5,x", "sex")],
)
def test_read_ageing_manifest_names_line_of_invalid_row(tmp_path, row, cause):
    (tmp_path / "m.csv").write_text(f"file,subject,age,sex\n{row}\n")
    with pytest.raises(FaceAgeError, match=f"line 2: .*{cause}"):
        read_ageing_manifest(tmp_path / "m.csv")


def test_read_ageing_manifest_accepts_spreadsheet_export(tmp_path):
    (tmp_path / "m.csv").write_bytes(b"\xef\xbb\xbfMy study\r\n\r\nFile;Subject;Age;Sex\r\np\\a.jpg;007;5,5;Female\r\n")
    (record,) = read_ageing_manifest(tmp_path / "m.csv")
    assert (record.path, record.subject, record.age, record.sex) == (tmp_path / "p/a.jpg", "007", 5.5, "f")
