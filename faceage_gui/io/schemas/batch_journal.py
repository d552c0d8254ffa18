"""The lines of `.faceage-batch.jsonl`: `[key, value]` in version 1, and `[key, value, version]` in any later one."""

import json
from dataclasses import dataclass
from typing import Any

from faceage_gui.io.schemas.conversion import Migration, apply_migrations, create_converter, require_json_type


@dataclass(frozen=True, kw_only=True)
class OutcomeRecord:
    age: float | None
    faces: int | None
    warning: str
    error: str
    is_age_from_project: bool


type EntryValue = str | dict[str, OutcomeRecord] | None
"""A photo's output stem; a finished image's outcome, keyed by its recipe; or None for an invalidated image."""


def _migrate_version_1(entry: list[Any]) -> list[Any]:
    key, content = entry
    if not isinstance(content, dict):
        return entry
    outcomes = {recipe: require_json_type(outcome, dict) for recipe, outcome in content.items()}
    return [key, {recipe: outcome | {"is_age_from_project": False} for recipe, outcome in outcomes.items()}]


VERSION = 2
MIGRATIONS: tuple[Migration, ...] = (_migrate_version_1,)
"""Each takes and returns `[key, value]`."""
_CONVERTER = create_converter()


def format_entry(key: str, value: EntryValue) -> str:
    content = _CONVERTER.unstructure(value, dict[str, OutcomeRecord]) if isinstance(value, dict) else value
    return json.dumps([key, content, VERSION])


def parse_entry(line: bytes) -> tuple[str, EntryValue]:
    """Raise `ValueError` or `cattrs.BaseValidationError` unless `line` is an entry of a supported version."""
    match json.loads(line):
        case [str(key), content]:
            version = 1
        case [str(key), content, int(version)] if 1 <= version <= VERSION:
            pass
        case _:
            raise ValueError(f"expected [key, value] or [key, value, version], with a version of at most {VERSION}")
    key, content = apply_migrations([key, content], version, MIGRATIONS)
    if content is None or isinstance(content, str):
        return key, content
    return key, _CONVERTER.structure(content, dict[str, OutcomeRecord])
