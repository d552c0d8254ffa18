"""The Edit panel: plans, the controls by region, the brush and the expression."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, override

from PySide6.QtWidgets import QCheckBox

from faceage_gui.core.editing.controls import CONTROLS
from faceage_gui.document.state import Visit
from faceage_gui.ui.panels.base import Panel
from faceage_gui.ui.planning.comparison import ComparisonController
from faceage_gui.ui.planning.control_row import ControlRow
from faceage_gui.ui.planning.plans import ChangeList, PlanSelector
from faceage_gui.ui.planning.sculpt_section import SculptSection
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.widgets.section import Section
from faceage_gui.ui.widgets.slider import Slider

if TYPE_CHECKING:
    from faceage_gui.pipeline.evaluator import HeadEvaluator

_REGIONS_BY_SECTION = {
    "Nose": ("nose",),
    "Chin and jaw": ("chin", "jaw"),
    "Lips": ("lips",),
    "Brows and eyes": ("brow", "eyes"),
    "Cheeks, neck and ears": ("cheek", "face", "neck", "ears"),
}
_EXPRESSION_TOOLTIPS = {
    "smile": "From a frown to a smile",
    "brows": "From knitted to raised",
    "eyes": "From narrowed to wide",
    "mouth": "From pursed to open",
}


def _replace_expression(field: str, visit: Visit, value: Any) -> Visit:
    return replace(visit, edits=replace(visit.edits, expression=replace(visit.edits.expression, **{field: value})))


class EditPanel(Panel):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session)
        self.comparison = ComparisonController.get_or_create(session, shell)
        self.plan_selector, self.change_list, self.sculpt_section = (
            PlanSelector(session),
            ChangeList(session),
            SculptSection(session, self.comparison),
        )
        self.control_rows = {name: ControlRow(session, control) for name, control in CONTROLS.items()}
        region_sections = [
            Section(
                title,
                *(row for name, row in self.control_rows.items() if CONTROLS[name].region in regions),
                is_collapsed=index > 0,
            )
            for index, (title, regions) in enumerate(_REGIONS_BY_SECTION.items())
        ]
        self.neutral_checkbox = QCheckBox("Neutral")
        self.neutral_checkbox.setToolTip("Take away the expression in the photo")
        self.neutral_checkbox.clicked.connect(
            lambda is_checked: session.commit_visit(
                "Neutral", _replace_expression("neutral", session.visit, is_checked)
            )
        )
        self.expression_sliders = {
            name: Slider(name.capitalize(), -1, 1, 0.01, "", 0, tooltip)
            for name, tooltip in _EXPRESSION_TOOLTIPS.items()
        }
        for name, slider in self.expression_sliders.items():
            self.bind_slider(slider, name.capitalize(), partial(_replace_expression, name))
        expression = Section("Expression", self.neutral_checkbox, *self.expression_sliders.values(), is_collapsed=True)
        # The list of changes grows during a drag, so it comes last: the dragged slider must not move.
        self.add_widgets(
            *self.comparison.create_toolbars(),
            self.plan_selector,
            self.sculpt_section,
            *region_sections,
            expression,
            self.change_list,
        )

    @override
    def show_visit(self, visit: Visit) -> None:
        edits = visit.edits
        self.plan_selector.show_edits(edits)
        self.change_list.show_plan(edits.plan)
        for row in self.control_rows.values():
            row.show_plan(edits.plan)
        self.neutral_checkbox.setChecked(edits.expression.neutral)
        for name, slider in self.expression_sliders.items():
            slider.set_value(getattr(edits.expression, name))

    @override
    def show_evaluation(self, evaluator: HeadEvaluator) -> None:
        if self.sculpt_section.tool:
            self.sculpt_section.tool.update_overlay()

    @override
    def on_deactivated(self) -> None:
        self.sculpt_section.deactivate_tool()
