"""A photo's landmark undo history, kept while other photos of its directory are open."""

from copy import copy
from dataclasses import dataclass, replace

from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.document.history import Document
from faceage_gui.document.state import FaceObservation
from faceage_gui.workflows.annotation import has_same_annotations, has_same_points


@dataclass(frozen=True, eq=False)
class _LandmarkStep:
    label: str
    detection: Detection | None
    landmarks: Landmarks


@dataclass(frozen=True, eq=False)
class PhotoHistory:
    """The steps up to the current one. It holds no image or reconstruction, so thousands fit in memory."""

    steps: tuple[_LandmarkStep, ...]

    @staticmethod
    def from_document(document: Document) -> PhotoHistory:
        cursor, steps = copy(document), list[_LandmarkStep]()
        while True:
            observation = cursor.visit.observations[0]
            if observation.landmarks:
                if steps and has_same_annotations(observation.landmarks, steps[-1].landmarks):
                    steps[-1] = replace(steps[-1], label=cursor.current_step.label)
                else:
                    steps.append(_LandmarkStep(cursor.current_step.label, observation.detection, observation.landmarks))
            if cursor.undo_label is None:
                return PhotoHistory(tuple(reversed(steps)))
            cursor.undo_step()

    def matches_last_step(self, landmarks: Landmarks | None) -> bool:
        """Whether the last step has the points of `landmarks`. It does not if another program edited the sidecar."""
        return len(self.steps) > 1 and landmarks is not None and has_same_points(self.steps[-1].landmarks, landmarks)

    def create_observation(self, observation: FaceObservation, step_index: int) -> FaceObservation:
        step = self.steps[step_index]
        index = next((i for i, face in enumerate(observation.detections) if _is_same_face(face, step.detection)), None)
        detection = step.detection if index is None else observation.detections[index]
        return replace(observation, detection=detection, landmarks=step.landmarks)

    def replay_steps(self, document: Document) -> None:
        """Commit all steps but the first to `document`, which was opened at the first, and mark it as saved."""
        for index, step in enumerate(self.steps[1:], 1):
            visit = document.visit
            visit = visit.replace_observation(self.create_observation(visit.selected_observation, index))
            document.commit_step(step.label, document.project.replace_visit(visit))
        document.saved_step = document.current_step


def _is_same_face(detection: Detection, other: Detection | None) -> bool:
    return other is not None and bool((detection.box == other.box).all())
