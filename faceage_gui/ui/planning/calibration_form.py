"""Calibration of the head's scale from one known distance."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QComboBox

from faceage_gui.core.editing.catalogue import CALIBRATION_MEASURES, MEASURES
from faceage_gui.core.editing.plan import KnownDistance, Planning
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.ui import dialogs
from faceage_gui.ui.planning.edits import apply_edits
from faceage_gui.ui.session import Session
from faceage_gui.ui.widgets.controls import NoteLabel, create_button, create_row
from faceage_gui.ui.widgets.number_box import NumberBox
from faceage_gui.ui.widgets.section import Section

if TYPE_CHECKING:
    from faceage_gui.core.editing.measures import Reading

LENGTH_RANGE_MM = 1, 400


class CalibrationForm(Section):
    def __init__(self, session: Session) -> None:
        self.measure_combo = QComboBox(
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.measure_combo.setAccessibleName("Known distance")
        self.length_spin_box = NumberBox(1, " mm")
        self.length_spin_box.setRange(*LENGTH_RANGE_MM)
        self.length_spin_box.setAccessibleName("Its length")
        self.apply_button = create_button(
            "Set", self._apply_distance, tooltip="Size the head so that this distance is right"
        )
        self.clear_button = create_button("", self._clear_distance, "mdi6.close", "Go back to estimated millimetres")
        self.apply_button.setFixedWidth(44)
        self.clear_button.setFixedWidth(28)
        self._status_note = NoteLabel()
        super().__init__(
            "Known distance",
            self.measure_combo,
            create_row(self.length_spin_box, self.apply_button, self.clear_button),
            self._status_note,
        )
        self._session = session
        self._lengths_mm: dict[str, float] = {}
        self.measure_combo.activated.connect(self._show_current_length)
        self.length_spin_box.lineEdit().returnPressed.connect(self._apply_distance)
        self._has_pending_input = False
        self.length_spin_box.lineEdit().textEdited.connect(partial(self._set_pending_input, True))
        session.document_opened.connect(partial(self._set_pending_input, False))
        session.commit_requested.connect(self._commit_pending_input)

    def show_edits(self, edits: Planning) -> None:
        titles = {name: MEASURES[name].title for name in CALIBRATION_MEASURES}
        titles |= {ruler.name: ruler.name for ruler in edits.rulers if len(ruler.points) == 2}
        if list(titles) != [self.measure_combo.itemData(index) for index in range(self.measure_combo.count())]:
            self.measure_combo.clear()
            for name, title in titles.items():
                self.measure_combo.addItem(title, name)
        known = edits.known
        self.clear_button.setVisible(known is not None)
        self._status_note.setText(
            f"Sized by {titles[known.measure].lower()}, {known.mm:g} mm."
            if known
            else "Until one is set, mm are estimates."
        )

    def show_readings(self, readings: Sequence[Reading]) -> None:
        self._lengths_mm = {reading.name: reading.before for reading in readings}
        if not (self.length_spin_box.hasFocus() or self._has_pending_input):
            self._show_current_length()

    def _set_pending_input(self, has_pending_input: bool, *_: object) -> None:
        self._has_pending_input = has_pending_input

    def _commit_pending_input(self) -> None:
        if self._has_pending_input:
            self._apply_distance()

    def _show_current_length(self) -> None:
        self._has_pending_input = False
        self.length_spin_box.setValue(
            self._lengths_mm.get(self.measure_combo.currentData(), self.length_spin_box.value())
        )

    def _apply_distance(self) -> None:
        from faceage_gui.core.editing.measures import compute_calibrated_size

        session, evaluator = self._session, self._session.evaluator
        self.length_spin_box.interpretText()
        self._has_pending_input = False
        if evaluator is None:
            return
        distance = KnownDistance(self.measure_combo.currentData(), self.length_spin_box.value())
        try:
            compute_calibrated_size(
                evaluator.model, evaluator.reconstruction.fit, replace(session.visit.edits, known=distance)
            )
        except FaceAgeError as error:
            session.report_error(error)
        else:
            if self._confirm_distance(distance):
                apply_edits(session, "Known distance", replace(session.visit.edits, known=distance))
                return
        self._show_current_length()

    def _confirm_distance(self, distance: KnownDistance) -> bool:
        from faceage_gui.core.editing.measures import describe_implausible_distance

        message = describe_implausible_distance(distance, self._lengths_mm.get(distance.measure, distance.mm))
        return message is None or dialogs.ask_confirmation(self, f"{message} Is that right?", "Set")

    def _clear_distance(self) -> None:
        apply_edits(self._session, "Forget known distance", replace(self._session.visit.edits, known=None))
