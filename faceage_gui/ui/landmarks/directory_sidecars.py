"""The sidecars of the open directory: surveying their schemes, saving them, and delineating in the background."""

from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from faceage_gui.core.errors import FaceAgeError, Progress
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.io.concurrency import FileChangedError
from faceage_gui.io.landmark_files.photos import ImageSize
from faceage_gui.io.sidecar_paths import list_sidecars, lock_sidecars
from faceage_gui.pipeline.sidecars import save_sidecar
from faceage_gui.ui import dialogs
from faceage_gui.ui.landmarks.sidecar_versions import SidecarVersions, read_sidecar_versions
from faceage_gui.ui.landmarks.thumbnail_strip import DirectoryModel
from faceage_gui.ui.session import Session
from faceage_gui.ui.workers import Task
from faceage_gui.workflows.photo_directories import (
    AnnotationStatus,
    delineate_file,
    find_stem_collisions,
    map_delineation,
)
from faceage_gui.workflows.scheme_survey import (
    SidecarSummary,
    describe_mixed_schemes,
    get_scheme_label,
    summarise_sidecar,
)

_SURVEY_BATCH_SIZE = 50

type SidecarSurvey = dict[Path, SidecarSummary | FaceAgeError | None]


class DirectorySidecars(QObject):
    """Keeps the statuses in `model` up to date."""

    changed = Signal()
    delineation_finished = Signal()
    _delineated = Signal(object, object)

    def __init__(self, session: Session, model: DirectoryModel, dialog_parent: QWidget) -> None:
        super().__init__(model)
        self._session, self._model, self._dialog_parent = session, model, dialog_parent
        self._colliding_paths: set[Path] = set()
        self._scheme_labels: dict[Path, str] = {}
        self._unsurveyed_paths: list[Path] = []
        self._delineation_task: Task | None = None
        self._survey_worker = session.create_coalescing_worker(self._continue_survey)
        session.document_opened.connect(self._submit_survey)  # opening a photo discards the worker's job
        self._delineated.connect(self.record_outcome, Qt.ConnectionType.QueuedConnection)

    @property
    def scheme_warning(self) -> str:
        return describe_mixed_schemes(self._scheme_labels.values())

    def set_photos(self, statuses: dict[Path, AnnotationStatus]) -> None:
        if self._delineation_task:
            self._delineation_task.request_cancel()
        self._colliding_paths, self._scheme_labels = find_stem_collisions(statuses), {}
        self._unsurveyed_paths = [path for path, status in statuses.items() if status is not AnnotationStatus.NEW]
        self._model.set_photos(statuses)

    def save_landmarks(
        self,
        photo_path: Path,
        landmarks: Landmarks,
        image_size: ImageSize,
        is_reviewed: bool,
        expected_versions: SidecarVersions,
    ) -> tuple[Path, list[str], SidecarVersions]:
        """Call `save_sidecar` under the photo's lock and update its status. Also return the sidecars' new versions.

        Raise `FileChangedError` if the sidecars are not at `expected_versions`.
        """
        self._check_unique_stem(photo_path)
        with lock_sidecars(photo_path):
            if read_sidecar_versions(photo_path) != expected_versions:
                raise FileChangedError(f"{photo_path}: its landmarks were saved by another window or program")
            sidecar_path, warnings = save_sidecar(photo_path, landmarks, image_size, is_reviewed)
            versions = read_sidecar_versions(photo_path)
        self._model.set_status(photo_path, AnnotationStatus.REVIEWED if is_reviewed else AnnotationStatus.UNREVIEWED)
        if photo_path in self._model.statuses:
            self._scheme_labels[photo_path] = get_scheme_label(landmarks.scheme)
        self.changed.emit()
        return sidecar_path, warnings, versions

    def delineate_all(self, scheme: LandmarkScheme | None) -> None:
        """Delineate the photos that have no sidecar, in the background. Ask first if others are in another scheme."""
        if self._delineation_task in self._session.tasks.running:
            return
        photo_paths = list(self._model.photo_paths)

        def survey_sidecars(progress: Progress) -> SidecarSurvey:
            survey = {}
            for index, photo_path in enumerate(photo_paths):
                progress(index / len(photo_paths), photo_path.name)
                survey[photo_path] = summarise_sidecar(photo_path) if list_sidecars(photo_path) else None
            return survey

        self._delineation_task = self._session.run_task(
            "Delineating", survey_sidecars, lambda survey: self._confirm_delineation(survey, scheme), is_persistent=True
        )

    def _confirm_delineation(self, survey: SidecarSurvey, scheme: LandmarkScheme | None) -> None:
        self._record_survey(survey)
        label = get_scheme_label(scheme)
        mismatches = {
            photo_path: summary
            for photo_path, summary in survey.items()
            if isinstance(summary, SidecarSummary) and summary.scheme_label != label
        }
        replaceable_paths = {photo_path for photo_path, summary in mismatches.items() if not summary.has_manual_work}
        if mismatches:
            question = (
                f"Photos in another template than {label}: {len(mismatches)}. "
                f"Automatic, to be replaced: {len(replaceable_paths)}. "
                f"Placed or accepted by you, to be kept: {len(mismatches) - len(replaceable_paths)}.\n\n"
                f"Delineate the folder in {label}?"
            )
            if not dialogs.ask_confirmation(self._dialog_parent, question, "Delineate"):
                return
        self._start_delineation(
            [
                photo_path
                for photo_path, summary in survey.items()
                if summary is None or photo_path in replaceable_paths
            ],
            scheme,
        )

    def _start_delineation(self, photo_paths: list[Path], scheme: LandmarkScheme | None) -> None:
        def delineate_photo(photo_path: Path) -> SidecarSummary | FaceAgeError | None:
            self._check_unique_stem(photo_path)
            landmarks, image_size, _ = delineate_file(self._session.models, photo_path, scheme)
            with lock_sidecars(photo_path):  # any window may have saved this photo's sidecar meanwhile
                summary = summarise_sidecar(photo_path)
                if isinstance(summary, FaceAgeError) or (summary and summary.has_manual_work):
                    return summary
                save_sidecar(photo_path, landmarks, image_size, is_reviewed=False)
            return SidecarSummary(get_scheme_label(landmarks.scheme), has_manual_work=False)

        def delineate_photos(progress: Progress) -> None:
            for photo_path, outcome in map_delineation(self._session.models, photo_paths, delineate_photo, progress):
                self._delineated.emit(photo_path, outcome)

        self._delineation_task = self._session.run_task(
            "Delineating", delineate_photos, lambda _: self.delineation_finished.emit(), is_persistent=True
        )

    def _submit_survey(self) -> None:
        if photo_paths := self._unsurveyed_paths[:_SURVEY_BATCH_SIZE]:
            self._survey_worker.submit_job(
                lambda: {photo_path: summarise_sidecar(photo_path) for photo_path in photo_paths}
            )

    def _continue_survey(self, survey: SidecarSurvey) -> None:
        # A label that is already known is at least as recent as the survey's.
        self._record_survey(
            {photo_path: summary for photo_path, summary in survey.items() if photo_path not in self._scheme_labels}
        )
        self._unsurveyed_paths = [photo_path for photo_path in self._unsurveyed_paths if photo_path not in survey]
        self._submit_survey()

    def _record_survey(self, survey: SidecarSurvey) -> None:
        for photo_path, summary in survey.items():
            self._update_status(photo_path, summary)
        self.changed.emit()

    def record_outcome(self, photo_path: Path, outcome: SidecarSummary | BaseException | None) -> None:
        self._update_status(photo_path, outcome)
        self.changed.emit()

    def _update_status(self, photo_path: Path, outcome: SidecarSummary | BaseException | None) -> None:
        if isinstance(outcome, BaseException):
            self._model.set_status(photo_path, AnnotationStatus.FAILED, str(outcome))
        elif outcome and photo_path in self._model.statuses:
            self._scheme_labels[photo_path] = outcome.scheme_label
            status = self._model.statuses[photo_path]
            if status is AnnotationStatus.NEW or (
                status is not AnnotationStatus.UNREVIEWED and not outcome.is_reviewed
            ):
                self._model.set_status(photo_path, AnnotationStatus.UNREVIEWED)

    def _check_unique_stem(self, photo_path: Path) -> None:
        if photo_path in self._colliding_paths:
            raise FaceAgeError(
                f"{photo_path}: another photo has the same name, so they would share a template; rename one"
            )
