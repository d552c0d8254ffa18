import os

import numpy as np
import pytest

from faceage_gui import Face
from faceage_gui.core.errors import Cancelled
from faceage_gui.io.images import read_photo, write_image
from faceage_gui.io.outputs import write_generated_file
from faceage_gui.io.tables import read_table
from faceage_gui.workflows import batch, batch_journal
from faceage_gui.workflows.batch_journal import JOURNAL_FILE_NAME, BatchJournal
from support.mutation import mutate_bytes


def read_results(directory):
    return read_table(directory / "results.csv", ["file", "status"])


def test_batch_continues_after_bad_photos_with_two_workers(faceage, sample_path, tmp_path):
    image = read_photo(sample_path).image[::2, ::2]
    write_image(tmp_path / "a" / "face.png", image)
    write_image(tmp_path / "b" / "Face.jpg", image[:, ::-1])
    write_image(tmp_path / "=blank.png", np.zeros_like(image))
    rows = [
        "Study 1",
        "File;Age;Sex",
        "a/face.png;30,5;Female",
        "=blank.png",
        "gone.jpg",
        "b\\Face.jpg",
        "a/face.png;95",
    ]
    (tmp_path / "list.csv").write_text("\n".join(rows))

    result = faceage("batch", tmp_path / "list.csv", "--to", "6,75", "--jobs", 2, "-o", tmp_path / "out")

    assert result.exit_code == 1
    assert "2 done, 3 failed" in result.stderr
    first, blank, missing, second, too_old = read_results(tmp_path / "out")
    assert (first["status"], first["age"], first["age_source"], first["to_75"]) == (
        "ok",
        "30.5",
        "given",
        "face_75.png",
    )
    assert (second["status"], second["age_source"], second["to_6"]) == ("ok", "estimated", "Face-2_6.png")
    assert "no face" in blank["error"]
    assert "no such file" in missing["error"]
    assert "line 7" in too_old["error"]
    assert "\n'=blank.png" in (tmp_path / "out" / "results.csv").read_text()
    faceage("age", tmp_path / "a" / "face.png", "--from", 30.5, "--sex", "f", "--to", 75, "-o", tmp_path / "alone.png")
    aged, single = (read_photo(tmp_path / name).image.astype(int) for name in ("out/face_75.png", "alone.png"))
    assert np.abs(aged - single).mean() < 0.1 < np.abs(aged - image).mean()


@pytest.fixture
def run_batch(tmp_path, monkeypatch):
    """Run a batch whose outputs are copies of its photos, and return the names that it wrote."""
    written = []

    def copy_photo(job):
        for path in job.output_paths.values():
            write_generated_file(path, job.photo_path.read_bytes())
            written.append(path.name)
        return batch.PhotoOutcome(30.0, 1)

    def run_batch(rows, targets=(70,), manifest="list.csv", directory="out", **options):
        for name in (row.partition(",")[0] for row in rows):
            if not (tmp_path / name).exists():
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_text(name)
        (tmp_path / manifest).write_text("\n".join(["file,age", *rows]))
        written.clear()
        batch.process_batch(tmp_path / manifest, targets, tmp_path / directory, worker_count=1, **options)
        return list(written)

    monkeypatch.setattr(batch, "_age_photo", copy_photo)
    return run_batch


def test_process_batch_resumes_and_recomputes_only_changed_outputs(run_batch, tmp_path):
    def cancel_at_half(fraction, _):
        if fraction >= 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_batch(["a.jpg", "b.jpg"], progress=cancel_at_half)
    assert [row["status"] for row in read_results(tmp_path / "out")] == ["ok", "waiting"]
    assert run_batch(["a.jpg", "b.jpg"]) == ["b_70.png"]
    assert run_batch(["b.jpg", "a.jpg"]) == []
    assert [(row["status"], row["age"]) for row in read_results(tmp_path / "out")] == [("ok", "30.0")] * 2
    assert run_batch(["a.jpg,20", "b.jpg"]) == ["a_70.png"]
    assert run_batch(["a.jpg,20", "b.jpg"], targets=(70, 6)) == ["a_6.png", "b_6.png"]
    (tmp_path / "out" / "a_6.png").unlink()
    os.utime(tmp_path / "b.jpg", (0, 0))
    assert run_batch(["a.jpg,20", "b.jpg"], targets=(6,)) == ["a_6.png", "b_6.png"]
    assert run_batch(["b.jpg"], targets=(6,), method="pls") == ["b_6.png"]


def test_process_batch_keeps_stems_across_runs(run_batch, tmp_path):
    assert run_batch(["x/a.jpg", "y/a.jpg", "a-2.jpg"]) == ["a_70.png", "a-3_70.png", "a-2_70.png"]
    assert run_batch(["z/a.jpg", "y/a.jpg"], manifest="other.csv") == ["a-4_70.png"]
    assert (tmp_path / "out" / "a_70.png").read_text() == "x/a.jpg"


@pytest.mark.parametrize(("rows", "manifest"), [(["a.jpg", "a_70.png"], "list.csv"), (["a.jpg"], "results.csv")])
def test_process_batch_refuses_to_overwrite_input(rows, manifest, run_batch, tmp_path):
    with pytest.raises(batch.FaceAgeError, match="is an input"):
        run_batch(rows, manifest=manifest, directory=".")
    assert [(tmp_path / name).read_text() for name in rows] == rows


def test_process_batch_recovers_from_damaged_journal(run_batch, tmp_path):
    run_batch(["a.jpg", "b.jpg"])
    journal = (tmp_path / "out" / JOURNAL_FILE_NAME).read_bytes()
    for seed in range(40):
        (tmp_path / "out" / JOURNAL_FILE_NAME).write_bytes(mutate_bytes(journal, seed))
        run_batch(["a.jpg", "b.jpg"])
        assert [(tmp_path / "out" / row["to_70"]).read_text() for row in read_results(tmp_path / "out")] == [
            "a.jpg",
            "b.jpg",
        ]


@pytest.mark.parametrize(("ages", "exit_code"), [("old", 2), ("6,,7", 2), ("6,95", 1), ("nan", 1)])
def test_batch_rejects_invalid_ages_before_writing(ages, exit_code, faceage, tmp_path):
    (tmp_path / "list.csv").write_text("file\na.jpg")
    assert faceage("batch", tmp_path / "list.csv", "--to", ages, "-o", tmp_path / "out").exit_code == exit_code
    assert not (tmp_path / "out").exists()


def test_assign_stems_does_linear_work_for_identical_names(tmp_path, monkeypatch):
    normalised = []
    monkeypatch.setattr(batch_journal, "normalise_name", lambda stem: normalised.append(stem) or stem)
    photo_paths = [tmp_path / str(index) / "front.jpg" for index in range(10_000)]
    stems = [stem for _, stem in BatchJournal(tmp_path).assign_stems(photo_paths)]
    assert stems == ["front", *(f"front-{number}" for number in range(2, 10_001))]
    assert len(normalised) < 10 * len(stems)


def test_process_batch_recomputes_photo_whose_landmarks_changed(run_batch, tmp_path):
    run_batch(["a.jpg", "b.jpg"])
    (tmp_path / "a.tem").write_text("corrected")
    assert run_batch(["a.jpg", "b.jpg"]) == ["a_70.png"]


def test_batch_uses_present_age_and_sex_of_listed_project(sample_path, tmp_path):
    write_image(tmp_path / "a.png", read_photo(sample_path).image[::4, ::4])
    face = Face.open(tmp_path / "a.png").aged(70, present=60, sex="m")
    face.save(tmp_path / "a.faceage")
    (tmp_path / "list.csv").write_text("file\na.faceage\n")
    batch.process_batch(tmp_path / "list.csv", [70], tmp_path / "out", worker_count=1)
    assert np.abs(read_photo(tmp_path / "out" / "a_70.png").image.astype(int) - face.picture()).mean() < 0.1
    assert read_results(tmp_path / "out")[0]["age_source"] == "given"
    batch.process_batch(tmp_path / "list.csv", [70], tmp_path / "out", worker_count=1)  # reads the journal
    assert read_results(tmp_path / "out")[0]["age_source"] == "given"
