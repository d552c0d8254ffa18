"""The `.ppls` file: one person's PPLS model."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from faceage_gui.core.ppls.model import PoseModel
from faceage_gui.core.ppls.settings import PplsSetting
from faceage_gui.core.ppls.shape import ShapeModel
from faceage_gui.core.ppls.texture import TextureModel
from faceage_gui.io.archive import ArchiveFormat
from faceage_gui.io.reading import BYTES_PER_MB


@dataclass(frozen=True, eq=False, kw_only=True)
class PplsSettingsRecord:
    name: str
    shape_components: int
    texture_components: int
    pairwise: bool
    width: float
    ridge: float
    solver: Literal["descent", "newton"]
    steps: int
    rate: float
    framed: bool
    exact_views: bool
    amplitudes: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class ShapeModelRecord:
    setting: PplsSettingsRecord
    limits: np.ndarray
    centres: np.ndarray
    widths: np.ndarray
    means: np.ndarray
    bases: np.ndarray
    term_means: np.ndarray
    to_pose: np.ndarray
    to_shape: np.ndarray
    visibility: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class TextureModelRecord:
    means: np.ndarray
    from_shape: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class PoseModelRecord:
    shape: ShapeModelRecord
    texture: TextureModelRecord | None
    template_size: int
    chosen: np.ndarray


FORMAT = ArchiveFormat(
    "FaceAge pose model",
    version=1,
    record_type=PoseModelRecord,
    migrations=(),
    compact=True,
    max_bytes=512 * BYTES_PER_MB,
)


def encode_ppls_settings(settings: PplsSetting) -> PplsSettingsRecord:
    return PplsSettingsRecord(
        name=settings.name,
        shape_components=settings.shape_component_count,
        texture_components=settings.texture_component_count,
        pairwise=settings.has_pairwise_terms,
        width=settings.width_factor,
        ridge=settings.ridge,
        solver=settings.solver,
        steps=settings.step_count,
        rate=settings.learning_rate,
        framed=settings.has_normalised_shapes,
        exact_views=settings.has_exact_views,
        amplitudes=settings.has_magnitudes,
    )


def decode_ppls_settings(record: PplsSettingsRecord) -> PplsSetting:
    return PplsSetting(
        name=record.name,
        shape_component_count=record.shape_components,
        texture_component_count=record.texture_components,
        has_pairwise_terms=record.pairwise,
        width_factor=record.width,
        ridge=record.ridge,
        solver=record.solver,
        step_count=record.steps,
        learning_rate=record.rate,
        has_normalised_shapes=record.framed,
        has_exact_views=record.exact_views,
        has_magnitudes=record.amplitudes,
    )


def encode_shape_model(model: ShapeModel) -> ShapeModelRecord:
    return ShapeModelRecord(
        setting=encode_ppls_settings(model.setting),
        limits=model.angle_limits,
        centres=model.centres,
        widths=model.widths,
        means=model.means,
        bases=model.bases,
        term_means=model.term_means,
        to_pose=model.shape_to_pose,
        to_shape=model.pose_to_shape,
        visibility=model.visibility,
    )


def decode_shape_model(record: ShapeModelRecord) -> ShapeModel:
    return ShapeModel(
        setting=decode_ppls_settings(record.setting),
        angle_limits=record.limits,
        centres=record.centres,
        widths=record.widths,
        means=record.means,
        bases=record.bases,
        term_means=record.term_means,
        shape_to_pose=record.to_pose,
        pose_to_shape=record.to_shape,
        visibility=record.visibility,
    )


def encode_texture_model(model: TextureModel) -> TextureModelRecord:
    return TextureModelRecord(means=model.means, from_shape=model.shape_to_jets)


def decode_texture_model(record: TextureModelRecord) -> TextureModel:
    return TextureModel(means=record.means, shape_to_jets=record.from_shape)


def encode_pose_model(model: PoseModel) -> PoseModelRecord:
    return PoseModelRecord(
        shape=encode_shape_model(model.shape),
        texture=None if model.texture is None else encode_texture_model(model.texture),
        template_size=model.scheme_point_count,
        chosen=model.landmark_indices,
    )


def decode_pose_model(record: PoseModelRecord) -> PoseModel:
    return PoseModel(
        shape=decode_shape_model(record.shape),
        texture=None if record.texture is None else decode_texture_model(record.texture),
        scheme_point_count=record.template_size,
        landmark_indices=record.chosen,
    )
