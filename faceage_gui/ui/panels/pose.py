"""The Pose panel: rotation of the head, and the PPLS model's synthesis for it."""

from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, override

import numpy as np

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.ppls.settings import DEFAULT, PAPER
from faceage_gui.document.state import Visit
from faceage_gui.ui import dialogs
from faceage_gui.ui.file_controller import build_photo_filter
from faceage_gui.ui.panels.base import Panel
from faceage_gui.ui.pose.synthesis_view import OCCLUDED_COLOUR, VISIBLE_COLOUR, SynthesisView
from faceage_gui.ui.pose.trainer import PoseModelTrainer
from faceage_gui.ui.pose.weights_view import MAX_ANGLE_DEGREES, WeightsView
from faceage_gui.ui.session import Session
from faceage_gui.ui.shell import Shell
from faceage_gui.ui.viewport_model import PointOverlay
from faceage_gui.ui.widgets.controls import ChoiceControl, NoteLabel, create_button, create_row
from faceage_gui.ui.widgets.section import Section
from faceage_gui.ui.widgets.slider import Slider

if TYPE_CHECKING:
    from faceage_gui.core.ppls.head import HeadPoseModel
    from faceage_gui.pipeline.evaluator import HeadEvaluator

_AXIS_TOOLTIPS = {
    "yaw": "Turn the nose to the left (-) or the right (+) of the picture",
    "pitch": "Lower (-) or lift (+) the nose",
    "roll": "Tilt the head anticlockwise (-) or clockwise (+)",
}


class PosePanel(Panel):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session)
        self.trainer = PoseModelTrainer(session, self)
        self.trainer.model_updated.connect(self._show_model)
        self.sliders = {
            axis: Slider(axis.title(), -MAX_ANGLE_DEGREES, MAX_ANGLE_DEGREES, unit="°", default=0, tooltip=tooltip)
            for axis, tooltip in _AXIS_TOOLTIPS.items()
        }
        for axis, slider in self.sliders.items():
            self.bind_slider(slider, axis.title(), partial(_replace_pose_angle, axis))
        self.frontal_button = create_button(
            "Face forward", lambda: self._commit_pose("Face forward", Pose()), tooltip="Look straight ahead"
        )
        self.reset_button = create_button(
            "As photographed",
            lambda: self._commit_pose("As photographed", None),
            tooltip="Go back to the photo's own pose",
        )
        self.match_button = create_button(
            "Match pose from photo…",
            self._show_match_dialog,
            "mdi6.image-search-outline",
            "Take the pose of another photo",
        )
        self.range_warning = NoteLabel(is_warning=True)
        rotation_section = Section(
            "Turn", *self.sliders.values(), create_row(self.frontal_button, self.reset_button), self.match_button
        )

        self.synthesis_view, self.weights_view, self.estimate_note = SynthesisView(), WeightsView(), NoteLabel()
        self.weights_view.angles_dragged.connect(
            lambda yaw, pitch: session.preview_visit(self._replace_yaw_and_pitch(yaw, pitch))
        )
        self.weights_view.angles_committed.connect(
            lambda yaw, pitch: session.commit_visit("Turn", self._replace_yaw_and_pitch(yaw, pitch))
        )
        self.setting_choice = ChoiceControl({DEFAULT: "Default", PAPER: "Paper"}, is_segmented=True)
        self.setting_choice.setToolTip(
            "Default: 216 local models and Gauss-Newton. Paper: seven, and 500 steps of descent"
        )
        self.setting_choice.value_selected.connect(self._update_controls)
        self.save_button = create_button(
            "Save pose model…", self._show_save_dialog, "mdi6.content-save-outline", "For `faceage pose --model`"
        )
        views = create_row(self.synthesis_view, self.weights_view)
        self.model_section = Section(
            "Pose model (PPLS)",
            views,
            self.range_warning,
            self.estimate_note,
            self.setting_choice,
            self.save_button,
            is_collapsed=True,
        )
        self.model_section.header.setToolTip("Folding this away also takes its landmarks off the head")
        self.model_section.header.toggled.connect(self._update_controls)
        self.add_widgets(rotation_section, self.model_section)
        self._cached_estimate: tuple[HeadPoseModel, str] | None = None

    @override
    def show_visit(self, visit: Visit) -> None:
        self.reset_button.setEnabled(visit.pose is not None)
        for axis, slider in self.sliders.items():
            slider.set_value(getattr(visit.effective_pose, axis))
        if visit.reconstruction is None:
            self._show_model()

    @override
    def show_evaluation(self, evaluator: HeadEvaluator) -> None:
        if self.model_section.header.isChecked():
            self.trainer.update_model(evaluator, self.setting_choice.get_value())
        else:
            self.trainer.cancel_training()
        self._show_model()

    @override
    def on_deactivated(self) -> None:
        self.trainer.cancel_training()
        self._hide_landmarks()

    def match_photo_pose(self, path: Path) -> None:
        """Set the pose to that of the largest face in the photo at `path`."""

        def estimate_photo_pose(_: object) -> tuple[Pose | None, int]:
            from faceage_gui.workflows.pose_estimation import estimate_pose

            return estimate_pose(self.session.models, path)

        def apply_pose(estimate: tuple[Pose | None, int]) -> None:
            pose, face_count = estimate
            if pose is None:
                self.session.report_error(f"{path}: no face found")
                return
            self._commit_pose(
                "Match pose", Pose(*np.clip(astuple(pose), -MAX_ANGLE_DEGREES, MAX_ANGLE_DEGREES).tolist())
            )
            self.session.show_status(f"Turned to the pose of {'the largest face in ' * (face_count > 1)}{path.name}")

        self.session.run_task("Reading the pose", estimate_photo_pose, apply_pose)

    def _update_controls(self, _: object) -> None:
        if self.session.evaluator:
            self.show_evaluation(self.session.evaluator)

    def _commit_pose(self, label: str, pose: Pose | None) -> None:
        self.session.commit_visit(label, replace(self.session.visit, pose=pose))

    def _replace_yaw_and_pitch(self, yaw: float, pitch: float) -> Visit:
        return _replace_pose_angle("yaw", _replace_pose_angle("pitch", self.session.visit, pitch), yaw)

    def _show_match_dialog(self) -> None:
        if paths := dialogs.ask_open_paths(self, "Match pose from photo", build_photo_filter()):
            self.match_photo_pose(paths[0])

    def _show_save_dialog(self) -> None:
        from faceage_gui.io.outputs import OutputSet
        from faceage_gui.io.pose_model import POSE_MODEL
        from faceage_gui.workflows.exports import create_project_outputs

        visit, head_pose = self.session.visit, self.trainer.head_pose
        path = dialogs.ask_save_path(self, "Save pose model", f"{visit.name}.ppls", "Pose models (*.ppls)")
        if path is None or head_pose is None:
            return

        outputs = create_project_outputs(self.session.project, OutputSet(replaceable=[path]))

        def write_model(_: object) -> None:
            outputs.check_paths()
            POSE_MODEL.write(path, head_pose.model)

        self.session.run_task(
            "Saving the pose model",
            write_model,
            lambda _: self.session.show_status(f"Saved {path.name}"),
            is_persistent=True,
        )

    def _hide_landmarks(self) -> None:
        self.session.viewport_model.remove_overlay("pose")
        self.session.viewport_model.remove_overlay("pose hidden")

    def _show_model(self) -> None:
        head_pose, evaluator = self.trainer.head_pose, self.session.evaluator
        self.save_button.setEnabled(head_pose is not None and not self.trainer.is_training)
        if not (head_pose and evaluator and self.is_active and self.model_section.header.isChecked()):
            self._hide_landmarks()
            self.synthesis_view.set_image(None, "Learning…" if self.trainer.is_training else "")
            self.synthesis_view.set_landmarks(None)
            self.weights_view.set_model(None)
            self.range_warning.setText("")
            self.estimate_note.setText("")
            return
        from faceage_gui.core.ppls.gabor import VIEW_SIZE_PX, stretch_contrast

        shape_model, angles = head_pose.model.shape, np.array(astuple(evaluator.pose), float)
        points, is_occluded = head_pose.synthesise_landmarks(evaluator.pose)
        self.session.viewport_model.set_overlay("pose", PointOverlay(points[~is_occluded], VISIBLE_COLOUR))
        self.session.viewport_model.set_overlay("pose hidden", PointOverlay(points[is_occluded], OCCLUDED_COLOUR, 5.0))
        image_points = shape_model.synthesise(angles)
        centring_offset = (VIEW_SIZE_PX - 1 - image_points.min(axis=0) - image_points.max(axis=0)) / 2
        image = (
            stretch_contrast(head_pose.model.reconstruct(angles, centring_offset)) if head_pose.model.texture else None
        )
        occlusion_caption = f"{is_occluded.sum()} hidden" if is_occluded.any() else ""
        self.synthesis_view.set_image(image, "Learning…" if self.trainer.is_training else occlusion_caption)
        self.synthesis_view.set_landmarks((image_points + centring_offset, is_occluded))
        self.weights_view.set_model((shape_model, angles))
        max_degrees = shape_model.angle_limits.max()
        range_message = f"Past the ±{max_degrees:.0f}° that PPLS has learnt. The head still turns; the model guesses."
        self.range_warning.setText("" if shape_model.is_in_trained_range(angles) else range_message)
        if self._cached_estimate is None or self._cached_estimate[0] is not head_pose:
            self._cached_estimate = head_pose, _describe_pose_estimate(head_pose, evaluator)
        self.estimate_note.setText(self._cached_estimate[1])


def _replace_pose_angle(axis: str, visit: Visit, degrees: float) -> Visit:
    return replace(visit, pose=replace(visit.effective_pose, **{axis: degrees}))


def _describe_pose_estimate(head_pose: HeadPoseModel, evaluator: HeadEvaluator) -> str:
    """Describe the pose that PPLS analysis estimates for the selected photo."""
    detection = evaluator.visit.observations[evaluator.visit.view_index].detection
    if detection is None or detection.points is None:
        return ""
    try:
        angles = astuple(head_pose.estimate_pose(detection.points))
    except FaceAgeError:
        return ""
    return (
        "PPLS reads the photo as "
        + ", ".join(f"{axis} {round(degrees)}°" for axis, degrees in zip(_AXIS_TOOLTIPS, angles, strict=True))
        + "."
    )
