"""Strict conversion between JSON content and records, and migration of that content."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import partial
from typing import Any, get_origin

from cattrs import BaseValidationError, Converter, ForbiddenExtraKeysError, transform_error
from cattrs.cols import homogenous_tuple_structure_factory, list_structure_factory, mapping_structure_factory
from cattrs.gen import make_dict_structure_fn

type Migration = Callable[[Any], Any]
"""Takes the JSON content of one version, in which arrays are member names, and returns that of the next."""

_JSON_TYPE_NAMES = {
    dict: "an object",
    list: "an array",
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "a boolean",
    type(None): "null",
}


def apply_migrations(content: Any, version: int, migrations: tuple[Migration, ...]) -> Any:
    """Upgrade `content` from `version` to the latest version. `migrations[0]` upgrades version 1 to 2."""
    for migrate in migrations[version - 1 :]:
        content = migrate(content)
    return content


def create_converter() -> Converter:
    """Create a converter that refuses unknown keys and wrong JSON types, which cattrs would ignore and coerce."""
    converter = Converter()
    for scalar_type in bool, int, float, str:
        converter.register_structure_hook(scalar_type, _structure_scalar)
        # A caller's `enabled=1` or NumPy scalar is written as the declared type, so that the file opens again.
        converter.register_unstructure_hook(scalar_type, partial(scalar_type))

    def register_container(predicate: Callable[[Any], bool], json_type: type, factory: Callable[..., Any]) -> None:
        def create_hook(target_type: Any) -> Callable[[Any, Any], Any]:
            structure = factory(target_type, converter)
            return lambda value, _: structure(require_json_type(value, json_type), target_type)

        converter.register_structure_hook_factory(predicate, create_hook)

    register_container(is_dataclass, dict, partial(make_dict_structure_fn, _cattrs_forbid_extra_keys=True))
    register_container(lambda hint: get_origin(hint) is dict, dict, mapping_structure_factory)
    register_container(lambda hint: get_origin(hint) is tuple, list, homogenous_tuple_structure_factory)
    register_container(lambda hint: get_origin(hint) is list, list, list_structure_factory)
    return converter


def require_json_type(value: Any, json_type: type) -> Any:
    """Return `value`, or raise `ValueError` if its type is not exactly `json_type`."""
    if type(value) is not json_type:
        raise ValueError(f"expected {_JSON_TYPE_NAMES[json_type]}, found {_JSON_TYPE_NAMES[type(value)]}")
    return value


def _structure_scalar(value: Any, scalar_type: type) -> Any:
    """JSON has one number type, so 60 is a valid float and 2.0 a valid int."""
    if scalar_type in (int, float) and type(value) in (int, float) and value % 1 == 0:
        return scalar_type(value)
    return require_json_type(value, scalar_type)


def describe_validation_error(error: BaseValidationError) -> str:
    """Return one line with the first cause in `error` and the path of its key."""
    return transform_error(error, "content", _describe_cause)[0]


def _describe_cause(cause: BaseException, _: type | None) -> str:
    if isinstance(cause, ForbiddenExtraKeysError):
        return f"unknown key {min(cause.extra_fields)!r}"
    return "missing key" if isinstance(cause, KeyError) else " ".join(str(cause).split())
