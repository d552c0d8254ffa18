"""Retrains a PPLS model in the background whenever the displayed head changes."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from faceage_gui.core.errors import Cancelled
from faceage_gui.core.ppls.settings import PplsSetting
from faceage_gui.ui.session import Session

if TYPE_CHECKING:
    from faceage_gui.core.ppls.head import HeadPoseModel
    from faceage_gui.pipeline.evaluator import HeadEvaluator


class PoseModelTrainer(QObject):
    """Trains the shape model first, which is fast, then the texture model. The previous model serves meanwhile."""

    model_updated = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.head_pose: HeadPoseModel | None = None
        self.is_training = False
        self._session = session
        self._inputs: tuple[object, ...] = ()
        self._worker = session.create_coalescing_worker(self._on_trained, self._on_error)
        session.document_opened.connect(self._clear_model)
        session.about_to_close.connect(self.cancel_training)

    def update_model(self, evaluator: HeadEvaluator, setting: PplsSetting) -> None:
        """Retrain, unless the vertices, texture, view and `setting` are unchanged."""
        inputs = (
            evaluator.edited_vertices,
            evaluator.texture,
            evaluator.fit.views[evaluator.visit.view_index],
            setting,
        )
        if not self._inputs or any(new is not old for new, old in zip(inputs, self._inputs, strict=True)):
            self._inputs, self.is_training = inputs, True
            self._start_training(
                evaluator, setting, includes_texture=not setting.has_exact_views
            )  # occlusion needs the renders anyway

    def cancel_training(self) -> None:
        """Cancel any training in progress. The next `update_model` restarts it."""
        if self.is_training:
            self._inputs, self.is_training = (), False
            self._worker.discard_jobs()

    def _clear_model(self) -> None:
        self._inputs, self.is_training, self.head_pose = (), False, None

    def _start_training(self, evaluator: HeadEvaluator, setting: PplsSetting, includes_texture: bool) -> None:
        inputs = self._inputs

        def raise_if_superseded(fraction: float, step_label: str) -> None:
            if self._inputs is not inputs:
                raise Cancelled

        def run_job() -> tuple[tuple[object, ...], HeadEvaluator, HeadPoseModel]:
            from faceage_gui.core.ppls.head import learn_head

            texture = evaluator.texture if includes_texture else None
            head_pose = learn_head(
                evaluator.model, evaluator.edited_vertices, evaluator.camera, setting, texture, raise_if_superseded
            )
            head_pose.synthesise_landmarks(
                evaluator.pose
            )  # the first calls compile, which must not happen on the GUI thread
            head_pose.model.shape.analyse(head_pose.model.shape.means[0].reshape(-1, 2), anywhere=True)
            return inputs, evaluator, head_pose

        self._worker.submit_job(run_job)

    def _on_trained(self, job_output: tuple[tuple[object, ...], HeadEvaluator, HeadPoseModel]) -> None:
        inputs, evaluator, head_pose = job_output
        if inputs is not self._inputs:
            return
        self.head_pose, self.is_training = head_pose, head_pose.model.texture is None
        if self.is_training:
            self._start_training(evaluator, head_pose.model.shape.setting, includes_texture=True)
        self.model_updated.emit()

    def _on_error(self, error: BaseException) -> None:
        self.is_training = False
        self._session.report_error(error)
