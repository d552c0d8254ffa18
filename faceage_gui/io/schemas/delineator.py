"""The bundled `delineator.model`."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.landmarks.cascade import CascadeStage
from faceage_gui.core.landmarks.delineator import Delineator
from faceage_gui.core.landmarks.initialiser import ShapeInitialiser
from faceage_gui.core.landmarks.uncertainty import UncertaintyModel
from faceage_gui.io.archive import ArchiveFormat


@dataclass(frozen=True, eq=False, kw_only=True)
class ShapeInitialiserRecord:
    mean: np.ndarray
    mirror: np.ndarray
    lean: np.ndarray
    basis: np.ndarray
    template: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class CascadeStageRecord:
    levels: tuple[int, ...]
    local: np.ndarray
    neighbours: np.ndarray
    shared: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class UncertaintyModelRecord:
    usual: np.ndarray
    typical: np.ndarray
    spread: np.ndarray
    reading: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class DelineatorRecord:
    carrier: ShapeInitialiserRecord
    mirror: np.ndarray
    stages: tuple[CascadeStageRecord, ...]
    lean: np.ndarray
    doubts: UncertaintyModelRecord
    coupling: np.ndarray


FORMAT = ArchiveFormat("FaceAge delineator", version=1, record_type=DelineatorRecord, migrations=(), compact=True)


def encode_shape_initialiser(initialiser: ShapeInitialiser) -> ShapeInitialiserRecord:
    return ShapeInitialiserRecord(
        mean=initialiser.mean_points,
        mirror=initialiser.mirror_indices,
        lean=initialiser.lateral_bias,
        basis=initialiser.basis,
        template=initialiser.mean_landmarks,
        weights=initialiser.weights,
    )


def decode_shape_initialiser(record: ShapeInitialiserRecord) -> ShapeInitialiser:
    return ShapeInitialiser(
        mean_points=record.mean,
        mirror_indices=record.mirror,
        lateral_bias=record.lean,
        basis=record.basis,
        mean_landmarks=record.template,
        weights=record.weights,
    )


def encode_cascade_stage(stage: CascadeStage) -> CascadeStageRecord:
    return CascadeStageRecord(
        levels=stage.levels,
        local=stage.local_weights,
        neighbours=stage.neighbour_indices,
        shared=stage.neighbour_weights,
    )


def decode_cascade_stage(record: CascadeStageRecord) -> CascadeStage:
    return CascadeStage(
        levels=record.levels,
        local_weights=record.local,
        neighbour_indices=record.neighbours,
        neighbour_weights=record.shared,
    )


def encode_uncertainty_model(model: UncertaintyModel) -> UncertaintyModelRecord:
    return UncertaintyModelRecord(
        usual=model.mean_error,
        typical=model.feature_mean,
        spread=model.mean_feature_distance,
        reading=model.error_coefficients,
        weights=model.predictor_weights,
    )


def decode_uncertainty_model(record: UncertaintyModelRecord) -> UncertaintyModel:
    return UncertaintyModel(
        mean_error=record.usual,
        feature_mean=record.typical,
        mean_feature_distance=record.spread,
        error_coefficients=record.reading,
        predictor_weights=record.weights,
    )


def encode_delineator(delineator: Delineator) -> DelineatorRecord:
    return DelineatorRecord(
        carrier=encode_shape_initialiser(delineator.initialiser),
        mirror=delineator.mirror_indices,
        stages=tuple(map(encode_cascade_stage, delineator.stages)),
        lean=delineator.lateral_bias,
        doubts=encode_uncertainty_model(delineator.uncertainty_model),
        coupling=delineator.error_covariance_factor,
    )


def decode_delineator(record: DelineatorRecord) -> Delineator:
    return Delineator(
        initialiser=decode_shape_initialiser(record.carrier),
        mirror_indices=record.mirror,
        stages=tuple(map(decode_cascade_stage, record.stages)),
        lateral_bias=record.lean,
        uncertainty_model=decode_uncertainty_model(record.doubts),
        error_covariance_factor=record.coupling,
    )
