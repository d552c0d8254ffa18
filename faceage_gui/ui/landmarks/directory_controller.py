"""Review of a directory: each photo's corrections are saved to its sidecar before another photo opens."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from faceage_gui.core.errors import FaceAgeError, Progress
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.document.state import FaceObservation, Visit, Workspace
from faceage_gui.io.concurrency import FileChangedError
from faceage_gui.io.sidecar_paths import list_sidecars
from faceage_gui.pipeline.opening import select_landmarked_face
from faceage_gui.pipeline.sidecars import LandmarksOutOfBoundsError, is_authored_scheme
from faceage_gui.ui import dialogs
from faceage_gui.ui.landmarks.controller import LandmarkController
from faceage_gui.ui.landmarks.directory_sidecars import DirectorySidecars
from faceage_gui.ui.landmarks.photo_history import PhotoHistory
from faceage_gui.ui.landmarks.sidecar_versions import read_sidecar_versions
from faceage_gui.ui.landmarks.thumbnail_strip import DirectoryModel, ThumbnailStrip
from faceage_gui.ui.views.image_pyramid import ImagePyramid, get_image_pyramid
from faceage_gui.ui.workers import Task
from faceage_gui.workflows import annotation, photo_directories
from faceage_gui.workflows.photo_directories import AnnotationStatus


class DirectoryController(QObject):
    changed = Signal()

    def __init__(self, controller: LandmarkController) -> None:
        super().__init__(controller)
        self._controller, self._session = controller, controller.session
        self.path: Path | None = None
        self.model = DirectoryModel(controller.session)
        self.thumbnail_strip = ThumbnailStrip(self.model)
        self.sidecars = DirectorySidecars(self._session, self.model, self.thumbnail_strip)
        self.sidecars.changed.connect(self.changed)
        self.sidecars.delineation_finished.connect(lambda: self._session.show_status(self.summary))
        self._current_index = -1
        self._opening_task: Task | None = None
        self._saved_landmarks: Landmarks | None = None
        self._image_pyramid: ImagePyramid | None = None  # held from the worker until the editor shows it
        self._histories: dict[Path, PhotoHistory] = {}
        self._pending_replay: tuple[Visit, PhotoHistory] | None = None
        self._session.document_opened.connect(self._replay_history)
        self.thumbnail_strip.clicked.connect(lambda index: self.open_photo(index.row()))
        self._session.document_opened.connect(self._sync_with_session)
        self._session.about_to_close_document.connect(self.save_if_changed)

    @property
    def summary(self) -> str:
        if self.path is None:
            return ""
        statuses = list(self.model.statuses.values())
        status_labels = {
            AnnotationStatus.REVIEWED: "done",
            AnnotationStatus.UNREVIEWED: "to check",
            AnnotationStatus.FAILED: "failed",
        }
        counts = (f"{statuses.count(status)} {label}" for status, label in status_labels.items() if status in statuses)
        return ", ".join([f"{self.path.name}: {len(statuses)} photo{'s' * (len(statuses) > 1)}", *counts])

    @property
    def contains_current_photo(self) -> bool:
        """Whether the open photo is in the directory."""
        observation = self._controller.observation
        return observation is not None and observation.path in self.model.statuses

    def show_open_dialog(self) -> None:
        if path := dialogs.ask_directory(self.thumbnail_strip, "Open a folder of photos"):
            self.open_directory(path)

    def open_directory(self, path: Path) -> None:
        try:
            if not (statuses := photo_directories.scan_directory(path)):
                raise FaceAgeError(f"{path}: holds no photos")
        except FaceAgeError as error:
            self._session.report_error(error)
            return
        if not self.save_if_changed():
            return
        self._set_directory(path, statuses)
        self._session.set_workspace(Workspace.DELINEATE)
        self.open_photo(
            next(
                (index for index, status in enumerate(statuses.values()) if status is not AnnotationStatus.REVIEWED), 0
            )
        )

    def close_directory(self) -> None:
        if self.save_if_changed():
            self._set_directory(None, {})

    def step_photo(self, offset: int) -> None:
        if self.save_if_changed() and 0 <= self._current_index + offset < len(self.model.photo_paths):
            self.open_photo(self._current_index + offset)

    def accept_landmarks(self) -> None:
        """Save the landmarks as reviewed, and open the next photo. No other action marks a photo as reviewed."""
        if (
            self.contains_current_photo
            and self._opening_task not in self._session.tasks.running
            and self.save_landmarks(is_reviewed=True)
        ):
            self.step_photo(1)

    def open_photo(self, index: int) -> None:
        if not self.save_if_changed():
            self._sync_with_session(is_new_document=False)
            return
        photo_path, custom_schemes, scheme = (
            self.model.photo_paths[index],
            self._controller.custom_schemes,
            self._get_current_scheme(),
        )
        self._select_thumbnail(index)
        if self._opening_task:
            self._opening_task.request_cancel()

        def report_failure(error: BaseException) -> None:
            self.sidecars.record_outcome(photo_path, error)
            self._session.report_error(error)

        def load_photo(progress: Progress) -> tuple[FaceObservation, FaceAgeError | None]:
            versions = read_sidecar_versions(photo_path)
            observation, sidecar_error = annotation.open_for_review(
                self._session.models, photo_path, scheme, custom_schemes
            )
            self._controller.sidecar_tracker.record_versions(observation.photo, versions)
            self._image_pyramid = get_image_pyramid(observation.photo.image).build_levels()
            return observation, sidecar_error

        self._opening_task = self._session.run_task(
            f"Opening {photo_path.name}", load_photo, self._show_loaded_photo, report_failure
        )

    def save_landmarks(self, *, is_reviewed: bool = False) -> bool:
        """Write the sidecar, after a confirmation if that would discard manual points or another scheme."""
        self._session.commit_pending_input()
        observation = self._controller.observation
        if observation is None or observation.landmarks is None or not len(observation.landmarks.points):
            return False
        if observation.path is None or not observation.path.is_file():
            self._controller.show_export_dialog()
            return False
        photo_path, landmarks, image_size = observation.path, observation.landmarks, observation.image_size
        versions = read_sidecar_versions(photo_path)
        changed_paths = self._controller.sidecar_tracker.list_changed_paths(observation.photo, versions)
        if changed_paths and annotation.has_other_manual_work(photo_path, landmarks, image_size):
            question = (
                f"{' and '.join(map(str, changed_paths))} has been changed by another window or program since this "
                "photo was opened. Replace it?\n\nTo keep both, cancel and export your points under another name."
            )
            if not dialogs.ask_confirmation(self.thumbnail_strip, question, "Replace"):
                return False
        elif loss := annotation.describe_overwrite_loss(photo_path, landmarks, image_size):
            question = f"{' or '.join(map(str, list_sidecars(photo_path)))} {loss}. Replace it?"
            if not dialogs.ask_confirmation(self.thumbnail_strip, question, "Replace"):
                return False
        is_accepted = is_reviewed or annotation.is_accepted(photo_path, landmarks, image_size)
        try:
            sidecar_path, warnings, versions = self.sidecars.save_landmarks(
                photo_path, landmarks, image_size, is_accepted, versions
            )
        except FileChangedError:  # since the checks above, which must be repeated
            return self.save_landmarks(is_reviewed=is_reviewed)
        except FaceAgeError as error:
            self._session.report_error(error)
            return False
        self._controller.sidecar_tracker.record_versions(observation.photo, versions)
        self._controller.report_saved(f"Saved {sidecar_path}", warnings)
        self._saved_landmarks = landmarks
        self._mark_document_saved()
        return True

    def delineate_all(self) -> None:
        self.sidecars.delineate_all(self._get_current_scheme())

    def _get_current_scheme(self) -> LandmarkScheme | None:
        """Return the scheme in use for the next photos, or None for a default one, which is chosen by each pose."""
        landmarks = self._controller.editor.landmarks if self._is_reviewing_directory() else None
        return (
            None if landmarks is None or landmarks.scheme.name.startswith(("frl189", "profile")) else landmarks.scheme
        )

    def _set_directory(self, path: Path | None, statuses: dict[Path, AnnotationStatus]) -> None:
        self.path, self._current_index, self._histories = path, -1, {}
        self.sidecars.set_photos(statuses)
        self.changed.emit()

    def _is_reviewing_directory(self) -> bool:
        return self.contains_current_photo and not self._session.document.path

    def save_if_changed(self) -> bool:
        """Save any corrections, never over another scheme, and return whether the photo may be closed."""
        self._session.commit_pending_input()
        observation = self._controller.observation
        if (
            not observation
            or not observation.landmarks
            or not self._is_reviewing_directory()
            or not self._session.document.is_modified
        ):
            return True
        if annotation.has_same_annotations(observation.landmarks, self._saved_landmarks):
            self._mark_document_saved()
            return True
        assert observation.path is not None
        if annotation.has_sidecar_in_other_scheme(observation.path, observation.landmarks, observation.image_size):
            if observation.landmarks.is_automatic.all() and not is_authored_scheme(observation.landmarks.scheme):
                self._mark_document_saved()
                return True
            return self._confirm_discard(
                observation, "Its file is in another template, which only Save or Accept replaces. "
            )
        return self.save_landmarks() or self._confirm_discard(observation)

    def _mark_document_saved(self) -> None:
        """Mark the document as saved, unless it has work that only a project can hold."""
        document = self._session.document
        # In a directory, the head is rotated only to check the points.
        visit = replace(document.visit, pose=None) if self._is_reviewing_directory() else document.visit
        if document.path is None and annotation.has_only_landmark_edits(visit):
            document.saved_step = document.current_step
            self._session.visit_changed.emit(document.visit)

    def _confirm_discard(self, observation: FaceObservation, reason: str = "") -> bool:
        if not dialogs.ask_confirmation(
            self.thumbnail_strip, f"{reason}Leave {observation.photo.name} without saving its points?", "Leave"
        ):
            return False
        self._saved_landmarks = observation.landmarks
        self._mark_document_saved()
        return True

    def _show_loaded_photo(self, outcome: tuple[FaceObservation, FaceAgeError | None]) -> None:
        observation, sidecar_error = outcome
        if isinstance(sidecar_error, LandmarksOutOfBoundsError) and dialogs.ask_confirmation(
            self.thumbnail_strip, str(sidecar_error), "Load anyway"
        ):
            observation, sidecar_error = (
                select_landmarked_face(replace(observation, landmarks=sidecar_error.landmarks)),
                None,
            )
        if sidecar_error and observation.path:
            self.sidecars.record_outcome(observation.path, sidecar_error)
        if sidecar_error and not isinstance(sidecar_error, LandmarksOutOfBoundsError):
            self._session.report_error(f"{sidecar_error}. The landmarks were found automatically instead.")
        if self.save_if_changed():  # again, for what was changed while this photo loaded
            self._open_with_history(observation)
        self._sync_with_session(is_new_document=False)
        self._controller.editor.setFocus()

    def _open_with_history(self, observation: FaceObservation) -> None:
        """Store the open photo's undo history, and open `observation` with its own."""
        current = self._controller.observation
        if current and current.path and self._is_reviewing_directory() and len(self._session.visit.observations) == 1:
            self._histories[current.path] = PhotoHistory.from_document(self._session.document)
        history = self._histories.get(observation.path) if observation.path else None
        if history and history.matches_last_step(observation.landmarks):
            visit = Visit((history.create_observation(observation, 0),), is_stale=True)
            self._pending_replay = visit, history
        else:
            visit, self._pending_replay = Visit((observation,), is_stale=True), None
        self._session.open_visit(visit)

    def _replay_history(self) -> None:
        pending_replay, self._pending_replay = self._pending_replay, None
        if pending_replay and pending_replay[0].id == self._session.visit.id:
            pending_replay[1].replay_steps(self._session.document)

    def _sync_with_session(self, is_new_document: bool = True) -> None:
        observation = self._controller.observation
        if is_new_document:
            self._saved_landmarks = observation.landmarks if observation else None
        if observation and observation.path and self._is_reviewing_directory():
            self._select_thumbnail(self.model.photo_paths.index(observation.path))
        else:
            self.thumbnail_strip.clearSelection()
        self.changed.emit()

    def _select_thumbnail(self, index: int) -> None:
        self._current_index = index
        self.thumbnail_strip.setCurrentIndex(self.model.index(index))
