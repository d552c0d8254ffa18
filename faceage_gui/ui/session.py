"""The open document, the operations that change it, and background tasks."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from faceage_gui.core.errors import FaceAgeError, Progress
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.document.history import Document
from faceage_gui.document.state import Project, Visit, Workspace
from faceage_gui.ui.viewport_model import RenderStyle, ViewportModel
from faceage_gui.ui.workers import CoalescingWorker, ErrorCallback, SuccessCallback, Task, TaskManager, WorkerPool

if TYPE_CHECKING:
    from faceage_gui.pipeline.evaluator import HeadEvaluator
    from faceage_gui.pipeline.project_evaluator import ProjectEvaluator
    from faceage_gui.ui.session_models import SessionModelSet
    from faceage_gui.ui.views.image_pyramid import ImagePyramid

LARGE_PHOTO_BYTES = 20_000_000

logger = logging.getLogger(__name__)


def get_image_pyramids(visit: Visit, build_levels: bool = False) -> list[ImagePyramid]:
    """Return the pyramids of `visit`'s photos, which views share while referenced. `build_levels` is slow."""
    from faceage_gui.ui.views.image_pyramid import get_image_pyramid

    pyramids = [get_image_pyramid(observation.photo.image) for observation in visit.observations]
    return [pyramid.build_levels() for pyramid in pyramids] if build_levels else pyramids


def _choose_workspace(document: Document, current_workspace: Workspace) -> Workspace:
    """Return the workspace in which `document` opens: a project's own, or for a photo with a head the current one."""
    visit, stored_workspace = document.visit, document.project.workspace
    if visit.observations and not visit.can_fit:
        return Workspace.DELINEATE
    if document.path or stored_workspace is not Workspace.AGE:  # a recovered project has no path
        return stored_workspace
    return Workspace.DELINEATE if visit.observations and visit.reconstruction is None else current_workspace


def _differs_only_in_pose(visit: Visit, other: Visit) -> bool:
    return all(
        getattr(visit, field.name) is getattr(other, field.name) for field in fields(Visit) if field.name != "pose"
    )


class Session(QObject):
    """`visit` changes immediately; `evaluator` follows once computed, and never belongs to another document."""

    visit_changed = Signal(object)
    evaluator_changed = Signal(object)
    workspace_changed = Signal(object)
    view_requested = Signal(str)
    commit_requested = Signal()
    """Controls must commit the text that has been typed into them."""
    document_opened = Signal()
    about_to_close_document = Signal()
    """Emitted before the user is asked about unsaved changes."""
    about_to_close = Signal()
    directory_dropped = Signal(object)
    open_requested = Signal(object)
    visit_open_requested = Signal(object)
    face_selection_requested = Signal(int)
    """The face's number in `pipeline.subjects.list_faces`."""
    group_ageing_requested = Signal(float)
    """The years to add to every subject's present age."""
    status_posted = Signal(str)
    error_reported = Signal(str, bool)
    """The message, and whether the error is unexpected (not a `FaceAgeError`)."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.viewport_model = ViewportModel(self)
        self.viewport_model.style_changed.connect(self._on_style_changed)
        self.document = Document(Project.from_visit(Visit()))
        self.project_evaluator: ProjectEvaluator | None = None
        self._worker_pool = WorkerPool(self)
        self.tasks = TaskManager(self._worker_pool)
        self._latest_evaluator: ProjectEvaluator | None = None
        self._evaluation_worker = self.create_coalescing_worker(self._publish_evaluator)
        self._refit: tuple[Visit, Task] | None = None
        self._photo_change_task: Task | None = None
        self._image_pyramids: list[ImagePyramid] = []

    @cached_property
    def models(self) -> SessionModelSet:
        from faceage_gui.ui.session_models import SessionModelSet  # slow to import

        return SessionModelSet()

    @property
    def evaluator(self) -> HeadEvaluator | None:
        """The evaluator of the selected visit."""
        return self.project_evaluator.head if self.project_evaluator else None

    @property
    def project(self) -> Project:
        return self.document.project

    @property
    def visit(self) -> Visit:
        return self.document.visit

    @property
    def workspace(self) -> Workspace:
        return self.project.workspace

    @property
    def is_idle(self) -> bool:
        return not self._worker_pool.is_busy

    def request_open(self, paths: Sequence[Path]) -> None:
        """Open a project, or photos of one person, after asking about unsaved work."""
        self.open_requested.emit(list(paths))

    def open_visit(self, visit: Visit, confirm_unsaved: bool = True) -> None:
        if confirm_unsaved:
            self.visit_open_requested.emit(visit)
        else:
            self.set_document(Document(Project.from_visit(visit)))

    def set_document(self, document: Document) -> None:
        """Replace the open document, cancelling its non-persistent tasks."""
        for task in self.tasks.running:
            if not task.is_persistent:
                task.request_cancel()
        document.set_workspace(_choose_workspace(document, self.workspace))
        self.document = document
        self._clear_evaluators()
        self.document_opened.emit()
        self._on_project_changed()

    def preview_visit(self, visit: Visit) -> None:
        if visit.observations and visit.id in self.project.visits:  # a drag can outlast its document
            self.document.set_preview(self.project.replace_visit(visit))
            self._on_project_changed()

    def commit_visit(self, label: str, visit: Visit) -> None:
        """Record an undo step, unless only the pose changed outside the Age workspace: that is a change of view."""
        if not visit.observations or visit.id not in self.project.visits:
            return
        if self.workspace is not Workspace.AGE and _differs_only_in_pose(
            visit, self.document.current_step.project.selected_visit
        ):
            self.document.set_view(visit.selected_index, visit.pose)
        else:
            self.document.commit_step(label, self.project.replace_visit(visit))
        self._on_project_changed()

    def commit_project(self, label: str, project: Project) -> None:
        """Record one undo step that may change several subjects."""
        self.document.commit_step(label, project)
        self._on_project_changed()

    def add_subjects(self, visits: Sequence[Visit]) -> None:
        """Add a subject for each of the fitted `visits` that is new, without an undo step."""
        for visit in visits:
            if visit.id not in self.project.visits:
                self.document.add_subject(visit)
        self._on_project_changed()

    def select_visit(self, visit_id: str, observation_index: int) -> None:
        """Select another subject's visit and one of its photos, without an undo step."""
        self.commit_pending_input()
        self.document.select_visit(visit_id)
        if observation_index != self.visit.selected_index:
            self.document.select_observation(observation_index)
        self._on_project_changed()

    def commit_pending_input(self) -> None:
        """Commit typed text. Call before the document is saved, exported or closed, or the view is switched."""
        self.commit_requested.emit()

    def set_workspace(self, workspace: Workspace) -> None:
        if workspace is not self.workspace:
            self.commit_pending_input()
            self.document.set_workspace(workspace)
            self._on_project_changed()
            self.workspace_changed.emit(workspace)

    def set_view(self, selected_index: int, pose: Pose | None) -> None:
        """Show the photo at `selected_index` in `pose`, without an undo step."""
        self.commit_pending_input()
        self.document.set_view(selected_index, pose)
        self._on_project_changed()

    def cancel_preview(self) -> None:
        """End a drag with no change."""
        self.document.discard_preview()
        self._on_project_changed()

    def undo_step(self) -> None:
        self.commit_pending_input()
        self.document.undo_step()
        self._on_project_changed()

    def redo_step(self) -> None:
        self.commit_pending_input()
        self.document.redo_step()
        self._on_project_changed()

    def select_photo(self, index: int) -> None:
        if index != self.visit.selected_index and 0 <= index < len(self.visit.observations):
            self.commit_pending_input()
            self.document.select_observation(index)
            self._on_project_changed()

    def run_task(
        self,
        label: str,
        function: Callable[[Progress], Any],
        on_success: SuccessCallback | None = None,
        on_error: ErrorCallback | None = None,
        is_persistent: bool = False,
    ) -> Task:
        """Run `function` with progress and Cancel. Unless `is_persistent`, opening another document cancels it."""
        return self.tasks.start_task(Task(label, is_persistent), function, on_success, on_error or self.report_error)

    def release_memory(self) -> None:
        """Clear the stage caches of large photos before a memory-intensive task. They are recomputed on demand."""
        if self.project_evaluator and any(
            observation.photo.image.nbytes > LARGE_PHOTO_BYTES for observation in self.visit.observations
        ):
            self.project_evaluator.clear_cache()

    def run_export(self, path: Path, write: Callable[[ProjectEvaluator, Path, Progress], object]) -> None:
        """Call `write` in the background on a snapshot of the project, refitting stale visits first."""
        from faceage_gui.pipeline.fitting import fit_stale_visits
        from faceage_gui.pipeline.project_evaluator import ProjectEvaluator

        self.commit_pending_input()
        project, heads = self.project, self.project_evaluator.heads if self.project_evaluator else None
        self.release_memory()

        def run_job(progress: Progress) -> None:
            write(
                ProjectEvaluator(self.models, fit_stale_visits(self.models, project, progress), heads), path, progress
            )

        self.run_task(
            f"Exporting {path.name}", run_job, lambda _: self.show_status(f"Exported {path}"), is_persistent=True
        )

    def create_coalescing_worker(
        self, on_success: SuccessCallback, on_error: ErrorCallback | None = None
    ) -> CoalescingWorker:
        """Create a worker without progress display, whose jobs are discarded when another document opens."""
        worker = CoalescingWorker(self._worker_pool, on_success, on_error or self.report_error)
        self.document_opened.connect(lambda: worker.discard_jobs())
        return worker

    def show_status(self, text: str) -> None:
        self.status_posted.emit(text)

    def report_error(self, error: BaseException | str) -> None:
        is_unexpected = not isinstance(error, FaceAgeError | str)
        if isinstance(error, BaseException) and is_unexpected:
            logger.error("Unexpected error", exc_info=error)
        self.error_reported.emit(f"{type(error).__name__}: {error}" if is_unexpected else str(error), is_unexpected)

    def close(self) -> None:
        self.about_to_close.emit()
        for task in self.tasks.running:
            task.request_cancel()
        self._worker_pool.close()

    def start_refit(self) -> None:
        """Refit to the current landmarks, restarting any previous or cancelled refit."""
        from faceage_gui.pipeline.fitting import fit_visit

        requested_visit = self._find_stale_visit() or self.visit

        def apply_fit(fitted_visit: Visit) -> None:
            self.document.apply_fit(requested_visit, fitted_visit)
            self._on_project_changed()

        self._cancel_refit()
        self._refit = (
            requested_visit,
            self.run_task("Fitting", lambda progress: fit_visit(self.models, requested_visit, progress), apply_fit),
        )

    def change_photos(
        self, label: str, change: Callable[[Visit, Progress], Visit], confirm: Callable[[Visit], bool] | None = None
    ) -> None:
        """Apply `change` to the photos or their faces and refit in the background, as one undo step.

        `confirm` receives the fitted visit, and returns whether to keep it.
        """
        from faceage_gui.pipeline.fitting import fit_visit
        from faceage_gui.pipeline.subjects import remove_duplicate_subjects

        requested_visit = self.visit

        def run_job(progress: Progress) -> tuple[Visit, object]:
            fitted_visit = fit_visit(self.models, change(requested_visit, progress), progress)
            return fitted_visit, get_image_pyramids(fitted_visit, build_levels=True)

        def on_success(job_output: tuple[Visit, object]) -> None:
            fitted_visit, _ = job_output
            if (confirm and not confirm(fitted_visit)) or requested_visit.id not in self.project.visits:
                return
            visit = self.project.visits[requested_visit.id].replace_fit(fitted_visit)
            if fitted_visit.age is not requested_visit.age:
                visit = replace(visit, age=fitted_visit.age, edits=fitted_visit.edits)
            visit = replace(visit, selected_index=fitted_visit.selected_index, pose=None)
            project = remove_duplicate_subjects(self.project.replace_visit(visit))
            if len(project.subjects) < len(self.project.subjects):
                self.commit_project(label, project)
            else:
                self.commit_visit(label, visit)

        if self._photo_change_task:
            self._photo_change_task.request_cancel()
        self._photo_change_task = self.run_task(label, run_job, on_success)

    def _find_stale_visit(self) -> Visit | None:
        """Return a visit that needs a fit, preferring the selected one."""
        return next((visit for visit in (self.visit, *self.project.visits.values()) if visit.needs_fit), None)

    def _cancel_refit(self) -> None:
        if self._refit:
            self._refit[1].request_cancel()
        self._refit = None

    def _on_project_changed(self) -> None:
        visit = self.visit
        self._image_pyramids = get_image_pyramids(visit)
        if self._refit:
            requested, current = self._refit[0], self.project.visits.get(self._refit[0].id)
            if current is None or current.observations is not requested.observations:
                self._cancel_refit()
        if self._find_stale_visit() and not self._refit and not self.document.is_previewing:
            self.start_refit()
        if visit.reconstruction:
            self._start_evaluation()
        else:
            self._clear_evaluators()
        self.visit_changed.emit(visit)

    def _start_evaluation(self) -> None:
        from faceage_gui.pipeline.project_evaluator import ProjectEvaluator

        self._latest_evaluator = ProjectEvaluator(
            self.models, self.project, self._latest_evaluator.heads if self._latest_evaluator else None
        )
        self._evaluation_worker.submit_job(
            partial(
                self._latest_evaluator.precompute_stages, include_albedo=self.viewport_model.style is RenderStyle.RELIT
            )
        )

    def _on_style_changed(self, style: RenderStyle) -> None:
        if style is RenderStyle.RELIT and self.visit.reconstruction:
            self._start_evaluation()

    def _clear_evaluators(self) -> None:
        self._evaluation_worker.discard_jobs()
        self.project_evaluator = self._latest_evaluator = None
        self.viewport_model.clear_overlays()

    def _publish_evaluator(self, evaluator: ProjectEvaluator) -> None:
        self.project_evaluator = evaluator
        self.evaluator_changed.emit(evaluator.head)
