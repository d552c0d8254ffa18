"""Failures that are the user's to hear about, and progress that the user can stop."""

from collections.abc import Callable


class FaceAgeError(Exception):
    """Bad input. The message is one line that names the cause, and the file if there is one."""


class Cancelled(Exception):
    """Raised by a `Progress` callback to stop the work that called it."""


Progress = Callable[[float, str], None]
"""Takes the share done (0 to 1) and what is being done."""


def ignore_progress(fraction: float, message: str) -> None:
    """For callers that do not show progress."""
