"""The user's ageing settings, validated on construction."""

from dataclasses import dataclass

from faceage_gui.core.ageing.method_table import AGEING_METHODS, DEFAULT_METHOD_NAME
from faceage_gui.core.ageing.variants import VARIANTS
from faceage_gui.core.errors import FaceAgeError

MIN_AGE, MAX_AGE = 1, 90
SEXES = ("f", "m")
MAX_STRENGTH = 1.5


@dataclass(frozen=True)
class AgeSettings:
    """Ages are in years. Without a `target` nothing changes; `present` and `sex` are estimated unless given.

    shape, skin, grey: strengths, 1 being the typical change.
    method: a key of `AGEING_METHODS`. variant: an index into `VARIANTS`.
    model: the path of a user-trained ageing model, or None for the bundled one.
    """

    target: float | None = None
    present: float | None = None
    sex: str | None = None
    method: str = DEFAULT_METHOD_NAME
    shape: float = 1.0
    skin: float = 1.0
    grey: float = 1.0
    variant: int = 0
    model: str | None = None

    def __post_init__(self) -> None:
        for name, age in (("target", self.target), ("present", self.present)):
            if age is not None and not MIN_AGE <= age <= MAX_AGE:
                raise FaceAgeError(f"the {name} age must be from {MIN_AGE} to {MAX_AGE}, not {age:g}")
        if self.sex not in (None, *SEXES):
            raise FaceAgeError(f"the sex must be f or m, not {self.sex!r}")
        if self.method not in AGEING_METHODS:
            raise FaceAgeError(f"the method must be one of {', '.join(AGEING_METHODS)}, not {self.method!r}")
        for name, strength in (("shape", self.shape), ("skin", self.skin), ("grey", self.grey)):
            if not 0 <= strength <= MAX_STRENGTH:
                raise FaceAgeError(f"the strength of {name} must be from 0 to {MAX_STRENGTH}, not {strength:g}")
        if self.variant not in range(len(VARIANTS)):
            raise FaceAgeError(f"the variant must be from 0 to {len(VARIANTS) - 1}, not {self.variant}")
