"""A warning about a fit: its cause, its message for the user, and its location."""

from dataclasses import dataclass
from enum import StrEnum


class WarningCause(StrEnum):
    """The values are stored in projects."""

    COVERED = "covered"
    CUT_OFF = "cut_off"
    TOO_SMALL = "too_small"
    BLURRED = "blurred"
    LANDMARKS_OFF = "landmarks_off"
    DIFFERENT_PEOPLE = "different_people"
    UNSPECIFIED = "unspecified"
    """Version 1 projects store only the message."""


@dataclass(frozen=True)
class FitWarning:
    """`message` states the cause and a remedy, and names the photo if the fit has several.

    view_index: index into `Fit.views`; for `DIFFERENT_PEOPLE`, the view that does not match view 0.
    region: left, top, right, bottom, in that view's photo pixels and within the photo; right and bottom are exclusive.
    Both are None only if `cause` is `UNSPECIFIED`.
    """

    cause: WarningCause
    message: str
    view_index: int | None = None
    region: tuple[int, int, int, int] | None = None
