"""Selection of the sculpting tool, and its settings."""

from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QCheckBox

from faceage_gui.core.detection.profile_yaw import PROFILE_MIN_FITTED_YAW_DEGREES
from faceage_gui.core.editing.standard_views import STANDARD_VIEWS
from faceage_gui.ui.planning.comparison import ComparisonController
from faceage_gui.ui.session import Session
from faceage_gui.ui.widgets.controls import ChoiceControl, NoteLabel
from faceage_gui.ui.widgets.section import Section
from faceage_gui.ui.widgets.slider import Slider

if TYPE_CHECKING:
    from faceage_gui.ui.planning.tools import HeadTool

_TOOL_LABELS = {None: "Turn", "profile": "Profile", "push": "Push", "pull": "Pull", "smooth": "Smooth"}
_TOOL_HINTS = {None: "", "profile": "Drag the blue line. Drag elsewhere to turn the head."}


class SculptSection(Section):
    def __init__(self, session: Session, comparison: ComparisonController) -> None:
        self.tool_choice = ChoiceControl(_TOOL_LABELS, is_segmented=True)
        self.tool_choice.setStyleSheet("QPushButton { padding: 4px 2px; }")
        self.radius_slider = Slider("Radius", 5, 50, 1, "mm", 22, "How much skin the tool takes with it")
        self.strength_slider = Slider("Strength", 5, 100, 1, "%", 25)
        self.mirror_checkbox = QCheckBox("Mirror to the other side")
        self.mirror_checkbox.setChecked(True)
        self._hint = NoteLabel()
        super().__init__(
            "By hand", self.tool_choice, self.radius_slider, self.strength_slider, self.mirror_checkbox, self._hint
        )
        self._session, self._comparison = session, comparison
        self.tool: HeadTool | None = None
        self.tool_choice.value_selected.connect(self._activate_tool)
        session.document_opened.connect(self.deactivate_tool)
        self._activate_tool(None)

    def deactivate_tool(self) -> None:
        self.tool_choice.select_value(None)

    def _activate_tool(self, name: Any) -> None:
        if self.tool:
            self.tool.remove_overlay()
            self.tool = self._session.viewport_model.tool = None
        self.radius_slider.setHidden(name is None)
        for widget in (self.strength_slider, self.mirror_checkbox):
            widget.setHidden(name in (None, "profile"))
        self._hint.setText(_TOOL_HINTS.get(name, "Paint on the 3D head. Drag beside it to turn it."))
        if name is None:
            return
        from faceage_gui.ui.planning.tools import BrushSettings, BrushTool, ProfileTool

        def get_settings() -> BrushSettings:
            return BrushSettings(
                self.radius_slider.get_value(), self.strength_slider.get_value() / 100, self.mirror_checkbox.isChecked()
            )

        session = self._session
        self.tool = ProfileTool(session, get_settings) if name == "profile" else BrushTool(session, get_settings, name)
        session.viewport_model.tool = self.tool
        self.tool.update_overlay()
        if name == "profile" and session.evaluator and abs(session.evaluator.pose.yaw) < PROFILE_MIN_FITTED_YAW_DEGREES:
            self._comparison.rotate_to_pose(STANDARD_VIEWS["Right profile"], force_exact=True)
