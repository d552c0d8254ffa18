"""The files in `.faceage-notes`: the parts of a photo's landmarks that other tools' formats cannot store."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.io.archive import ArchiveFormat
from faceage_gui.io.reading import BYTES_PER_MB
from faceage_gui.io.schemas.template import LandmarkSchemeRecord, decode_landmark_scheme, encode_landmark_scheme


@dataclass(frozen=True, eq=False, kw_only=True)
class NotesRecord:
    """Valid only while the sidecar has these `points`. `own_scheme` is None for an unedited bundled scheme."""

    points: np.ndarray
    placed: np.ndarray
    hidden: np.ndarray | None
    automatic: np.ndarray | None
    doubt: np.ndarray | None
    own_scheme: LandmarkSchemeRecord | None


FORMAT = ArchiveFormat(
    "FaceAge landmark notes", version=1, record_type=NotesRecord, migrations=(), max_bytes=64 * BYTES_PER_MB
)


def encode_notes(landmarks: Landmarks, include_scheme: bool = True) -> NotesRecord:
    return NotesRecord(
        points=landmarks.points,
        placed=landmarks.is_manual,
        hidden=landmarks.occlusion_mask,
        automatic=landmarks.automatic_points,
        doubt=landmarks.uncertainty,
        own_scheme=encode_landmark_scheme(landmarks.scheme) if include_scheme else None,
    )


def decode_notes(record: NotesRecord, default_scheme: LandmarkScheme) -> Landmarks:
    return Landmarks(
        scheme=default_scheme if record.own_scheme is None else decode_landmark_scheme(record.own_scheme),
        points=record.points,
        is_manual=record.placed,
        occlusion_mask=record.hidden,
        automatic_points=record.automatic,
        uncertainty=record.doubt,
    )
