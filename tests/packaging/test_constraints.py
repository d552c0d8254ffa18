import re
import tomllib
import warnings
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import pyvista
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
CONSTRAINT_LINES = (ROOT / "constraints.txt").read_text().splitlines()


def test_constraints_contain_only_names_versions_and_markers():
    pattern = re.compile(r"[a-z0-9-]+==\d+(\.\d+)*(\.post\d+)?( ; [\w .'<>=!()*]+)?")
    assert CONSTRAINT_LINES
    assert [line for line in CONSTRAINT_LINES if not pattern.fullmatch(line)] == []


def test_constraints_pin_every_direct_and_transitive_dependency():
    pins = [Requirement(line) for line in CONSTRAINT_LINES]
    versions = {pin.name: next(iter(pin.specifier)).version for pin in pins if not pin.marker or pin.marker.evaluate()}
    extras = PYPROJECT["project"]["optional-dependencies"]
    direct_requirements = [
        *PYPROJECT["project"]["dependencies"],
        *PYPROJECT["build-system"]["requires"],
        *PYPROJECT["dependency-groups"]["bootstrap"],
        *extras["dev"],
        *extras["standalone"],
    ]
    pending, visited = [Requirement(text) for text in direct_requirements], set()
    while pending:
        requirement = pending.pop()
        if requirement in visited:
            continue
        visited.add(requirement)
        name = canonicalize_name(requirement.name)
        assert name in versions, f"{requirement} is not in constraints.txt"
        assert versions[name] in requirement.specifier, f"{name}=={versions[name]} does not satisfy {requirement}"
        for distribution in metadata.distributions(name=name):
            for dependency in map(Requirement, distribution.requires or []):
                marker = dependency.marker
                if not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *requirement.extras)):
                    pending.append(dependency)


def test_requires_python_accepts_only_the_version_in_python_version_file():
    specifier = SpecifierSet(PYPROJECT["project"]["requires-python"])
    accepted_versions = list(specifier.filter(f"3.{minor}" for minor in range(8, 30)))
    assert accepted_versions == [(ROOT / ".python-version").read_text().strip()]


@pytest.mark.parametrize(
    "category",
    [
        DeprecationWarning,
        PendingDeprecationWarning,
        FutureWarning,
        np.exceptions.VisibleDeprecationWarning,
        pyvista.PyVistaDeprecationWarning,
        pyvista.PyVistaFutureWarning,
    ],
)
def test_deprecation_warning_is_an_error(category):
    with pytest.raises(category):
        warnings.warn("example", category, stacklevel=1)
