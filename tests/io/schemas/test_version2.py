"""The frozen files of version 2 load with the values that version 1 could not store."""

import datetime
from pathlib import Path

import pytest

from faceage_gui.core.fitting.fit_warning import FitWarning, WarningCause
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.document.project import read_project
from faceage_gui.document.state import Workspace
from faceage_gui.io.schemas.batch_journal import OutcomeRecord, format_entry, parse_entry
from faceage_gui.models.model_set import ModelSet

VERSION_2 = Path(__file__).parents[2] / "data/version2"


def test_read_project_returns_subjects_visits_strokes_and_located_warnings():
    project = read_project(ModelSet(), VERSION_2 / "group.faceage")
    assert [subject.id for subject in project.subjects] == ["000000000000000a", "000000000000000b"]
    (first, later), (other,) = (subject.visits for subject in project.subjects)
    assert (project.selected_visit_id, other.id) == ("00000000000000b1",) * 2
    assert project.workspace == Workspace.PLAN
    assert (first.date, later.date, other.date) == (datetime.date(2025, 3, 4), datetime.date(2026, 5, 6), None)
    assert (first.age.present, first.age.target, other.age.target, other.age.sex) == (31, 70, 8, "m")
    assert [visit.is_stale for visit in (first, later, other)] == [False, True, True]

    observations = [visit.observations[0] for visit in (first, later, other)]
    assert [each.image_size for each in observations] == [(280, 180), (160, 180), (280, 180)]
    assert observations[0].photo is observations[2].photo
    assert observations[0].detections == (observations[0].detection, observations[2].detection)
    assert observations[2].detection.box == pytest.approx([185.75, 83.42, 253.78, 151.46], abs=0.01)
    assert [(each.face_class, each.radius, each.points.tolist()) for each in observations[0].mask_strokes] == [
        (FaceClass.HEADWEAR, 4.5, [[70, 30], [90.5, 28.25]]),
        (FaceClass.BACKGROUND, 2, [[40, 100]]),
    ]
    assert observations[2].mask_strokes == ()
    assert first.reconstruction.fit.warnings == (
        FitWarning(WarningCause.COVERED, "Part of the face is covered.", 0, (40, 60, 75, 110)),
    )


def test_journal_entries_return_every_value_and_are_written_identically():
    lines = (VERSION_2 / ".faceage-batch.jsonl").read_bytes().strip().splitlines()
    entries = list(map(parse_entry, lines))
    outcome = OutcomeRecord(age=31.5, faces=2, warning="The face is small.", error="", is_age_from_project=True)
    assert entries == [
        ("stem 1 ../a.faceage", "a"),
        ("a_60.png", None),
        ("a_70.png", {"77 1700000000000000000 None None pls": outcome}),
    ]
    assert [format_entry(*entry).encode() for entry in entries] == lines
