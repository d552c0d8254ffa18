"""Connects the landmark editor to the session: schemes, landmark files and the undo history."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.document.state import FaceObservation, Visit
from faceage_gui.io.landmark_files import LANDMARK_FORMATS, READABLE_FORMATS
from faceage_gui.io.outputs import OutputSet
from faceage_gui.io.sidecar_paths import is_sidecar_path, list_sidecars, lock_sidecars
from faceage_gui.models.landmark_schemes import load_landmark_scheme
from faceage_gui.pipeline import delineation
from faceage_gui.pipeline.opening import select_landmarked_face
from faceage_gui.pipeline.sidecars import LandmarksOutOfBoundsError, load_landmarks, save_landmarks, save_sidecar
from faceage_gui.ui import dialogs
from faceage_gui.ui.landmarks.editor import LandmarkEditor
from faceage_gui.ui.landmarks.sidecar_versions import SidecarTracker
from faceage_gui.ui.landmarks.tools import GuidedClickTool
from faceage_gui.ui.session import Session
from faceage_gui.workflows.annotation import has_same_annotations
from faceage_gui.workflows.exports import create_project_outputs

LIVE_REFIT_INTERVAL_MS = 80
"""The head is refitted at this interval during a drag, so that rendering it does not delay the point."""


def build_landmark_filter(*extra_extensions: str) -> str:
    patterns = " ".join(f"*.{extension} *.{extension.upper()}" for extension in (*extra_extensions, *READABLE_FORMATS))
    return f"Landmark files ({patterns});;All files (*)"


def _export_landmarks(path: Path, observation: FaceObservation, landmarks: Landmarks) -> list[str]:
    """Write `path`, and return warnings. A sidecar also gets notes, so that its automatic points stay automatic."""
    photo_path, image_size = observation.path, observation.image_size
    if photo_path and is_sidecar_path(path, photo_path) and list_sidecars(photo_path) in ([], [path]):
        with lock_sidecars(photo_path):
            return save_sidecar(photo_path, landmarks, image_size, is_reviewed=False, sidecar_path=path)[1]
    return save_landmarks(path, landmarks, image_size, photo_path or observation.photo.name)


class LandmarkController(QObject):
    """`custom_scheme` is the user's scheme in use; files that match its points are recognised as it."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.sidecar_tracker = SidecarTracker()
        session.visit_changed.connect(self.sidecar_tracker.track_new_photos)
        self.session = session
        self.custom_scheme: LandmarkScheme | None = None
        self._framed_detection: Detection | None = None
        self.editor = editor = LandmarkEditor()
        self._refit_timer = QTimer(self, singleShot=True, interval=LIVE_REFIT_INTERVAL_MS)
        self._refit_timer.timeout.connect(self._preview_drag)
        editor.landmarks_dragged.connect(lambda: self._refit_timer.isActive() or self._refit_timer.start())
        editor.landmarks_edited.connect(self.commit_landmarks)
        editor.drag_cancelled.connect(self._cancel_drag)
        session.visit_changed.connect(self._show_visit)

    @property
    def observation(self) -> FaceObservation | None:
        return self.session.visit.selected_observation if self.session.visit.observations else None

    @property
    def posed_head(self) -> delineation.PosedHead | None:
        visit = self.session.visit
        if visit.reconstruction is None or visit.selected_index >= len(visit.reconstruction.fit.views):
            return None
        fit = visit.reconstruction.fit
        return fit.compute_vertices(visit.selected_index), fit.views[visit.selected_index].camera

    @property
    def custom_schemes(self) -> tuple[LandmarkScheme, ...]:
        return (self.custom_scheme,) if self.custom_scheme else ()

    def commit_landmarks(self, landmarks: Landmarks, label: str) -> None:
        self._refit_timer.stop()
        self.session.commit_visit(label, self.session.visit.replace_landmarks(landmarks))

    def apply_scheme(self, scheme: LandmarkScheme) -> None:
        """Delineate the photo in `scheme`, or start guided clicks if it has no anchors or no face."""
        if (observation := self.observation) is None:
            return
        posed_head, image, detection = self.posed_head, observation.photo.image, observation.detection
        if not delineation.has_anchors(scheme) or not (detection or posed_head):
            self.start_guided_clicks(scheme)
            return
        self.editor.set_tool(None)
        self._start_delineation(
            f"Use {scheme.title}",
            lambda: replace(
                observation,
                landmarks=delineation.delineate_face(self.session.models, image, detection, scheme, posed_head),
            ),
        )

    def reset_landmarks(self) -> None:
        if (observation := self.observation) and observation.landmarks:
            self.apply_scheme(observation.landmarks.scheme)

    def start_guided_clicks(self, scheme: LandmarkScheme | None = None) -> None:
        if (observation := self.observation) is None:
            return
        guided_scheme = scheme or (
            observation.landmarks.scheme if observation.landmarks else load_landmark_scheme("frl189")
        )
        if len(guided_scheme.guided_indices) < 2:
            self.session.report_error(
                f"{guided_scheme.title}: the template has too few placed points to show its shape"
            )
            return

        def delineate_clicks(clicks: FloatArray) -> None:
            self.editor.set_tool(None)
            current = self.session.visit.selected_observation

            def compute_observation() -> FaceObservation:
                detection, landmarks = delineation.delineate_from_clicks(
                    self.session.models, current.photo.image, current.detection, guided_scheme, clicks
                )
                return replace(current, detection=detection, landmarks=landmarks)

            self._start_delineation("Place points", compute_observation)

        self.editor.set_tool(GuidedClickTool(guided_scheme, delineate_clicks))
        self.session.view_requested.emit("Landmarks")
        self.editor.setFocus()

    def show_load_dialog(self) -> None:
        if self.observation and (
            paths := dialogs.ask_open_paths(self.editor, "Load landmarks", build_landmark_filter())
        ):
            self.load_landmark_file(paths[0])

    def load_landmark_file(self, path: Path) -> None:
        if (observation := self.observation) is None:
            return
        try:
            landmarks = load_landmarks(
                path, observation.image_size, observation.path or observation.photo.name, self.custom_schemes
            )
        except LandmarksOutOfBoundsError as error:
            if not dialogs.ask_confirmation(self.editor, str(error), "Load anyway"):
                return
            landmarks = error.landmarks
        except FaceAgeError as error:
            self.session.report_error(error)
            return
        updated = select_landmarked_face(replace(observation, landmarks=landmarks))
        self.editor.set_tool(None)
        self.session.commit_visit("Load landmarks", self.session.visit.replace_observation(updated))

    def show_export_dialog(self) -> None:
        self.session.commit_pending_input()
        if (observation := self.observation) is None or observation.landmarks is None:
            return
        filters = ";;".join(f"{tools} (*.{extension})" for extension, tools in LANDMARK_FORMATS.items())
        name = f"{Path(observation.photo.name).stem}.tem"
        if path := dialogs.ask_save_path(self.editor, "Export landmarks", name, filters):
            try:
                create_project_outputs(self.session.project, OutputSet(replaceable=[path])).check_paths()
                self.report_saved(f"Exported {path}", _export_landmarks(path, observation, observation.landmarks))
                if observation.path and is_sidecar_path(path, observation.path):
                    self.sidecar_tracker.record_versions(observation.photo)
            except FaceAgeError as error:
                self.session.report_error(error)

    def report_saved(self, status: str, warnings: list[str]) -> None:
        """Show `status`, followed by a writer's `warnings`."""
        self.session.show_status(". ".join([status, *warnings]))

    def _preview_drag(self) -> None:
        if self.editor.landmarks:
            self.session.preview_visit(self.session.visit.replace_landmarks(self.editor.landmarks))

    def _cancel_drag(self) -> None:
        self._refit_timer.stop()
        self.session.cancel_preview()

    def _start_delineation(self, label: str, compute_observation: Callable[[], FaceObservation]) -> None:
        requested = self.session.visit.selected_observation

        def commit_observation(observation: FaceObservation) -> None:
            current = self.observation
            if current is None or current.photo is not requested.photo:
                return
            if requested.landmarks and not has_same_annotations(requested.landmarks, current.landmarks):
                self.session.show_status(f"{label}: cancelled, since the points were edited meanwhile.")
                return
            self.session.commit_visit(label, self.session.visit.replace_observation(observation))

        self.session.run_task(label, lambda _: compute_observation(), commit_observation)

    def _show_visit(self, visit: Visit) -> None:
        editor, observation = self.editor, self.observation
        image, landmarks = (observation.photo.image, observation.landmarks) if observation else (None, None)
        is_new_photo = editor.pyramid is None or editor.pyramid.image is not image
        were_landmarks_removed = landmarks is None and editor.landmarks is not None
        if is_new_photo:
            self._refit_timer.stop()
            editor.load_photo(image, landmarks)
        editor.set_landmarks(landmarks)
        if landmarks and observation and observation.detection is not self._framed_detection:
            self._framed_detection = observation.detection
            if len(observation.detections) > 1:
                editor.zoom_to_face()
        if landmarks and landmarks.scheme.name == "custom":
            self.custom_scheme = landmarks.scheme
        if (is_new_photo or were_landmarks_removed) and observation and not observation.detection and not landmarks:
            self.start_guided_clicks()
