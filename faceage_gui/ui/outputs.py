"""The output policy in the window, where a question takes the place of `--overwrite`."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from faceage_gui.ui import dialogs

if TYPE_CHECKING:
    from faceage_gui.io.outputs import OutputSet


def confirm_side_files(parent: QWidget, outputs: OutputSet) -> bool:
    """Ask before replacing side files that are not FaceAge's own. The file dialog has asked about the named file."""
    foreign_paths = outputs.list_foreign_paths()
    question = "This also replaces files that were edited, or that FaceAge did not make:\n\n"
    return not foreign_paths or dialogs.ask_confirmation(
        parent, question + "\n".join(map(str, foreign_paths)), "Replace"
    )
