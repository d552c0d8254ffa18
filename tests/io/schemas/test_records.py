"""Renaming or adding a runtime field cannot change or lose what is stored."""

import json
import zipfile
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.document.photo import ProjectPhoto
from faceage_gui.document.project import decode_project, encode_project
from faceage_gui.document.state import Reconstruction
from faceage_gui.io.archive import ArchiveCodec
from faceage_gui.io.pose_model import POSE_MODEL
from faceage_gui.io.schemas import batch_journal, notes, project
from faceage_gui.models.ageing_models import AGEING_MODEL, SKIN_MODEL
from faceage_gui.models.bundled import HEAD_MODEL, RESOURCE_DIRECTORY
from faceage_gui.models.landmark_schemes import DELINEATOR, PLACEMENTS, TEMPLATE

VERSION_1 = Path(__file__).parents[2] / "data/version1"
PROJECT = ArchiveCodec(project.FORMAT, encode_project, decode_project)
CODECS = {
    VERSION_1 / "several_photos.faceage": PROJECT,
    VERSION_1 / "custom.template": TEMPLATE,
    VERSION_1 / "landmarks/.faceage-notes/checked.checked": ArchiveCodec(
        notes.FORMAT, notes.encode_notes, lambda record: notes.decode_notes(record, None)
    ),
    VERSION_1 / "textured.ppls": POSE_MODEL,
    VERSION_1 / "own.model": AGEING_MODEL,
    RESOURCE_DIRECTORY / "ageing.model": AGEING_MODEL,
    RESOURCE_DIRECTORY / "head.model": HEAD_MODEL,
    RESOURCE_DIRECTORY / "skin.model": SKIN_MODEL,
    RESOURCE_DIRECTORY / "delineator.model": DELINEATOR,
    RESOURCE_DIRECTORY / "placements.model": PLACEMENTS,
}
UNSTORED_FIELDS = {(Reconstruction, "mattes"), (Reconstruction, "parsings"), (ProjectPhoto, "path")}
"""Recomputed on opening, and specific to one computer."""


def convert_to_tree(value):
    """Return `value` as built-in containers that `==` compares exactly."""
    if is_dataclass(value):
        return type(value), {field.name: convert_to_tree(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: convert_to_tree(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(convert_to_tree, value))
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


def iterate_fields(value):
    """Yield the class, field and value of every dataclass field that is reachable from `value`."""
    if is_dataclass(value):
        for field in fields(value):
            yield type(value), field, getattr(value, field.name)
            yield from iterate_fields(getattr(value, field.name))
    elif isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iterate_fields(item)


def iterate_dataclass_types(hint):
    if is_dataclass(hint):
        yield hint
    for child in [field.type for field in fields(hint)] if is_dataclass(hint) else get_args(hint):
        yield from iterate_dataclass_types(child)


def is_default(field, value):
    default = field.default if field.default_factory is MISSING else field.default_factory()
    return default is not MISSING and convert_to_tree(value) == convert_to_tree(default)


def test_records_contain_no_runtime_class_and_no_default():
    roots = [batch_journal.OutcomeRecord, *(codec.archive_format.record_type for codec in CODECS.values())]
    for record_type in {record_type for root in roots for record_type in iterate_dataclass_types(root)}:
        assert record_type.__module__.startswith("faceage_gui.io.schemas."), record_type
        assert all(field.default is field.default_factory is MISSING for field in fields(record_type)), record_type


@pytest.mark.parametrize("path", CODECS, ids=lambda path: path.name)
def test_every_runtime_field_survives_a_round_trip_with_a_non_default_value(path, tmp_path):
    codec = CODECS[path]
    expected = codec.read(path)
    if codec is PROJECT:  # version 1 has no dates, mask strokes or located warnings
        for subject in codec.read(VERSION_1.with_name("version2") / "group.faceage").subjects:
            expected = expected.add_subject(subject)
    codec.write(tmp_path / "copy", expected)
    actual = codec.read(tmp_path / "copy")
    is_equal = convert_to_tree(actual) == convert_to_tree(expected)  # pytest would diff megabytes
    assert is_equal
    entries = list(iterate_fields(actual))
    all_fields = {(owner, field.name) for owner, field, _ in entries}
    non_default_fields = {(owner, field.name) for owner, field, value in entries if not is_default(field, value)}
    assert all_fields - non_default_fields <= UNSTORED_FIELDS


@pytest.mark.parametrize(
    ("modify", "cause"),
    [
        (lambda edits: edits.pop("known"), "missing key @ content.edits.known"),
        (lambda edits: edits["plans"][1].pop("strokes"), "missing key @ content.edits.plans[1].strokes"),
        (lambda edits: edits["known"].update(unit="cm"), "unknown key 'unit' @ content.edits.known"),
        (lambda edits: edits["known"].update(mm="62"), "expected a number, found a string @ content.edits.known.mm"),
        (lambda edits: edits.update(active=True), "expected an integer, found a boolean @ content.edits.active"),
        (lambda edits: edits.update(active=0.5), "expected an integer, found a number @ content.edits.active"),
        (lambda edits: edits.update(person=None), "expected a string, found null @ content.edits.person"),
        (lambda edits: edits.update(rulers={}), "expected an array, found an object @ content.edits.rulers"),
        (lambda edits: edits.update(known=[]), "expected an object, found an array @ content.edits.known"),
        (
            lambda edits: edits["rulers"][0]["points"].update(weights="x.npy"),
            "missing member 'x.npy' @ content.edits.rulers[0].points.weights",
        ),
    ],
)
def test_invalid_content_is_refused_with_the_file_and_key_path(modify, cause, tmp_path):
    path = tmp_path / "invalid.faceage"
    with zipfile.ZipFile(VERSION_1 / "several_photos.faceage") as source, zipfile.ZipFile(path, "w") as target:
        index = json.loads(source.read("index.json"))
        modify(index["content"]["edits"])
        for name in source.namelist():
            target.writestr(name, json.dumps(index) if name == "index.json" else source.read(name))
    with pytest.raises(FaceAgeError) as raised:
        PROJECT.read(path)
    assert str(raised.value) == f"{path}: damaged ({cause.replace('content.', 'content.subjects[0].visits[0].')})"


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({}, "age"),
        ({"plans": [{"changes": [{}]}]}, "plan"),
        ({"plans": [{}, {"strokes": [{}]}]}, "plan"),
        ({"plans": [{"notes": "Consent"}]}, "plan"),
        ({"rulers": [{}]}, "plan"),
        ({"known": {"mm": 62}}, "plan"),
    ],
)
def test_project_migration_infers_the_workspace(edits, expected):
    empty_edits = {
        "plans": [{"name": "Plan 1", "changes": [], "strokes": [], "notes": ""}],
        "rulers": [],
        "known": None,
    }
    content = {"photos": [], "head": None, "edits": empty_edits | edits}
    assert project.FORMAT.migrations[0](content)["workspace"] == expected


def test_journal_migration_keeps_every_value_of_version_1():
    for line in (VERSION_1 / "batch/output/.faceage-batch.jsonl").read_bytes().strip().splitlines():
        migrated = batch_journal.format_entry(*batch_journal.parse_entry(line))
        assert migrated.replace(', "is_age_from_project": false', "") == line.decode().removesuffix("]") + ", 2]"


@pytest.mark.parametrize(
    "line",
    [
        b'["a.png", {"recipe": {"age": 30, "faces": 1, "warning": ""}}]',
        b'["a.png", {"recipe": {"age": 30, "faces": 1, "warning": "", "error": "", "sex": "f"}}]',
        b'["a.png", {"recipe": {"age": "30", "faces": 1, "warning": "", "error": ""}}]',
        b'["a.png", 3]',
        b'["a.png", null, 99]',
    ],
)
def test_invalid_journal_entry_is_refused(line):
    with pytest.raises((ValueError, ExceptionGroup)):
        batch_journal.parse_entry(line)
