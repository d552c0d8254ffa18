"""FaceAge: from a photograph to a 3D head that can be aged, turned and reshaped."""

from importlib import import_module
from typing import Any

from faceage_gui.core.errors import FaceAgeError

__all__ = ["Face", "FaceAgeError"]


def __getattr__(name: str) -> Any:
    """`Face` is loaded on first use, so that the command starts quickly."""
    if name == "Face":
        return import_module(f"{__name__}.face").Face
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
