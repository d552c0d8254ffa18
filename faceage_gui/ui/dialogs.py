"""File dialogs and confirmation dialogs."""

import re
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from faceage_gui.ui.settings import LAST_DIRECTORY_KEY, get_settings

StandardButton = QMessageBox.StandardButton


def _get_last_directory() -> Path:
    return Path(str(get_settings().value(LAST_DIRECTORY_KEY, Path.home())))


def _run_file_dialog(dialog: QFileDialog) -> list[Path]:
    paths = [Path(name) for name in dialog.selectedFiles()] if dialog.exec() else []
    if paths:
        get_settings().setValue(LAST_DIRECTORY_KEY, str(paths[0].parent))
    # Qt stores these two in its own world-readable settings when the dialog is destroyed.
    dialog.setDirectory(str(Path.home()))
    dialog.setHistory([])
    dialog.deleteLater()
    return paths


def ask_save_path(parent: QWidget, title: str, suggested_name: str, name_filter: str) -> Path | None:
    """Ask for an output path. A name without an extension gets that of the selected filter."""
    dialog = QFileDialog(
        parent, title, str(_get_last_directory()), name_filter, acceptMode=QFileDialog.AcceptMode.AcceptSave
    )

    def update_default_suffix(selected_filter: str) -> None:
        dialog.setDefaultSuffix(next(iter(re.findall(r"\*\.([\w.]+)", selected_filter)), ""))

    update_default_suffix(name_filter)
    dialog.filterSelected.connect(update_default_suffix)
    dialog.selectFile(suggested_name)
    return next(iter(_run_file_dialog(dialog)), None)


def ask_open_paths(parent: QWidget, title: str, name_filter: str) -> list[Path]:
    return _run_file_dialog(
        QFileDialog(parent, title, str(_get_last_directory()), name_filter, fileMode=QFileDialog.FileMode.ExistingFiles)
    )


def ask_directory(parent: QWidget, title: str) -> Path | None:
    dialog = QFileDialog(parent, title, str(_get_last_directory()), fileMode=QFileDialog.FileMode.Directory)
    return next(iter(_run_file_dialog(dialog)), None)


def create_message_box(
    parent: QWidget, icon: QMessageBox.Icon, text: str, buttons: StandardButton = StandardButton.Ok
) -> QMessageBox:
    """Create a message box that shows `text` as plain text, because it may contain file names."""
    message_box = QMessageBox(icon, "FaceAge", text, buttons, parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    return message_box


def ask_confirmation(parent: QWidget, text: str, accept_text: str) -> bool:
    message_box = create_message_box(parent, QMessageBox.Icon.Question, text, StandardButton.Ok | StandardButton.Cancel)
    message_box.button(StandardButton.Ok).setText(accept_text)
    clicked_button = message_box.exec()
    message_box.deleteLater()
    return clicked_button == StandardButton.Ok


def ask_unsaved_changes(parent: QWidget, text: str, accept_button: StandardButton) -> StandardButton:
    """Return the clicked button: `accept_button` (Save or Open), Discard or Cancel."""
    message_box = create_message_box(
        parent, QMessageBox.Icon.Warning, text, accept_button | StandardButton.Discard | StandardButton.Cancel
    )
    message_box.setDefaultButton(accept_button)
    clicked_button = StandardButton(message_box.exec())
    message_box.deleteLater()
    return clicked_button
