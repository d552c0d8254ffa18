"""The immutable state: a project has subjects, a subject has visits, and a visit has observations."""

import datetime
import secrets
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.editing.plan import Planning
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.geometry.camera import Pose
from faceage_gui.core.landmarks.scheme import Landmarks

if TYPE_CHECKING:  # these bring in numba and OpenCV, which the window does not wait for
    from faceage_gui.core.ageing.estimator import AgeEstimate
    from faceage_gui.core.detection.detection import Detection
    from faceage_gui.core.head.mesh import HeadMesh
    from faceage_gui.core.matting.mattes import Mattes
    from faceage_gui.core.parsing.parser import FaceParsing
    from faceage_gui.core.parsing.strokes import MaskStroke
    from faceage_gui.core.texturing.bake import Texture
    from faceage_gui.document.photo import ProjectPhoto

MIN_MANUAL_LANDMARK_COUNT = 3


def generate_id() -> str:
    return secrets.token_hex(8)


class Workspace(StrEnum):
    AGE = "age"
    PLAN = "plan"
    DELINEATE = "delineate"


@dataclass(frozen=True, eq=False)
class FaceObservation:
    """One subject's face in one photo. `detection` is one of `detections`, unless it was found from clicked points."""

    photo: ProjectPhoto
    detection: Detection | None = None
    landmarks: Landmarks | None = None
    mask_strokes: tuple[MaskStroke, ...] = ()

    @property
    def detections(self) -> tuple[Detection, ...]:
        return self.photo.detections

    @property
    def path(self) -> Path | None:
        return self.photo.path

    @property
    def fit_input(self) -> FitInput:
        """Without a parsing."""
        photo, others = self.photo, tuple(each for each in self.detections if each is not self.detection)
        return FitInput(photo.image, self.detection, self.landmarks, photo.focal_length, other_detections=others)

    @property
    def image_size(self) -> tuple[int, int]:
        height, width = self.photo.image.shape[:2]
        return width, height

    @property
    def can_fit(self) -> bool:
        """Whether there is a detection, or enough manual landmarks that are anchored to the head."""
        if self.detection or self.landmarks is None or self.landmarks.scheme.anchors is None:
            return self.detection is not None
        is_anchored = np.isfinite(self.landmarks.scheme.anchors.weights).all(axis=1)
        return int((self.landmarks.is_manual & is_anchored).sum()) >= MIN_MANUAL_LANDMARK_COUNT


@dataclass(frozen=True, eq=False)
class ObservationParsing:
    """The parsing around `face_box` (4,) in `photo`: the network's, and that with the mask strokes applied."""

    photo: ProjectPhoto
    face_box: FloatArray
    automatic: FaceParsing
    corrected: FaceParsing


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """The fit, at adult size, and what was derived from it.

    mattes, parsings: one for each view. They are not stored: `pipeline.opening` computes them after reading.
    model_checksum: identifies the head model that the fit's coefficients belong to.
    """

    fit: Fit
    mesh: HeadMesh
    texture: Texture
    mattes: tuple[Mattes, ...]
    age_estimate: AgeEstimate
    model_checksum: str
    parsings: tuple[ObservationParsing, ...] = ()


@dataclass(frozen=True, eq=False)
class Visit:
    """One subject on one date: the observations, their reconstruction and the settings.

    observations: the main photo first. Those without a face, of which the fit has no view, come last.
    is_stale: the landmarks or mask strokes have changed since the head was fitted.
    selected_index: the observation that is displayed.
    pose: None is as photographed.
    """

    observations: tuple[FaceObservation, ...] = ()
    reconstruction: Reconstruction | None = None
    is_stale: bool = False
    selected_index: int = 0
    edits: Planning = field(default_factory=Planning)
    age: AgeSettings = field(default_factory=AgeSettings)
    pose: Pose | None = None
    date: datetime.date | None = None
    id: str = field(default_factory=generate_id)

    @property
    def fitted_observations(self) -> tuple[FaceObservation, ...]:
        """One for each view of the fit."""
        return self.observations[: len(self.reconstruction.fit.views)] if self.reconstruction else ()

    @property
    def needs_fit(self) -> bool:
        return self.is_stale and self.can_fit

    @property
    def selected_observation(self) -> FaceObservation:
        return self.observations[self.selected_index]

    @property
    def can_fit(self) -> bool:
        return any(observation.can_fit for observation in self.observations)

    @property
    def view_index(self) -> int:
        """The fit's view of the selected photo, or of the main photo if that one has no face."""
        return self.selected_index if self.selected_index < len(self.fitted_observations) else 0

    @property
    def effective_pose(self) -> Pose:
        """`pose`, or else the photo's own."""
        return self.pose or (
            self.reconstruction.fit.views[self.view_index].camera.pose if self.reconstruction else Pose()
        )

    @property
    def name(self) -> str:
        """The main photo's name, without its extension."""
        return Path(self.observations[0].photo.name).stem if self.observations else ""

    def replace_observation(self, observation: FaceObservation, index: int | None = None) -> Visit:
        index = self.selected_index if index is None else index
        return replace(
            self, observations=(*self.observations[:index], observation, *self.observations[index + 1 :]), is_stale=True
        )

    def replace_landmarks(self, landmarks: Landmarks, index: int | None = None) -> Visit:
        observation = self.observations[self.selected_index if index is None else index]
        return self.replace_observation(replace(observation, landmarks=landmarks), index)

    def add_mask_stroke(self, stroke: MaskStroke, index: int | None = None) -> Visit:
        observation = self.observations[self.selected_index if index is None else index]
        return self.replace_observation(replace(observation, mask_strokes=(*observation.mask_strokes, stroke)), index)

    def replace_fit(self, fitted_visit: Visit) -> Visit:
        """Return these settings with the reconstruction and the possibly reordered observations of `fitted_visit`."""
        selected_index = next(
            (i for i, p in enumerate(fitted_visit.observations) if p.photo is self.selected_observation.photo), 0
        )
        return replace(
            self,
            observations=fitted_visit.observations,
            reconstruction=fitted_visit.reconstruction,
            is_stale=fitted_visit.is_stale,
            selected_index=selected_index,
        )


@dataclass(frozen=True, eq=False)
class Subject:
    """One person, with at least one visit."""

    visits: tuple[Visit, ...]
    id: str = field(default_factory=generate_id)


@dataclass(frozen=True, eq=False)
class Project:
    """Subjects, the selection and the workspace. Visit ids are unique across subjects, so one id selects both."""

    subjects: tuple[Subject, ...]
    selected_visit_id: str
    workspace: Workspace = Workspace.AGE

    @staticmethod
    def from_visit(visit: Visit) -> Project:
        return Project((Subject((visit,)),), visit.id)

    @cached_property
    def visits(self) -> dict[str, Visit]:
        """Every subject's visits, by id."""
        return {visit.id: visit for subject in self.subjects for visit in subject.visits}

    @cached_property
    def photos(self) -> dict[str, ProjectPhoto]:
        """The photos that the observations refer to, by id."""
        return {each.photo.id: each.photo for visit in self.visits.values() for each in visit.observations}

    @property
    def selected_visit(self) -> Visit:
        return self.visits[self.selected_visit_id]

    @property
    def selected_subject(self) -> Subject:
        return next(subject for subject in self.subjects if self.selected_visit in subject.visits)

    def select_visit(self, visit_id: str) -> Project:
        return replace(self, selected_visit_id=self.visits[visit_id].id)

    def replace_visit(self, visit: Visit) -> Project:
        """Replace the visit that has `visit.id`. Raise `KeyError` if there is none."""
        previous = self.visits[visit.id]
        subjects = tuple(
            replace(subject, visits=tuple(visit if each is previous else each for each in subject.visits))
            for subject in self.subjects
        )
        return replace(self, subjects=subjects)

    def add_subject(self, subject: Subject) -> Project:
        return replace(self, subjects=(*self.subjects, subject))

    def add_visit(self, subject_id: str, visit: Visit) -> Project:
        """Append `visit` to the subject that has `subject_id`. Raise `KeyError` if there is none."""
        subjects = {subject.id: subject for subject in self.subjects}
        subjects[subject_id] = replace(subjects[subject_id], visits=(*subjects[subject_id].visits, visit))
        return replace(self, subjects=tuple(subjects.values()))
