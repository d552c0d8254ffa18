"""Selection of a face and ageing of all faces. Either first fits the faces that have no subject."""

from PySide6.QtCore import QObject, Signal

from faceage_gui.document.state import Visit
from faceage_gui.ui.session import Session
from faceage_gui.ui.workers import Task


class SubjectController(QObject):
    pending_face_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._selection: tuple[int, Task] | None = None
        self._ageing_task: Task | None = None
        session.face_selection_requested.connect(self.select_face)
        session.group_ageing_requested.connect(self.age_everybody)
        session.tasks.changed.connect(self._on_tasks_changed)

    @property
    def pending_face_number(self) -> int | None:
        """The face that will be selected once it is fitted."""
        return self._selection[0] if self._selection and not self._selection[1].is_cancelled else None

    def select_face(self, number: int) -> None:
        from faceage_gui.pipeline.subjects import fit_face, list_faces

        session, faces = self._session, list_faces(self._session.project)
        if number == self.pending_face_number or not 1 <= number <= len(faces):
            return
        if self._selection:
            self._selection[1].request_cancel()
        face = faces[number - 1]

        def on_fitted(visit: Visit) -> None:
            session.add_subjects([visit])
            # "Age everybody" may have added the subject meanwhile. A drag in progress stays with its own subject.
            for each in list_faces(session.project):
                is_requested = each.observation.detection is face.observation.detection
                if is_requested and each.visit and not session.document.is_previewing:
                    self._select_visit(each.visit)

        if face.visit is None:
            label = f"Fitting face {number}"
            task = session.run_task(label, lambda progress: fit_face(session.models, face, progress), on_fitted)
            self._selection = number, task
        elif not face.is_selected:
            self._select_visit(face.visit)
        self.pending_face_changed.emit()

    def age_everybody(self, years: float) -> None:
        """Set every face's target age to its present age plus `years`, as one undo step."""
        from faceage_gui.pipeline.subjects import fit_faces, list_faces, offset_target_age

        session, requested_faces = self._session, list_faces(self._session.project)

        def on_fitted(outcome: tuple[list[Visit], list[str]]) -> None:
            visits, failures = outcome
            for visit in visits:
                if (previous := previous_visits.get(visit.id)) and previous is not visit:
                    session.document.apply_fit(previous, visit)
            session.add_subjects([visit for visit in visits if visit.id not in previous_visits])
            project = session.project
            for face in list_faces(project):
                if face.visit and face.visit.reconstruction:
                    project = project.replace_visit(offset_target_age(face.visit, years))
            session.commit_project("Age everybody", project)
            if failures:
                session.report_error(f"Not everybody was aged: {'; '.join(failures)}.")

        previous_visits = session.project.visits
        if self._ageing_task:
            self._ageing_task.request_cancel()
        self._ageing_task = session.run_task(
            "Ageing everybody", lambda progress: fit_faces(session.models, requested_faces, progress), on_fitted
        )

    def _select_visit(self, visit: Visit) -> None:
        from faceage_gui.pipeline.subjects import choose_observation_index

        displayed_photo = self._session.visit.selected_observation.photo
        self._session.select_visit(visit.id, choose_observation_index(visit, displayed_photo))

    def _on_tasks_changed(self) -> None:
        if self._selection and self._selection[1] not in self._session.tasks.running:
            self._selection = None
            self.pending_face_changed.emit()
