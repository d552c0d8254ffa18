"""Standard streams that accept any text, even if they are closed or in a legacy code page."""

import codecs
import os
import sys
from io import TextIOWrapper

_ERROR_HANDLER_NAME = "faceage.transliterate"
_ASCII_EQUIVALENTS = {"→": "->", "−": "-", "–": "-"}


def configure_standard_streams() -> None:
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:  # or the next opened file would take this descriptor, and receive libraries' log output
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    codecs.register_error(_ERROR_HANDLER_NAME, _replace_unencodable)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w", errors=_ERROR_HANDLER_NAME))  # noqa: SIM115
        elif isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors=_ERROR_HANDLER_NAME)


def _replace_unencodable(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    character = error.object[error.start]
    return _ASCII_EQUIVALENTS.get(character, ascii(character)[1:-1]), error.start + 1
