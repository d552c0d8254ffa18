import json
import zipfile
from dataclasses import dataclass, replace
from io import BytesIO

import numpy as np
import pytest

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io import archive
from faceage_gui.io.archive import ArchiveFormat
from support.mutation import count_rejected_mutations, mutate_bytes


@dataclass(frozen=True)
class SampleRecord:
    points: FloatArray
    data: bytes
    names: tuple[str, ...]
    weight: float | None = None
    others: tuple[FloatArray, ...] = ()


FORMAT = ArchiveFormat("record", 2, SampleRecord, migrations=(lambda content: content,))
RECORD = SampleRecord(np.array([[1 / 3, np.nan]], np.float32), b"\0\xff", ("é", "=1"), np.float32(0.5))


@pytest.fixture
def path(tmp_path):
    FORMAT.write(tmp_path / "a.record", RECORD)
    return tmp_path / "a.record"


def repack_archive(data, transform_member, compression=zipfile.ZIP_STORED):
    stream = BytesIO()
    with zipfile.ZipFile(BytesIO(data)) as source, zipfile.ZipFile(stream, "w", compression) as target:
        for name in source.namelist():
            target.writestr(name, transform_member(name, source.read(name)))
    return stream.getvalue()


def replace_array_member(path, npy):
    path.write_bytes(repack_archive(path.read_bytes(), lambda name, data: npy if name.endswith(".npy") else data))
    return path


def test_write_then_read_preserves_record(path):
    record = FORMAT.read(path)
    np.testing.assert_array_equal(record.points, RECORD.points, strict=True)
    assert (record.data, record.names, record.weight) == (RECORD.data, RECORD.names, 0.5)


def test_compact_uses_half_precision_only_within_its_range(path):
    compact = replace(FORMAT, compact=True)
    compact.write(path, replace(RECORD, others=(np.array([1e6], np.float32),)))
    record = compact.read(path)
    assert record.points.dtype == np.float32
    assert record.points[0, 0] == np.float16(1 / 3)
    assert record.others[0][0] == 1e6


def test_read_refuses_other_formats_and_newer_versions(path):
    with pytest.raises(FaceAgeError, match="newer FaceAge"):
        replace(FORMAT, version=1, migrations=()).read(path)
    with pytest.raises(FaceAgeError, match="not a model"):
        replace(FORMAT, name="model").read(path)


def test_write_refuses_content_over_the_read_limit(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(FaceAgeError, match="limit of 2 GB"):
        FORMAT.write(path, replace(RECORD, data=bytes(2000)))
    assert FORMAT.read(path).data == RECORD.data


def test_read_refuses_declared_size_over_limit(path):
    with zipfile.ZipFile(path, "a") as zip_file:
        zip_file.writestr("huge", b"")
        zip_file.getinfo("huge").file_size = 3 * 1024**3
    with pytest.raises(FaceAgeError, match="limit of 2 GB"):
        FORMAT.read(path)


def test_read_refuses_array_header_larger_than_member(path, monkeypatch):
    npy = BytesIO()
    np.lib.format.write_array_header_1_0(npy, {"descr": "<f8", "fortran_order": False, "shape": (10**9,)})
    monkeypatch.setattr(np.lib.format, "read_array", lambda *_, **__: pytest.fail("would have allocated 8 GB"))
    with pytest.raises(FaceAgeError, match="damaged"):
        FORMAT.read(replace_array_member(path, npy.getvalue()))


def test_read_refuses_pickled_array(path):
    npy = BytesIO()
    np.save(npy, np.array([{}], object))
    with pytest.raises(FaceAgeError, match="damaged"):
        FORMAT.read(replace_array_member(path, npy.getvalue()))


def test_read_shares_member_with_many_references(path):
    def repeat_member_name(name, data):
        if name != archive.INDEX_FILE_NAME:
            return data
        index = json.loads(data)
        index["content"]["others"] = [index["content"]["points"]] * 50
        return json.dumps(index)

    path.write_bytes(repack_archive(path.read_bytes(), repeat_member_name, zipfile.ZIP_DEFLATED))
    assert len({id(array) for array in FORMAT.read(path).others}) == 1


def test_read_of_corrupt_bytes_raises_only_faceage_error(path):
    def mutate_members(data, seed):
        return repack_archive(
            data, lambda name, member: mutate_bytes(member, seed) if len(name) % 2 == seed % 2 else member
        )

    assert count_rejected_mutations(path, FORMAT.read, 150)
    assert count_rejected_mutations(path, FORMAT.read, 150, mutate_members)


def test_write_stores_shared_array_once(path):
    FORMAT.write(path, replace(RECORD, others=(RECORD.points, RECORD.points.copy())))
    with zipfile.ZipFile(path) as zip_file:
        assert sum(name.endswith(".npy") for name in zip_file.namelist()) == 2
    record = FORMAT.read(path)
    assert record.others[0] is record.points


@pytest.mark.parametrize(("version", "expected"), [(1, ("to 2", "to 3")), (2, ("to 3",)), (3, ())])
def test_migrations_run_in_order_from_the_stored_version(path, version, expected):
    migrations = tuple(
        lambda content, name=name: content | {"names": [*content["names"], name]} for name in ("to 2", "to 3")
    )
    replace(FORMAT, version=version, migrations=migrations[: version - 1]).write(path, replace(RECORD, names=()))
    assert replace(FORMAT, version=3, migrations=migrations).read(path).names == expected


def test_archive_format_requires_migration_for_each_version():
    with pytest.raises(ValueError, match="needs 2 migrations"):
        replace(FORMAT, version=3)


@pytest.mark.parametrize(
    ("entries", "cause"), [({"version": 0}, "@ version"), ({"version": True}, "@ version"), ({"x": 1}, "key 'x'")]
)
def test_read_refuses_invalid_index(path, entries, cause):
    def modify_index(name, data):
        return json.dumps(json.loads(data) | entries) if name == archive.INDEX_FILE_NAME else data

    path.write_bytes(repack_archive(path.read_bytes(), modify_index))
    with pytest.raises(FaceAgeError, match=cause):
        FORMAT.read(path)


def test_write_converts_scalars_to_declared_type(path):
    FORMAT.write(path, replace(RECORD, names=(7,), weight=True))
    record = FORMAT.read(path)
    assert (record.names, record.weight) == (("7",), 1.0)
