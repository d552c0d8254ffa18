"""The bar under the views while a directory is open."""

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from faceage_gui.ui.landmarks.directory_controller import DirectoryController
from faceage_gui.ui.widgets.controls import NoteLabel, create_button, create_row


class DirectoryBar(QWidget):
    def __init__(self, directory_controller: DirectoryController) -> None:
        super().__init__()
        self._controller, self._summary_label = directory_controller, NoteLabel(" ")
        tooltip = "Mark the photo done, and go to the next (Ctrl+Enter)"
        self.accept_button = create_button(
            "Accept", directory_controller.accept_landmarks, "mdi6.check-all", tooltip, True
        )
        controls = QWidget()
        controls.setFixedWidth(300)
        column = QVBoxLayout(controls)
        column.addWidget(self._summary_label, 1)
        self.warning_label = NoteLabel(is_warning=True)
        column.addWidget(self.warning_label)
        column.addWidget(
            create_row(
                create_button(
                    "Delineate all",
                    directory_controller.delineate_all,
                    "mdi6.auto-fix",
                    "Every photo that has no template yet",
                ),
                self.accept_button,
                create_button("", directory_controller.close_directory, "mdi6.close", "Close the folder"),
            )
        )
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(directory_controller.thumbnail_strip, 1)
        layout.addWidget(controls)
        directory_controller.changed.connect(self._update_controls)
        self.hide()

    def _update_controls(self) -> None:
        self._summary_label.setText(self._controller.summary)
        self.warning_label.setText(self._controller.sidecars.scheme_warning)
        self.accept_button.setEnabled(self._controller.contains_current_photo)
        self.setVisible(self._controller.path is not None)
