"""Warms caches and kernels while the window is idle, ahead of the first open and the first slider drag."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from faceage_gui.core.errors import Cancelled
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.document.state import Project, Reconstruction
from faceage_gui.runtime.process import trim_heap
from faceage_gui.ui.session import Session

if TYPE_CHECKING:
    from faceage_gui.pipeline.project_evaluator import ProjectEvaluator

IDLE_DELAY_MS = 250
_TRIAL_AGE_YEARS = 75.5
_TRIAL_POSE = Pose(5.0)


class Preloader(QObject):
    """Ignores errors: the foreground task raises and reports the same ones."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._worker = session.create_coalescing_worker(lambda _: None, lambda _: None)
        self._preloaded_reconstruction: Reconstruction | None = None
        self._has_preloaded_sample = self._is_closing = False
        self._timer = QTimer(self, singleShot=True, interval=IDLE_DELAY_MS)
        self._timer.timeout.connect(self._start_preload)
        session.evaluator_changed.connect(self.schedule_preload)
        session.about_to_close.connect(self._on_close)
        session.document_opened.connect(self._invalidate_preload)
        session.tasks.changed.connect(self._invalidate_preload)  # a task may have cleared the caches

    def schedule_preload(self) -> None:
        self._timer.start()

    def _invalidate_preload(self) -> None:
        if self._preloaded_reconstruction:
            self._preloaded_reconstruction = None
            self.schedule_preload()

    def _on_close(self) -> None:
        self._is_closing = True

    def _start_preload(self) -> None:
        session, evaluator = self._session, self._session.project_evaluator
        if session.tasks.running or session.document.is_previewing:
            self._timer.start()
        elif (
            evaluator
            and evaluator.head.reconstruction is not self._preloaded_reconstruction
            and not evaluator.visit.is_stale
        ):
            self._preloaded_reconstruction = evaluator.head.reconstruction
            self._worker.submit_job(lambda: self._warm_caches(evaluator, evaluator.head.reconstruction))
        elif not (evaluator or self._has_preloaded_sample):
            self._worker.submit_job(self._preload_sample)
        self._has_preloaded_sample |= not self._timer.isActive()

    def _raise_if_cancelled(self, reconstruction: Reconstruction | None) -> None:
        session = self._session
        if self._is_closing or session.tasks.running or session.visit.reconstruction is not reconstruction:
            raise Cancelled

    def _preload_sample(self) -> None:
        """Run the sample through every stage, which loads the kernels or, on the first run, compiles them."""
        from faceage_gui.pipeline.opening import SAMPLE_PATH, open_photos
        from faceage_gui.pipeline.project_evaluator import ProjectEvaluator

        models = self._session.models
        visit = open_photos(models, [SAMPLE_PATH], progress=lambda *_: self._raise_if_cancelled(None))
        self._warm_caches(ProjectEvaluator(models, Project.from_visit(visit)), None)

    def _warm_caches(self, evaluator: ProjectEvaluator, open_reconstruction: Reconstruction | None) -> None:
        from faceage_gui.core.render.draw import compute_visibility
        from faceage_gui.ui.views.result import render_preview

        visit = evaluator.visit
        compute_visibility(
            evaluator.head.edited_vertices[:1],
            evaluator.head.edited_vertices,
            evaluator.head.mesh.triangles,
            evaluator.head.camera,
        )  # overlays call it while painting
        for trial_visit in (
            replace(visit, age=replace(visit.age, target=_TRIAL_AGE_YEARS)),
            replace(visit, pose=_TRIAL_POSE),
        ):
            self._raise_if_cancelled(open_reconstruction)
            render_preview(evaluator.replace_visit(trial_visit))
        if open_reconstruction:
            evaluator.head.get_age_transformer().warm_caches(
                visit.age, lambda *_: self._raise_if_cancelled(open_reconstruction)
            )
        trim_heap()
