"""Records of a project's fit, texture and age estimate. `project` has their version and migrations."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.ageing.estimator import AgeEstimate
from faceage_gui.core.fitting.fit_warning import FitWarning, WarningCause
from faceage_gui.core.fitting.result import Fit, FittedView
from faceage_gui.core.geometry.camera import Camera
from faceage_gui.core.texturing.bake import Texture


@dataclass(frozen=True, eq=False, kw_only=True)
class CameraRecord:
    rotation: np.ndarray
    translation: np.ndarray
    focal: float
    centre: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class ViewRecord:
    camera: CameraRecord
    expression: np.ndarray
    offset: np.ndarray
    light: np.ndarray
    landmark_error: float


@dataclass(frozen=True, eq=False, kw_only=True)
class WarningRecord:
    cause: str
    message: str
    view: int | None
    region: tuple[int, ...] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class FitRecord:
    shape: np.ndarray
    colour: np.ndarray
    rest: np.ndarray
    views: tuple[ViewRecord, ...]
    size: float
    warnings: tuple[WarningRecord, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class TextureRecord:
    lit: np.ndarray
    albedo: np.ndarray
    seen: np.ndarray
    hair: np.ndarray
    grey: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class AgeEstimateRecord:
    age: float
    sex: str


def encode_camera(camera: Camera) -> CameraRecord:
    return CameraRecord(
        rotation=camera.rotation,
        translation=camera.translation,
        focal=camera.focal_length,
        centre=camera.principal_point,
    )


def decode_camera(record: CameraRecord) -> Camera:
    return Camera(
        rotation=record.rotation,
        translation=record.translation,
        focal_length=record.focal,
        principal_point=record.centre,
    )


def encode_view(view: FittedView) -> ViewRecord:
    return ViewRecord(
        camera=encode_camera(view.camera),
        expression=view.expression,
        offset=view.offset,
        light=view.light,
        landmark_error=view.landmark_error,
    )


def decode_view(record: ViewRecord) -> FittedView:
    return FittedView(
        camera=decode_camera(record.camera),
        expression=record.expression,
        offset=record.offset,
        light=record.light,
        landmark_error=record.landmark_error,
    )


def encode_warning(warning: FitWarning) -> WarningRecord:
    return WarningRecord(
        cause=warning.cause.value, message=warning.message, view=warning.view_index, region=warning.region
    )


def decode_warning(record: WarningRecord) -> FitWarning:
    """Raise `ValueError` for an unknown `cause`, or a `region` that does not have four values."""
    if record.region is None:
        return FitWarning(WarningCause(record.cause), record.message, record.view)
    left, top, right, bottom = record.region
    return FitWarning(WarningCause(record.cause), record.message, record.view, (left, top, right, bottom))


def encode_fit(fit: Fit) -> FitRecord:
    return FitRecord(
        shape=fit.shape,
        colour=fit.colour,
        rest=fit.neutral_vertices,
        views=tuple(map(encode_view, fit.views)),
        size=fit.scale,
        warnings=tuple(map(encode_warning, fit.warnings)),
    )


def decode_fit(record: FitRecord) -> Fit:
    return Fit(
        shape=record.shape,
        colour=record.colour,
        neutral_vertices=record.rest,
        views=tuple(map(decode_view, record.views)),
        scale=record.size,
        warnings=tuple(map(decode_warning, record.warnings)),
    )


def encode_texture(texture: Texture) -> TextureRecord:
    return TextureRecord(
        lit=texture.lit, albedo=texture.albedo, seen=texture.visibility, hair=texture.hair, grey=texture.is_grey
    )


def decode_texture(record: TextureRecord) -> Texture:
    return Texture(lit=record.lit, albedo=record.albedo, visibility=record.seen, hair=record.hair, is_grey=record.grey)


def encode_age_estimate(estimate: AgeEstimate) -> AgeEstimateRecord:
    return AgeEstimateRecord(age=estimate.age, sex=estimate.sex)


def decode_age_estimate(record: AgeEstimateRecord) -> AgeEstimate:
    return AgeEstimate(age=record.age, sex=record.sex)
