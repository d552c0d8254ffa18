"""The open project and its undo history."""

from dataclasses import dataclass, replace
from pathlib import Path

from faceage_gui.core.geometry.camera import Pose
from faceage_gui.document.state import Project, Subject, Visit, Workspace

MAX_UNDO_STEP_COUNT = 200
MAX_RECONSTRUCTION_COUNT = 8
"""Per visit. Each takes about 10 MB, and every landmark correction creates one."""


@dataclass(eq=False)
class UndoStep:
    label: str
    project: Project
    changed_visit_ids: tuple[str, ...] = ()


class Document:
    """A list of projects that share their unchanged parts, so that a step costs only what it changed."""

    def __init__(self, project: Project, path: Path | None = None) -> None:
        self.path = path
        self.file_version: str | None = None
        """The version of `path` that was last read or written."""
        self._steps = [UndoStep("Open", project)]
        self._index = 0
        self._preview: Project | None = None
        self.saved_step: UndoStep | None = self.current_step

    @property
    def current_step(self) -> UndoStep:
        return self._steps[self._index]

    @property
    def project(self) -> Project:
        return self._preview or self.current_step.project

    @property
    def visit(self) -> Visit:
        return self.project.selected_visit

    @property
    def is_previewing(self) -> bool:
        return self._preview is not None

    @property
    def is_modified(self) -> bool:
        if self.saved_step is not self.current_step:
            return True
        # Without a project file, the saved step was saved to a sidecar, which holds only the selected face.
        changed_ids = {visit_id for step in self._steps[: self._index + 1] for visit_id in step.changed_visit_ids}
        return self.path is None and bool(changed_ids - {self.project.selected_visit_id})

    @property
    def undo_label(self) -> str | None:
        return self.current_step.label if self._index else None

    @property
    def redo_label(self) -> str | None:
        return self._steps[self._index + 1].label if self._index + 1 < len(self._steps) else None

    def set_preview(self, project: Project) -> None:
        """Show `project` during a drag, without recording an undo step."""
        self._preview = project

    def commit_step(self, label: str, project: Project) -> None:
        self._preview = None
        previous_visits = self.project.visits
        changed_ids = tuple(key for key, visit in project.visits.items() if visit is not previous_visits.get(key))
        self._steps = [*self._steps[: self._index + 1], UndoStep(label, project, changed_ids)][-MAX_UNDO_STEP_COUNT:]
        self._index = len(self._steps) - 1

    def discard_preview(self) -> None:
        self._preview = None

    def undo_step(self) -> None:
        self._set_index(self._index - 1)

    def redo_step(self) -> None:
        self._set_index(self._index + 1)

    def _set_index(self, index: int) -> None:
        """Move to the adjacent step `index`. Keep the selection, unless the step changed only other visits."""
        self._preview = None
        if not 0 <= index < len(self._steps):
            return
        selected_id, changed_ids = (
            self.project.selected_visit_id,
            self._steps[max(index, self._index)].changed_visit_ids,
        )
        self._index = index
        visit_id = selected_id if selected_id in changed_ids or not changed_ids else changed_ids[0]
        if visit_id != self.project.selected_visit_id and visit_id in self.project.visits:
            self.select_visit(visit_id)

    def add_subject(self, visit: Visit) -> None:
        """Add a subject for the face of `visit` to every step in which it has none. This is not an undo step."""
        observation, subject = visit.observations[0], Subject((visit,))

        def update_project(project: Project) -> Project:
            detections = (each.detection for other in project.visits.values() for each in other.observations)
            is_available = observation.photo.id in project.photos and observation.detection not in detections
            return project.add_subject(subject) if is_available else project

        for step in self._steps:
            step.project = update_project(step.project)
        if self._preview:
            self._preview = update_project(self._preview)

    def select_visit(self, visit_id: str) -> None:
        """Select a visit, and thereby its subject. This is not an undo step."""
        self._preview = None
        self.current_step.project = self.project.select_visit(visit_id)

    def select_observation(self, index: int) -> None:
        """Select a photo of the selected visit and reset the pose to that photo's. This is not an undo step."""
        self.set_view(index, None)

    def set_view(self, selected_index: int, pose: Pose | None) -> None:
        """Set the selected visit's photo and pose without an undo step.

        Adjacent steps with the same view and observations follow, so that undoing an edit keeps the view. A step that
        changed the pose or the observations still restores the view that preceded it.
        """
        self._preview = None
        current = self.visit
        for steps in (self._steps[self._index :], reversed(self._steps[: self._index])):
            for step in steps:
                visit = step.project.visits.get(current.id)
                if visit is None or visit.observations is not current.observations:
                    break
                if (visit.selected_index, visit.pose) != (current.selected_index, current.pose):
                    break
                step.project = step.project.replace_visit(replace(visit, selected_index=selected_index, pose=pose))

    def set_workspace(self, workspace: Workspace) -> None:
        """Set the workspace in every step, so that undo does not switch it."""
        self._preview = None
        for step in self._steps:
            step.project = replace(step.project, workspace=workspace)

    def apply_fit(self, requested_visit: Visit, fitted_visit: Visit) -> None:
        """Apply a background fit in every step where the visit is stale and has the requested observations."""

        def update_project(project: Project) -> Project:
            visit = project.visits.get(requested_visit.id)
            if visit and visit.is_stale and visit.observations is requested_visit.observations:
                return project.replace_visit(visit.replace_fit(fitted_visit))
            return project

        for step in self._steps:
            step.project = update_project(step.project)
        if self._preview:
            self._preview = update_project(self._preview)
        self._evict_reconstructions(requested_visit.id)

    def _evict_reconstructions(self, visit_id: str) -> None:
        """Mark the visit stale in distant steps, so that undo refits it. The opened and saved steps are exempt."""
        by_distance = sorted(enumerate(self._steps), key=lambda entry: abs(entry[0] - self._index))
        visits = {step: step.project.visits[visit_id] for _, step in by_distance if visit_id in step.project.visits}
        nearest = list(dict.fromkeys(visit.reconstruction for visit in visits.values()))[:MAX_RECONSTRUCTION_COUNT]
        pinned = [visit.reconstruction for step, visit in visits.items() if step in (self._steps[0], self.saved_step)]
        for step, visit in visits.items():
            if visit.reconstruction not in (*nearest, *pinned):
                step.project = step.project.replace_visit(replace(visit, reconstruction=None, is_stale=True))
