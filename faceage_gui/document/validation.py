"""Validation of a project that was read from a file, since compiled kernels index its arrays unchecked."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple

import numpy as np

from faceage_gui.core.ageing.settings import SEXES
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.editing.controls import CONTROLS
from faceage_gui.core.editing.plan import Planning
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.head.mesh import HeadMesh, SurfacePoints
from faceage_gui.core.landmarks.scheme import Landmarks
from faceage_gui.core.parsing.strokes import MAX_STROKE_COUNT, MAX_STROKE_POINT_COUNT, MAX_STROKE_RADIUS_PX
from faceage_gui.document.state import Project, Reconstruction, Visit
from faceage_gui.io.schemas.observation import MASK_LABELS, MaskStrokeRecord

MAX_MAGNITUDE = 1e7
"""Far above any length in mm or pixels."""
MAX_ESTIMATED_AGE_YEARS = 150

type Shape = tuple[int | None, ...]
"""None matches any length."""


def validate_project(project: Project, model_mesh: HeadMesh) -> None:
    """Raise `FaceAgeError` for the first invalid field, named by its stored key. `model_mesh` is the head model's."""
    validate_unique_ids((subject.id for subject in project.subjects), "subjects")
    validate_unique_ids((visit.id for subject in project.subjects for visit in subject.visits), "visits")
    validate_choice(project.selected_visit_id, project.visits, "selected_visit")
    for photo_index, photo in enumerate(project.photos.values()):
        for index, detection in enumerate(photo.detections):
            _validate_detection(detection, f"photos[{photo_index}].faces[{index}]")
    for subject_index, subject in enumerate(project.subjects):
        _validate_range(len(subject.visits), 0, MAX_MAGNITUDE, f"the length of subjects[{subject_index}].visits")
        for index, visit in enumerate(subject.visits):
            _validate_visit(visit, model_mesh, f"subjects[{subject_index}].visits[{index}]")


def validate_unique_ids(ids: Iterable[str], name: str) -> None:
    for value, count in Counter(ids).items():
        if count > 1:
            raise FaceAgeError(f"{count} {name} have the id {value!r}; expected unique ids")


def validate_choice(value: object, choices: Collection[object], name: str) -> None:
    if value not in choices:
        raise FaceAgeError(f"{name} is {value!r}; expected one of {list(choices)}")


def validate_index(index: int, count: int, name: str) -> None:
    if not 0 <= index < count:
        raise FaceAgeError(f"{name} is {index}; expected an index in [0, {count})")


def validate_mask_strokes(records: Sequence[MaskStrokeRecord], name: str) -> None:
    _validate_range(len(records), -1, MAX_STROKE_COUNT + 1, f"the length of {name}")
    for index, record in enumerate(records):
        validate_choice(record.label, MASK_LABELS, f"{name}[{index}].label")
        _validate_range(record.radius, 0, MAX_STROKE_RADIUS_PX + 1, f"{name}[{index}].radius")
        _validate_array(record.points, (None, 2), f"{name}[{index}].points")
        _validate_range(len(record.points), 0, MAX_STROKE_POINT_COUNT + 1, f"the length of {name}[{index}].points")


def _validate_range(value: float, low: float, high: float, name: str) -> None:
    if not low < value < high:
        raise FaceAgeError(f"{name} is {value}; expected more than {low:g} and less than {high:g}")


def _validate_layout(array: np.ndarray, shape: Shape, dtype: type, name: str) -> None:
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        raise FaceAgeError(f"{name} has shape {array.shape}; expected {str(shape).replace('None', 'any')}")
    if array.dtype.kind not in "biuf" or not np.issubdtype(array.dtype, dtype):
        raise FaceAgeError(f"{name} has dtype {array.dtype}; expected {dtype.__name__}")


def _validate_array(array: np.ndarray | None, shape: Shape, name: str, allow_nan: bool = False) -> None:
    """Require real numbers of `shape` below `MAX_MAGNITUDE`. An optional array that is None is valid."""
    if array is not None:
        _validate_layout(array, shape, np.number, name)
        is_valid = (np.abs(array) < MAX_MAGNITUDE) | (allow_nan & np.isnan(array))
        if not is_valid.all():
            raise FaceAgeError(f"{name} contains {array[~is_valid][0]}; expected magnitudes below {MAX_MAGNITUDE:g}")


def _validate_indices(array: np.ndarray, count: int, shape: Shape, name: str) -> None:
    _validate_layout(array, shape, np.integer, name)
    for index in array[(array < 0) | (array >= count)][:1]:
        validate_index(index, count, f"an element of {name}")


def _validate_visit(visit: Visit, model_mesh: HeadMesh, name: str) -> None:
    vertex_count = len(model_mesh.mirror_indices)
    validate_index(visit.selected_index, len(visit.observations), f"{name}.current")
    if visit.pose:
        _validate_array(np.array(astuple(visit.pose)), (3,), f"{name}.pose")
    for index, observation in enumerate(visit.observations):
        if observation.landmarks:
            _validate_landmarks(observation.landmarks, vertex_count, f"{name}.observations[{index}].landmarks")
    validate_planning(visit.edits, vertex_count, f"{name}.edits")
    if visit.reconstruction:
        view_count = len(visit.reconstruction.fit.views)
        _validate_range(view_count, 0, len(visit.observations) + 1, f"the length of {name}.head.fit.views")
        _validate_reconstruction(visit.reconstruction, model_mesh, f"{name}.head")


def _validate_surface_points(points: SurfacePoints, vertex_count: int, point_count: int, name: str) -> None:
    _validate_indices(points.vertex_indices, vertex_count, (point_count, 3), f"{name}.corners")
    _validate_array(points.weights, (point_count, 3), f"{name}.weights", allow_nan=True)


def _validate_detection(detection: Detection, name: str) -> None:
    _validate_array(detection.box, (4,), f"{name}.box")
    _validate_array(detection.keypoints, (6, 2), f"{name}.key_points")
    _validate_array(detection.points, (478, 3), f"{name}.points")
    _validate_array(detection.person_mask, (None, None), f"{name}.person")
    _validate_range(detection.person_mask.size, 0, np.inf, f"the size of {name}.person")
    _validate_array(detection.mask_to_photo, (2, 3), f"{name}.person_to_photo")


def _validate_landmarks(landmarks: Landmarks, vertex_count: int, name: str) -> None:
    scheme, count = landmarks.scheme, len(landmarks.scheme.point_names)
    points = {"points": landmarks.points, "automatic": landmarks.automatic_points, "scheme.layout": scheme.mean_shape}
    for key, array in points.items():
        _validate_array(array, (count, 2), f"{name}.{key}", allow_nan=True)
    masks = {"placed": landmarks.is_manual, "hidden": landmarks.occlusion_mask, "scheme.outline": scheme.is_silhouette}
    for key, mask in masks.items():
        if mask is not None:
            _validate_layout(mask, (count,), np.bool, f"{name}.{key}")
    _validate_array(landmarks.uncertainty, (count,), f"{name}.doubt", allow_nan=True)
    _validate_array(scheme.error_covariance_factor, (count, 2, None), f"{name}.scheme.coupling")
    validate_choice(len(scheme.hints), (0, count), f"the length of {name}.scheme.hints")
    for indices in (*scheme.curves, scheme.guided_indices):
        for index in indices:
            validate_index(index, count, f"an element of {name}.scheme.curves or clicks")
    _validate_indices(scheme.mirror_indices, count, (count,), f"{name}.scheme.mirror")
    if scheme.anchors is not None:
        _validate_surface_points(scheme.anchors, vertex_count, count, f"{name}.scheme.anchors")


def validate_planning(planning: Planning, vertex_count: int, name: str) -> None:
    validate_index(planning.active, len(planning.plans), f"{name}.active")
    for plan_index, plan in enumerate(planning.plans):
        plan_name = f"{name}.plans[{plan_index}]"
        for index, change in enumerate(plan.changes):
            validate_choice(change.control, CONTROLS, f"{plan_name}.changes[{index}].control")
            _validate_range(change.value, -MAX_MAGNITUDE, MAX_MAGNITUDE, f"{plan_name}.changes[{index}].value")
        for index, stroke in enumerate(plan.strokes):
            _validate_range(
                stroke.vertices.size, -1, vertex_count + 1, f"the size of {plan_name}.strokes[{index}].vertices"
            )
            _validate_indices(stroke.vertices, vertex_count, (None,), f"{plan_name}.strokes[{index}].vertices")
            _validate_array(stroke.offsets, (len(stroke.vertices), 3), f"{plan_name}.strokes[{index}].offsets")
    for index, ruler in enumerate(planning.rulers):
        points_name = f"{name}.rulers[{index}].points"
        validate_choice(len(ruler.points), (2, 3), f"the length of {points_name}")
        _validate_surface_points(ruler.points, vertex_count, len(ruler.points), points_name)
    _validate_array(np.array(astuple(planning.expression)), (None,), f"{name}.expression")
    if planning.known:
        _validate_range(planning.known.mm, 0, MAX_MAGNITUDE, f"{name}.known.mm")


def _validate_reconstruction(reconstruction: Reconstruction, model_mesh: HeadMesh, name: str) -> None:
    fit, texture, vertex_count = reconstruction.fit, reconstruction.texture, len(model_mesh.mirror_indices)
    _validate_array(fit.neutral_vertices, (vertex_count, 3), f"{name}.fit.rest")
    _validate_range(fit.scale, 0, MAX_MAGNITUDE, f"{name}.fit.size")
    _validate_array(fit.shape, (None,), f"{name}.fit.shape")
    _validate_array(fit.colour, (None,), f"{name}.fit.colour")
    _validate_range(reconstruction.age_estimate.age, 0, MAX_ESTIMATED_AGE_YEARS, f"{name}.estimate.age")
    validate_choice(reconstruction.age_estimate.sex, SEXES, f"{name}.estimate.sex")
    for index, view in enumerate(fit.views):
        camera, view_name = view.camera, f"{name}.fit.views[{index}]"
        _validate_array(view.offset, (vertex_count, 3), f"{view_name}.offset")
        _validate_array(view.expression, (None,), f"{view_name}.expression")
        _validate_array(view.light, (9, 3), f"{view_name}.light")
        _validate_array(camera.rotation, (3, 3), f"{view_name}.camera.rotation")
        _validate_array(camera.translation, (3,), f"{view_name}.camera.translation")
        _validate_range(camera.translation[2], -MAX_MAGNITUDE, 0, f"{view_name}.camera.translation[2]")
        _validate_array(camera.principal_point, (2,), f"{view_name}.camera.centre")
        _validate_range(camera.focal_length, 0, MAX_MAGNITUDE, f"{view_name}.camera.focal")
    _validate_mesh(reconstruction.mesh, model_mesh, f"{name}.mesh")
    side = texture.lit.shape[0] if texture.lit.ndim else 0
    _validate_range(side, 0, MAX_MAGNITUDE, f"the height of {name}.texture.lit")
    for key, image in {"lit": texture.lit, "albedo": texture.albedo}.items():
        _validate_layout(image, (side, side, 3), np.uint8, f"{name}.texture.{key}")
    for key, matte in {"seen": texture.visibility, "hair": texture.hair}.items():
        _validate_layout(matte, (side, side), np.uint8, f"{name}.texture.{key}")


def _validate_mesh(mesh: HeadMesh, model_mesh: HeadMesh, name: str) -> None:
    vertex_count = len(model_mesh.mirror_indices)
    _validate_array(mesh.uv, (None, 2), f"{name}.uv")
    _validate_indices(mesh.mirror_indices, vertex_count, (vertex_count,), f"{name}.mirror")
    _validate_indices(mesh.triangles, vertex_count, model_mesh.triangles.shape, f"{name}.triangles")
    if not np.array_equal(mesh.triangles, model_mesh.triangles):
        raise FaceAgeError(f"{name}.triangles has another connectivity; expected the head model's")
    _validate_indices(mesh.uv_triangles, len(mesh.uv), mesh.triangles.shape, f"{name}.uv_triangles")
    _validate_range(len(mesh.regions), 0, MAX_MAGNITUDE, f"the length of {name}.regions")
    for key, weights in mesh.regions.items():
        _validate_array(weights, (vertex_count,), f"{name}.regions[{key!r}]")
