"""The Measure panel: the measures on the face, rulers, the scale and the report."""

from functools import partial
from typing import TYPE_CHECKING, override

from faceage_gui.core.head.mesh import SurfacePoints
from faceage_gui.document.state import Visit
from faceage_gui.ui.panels.base import Panel
from faceage_gui.ui.planning.calibration_form import CalibrationForm
from faceage_gui.ui.planning.comparison import ComparisonController
from faceage_gui.ui.planning.edits import apply_edits
from faceage_gui.ui.planning.measure_table import MeasureTable
from faceage_gui.ui.planning.report_form import ReportForm
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.widgets.controls import NoteLabel, create_button, create_row

if TYPE_CHECKING:
    from faceage_gui.pipeline.evaluator import HeadEvaluator
    from faceage_gui.ui.planning.tools import RulerTool


class MeasurePanel(Panel):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session)
        self.comparison, self._was_overlay_enabled = ComparisonController.get_or_create(session, shell), False
        self.table = MeasureTable(self.comparison.checked_measures)
        self.calibration_form, self.report_form = CalibrationForm(session), ReportForm(session)
        self.caveat_note = NoteLabel()
        self.ruler_button = create_button(
            "Ruler", partial(self._toggle_ruler_tool, 2), "mdi6.ruler", "Click two points on the 3D head"
        )
        self.angle_button = create_button(
            "Angle", partial(self._toggle_ruler_tool, 3), "mdi6.angle-acute", "Click three points, the corner second"
        )
        self.remove_button = create_button("", self._remove_ruler, "mdi6.delete-outline", "Remove the selected ruler")
        self.remove_button.setFixedWidth(34)
        self.ruler_button.setCheckable(True)
        self.angle_button.setCheckable(True)
        self._tool: RulerTool | None = None
        self.table.checked_measures_changed.connect(self._set_overlay_enabled)
        self.table.currentItemChanged.connect(self._update_remove_button)
        session.document_opened.connect(self._deactivate_tool)
        tool_row = create_row(self.ruler_button, self.angle_button, self.remove_button)
        self.add_widgets(
            *self.comparison.create_toolbars(),
            tool_row,
            self.table,
            self.caveat_note,
            self.calibration_form,
            self.report_form,
        )

    @override
    def show_visit(self, visit: Visit) -> None:
        self.report_form.show_edits(visit.edits)
        self.calibration_form.show_edits(visit.edits)
        self._update_remove_button()

    @override
    def show_evaluation(self, evaluator: HeadEvaluator) -> None:
        from faceage_gui.pipeline import measurement

        readings = measurement.measure_face(evaluator)
        self.table.show_readings(readings)
        self.calibration_form.show_readings(readings)
        self.caveat_note.setText(
            "\n".join(
                [
                    f"Change of volume {measurement.format_volume_change(evaluator)}.",
                    *measurement.list_caveats(readings),
                ]
            )
        )

    @override
    def on_activated(self) -> None:
        self._was_overlay_enabled = self.comparison.measures_action.isChecked()
        self._set_overlay_enabled(True)

    @override
    def on_deactivated(self) -> None:
        self._deactivate_tool()
        self._set_overlay_enabled(self._was_overlay_enabled and self.comparison.measures_action.isChecked())

    def _set_overlay_enabled(self, is_enabled: bool = True) -> None:
        self.comparison.measures_action.setChecked(is_enabled)
        self.comparison.update_overlays()

    def _toggle_ruler_tool(self, point_count: int) -> None:
        from faceage_gui.ui.planning.tools import RulerTool

        button = self.ruler_button if point_count == 2 else self.angle_button
        is_requested = button.isChecked()
        self._deactivate_tool()
        if is_requested:
            button.setChecked(True)
            self._tool = self.session.viewport_model.tool = RulerTool(self.session, point_count, self._add_ruler)
            self.session.show_status(button.toolTip())

    def _deactivate_tool(self) -> None:
        if self._tool:
            self._tool.remove_overlay()
            self._tool = self.session.viewport_model.tool = None
        self.ruler_button.setChecked(False)
        self.angle_button.setChecked(False)

    def _add_ruler(self, points: SurfacePoints) -> None:
        self._deactivate_tool()
        edits = self.session.visit.edits.add_ruler(points)
        self.table.checked_measures.add(edits.rulers[-1].name)
        apply_edits(self.session, edits.rulers[-1].name, edits)

    def _update_remove_button(self) -> None:
        self.remove_button.setEnabled(
            self.table.get_selected_name() in [ruler.name for ruler in self.session.visit.edits.rulers]
        )

    def _remove_ruler(self) -> None:
        if name := self.table.get_selected_name():
            apply_edits(self.session, f"Remove {name}", self.session.visit.edits.remove_ruler(name))
