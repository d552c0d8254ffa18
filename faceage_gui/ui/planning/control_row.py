"""One control: a slider, or a slider for each side."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QToolButton, QWidget

from faceage_gui.core.editing.controls import (
    UNILATERAL_SIDES,
    Control,
    apply_change,
    describe_change,
    get_control_value,
)
from faceage_gui.core.editing.plan import Change, Plan, Side
from faceage_gui.ui import theme
from faceage_gui.ui.planning.edits import apply_plan
from faceage_gui.ui.session import Session
from faceage_gui.ui.widgets.slider import Slider


class ControlRow(QWidget):
    def __init__(self, session: Session, control: Control) -> None:
        super().__init__()
        self._session, self._control = session, control
        self._is_unlinked = False
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(2)
        self._grid.setColumnMinimumWidth(1, 26)
        self.sliders: dict[Side, Slider] = {}
        self._add_slider("both")
        self.link_button = QToolButton(self)
        self.link_button.setHidden(control.pairing == "none")
        self.link_button.setAccessibleName(f"Link {control.title}")
        self.link_button.setFixedWidth(26)
        self.link_button.clicked.connect(self._toggle_link)
        self._grid.addWidget(self.link_button, 0, 1, Qt.AlignmentFlag.AlignTop)
        self._show_sides(False)
        session.document_opened.connect(self._reset_link)

    def show_plan(self, plan: Plan) -> None:
        changes = [change for change in plan.changes if change.control == self._control.name]
        is_unlinked = self._is_unlinked or any(change.side != "both" for change in changes)
        if is_unlinked != self.sliders["both"].isHidden():
            self._show_sides(is_unlinked)
        for side, slider in self.sliders.items():
            slider.set_value(get_control_value(plan, self._control.name, side))
            font = slider.label.font()
            font.setStrikeOut(any(not change.enabled and change.side in (side, "both") for change in changes))
            slider.label.setFont(font)

    def _add_slider(self, side: Side) -> None:
        control = self._control
        title = control.title if side == "both" else f"{control.title}, {side}"
        step, unit = (0.5, "°") if control.unit == "deg" else (0.1, "mm")
        slider = Slider(title, *control.get_limits(side), step, unit, 0.0, f"{control.tooltip} ({control.name})")
        slider.value_dragged.connect(partial(self._apply_value, side, False))
        slider.value_committed.connect(partial(self._apply_value, side, True))
        self._grid.addWidget(slider, int(side == "right"), 0)
        self.sliders[side] = slider

    def _apply_value(self, side: Side, is_final: bool, value: float) -> None:
        change = Change(self._control.name, value, side)
        self._is_unlinked = side != "both"
        plan = apply_change(self._session.visit.edits.plan, change)
        apply_plan(self._session, describe_change(change) if is_final else None, plan)

    def _show_sides(self, is_unlinked: bool) -> None:
        if is_unlinked and len(self.sliders) == 1:
            for side in UNILATERAL_SIDES:
                self._add_slider(side)
        for side, slider in self.sliders.items():
            slider.setHidden(is_unlinked == (side == "both"))
        self.link_button.setIcon(theme.get_icon("mdi6.link-variant-off" if is_unlinked else "mdi6.link-variant"))
        self.link_button.setToolTip(
            "Link the sides, at their mean" if is_unlinked else "Set the person's left and right apart"
        )

    def _toggle_link(self) -> None:
        plan, name = self._session.visit.edits.plan, self._control.name
        self._is_unlinked = not self.sliders["both"].isHidden()
        if not self._is_unlinked and any(c.control == name and c.side != "both" for c in plan.changes):
            self._apply_value("both", True, round(get_control_value(plan, name), 1))
        self.show_plan(self._session.visit.edits.plan)

    def _reset_link(self) -> None:
        self._is_unlinked = False
