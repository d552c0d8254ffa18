"""The bundled `ageing.model`, and the `.model` files that users train."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.ageing.model import AgeingModel
from faceage_gui.core.ageing.shape.cohort import IdentityModel
from faceage_gui.core.ageing.shape.pls import PlsModel
from faceage_gui.core.ageing.shape.trajectory import AgeTrajectory, TrajectorySegment
from faceage_gui.io.archive import ArchiveFormat
from faceage_gui.io.reading import BYTES_PER_MB


@dataclass(frozen=True, eq=False, kw_only=True)
class PlsRecord:
    mean: np.ndarray
    spread: np.ndarray
    loadings: np.ndarray
    score_spread: np.ndarray
    explained: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class TrajectorySegmentRecord:
    prototype: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray
    people: np.ndarray
    bandwidths: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class AgeTrajectoryRecord:
    ages: np.ndarray
    faces: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class IdentityModelRecord:
    curve: AgeTrajectoryRecord
    keep: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class AgeingModelRecord:
    pls: PlsRecord
    pieces: tuple[TrajectorySegmentRecord, ...]
    lasting: IdentityModelRecord
    shapes: np.ndarray
    head: np.ndarray


FORMAT = ArchiveFormat(
    "FaceAge ageing model",
    version=1,
    record_type=AgeingModelRecord,
    migrations=(),
    compact=True,
    max_bytes=512 * BYTES_PER_MB,
)


def encode_pls(pls: PlsModel) -> PlsRecord:
    return PlsRecord(
        mean=pls.mean,
        spread=pls.std,
        loadings=pls.loadings,
        score_spread=pls.score_std,
        explained=pls.explained_variance_ratio,
    )


def decode_pls(record: PlsRecord) -> PlsModel:
    return PlsModel(
        mean=record.mean,
        std=record.spread,
        loadings=record.loadings,
        score_std=record.score_spread,
        explained_variance_ratio=record.explained,
    )


def encode_trajectory_segment(segment: TrajectorySegment) -> TrajectorySegmentRecord:
    return TrajectorySegmentRecord(
        prototype=segment.prototype_slope,
        slopes=segment.slopes,
        intercepts=segment.intercepts,
        people=segment.subject_counts,
        bandwidths=segment.bandwidths,
    )


def decode_trajectory_segment(record: TrajectorySegmentRecord) -> TrajectorySegment:
    return TrajectorySegment(
        prototype_slope=record.prototype,
        slopes=record.slopes,
        intercepts=record.intercepts,
        subject_counts=record.people,
        bandwidths=record.bandwidths,
    )


def encode_age_trajectory(trajectory: AgeTrajectory) -> AgeTrajectoryRecord:
    return AgeTrajectoryRecord(ages=trajectory.ages, faces=trajectory.parameters)


def decode_age_trajectory(record: AgeTrajectoryRecord) -> AgeTrajectory:
    return AgeTrajectory(ages=record.ages, parameters=record.faces)


def encode_identity_model(model: IdentityModel) -> IdentityModelRecord:
    return IdentityModelRecord(curve=encode_age_trajectory(model.mean_trajectory), keep=model.shrinkage_matrix)


def decode_identity_model(record: IdentityModelRecord) -> IdentityModel:
    return IdentityModel(mean_trajectory=decode_age_trajectory(record.curve), shrinkage_matrix=record.keep)


def encode_ageing_model(model: AgeingModel) -> AgeingModelRecord:
    return AgeingModelRecord(
        pls=encode_pls(model.pls),
        pieces=tuple(map(encode_trajectory_segment, model.segments)),
        lasting=encode_identity_model(model.identity_model),
        shapes=model.mean_shape_offsets,
        head=model.head_signature,
    )


def decode_ageing_model(record: AgeingModelRecord) -> AgeingModel:
    return AgeingModel(
        pls=decode_pls(record.pls),
        segments=tuple(map(decode_trajectory_segment, record.pieces)),
        identity_model=decode_identity_model(record.lasting),
        mean_shape_offsets=record.shapes,
        head_signature=record.head,
    )
