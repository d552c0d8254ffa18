import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.tables import read_raw_table, read_table, write_table
from support.mutation import count_rejected_mutations


def read_people(path):
    return [(row.get_path("file").name, row.get_number("age")) for row in read_table(path, ["file"], ["age"])]


@pytest.fixture
def save_table(tmp_path):
    def save(text):
        (tmp_path / "list.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / "list.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "file,age\na.jpg,4.5\nZoë b.jpg,\n",
        "\ufeffFile;AGE\r\na.jpg;4,5\r\nZoë b.jpg;NA\r\n;\r\n",
        "age\tfile\tnote\r4.5\ta.jpg\tx, y; z\r\tZoë b.jpg",
        'Study 3, "wave" 2\n\n,file , age,\n,"a.jpg", "4,5",\n,,,\n,photos\\Zoë b.jpg\n',
        "file,age\n,-\na.jpg,4.5\nZoë b.jpg,\nTotal,4.5\n",
        "sep=;\nfile;age\na.jpg;4.5\nfile;age\nZoë b.jpg;\n",
    ],
)
def test_read_table_accepts_spreadsheet_variants(text, save_table):
    assert read_people(save_table(text)) == [("a.jpg", 4.5), ("Zoë b.jpg", None)]


def test_read_table_keeps_commas_in_single_column(save_table):
    assert read_people(save_table('file\nSmith, J.jpg\n"Lee, K.jpg"\n')) == [
        ("Smith, J.jpg", None),
        ("Lee, K.jpg", None),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,age\na.jpg,4", "no header row names the column file"),
        ("", "no header row"),
        ("file,age,Age\na.jpg,4,5", "two columns are named age"),
        ("file,age\na.jpg,4,5", "line 2: more cells"),
        ("file,age\na.jpg,old", "line 2: age 'old' is not a number"),
        ('file,age\na.jpg,"1,234"', "ambiguous"),
        ('file,age\n"a.jpg,4\nb.jpg,5\n', "line 2: a quote"),
        (b"PK\x03\x04\0\0", "not a text file"),
        ("file,Age (months)\na.jpg,4", r"months\)' is ambiguous"),
        ("file,age_at_visit\na.jpg,4", "'age_at_visit' is ambiguous"),
        ("photo,image\na.jpg,b.jpg", "two columns are named file"),
        pytest.param("file\n" + "a\n" * 250_000, "limit of 250,000 lines", id="too_many_lines"),
    ],
)
def test_read_table_reports_cause(text, cause, save_table):
    with pytest.raises(FaceAgeError, match=cause):
        read_people(save_table(text))


@pytest.mark.parametrize("text", ["1,2\n\n3,4\n", "1;2\n;\n3;4\n", "1\t2\n\n3\t4"])
def test_read_raw_table_needs_no_header(text, save_table):
    assert [row for row in read_raw_table(save_table(text), 10) if any(row[1])] == [(1, ["1", "2"]), (3, ["3", "4"])]


def test_write_table_escapes_formulas_but_not_numbers(tmp_path):
    write_table(tmp_path / "a.csv", ["=a"], [["=1+1", "@x", " -2+3", "\t+x", -2.5, np.float32(-1), None, np.nan]])
    rows = list(csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [["'=a"], ["'=1+1", "'@x", "' -2+3", "'\t+x", "-2.5", "-1.0", "", ""]]


@given(st.lists(st.text('ab=+-@,;"\n é', min_size=1).map(lambda text: f"{text.strip()}."), max_size=5))
def test_write_then_read_preserves_text(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_table(path, ["file", "age"], [(name, 3) for name in names])
    assert [row["file"] for row in read_table(path, ["file"])] == names


def test_read_table_raises_only_faceage_errors_on_mutated_files(save_table):
    assert count_rejected_mutations(save_table("file,age\n" + "a.jpg,4\n" * 20), read_people, 300)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Zoë", "É", "ÄÖÜ", "O’Neil", "Šárka"])
def test_read_table_decodes_short_file_with_one_accented_name(name, encoding, save_table):
    assert read_people(save_table(f"file\n{name}.jpg".encode(encoding))) == [(f"{name}.jpg", None)]


@pytest.mark.parametrize(
    "header",
    [
        "file,Age (years),gender",
        "File name,age_yrs,Sex (M/F)",
        "image_path,Age..years.,GENDER",
        "Datei,Alter,Geschlecht",
    ],
)
def test_read_table_resolves_column_synonyms(header, save_table):
    (row,) = read_table(save_table(f"Photo\n{header}\nanna.jpg,55,m\n"), ["file"], ["age", "sex"])
    assert row.cells == {"file": "anna.jpg", "age": "55", "sex": "m"}


def test_read_table_prefers_exact_name_and_ignores_derived_columns(save_table):
    assert read_people(save_table("photo,file,age_group\nb.jpg,a.jpg,20s\n")) == [("a.jpg", None)]
