"""The page that is shown while no photo is open."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QVBoxLayout, QWidget

from faceage_gui.ui import theme
from faceage_gui.ui.file_controller import FileController
from faceage_gui.ui.widgets.controls import create_button, create_row

ALIGN_CENTRE = Qt.AlignmentFlag.AlignCenter
DROP_PROMPT = "Drop a portrait here"
MAX_LINK_COUNT = 4
MAX_LINK_WIDTH_PX = 340


class WelcomePage(QWidget):
    def __init__(self, file_controller: FileController) -> None:
        super().__init__(autoFillBackground=True)
        self._file_controller = file_controller
        icon_label = QLabel()
        icon_label.setPixmap(theme.get_icon("mdi6.head-outline", theme.DARK_COLOURS.accent).pixmap(88, 88))
        self.sample_button = create_button(
            "Try the sample", file_controller.open_sample, "mdi6.account-outline", "An average of several faces"
        )
        self.title_label = theme.apply_style(QLabel(DROP_PROMPT), "title")
        self._recent_layout = QVBoxLayout()
        self._recent_layout.setSpacing(0)

        frame = theme.apply_style(QFrame(), "drop")
        column_layout = QVBoxLayout(frame)
        column_layout.setContentsMargins(72, 40, 72, 32)
        column_layout.setSpacing(14)
        for widget in (
            icon_label,
            self.title_label,
            theme.apply_style(QLabel("FaceAge makes a 3D head of it, to age, turn and reshape."), "note"),
            create_row(
                create_button(
                    "Open a photo…", file_controller.show_open_dialog, "mdi6.folder-open-outline", is_primary=True
                ),
                self.sample_button,
            ),
        ):
            column_layout.addWidget(widget, alignment=ALIGN_CENTRE)
        column_layout.addLayout(self._recent_layout)
        column_layout.addWidget(
            theme.apply_style(QLabel("Photos never leave this computer."), "note"), alignment=ALIGN_CENTRE
        )
        QVBoxLayout(self).addWidget(frame, alignment=ALIGN_CENTRE)
        file_controller.recent_files.changed.connect(self._populate_recent_links)
        file_controller.opening_changed.connect(
            lambda is_opening: self.title_label.setText("Making the head…" if is_opening else DROP_PROMPT)
        )
        self._populate_recent_links()

    def _populate_recent_links(self) -> None:
        while (item := self._recent_layout.takeAt(0)) and (old_link := item.widget()):
            old_link.deleteLater()
        for path in self._file_controller.recent_files.paths[:MAX_LINK_COUNT]:
            self._recent_layout.addWidget(self._create_link(path), alignment=ALIGN_CENTRE)

    def _create_link(self, path: Path) -> QWidget:
        name = self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, MAX_LINK_WIDTH_PX)
        link = create_button(name.replace("&", "&&"), lambda: self._file_controller.open_paths([path]))
        link.setObjectName("link")
        link.setCursor(Qt.CursorShape.PointingHandCursor)
        return link
