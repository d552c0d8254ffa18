"""The Fit panel: fit quality, and the estimated pose and camera distance."""

from typing import override

from PySide6.QtWidgets import QLabel

from faceage_gui.core.fitting.fit_warning import FitWarning
from faceage_gui.document.state import Visit
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.ui.panels.base import Panel
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.views.fit import FitView
from faceage_gui.ui.views.image_view import ImageView
from faceage_gui.ui.warning_banner import get_warning_outlines
from faceage_gui.ui.widgets.controls import ChoiceControl, NoteLabel, create_button
from faceage_gui.ui.widgets.section import Section
from faceage_gui.ui.widgets.slider import Slider

MIN_SIDE_VIEW_YAW_DEGREES = 30
METRIC_TOOLTIPS = {
    "Landmark miss": "How far the head's points are from the photo's, as a share of the distance between the pupils",
    "Head pose": "Yaw, pitch and roll in this photo",
    "Camera distance": "Estimated from the perspective; rough beyond a metre",
    "Photos used": "Depth, such as the nose's and the chin's, is measured only with a side photo",
}


class FitPanel(Panel):
    view_name = "Fit"

    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session)
        self._shell = shell
        self.fit_view = FitView(session)
        shell.add_view(self.view_name, self.fit_view, is_wide=True)
        shell.banner.warning_clicked.connect(self._show_warning_region)
        shell.banner.dismissed.connect(self._update_outlines)
        session.visit_changed.connect(self._update_outlines)  # after the shell has updated the banner

        self.summary_note, self.warning_note = NoteLabel(), NoteLabel(is_warning=True)
        quality_section = Section("Quality", self.warning_note, self.summary_note)
        self.metric_labels = {name: QLabel() for name in METRIC_TOOLTIPS}
        for name, label in self.metric_labels.items():
            label.setToolTip(METRIC_TOOLTIPS[name])
            quality_section.add_widget(label, name)
        self.refit_button = create_button(
            "Fit again", session.start_refit, "mdi6.refresh", "Finish a fit that was cancelled"
        )
        quality_section.add_widget(self.refit_button)

        self.surface_choice = ChoiceControl(
            {"model": "Colour model", "photo": "Texture", "clay": "Clay"}, is_segmented=True
        )
        self.surface_choice.setToolTip(
            "The model's own colours, as in the paper; the photo's texture; or the shape alone"
        )
        self.surface_choice.value_selected.connect(self.fit_view.set_surface)
        self.opacity_slider = Slider(
            "Opacity", 0, 100, unit="%", default=100, tooltip="Fade the head to compare it with the photo"
        )
        for signal in (self.opacity_slider.value_dragged, self.opacity_slider.value_committed):
            signal.connect(lambda value: self.fit_view.set_opacity(value / 100))
        hint = NoteLabel("If the head misses a feature, drag that point in Landmarks. The fit follows as you drag.")
        self.add_widgets(quality_section, Section("Show", self.surface_choice, self.opacity_slider, hint))

    @override
    def show_visit(self, visit: Visit) -> None:
        self.refit_button.setVisible(visit.is_stale)
        if visit.reconstruction is None:
            self.warning_note.setText("")
            self.summary_note.setText("There is no head yet.")
            for label in self.metric_labels.values():
                label.clear()

    @override
    def show_evaluation(self, evaluator: HeadEvaluator) -> None:
        fit = evaluator.fit
        view, warnings = fit.views[evaluator.view_index], evaluator.reconstruction.fit.warning_messages
        pose = view.camera.pose
        self.warning_note.setText("\n\n".join(warnings))
        has_side_view = any(abs(each.camera.pose.yaw) > MIN_SIDE_VIEW_YAW_DEGREES for each in fit.views)
        advice = "" if has_side_view else " Add a side photo in Photo, for this person's own nose and chin."
        self.summary_note.setText("" if warnings else f"The head fits well.{advice}")
        texts = (
            f"{view.landmark_error:.1%}",
            ", ".join(f"{round(angle)}°" for angle in (pose.yaw, pose.pitch, pose.roll)),
            f"about {-view.camera.translation[2] / 1000:.2g} m",
            f"{len(fit.views)} of {len(evaluator.visit.observations)}",
        )
        for label, text in zip(self.metric_labels.values(), texts, strict=True):
            label.setText(text)

    def _show_warning_region(self, warning: FitWarning) -> None:
        self.session.select_photo(warning.view_index or 0)
        self._shell.show_view(self.view_name)

    def _update_outlines(self) -> None:
        """Outline the warnings' regions in the other views until the banner is dismissed. The Fit view keeps them."""
        visit = self.session.visit
        outlines = {} if self._shell.banner.isHidden() else get_warning_outlines(visit)
        for name, view in self._shell.photo_pane.views.items():
            if isinstance(view, ImageView):
                is_rotated = name == "Result" and visit.pose is not None
                view.set_outlines({} if is_rotated else outlines)
