import json
import zipfile
from dataclasses import replace
from io import BytesIO

import PIL.Image
import pytest

from faceage_gui.core.editing.plan import Plan, Planning
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.document.project import read_project, write_project
from faceage_gui.document.state import Project
from faceage_gui.io import archive
from faceage_gui.models.model_set import ModelSet
from support.faces import load_sample_visit


def write_archive(path, content, members=()):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as zip_file:
        zip_file.writestr("index.json", json.dumps({"format": "FaceAge project", "version": 2, "content": content}))
        for name, data in members:
            zip_file.writestr(name, data)
    return path


@pytest.mark.parametrize(
    ("content", "unit"),
    [
        ({"photos": [{}] * 501}, "500 photos"),
        ({"subjects": [{}] * 201}, "200 subjects"),
        ({"subjects": [{"visits": [{"observations": [{}] * 9}]}]}, "8 photos in a visit"),
        ({"subjects": [{"visits": [{"edits": {"plans": [{"strokes": [{}] * 10_001}] * 2}}]}]}, "20,000 strokes"),
        ([[]] * 600_000, "1,000,000 values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_read_project_refuses_total_over_limit(content, unit, tmp_path):
    with pytest.raises(FaceAgeError, match=f"limit of {unit}"):
        read_project(ModelSet(), write_archive(tmp_path / "a.faceage", content))


def test_read_project_refuses_total_megapixels_from_headers(tmp_path):
    stream = BytesIO()
    PIL.Image.new("1", (9000, 9000)).save(stream, "PNG")
    path = write_archive(tmp_path / "a.faceage", {"photos": [{"data": "0.bin"}] * 40}, [("0.bin", stream.getvalue())])
    with pytest.raises(FaceAgeError, match="limit of 1,600 megapixels"):
        read_project(ModelSet(), path)


def test_read_project_refuses_large_directory_before_parsing_it(tmp_path, monkeypatch):
    path = write_archive(tmp_path / "a.faceage", {}, [(f"{index}.bin", b"") for index in range(30)])
    monkeypatch.setattr(archive, "_MAX_DIRECTORY_BYTES", 1000)
    with pytest.raises(FaceAgeError, match="members"):
        read_project(ModelSet(), path)


@pytest.mark.parametrize("edits", [Planning((Plan(),) * 5001), Planning(active=2)], ids=["limit", "index"])
def test_write_project_refuses_what_could_not_be_reopened(edits, tmp_path):
    with pytest.raises(FaceAgeError, match="not saved"):
        write_project(tmp_path / "a.faceage", Project.from_visit(replace(load_sample_visit(), edits=edits)))
    assert not list(tmp_path.iterdir())
