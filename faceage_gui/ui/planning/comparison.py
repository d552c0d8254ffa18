"""Comparison of the edited and original heads, measure overlays, and the standard views."""

from functools import partial
from typing import TYPE_CHECKING, override

import numpy as np
from PySide6.QtCore import QObject, QRectF, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QToolButton, QWidget

from faceage_gui.core.editing.standard_views import STANDARD_VIEWS
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.document.state import Workspace
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.viewport_model import LabelOverlay, LineOverlay
from faceage_gui.ui.widgets.controls import create_row
from faceage_gui.ui.workspaces import HEAD_WORKSPACES

if TYPE_CHECKING:
    from faceage_gui.pipeline.evaluator import HeadEvaluator

ORIGINAL_PROFILE_COLOUR = "#ff5c93"
_MAX_PHOTO_OFFSET_DEGREES = 20
_LABEL_DROP_MM, _LABEL_FORWARD_MM = 5, 18
_MIN_LABEL_OFFSET_YAW_DEGREES = 25
_VIEW_LABELS = ("Front", "R 45°", "R 90°", "L 45°", "L 90°", "Below")


class _ColourBar(QWidget):
    max_value_mm = 1.0

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        from faceage_gui.report.figures import paint_colour_bar

        with QPainter(self) as painter:
            paint_colour_bar(painter, QRectF(self.rect()), self.max_value_mm)


class ComparisonController(QObject):
    """Shared by the Edit and Measure panels, so that its overlays persist when the panel changes."""

    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session)
        self._session = session
        add_action = partial(shell.add_menu_action, "View", workspaces=HEAD_WORKSPACES)
        add_to_plan = partial(shell.add_menu_action, "View", workspaces=(Workspace.PLAN,))
        self.view_actions = {
            name: add_action(name, partial(self.rotate_to_pose, pose), str(key))
            for key, (name, pose) in enumerate(STANDARD_VIEWS.items(), 1)
        }
        self.side_by_side_action = add_action(
            "Before and after side by side", self.update_overlays, "B", "mdi6.compare"
        )
        self.original_profile_action = add_to_plan(
            "Old profile as a line", self.update_overlays, "G", "mdi6.vector-curve"
        )
        self.heat_map_action = add_to_plan("Heat map of the change", self.update_overlays, "M", "mdi6.thermometer")
        self.measures_action = add_to_plan("Measures on the face", self.update_overlays, "A", "mdi6.angle-acute")
        self.checked_measures = {"nasolabial_angle", "nasofrontal_angle", "pupil_distance", "alar_width"}
        for action in self._toggle_actions:
            action.setCheckable(True)

        self.volume_label, self._colour_bar = QLabel(), _ColourBar()
        self._colour_bar.setFixedSize(220, 30)
        self._legend = QWidget()
        row_layout = QHBoxLayout(self._legend)
        row_layout.addWidget(self._colour_bar)
        row_layout.addStretch()
        row_layout.addWidget(self.volume_label)
        session.evaluator_changed.connect(self.update_overlays)
        session.document_opened.connect(self._reset_comparison)

    @staticmethod
    def get_or_create(session: Session, shell: Shell) -> ComparisonController:
        return session.findChild(ComparisonController) or ComparisonController(session, shell)

    @property
    def _toggle_actions(self) -> tuple[QAction, ...]:
        return self.side_by_side_action, self.original_profile_action, self.heat_map_action, self.measures_action

    def create_toolbars(self) -> tuple[QWidget, QWidget]:
        """Create two button rows for a panel: the standard views and the comparison toggles."""
        view_buttons = []
        for action, label in zip(self.view_actions.values(), _VIEW_LABELS, strict=True):
            action.setIconText(label)
            view_buttons.append(QToolButton())
            view_buttons[-1].setStyleSheet("padding: 4px 0")
            view_buttons[-1].setDefaultAction(action)
        toggle_buttons = []
        for action, label in zip(
            self._toggle_actions, ("Side by side", "Old profile", "Heat map", "Measures"), strict=True
        ):
            action.setIconText(label)
            toggle_buttons.append(QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextUnderIcon))
            toggle_buttons[-1].setStyleSheet("font-size: 11px; padding: 3px 0")
            toggle_buttons[-1].setDefaultAction(action)
        for each in (*view_buttons, *toggle_buttons):
            each.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        return create_row(*view_buttons), create_row(*toggle_buttons)

    def rotate_to_pose(self, pose: Pose, force_exact: bool = False) -> None:
        """Select the photo nearest to `pose`, in its own pose if close; if repeated or `force_exact`, in `pose`."""
        session, visit = self._session, self._session.visit
        if visit.reconstruction is None:
            return
        photo_poses = [view.camera.pose for view in visit.reconstruction.fit.views]
        offsets_degrees = [np.hypot(each.yaw - pose.yaw, each.pitch - pose.pitch) for each in photo_poses]
        nearest_index = int(np.argmin(offsets_degrees))
        uses_photo_pose = (
            offsets_degrees[nearest_index] < _MAX_PHOTO_OFFSET_DEGREES
            and not force_exact
            and (visit.selected_index, visit.pose) != (nearest_index, None)
        )
        session.set_view(nearest_index, None if uses_photo_pose else pose)

    def _is_shown(self, action: QAction) -> bool:
        return action.isChecked() and self._session.workspace is Workspace.PLAN

    def update_overlays(self, *_: object) -> None:
        viewport_model, evaluator = self._session.viewport_model, self._session.evaluator
        if viewport_model.is_side_by_side != self.side_by_side_action.isChecked():
            viewport_model.set_side_by_side(self.side_by_side_action.isChecked())
        if evaluator:
            self._update_comparison(evaluator)
            self._update_measure_overlays(evaluator)

    def _reset_comparison(self) -> None:
        """Disable the comparisons for a new document. The Measure panel controls the measure overlay."""
        for action in (self.side_by_side_action, self.original_profile_action, self.heat_map_action):
            action.setChecked(False)
        self._session.viewport_model.set_legend(None)
        self.update_overlays()

    def _update_measure_overlays(self, evaluator: HeadEvaluator) -> None:
        from faceage_gui.pipeline import measurement

        viewport_model = self._session.viewport_model
        if not self._is_shown(self.measures_action):
            viewport_model.remove_overlay("measures")
            viewport_model.remove_overlay("measure labels")
            return
        names = measurement.filter_visible_measures(sorted(self.checked_measures), evaluator.pose)
        # From the side, this takes each label off the face and off its own lines.
        label_offset_mm = np.array(
            [0, -_LABEL_DROP_MM, _LABEL_FORWARD_MM * abs(np.sin(np.radians(evaluator.pose.yaw)))]
        ) * (abs(evaluator.pose.yaw) > _MIN_LABEL_OFFSET_YAW_DEGREES)
        for is_original in {False, viewport_model.is_side_by_side}:
            drawing = measurement.build_measurement_overlay(evaluator, names, is_original)
            viewport_model.set_overlay("measures", LineOverlay(drawing.polylines), is_original)
            viewport_model.set_overlay(
                "measure labels", LabelOverlay(drawing.label_positions + label_offset_mm, drawing.labels), is_original
            )

    def _update_comparison(self, evaluator: HeadEvaluator) -> None:
        from faceage_gui.core.editing.heat_map import compute_heat_map
        from faceage_gui.pipeline import measurement

        viewport_model = self._session.viewport_model
        if self._is_shown(self.original_profile_action):
            viewport_model.set_overlay(
                "original profile",
                LineOverlay([measurement.compute_profile_line(evaluator, is_before=True)], ORIGINAL_PROFILE_COLOUR),
            )
        else:
            viewport_model.remove_overlay("original profile")
        if self._is_shown(self.heat_map_action):
            colours, self._colour_bar.max_value_mm = evaluator.get_or_compute(compute_heat_map, evaluator.plan_offset)
            self._colour_bar.update()
            viewport_model.set_vertex_colours(colours)
        elif viewport_model.vertex_colours is not None:
            viewport_model.set_vertex_colours(None)
        self._colour_bar.setVisible(self._is_shown(self.heat_map_action))
        legend = self._legend if self._is_shown(self.heat_map_action) or self.side_by_side_action.isChecked() else None
        if legend:
            self.volume_label.setText(f"Change of volume {measurement.format_volume_change(evaluator)}")
        if viewport_model.legend is not legend:
            viewport_model.set_legend(legend)
