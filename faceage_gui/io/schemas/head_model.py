"""The bundled `head.model`."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.head.model import ExpressionBasis, GrowthModel, HeadModel
from faceage_gui.core.head.pca import Pca
from faceage_gui.io.archive import ArchiveFormat
from faceage_gui.io.schemas.mesh import (
    HeadMeshRecord,
    SurfacePointsRecord,
    decode_head_mesh,
    decode_surface_points,
    encode_head_mesh,
    encode_surface_points,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class PcaRecord:
    mean: np.ndarray
    basis: np.ndarray
    emphasis: np.ndarray | None


@dataclass(frozen=True, eq=False, kw_only=True)
class ExpressionsRecord:
    names: tuple[str, ...]
    basis: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class GrowthRecord:
    ages: np.ndarray
    sizes: np.ndarray
    shapes: np.ndarray
    spread: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class HeadModelRecord:
    mesh: HeadMeshRecord
    shape: PcaRecord
    expressions: ExpressionsRecord
    growth: GrowthRecord
    colour: PcaRecord
    network_points: SurfacePointsRecord
    network_bias: np.ndarray
    network_scatter: np.ndarray
    network_drift: np.ndarray
    network_habits: np.ndarray
    colour_scatter: np.ndarray


FORMAT = ArchiveFormat("FaceAge head model", version=1, record_type=HeadModelRecord, migrations=(), compact=True)


def encode_pca(pca: Pca) -> PcaRecord:
    return PcaRecord(mean=pca.mean, basis=pca.basis, emphasis=pca.feature_weights)


def decode_pca(record: PcaRecord) -> Pca:
    return Pca(mean=record.mean, basis=record.basis, feature_weights=record.emphasis)


def encode_expressions(expressions: ExpressionBasis) -> ExpressionsRecord:
    return ExpressionsRecord(names=expressions.names, basis=expressions.basis)


def decode_expressions(record: ExpressionsRecord) -> ExpressionBasis:
    return ExpressionBasis(names=record.names, basis=record.basis)


def encode_growth(growth: GrowthModel) -> GrowthRecord:
    return GrowthRecord(
        ages=growth.ages, sizes=growth.scales, shapes=growth.mean_coefficients, spread=growth.covariance
    )


def decode_growth(record: GrowthRecord) -> GrowthModel:
    return GrowthModel(ages=record.ages, scales=record.sizes, mean_coefficients=record.shapes, covariance=record.spread)


def encode_head_model(model: HeadModel) -> HeadModelRecord:
    return HeadModelRecord(
        mesh=encode_head_mesh(model.mesh),
        shape=encode_pca(model.shape),
        expressions=encode_expressions(model.expressions),
        growth=encode_growth(model.growth),
        colour=encode_pca(model.colour),
        network_points=encode_surface_points(model.landmark_embedding),
        network_bias=model.landmark_bias,
        network_scatter=model.landmark_noise_std,
        network_drift=model.landmark_pose_bias,
        network_habits=model.landmark_error_modes,
        colour_scatter=model.colour_noise_std,
    )


def decode_head_model(record: HeadModelRecord) -> HeadModel:
    return HeadModel(
        mesh=decode_head_mesh(record.mesh),
        shape=decode_pca(record.shape),
        expressions=decode_expressions(record.expressions),
        growth=decode_growth(record.growth),
        colour=decode_pca(record.colour),
        landmark_embedding=decode_surface_points(record.network_points),
        landmark_bias=record.network_bias,
        landmark_noise_std=record.network_scatter,
        landmark_pose_bias=record.network_drift,
        landmark_error_modes=record.network_habits,
        colour_noise_std=record.colour_scatter,
    )
