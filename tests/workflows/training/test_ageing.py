import numpy as np
import pytest

from faceage_gui.models.ageing_models import load_ageing_model
from faceage_gui.workflows.training import cohort_fitting
from support.cohorts import write_manifest
from support.faces import write_blank_photo


def test_train_ageing_reports_failures_resumes_and_writes_usable_model(faceage, tmp_path, sample_path, monkeypatch):
    manifest = write_manifest(tmp_path, extra_rows="blank.png,0,7\ngone.jpg,1,7\n")
    write_blank_photo(tmp_path / "blank.png")
    first_run = faceage("train", "ageing", manifest)
    assert first_run.exit_code == 0
    assert "blank.png: no face" in first_run.stderr
    assert "gone.jpg" in first_run.stderr
    model = load_ageing_model(str(tmp_path / "people.model"))
    assert model.segments[1].subject_counts.tolist() == [1, 1, 1]
    assert np.array_equal(model.segments[3].slopes, load_ageing_model().segments[3].slopes)

    monkeypatch.setattr(cohort_fitting, "fit_head", lambda *_: pytest.fail("fitted again"))
    assert faceage("train", "ageing", manifest).stdout == first_run.stdout
    options = "--to", 7, "--from", 11, "--method", "pls", "--model", tmp_path / "people.model"
    assert faceage("age", sample_path, *options, "-o", tmp_path / "out.png").exit_code == 0

    rejected_run = faceage("train", "ageing", manifest, "-o", tmp_path / "blank.png")
    assert rejected_run.exit_code == 1
    manifest.write_text("\n".join(manifest.read_text().splitlines()[:3]))
    assert "needs 3 people" in faceage("train", "ageing", manifest).stderr
