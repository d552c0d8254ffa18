"""Records of a project's detections, landmarks and mask strokes. `project` has their version and migrations."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.strokes import MaskStroke
from faceage_gui.io.schemas.template import LandmarkSchemeRecord, decode_landmark_scheme, encode_landmark_scheme

MASK_LABELS = ("background", "skin", "hair", "beard", "headwear", "eyewear", "clothes")
"""The stored name of each `FaceClass`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DetectionRecord:
    box: np.ndarray
    key_points: np.ndarray
    score: float
    points: np.ndarray | None
    person: np.ndarray
    person_to_photo: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class LandmarksRecord:
    scheme: LandmarkSchemeRecord
    points: np.ndarray
    placed: np.ndarray
    hidden: np.ndarray | None
    automatic: np.ndarray | None
    doubt: np.ndarray | None


@dataclass(frozen=True, eq=False, kw_only=True)
class MaskStrokeRecord:
    label: str
    radius: float
    points: np.ndarray


def encode_mask_stroke(stroke: MaskStroke) -> MaskStrokeRecord:
    return MaskStrokeRecord(label=MASK_LABELS[stroke.face_class], radius=float(stroke.radius), points=stroke.points)


def decode_mask_stroke(record: MaskStrokeRecord) -> MaskStroke:
    return MaskStroke(FaceClass(MASK_LABELS.index(record.label)), record.radius, record.points)


def encode_detection(detection: Detection) -> DetectionRecord:
    return DetectionRecord(
        box=detection.box,
        key_points=detection.keypoints,
        score=detection.score,
        points=detection.points,
        person=detection.person_mask,
        person_to_photo=detection.mask_to_photo,
    )


def decode_detection(record: DetectionRecord) -> Detection:
    return Detection(
        box=record.box,
        keypoints=record.key_points,
        score=record.score,
        points=record.points,
        person_mask=record.person,
        mask_to_photo=record.person_to_photo,
    )


def encode_landmarks(landmarks: Landmarks) -> LandmarksRecord:
    return LandmarksRecord(
        scheme=encode_landmark_scheme(landmarks.scheme),
        points=landmarks.points,
        placed=landmarks.is_manual,
        hidden=landmarks.occlusion_mask,
        automatic=landmarks.automatic_points,
        doubt=landmarks.uncertainty,
    )


def decode_landmarks(record: LandmarksRecord) -> Landmarks:
    return Landmarks(
        scheme=decode_landmark_scheme(record.scheme),
        points=record.points,
        is_manual=record.placed,
        occlusion_mask=record.hidden,
        automatic_points=record.automatic,
        uncertainty=record.doubt,
    )
