"""The paper's perceptual test: the rater estimates the age of each face, shown in random order on black."""

import random
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIntValidator, QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QLineEdit, QTableWidget, QTableWidgetItem, QVBoxLayout, QWidget

from faceage_gui.core.ageing.settings import MAX_AGE, MIN_AGE
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.images import read_photo
from faceage_gui.report.images import convert_to_qimage
from faceage_gui.ui.session import Session
from faceage_gui.workflows.ratings import (
    RATINGS_FILE_NAME,
    Rating,
    Stimulus,
    append_rating,
    read_ratings,
    summarise_ratings,
)

_IMAGE_HEIGHT_PX = 480
_STYLE_SHEET = "QDialog, QLabel { background: black; color: #c8c8c8; } QLineEdit { background: #222; color: white; }"


class RatingDialog(QDialog):
    """Appends each rating immediately to a file in `directory`. A returning rater sees only unrated stimuli."""

    def __init__(self, session: Session, parent: QWidget, directory: Path, stimuli: list[Stimulus]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Rate ages")
        self.setStyleSheet(_STYLE_SHEET)
        self.resize(720, 660)
        self._session, self._stimuli, self.ratings_path = session, stimuli, directory / RATINGS_FILE_NAME
        self._rater = ""
        self.pending_stimuli: list[Stimulus] = []
        self.image_label, self.prompt_label = QLabel(), QLabel("Type your name or code, and press Enter.")
        self.prompt_label.setTextFormat(Qt.TextFormat.PlainText)
        self.answer_edit = QLineEdit(alignment=Qt.AlignmentFlag.AlignCenter)
        self.answer_edit.setAccessibleName("Your answer")
        self.answer_edit.setFixedWidth(160)
        self.answer_edit.returnPressed.connect(self._submit_answer)
        self.summary_table = QTableWidget()
        self.summary_table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.summary_table.hide()
        column_layout = QVBoxLayout(self)
        column_layout.addWidget(self.summary_table, 1)
        for widget, stretch in ((self.image_label, 1), (self.prompt_label, 0), (self.answer_edit, 0)):
            column_layout.addWidget(widget, stretch, Qt.AlignmentFlag.AlignCenter)

    def _submit_answer(self) -> None:
        text = self.answer_edit.text().strip()
        try:
            if self._rater:
                append_rating(
                    self.ratings_path,
                    Rating(self._rater, self.pending_stimuli[-1], self.answer_edit.locale().toInt(text)[0]),
                )
                self.pending_stimuli.pop()
            elif text:
                self._start_rating(text)
            else:
                return
            self._show_next_stimulus()
        except FaceAgeError as error:
            self._session.report_error(error)

    def _start_rating(self, rater: str) -> None:
        previous_ratings = read_ratings(self.ratings_path) if self.ratings_path.exists() else []
        rated_file_names = {rating.stimulus.file_name for rating in previous_ratings if rating.rater == rater}
        self.pending_stimuli = [stimulus for stimulus in self._stimuli if stimulus.file_name not in rated_file_names]
        random.shuffle(self.pending_stimuli)
        self._rater = rater
        self.answer_edit.setValidator(QIntValidator(MIN_AGE, MAX_AGE, self))

    def _show_next_stimulus(self) -> None:
        self.answer_edit.clear()
        self.image_label.clear()
        if not self.pending_stimuli:
            self._show_summary()
            return
        try:
            image = convert_to_qimage(read_photo(self.ratings_path.parent / self.pending_stimuli[-1].file_name).image)
        except FaceAgeError:
            self.reject()  # or the next answer would be recorded for a face that nobody saw
            raise
        self.image_label.setPixmap(
            QPixmap(image.scaledToHeight(_IMAGE_HEIGHT_PX, Qt.TransformationMode.SmoothTransformation))
        )
        self.prompt_label.setText(
            f"How old is this person? Type the years and press Enter. {len(self.pending_stimuli)} to go."
        )

    def _show_summary(self) -> None:
        rows = summarise_ratings(read_ratings(self.ratings_path))
        self.summary_table.setRowCount(len(rows))
        self.summary_table.setColumnCount(len(rows[0]))
        self.summary_table.setHorizontalHeaderLabels([name.replace("_", " ") for name in rows[0]])
        for row_index, cells in enumerate(rows):
            for column_index, cell in enumerate(cells.values()):
                self.summary_table.setItem(
                    row_index, column_index, QTableWidgetItem(f"{cell:.2f}" if isinstance(cell, float) else str(cell))
                )
        self.prompt_label.setText(f"Thank you. Everyone's answers are in {self.ratings_path.name}.")
        self.summary_table.show()
        self.image_label.hide()
        self.answer_edit.hide()
