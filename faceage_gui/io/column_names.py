"""Matching of a list's header cells to the columns that a command reads."""

import re
import unicodedata
from collections.abc import Sequence

PHOTO_WORDS = frozenset({"file", "filename", "filepath", "image", "imagename", "img", "photo", "picture", "path"})
SUBJECT_WORDS = frozenset({"subject", "specimen", "person", "participant", "patient", "individual"})

_ANGLE_UNITS = frozenset({"in", "angle", "deg", "degree", "degrees"})
_SYNONYMS = {
    "file": PHOTO_WORDS | {"datei", "dateiname", "fichier", "archivo", "foto"},
    "subject": SUBJECT_WORDS,
    "age": {"age", "alter", "edad", "eta", "leeftijd"},
    "sex": {"sex", "gender", "geschlecht", "sexe", "sexo", "sesso", "geslacht"},
    "landmarks": {"landmarks", "landmark"},
}
# Words that may accompany a column's name without changing its meaning.
_QUALIFIERS = {
    "file": {"name", "id"},
    "subject": {"name", "id"},
    "age": {"in", "y", "yr", "yrs", "year", "years", "jahre", "ans", "anos", "anni", "jaar"},
    "sex": {"m", "f", "male", "female", "or"},
    "landmarks": {"file", "path"},
    "yaw": _ANGLE_UNITS,
    "pitch": _ANGLE_UNITS,
    "roll": _ANGLE_UNITS,
}
# Ignoring one of these changes a result without an error, so a header that only resembles it is refused.
_VALUE_COLUMNS = ("age", "sex", "yaw", "pitch", "roll")
_DERIVED_WORDS = {"band", "group", "range", "class", "category", "source", "target", "estimated", "error"}


def split_words(cell: str) -> list[str]:
    """Split a header cell at punctuation, digits and camel case, into lower-case words without accents."""
    unaccented = "".join(c for c in unicodedata.normalize("NFKD", cell) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unaccented).lower())


def find_column_indices(header: Sequence[str], column: str) -> list[int]:
    """Return the indices of the cells named exactly `column` or, if there are none, of those that mean it."""
    if exact_indices := [index for index, cell in enumerate(header) if cell.lower() == column]:
        return exact_indices
    synonyms, qualifiers = _SYNONYMS.get(column, {column}), _QUALIFIERS.get(column, set())
    word_sets = (set(split_words(cell)) for cell in header)
    return [index for index, words in enumerate(word_sets) if words & synonyms and not words - synonyms - qualifiers]


def find_similar_column(header: Sequence[str], column: str) -> str | None:
    """Return a cell that mentions `column` but may differ in meaning or unit, such as `Age (months)`."""
    if column not in _VALUE_COLUMNS:
        return None
    for cell in header:
        words = set(split_words(cell))
        if words & _SYNONYMS.get(column, {column}) and not words & _DERIVED_WORDS:
            return cell
    return None
