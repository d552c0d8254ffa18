"""Plan selection, presets, and enabling or disabling single changes."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QComboBox, QInputDialog, QListWidget, QListWidgetItem, QMenu, QPushButton

from faceage_gui.core.editing.controls import CONTROLS, PRESETS, describe_change, set_control_values
from faceage_gui.core.editing.plan import Plan, Planning
from faceage_gui.core.editing.units import format_quantity
from faceage_gui.ui import theme
from faceage_gui.ui.planning.edits import apply_edits, apply_plan
from faceage_gui.ui.session import Session
from faceage_gui.ui.widgets.controls import NoteLabel, create_button, create_row
from faceage_gui.ui.widgets.section import Section


class PlanSelector(Section):
    def __init__(self, session: Session) -> None:
        super().__init__("Plan")
        self._session = session
        self.plan_combo = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.plan_combo.setAccessibleName("Plan")
        self.plan_combo.activated.connect(
            lambda index: apply_edits(session, "Choose plan", replace(self._edits, active=index))
        )
        buttons = [
            create_button("", self.add_plan, "mdi6.plus", "Start another plan"),
            create_button("", self.copy_plan, "mdi6.content-copy", "Copy this plan"),
            create_button("", self._show_rename_dialog, "mdi6.pencil-outline", "Rename this plan"),
            create_button("", self.delete_plan, "mdi6.delete-outline", "Delete this plan"),
        ]
        for button in buttons:
            button.setFixedWidth(30)
        self.preset_menu = QMenu(self)
        for name in PRESETS:
            self.preset_menu.addAction(name, partial(self.apply_preset, name))
        preset_button = QPushButton(theme.get_icon("mdi6.playlist-plus"), "Add a procedure")
        preset_button.setToolTip("Set the controls to a common procedure's typical values")
        preset_button.setMenu(self.preset_menu)
        self.add_widget(create_row(self.plan_combo, *buttons))
        self.add_widget(preset_button)

    @property
    def _edits(self) -> Planning:
        return self._session.visit.edits

    def show_edits(self, edits: Planning) -> None:
        names = [plan.name for plan in edits.plans]
        if names != [self.plan_combo.itemText(index) for index in range(self.plan_combo.count())]:
            self.plan_combo.clear()
            self.plan_combo.addItems(names)
        self.plan_combo.setCurrentIndex(edits.active)

    def add_plan(self) -> None:
        apply_edits(self._session, "New plan", self._edits.add_plan(Plan()))

    def copy_plan(self) -> None:
        apply_edits(self._session, "Copy plan", self._edits.add_plan(self._edits.plan))

    def delete_plan(self) -> None:
        apply_edits(self._session, "Delete plan", self._edits.remove_active_plan())

    def rename_plan(self, name: str) -> None:
        if any(plan.name == name for plan in self._edits.plans if plan is not self._edits.plan):
            self._session.report_error(f"There is already a plan called {name}.")
        elif name and name != self._edits.plan.name:
            apply_plan(self._session, "Rename plan", replace(self._edits.plan, name=name))

    def apply_preset(self, name: str) -> None:
        apply_plan(self._session, name, set_control_values(self._edits.plan, PRESETS[name]))

    def _show_rename_dialog(self) -> None:
        name, is_accepted = QInputDialog.getText(self, "Rename Plan", "Name", text=self._edits.plan.name)
        if is_accepted:
            self.rename_plan(name.strip())


class ChangeList(Section):
    """Lists every change of the plan, each with a checkbox."""

    def __init__(self, session: Session) -> None:
        self.list_widget = QListWidget()
        self.list_widget.setAccessibleName("Changes")
        self._empty_note = NoteLabel("None yet.")
        self._remove_button = create_button(
            "Remove", self.remove_selected, "mdi6.close", "Take the selected change off the plan"
        )
        self._buttons = create_row(self._remove_button, create_button("Remove all", self.remove_all, "mdi6.restore"))
        super().__init__("Changes", self.list_widget, self._buttons, self._empty_note)
        self._session = session
        self.list_widget.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list_widget.itemChanged.connect(self._toggle_change)
        self.list_widget.currentRowChanged.connect(lambda index: self._remove_button.setEnabled(index >= 0))
        self._remove_button.setEnabled(False)
        delete_action = self.list_widget.addAction("Remove", QKeySequence.StandardKey.Delete, self.remove_selected)
        delete_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)

    def show_plan(self, plan: Plan) -> None:
        rows = [
            (
                f"{describe_change(change)}  {format_quantity(change.value, CONTROLS[change.control].unit, True)}",
                change.enabled,
            )
            for change in plan.changes
        ]
        rows += [
            (f"{stroke.title}  {format_quantity(stroke.max_displacement_mm, 'mm')}", stroke.enabled)
            for stroke in plan.strokes
        ]
        while self.list_widget.count() > len(rows):
            self.list_widget.takeItem(self.list_widget.count() - 1)
        with QSignalBlocker(self.list_widget):
            for index, (text, is_enabled) in enumerate(rows):
                item = self.list_widget.item(index) or QListWidgetItem(self.list_widget)
                item.setText(text)
                item.setCheckState(Qt.CheckState.Checked if is_enabled else Qt.CheckState.Unchecked)
        self.list_widget.setFixedHeight(min(len(rows), 9) * max(self.list_widget.sizeHintForRow(0), 0) + 6)
        for widget in (self.list_widget, self._buttons, self._empty_note):
            widget.setVisible(bool(rows) != (widget is self._empty_note))

    def remove_selected(self) -> None:
        if self.list_widget.currentRow() >= 0:
            apply_plan(
                self._session,
                "Remove change",
                self._session.visit.edits.plan.remove_step(self.list_widget.currentRow()),
            )

    def remove_all(self) -> None:
        apply_plan(self._session, "Remove all changes", replace(self._session.visit.edits.plan, changes=(), strokes=()))

    def _toggle_change(self, item: QListWidgetItem) -> None:
        plan = self._session.visit.edits.plan.set_step_enabled(
            self.list_widget.row(item), item.checkState() == Qt.CheckState.Checked
        )
        apply_plan(self._session, "Switch change", plan)
