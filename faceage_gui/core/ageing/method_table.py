"""The table of ageing methods. It imports only the standard library, so that `--help` and the window start quickly."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

type SlopeMethod = Literal["pls", "individual", "prototype"]
"""Hunter and Tiddeman's estimators of the change in face parameters per year."""
type SettingName = Literal["shape", "skin", "grey", "variant", "model", "sex"]


class AgeingAlgorithm(Enum):
    """The computations that `AgeTransformer` implements."""

    LIFESPAN = auto()
    """Mean shapes plus the individual part of the trajectory; a `TextureAgeingModel` plus procedural effects."""
    TRAJECTORY = auto()
    """Shape and colour both follow the trajectory in the head model's parameter space."""


@dataclass(frozen=True)
class AgeingMethod:
    """One value of `AgeSettings.method`.

    name: the identifier in commands and saved files. label: the text shown to users.
    applicable_settings: the `AgeSettings` fields, besides the two ages, that affect the output.
    """

    name: str
    label: str
    applicable_settings: frozenset[SettingName]
    algorithm: AgeingAlgorithm
    slope_method: SlopeMethod

    @property
    def requires_longitudinal_data(self) -> bool:
        """Whether the method degrades to the prototype method where a segment is cross-sectional."""
        return self.algorithm is AgeingAlgorithm.TRAJECTORY and self.slope_method != "prototype"


_TRAJECTORY_SETTINGS: frozenset[SettingName] = frozenset({"shape", "skin", "model"})
_LIFESPAN_SETTINGS: frozenset[SettingName] = frozenset({"shape", "skin", "grey", "variant", "model", "sex"})

AGEING_METHODS = {
    method.name: method
    for method in (
        AgeingMethod("lifespan", "Lifespan", _LIFESPAN_SETTINGS, AgeingAlgorithm.LIFESPAN, "pls"),
        AgeingMethod("pls", "PLS", _TRAJECTORY_SETTINGS, AgeingAlgorithm.TRAJECTORY, "pls"),
        AgeingMethod("individual", "Individual linear", _TRAJECTORY_SETTINGS, AgeingAlgorithm.TRAJECTORY, "individual"),
        AgeingMethod("prototype", "Prototype", _TRAJECTORY_SETTINGS, AgeingAlgorithm.TRAJECTORY, "prototype"),
    )
}
DEFAULT_METHOD_NAME = "lifespan"
