"""The public data sets, and their train/test split by subject."""

from dataclasses import dataclass
from pathlib import Path

from faceage_gui.io.tables import read_table


@dataclass(frozen=True, eq=False)
class PhotoRecord:
    """One row of a set's manifest; `columns` has the rest, such as view, expression, race or landmarks."""

    path: Path
    subject: str
    age: float | None
    sex: str | None
    is_test_split: bool
    columns: dict[str, str]


def read_dataset(data_directory: Path, name: str) -> list[PhotoRecord]:
    """Read the manifest of the data set in `data_directory / name`."""
    records = []
    for row in read_table(data_directory / name / "manifest.csv", required_columns=["file"]):
        path, band = row.get_path("file"), row["age_band"]
        subject = row["subject"] or path.stem
        age = int(band[:2]) + 4.5 if band[:2].isdigit() else row.get_number("age")
        sex = row["sex"].lower() or None
        records.append(PhotoRecord(path, subject, age, sex, _is_test_subject(name, subject), dict(row.cells)))
    return records


def is_tight_crop(record: PhotoRecord) -> bool:
    """Return whether `record` is from UTKFace, whose images are cropped to the face."""
    return "utkface" in record.path.parts[-3:]


def _is_test_subject(name: str, subject: str) -> bool:
    if name == "london":
        return int(subject) % 5 in (1, 2)
    return name == "fairface" and subject.startswith(("V2", "V3"))
