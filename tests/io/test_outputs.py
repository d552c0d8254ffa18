import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.outputs import OutputSet, write_generated_file
from faceage_gui.io.paths import decode_reference, encode_reference


@pytest.mark.parametrize("has_inodes", [True, False])
def test_check_paths_recognises_input_under_any_name(has_inodes, tmp_path, monkeypatch):
    photo_path, real_stat = tmp_path / "a.jpg", os.stat
    photo_path.write_bytes(b"photo")
    (tmp_path / "other.jpg").write_bytes(b"other")
    (tmp_path / "soft.jpg").symlink_to(photo_path)
    (tmp_path / "hard.jpg").hardlink_to(photo_path)

    def stat_without_inode(*arguments, **options):
        status = real_stat(*arguments, **options)
        return os.stat_result((status[0], 0, *status[2:]), {"st_mtime_ns": status.st_mtime_ns})

    if not has_inodes:
        monkeypatch.setattr(os, "stat", stat_without_inode)
    for name in ("a.jpg", "soft.jpg", "hard.jpg", "new/../a.jpg"):
        with pytest.raises(FaceAgeError, match="is an input"):
            OutputSet(replaceable=[tmp_path / name], input_paths=[photo_path]).check_paths(overwrite=True)
    OutputSet(replaceable=[tmp_path / "other.jpg", tmp_path / "new.jpg"], input_paths=[photo_path]).check_paths()


def test_list_foreign_paths_has_only_edited_file_after_concurrent_writes(tmp_path):
    paths = [tmp_path / f"{index}.tem" for index in range(100)]
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(lambda path: write_generated_file(path, path.name.encode()), paths))
    paths[7].write_text("edited")
    assert OutputSet(generated=paths).list_foreign_paths() == [paths[7]]


def test_record_writes_skips_file_that_block_did_not_write(tmp_path):
    outputs = OutputSet(generated=[tmp_path / "written", tmp_path / "manual"])
    (tmp_path / "manual").write_text("manual")
    with outputs.record_writes():
        (tmp_path / "written").write_text("generated")
    assert outputs.list_foreign_paths() == [tmp_path / "manual"]


@pytest.mark.parametrize(
    ("path", "directory", "expected"),
    [
        ("anna/models/a.model", "anna/projects", "../models/a.model"),
        ("anna/a.model", "share", "~/a.model"),
        ("share/~/a.model", "share", "./~/a.model"),
    ],
)
def test_encode_reference_round_trips_without_user_name(path, directory, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "anna"))
    assert encode_reference(tmp_path / path, tmp_path / directory) == expected
    assert decode_reference(expected, tmp_path / directory) == tmp_path / path


def test_decode_reference_keeps_only_native_absolute_path(tmp_path):
    assert decode_reference("/models/a.model", tmp_path) == Path("/models/a.model")
    assert decode_reference(r"C:\Users\anna\a.model", tmp_path) == tmp_path / "a.model"
