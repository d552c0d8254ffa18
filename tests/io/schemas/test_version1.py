"""The frozen files of version 1 load with every value.

The `describe_*` functions map runtime attributes to stored keys independently of `io.schemas`, for comparison with the
raw zip members. Their string keys never change.
"""

import json
import os
import pathlib
import shutil
import zipfile

import numpy as np
import pytest

from faceage_gui.core.ageing.estimator import AgeEstimate
from faceage_gui.core.ageing.model import AgeingModel
from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.ageing.shape.cohort import IdentityModel
from faceage_gui.core.ageing.shape.pls import PlsModel
from faceage_gui.core.ageing.shape.trajectory import AgeTrajectory, TrajectorySegment
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.editing.plan import Change, Expression, KnownDistance, Plan, Planning, Ruler, Stroke
from faceage_gui.core.fitting.result import Fit, FittedView
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.head.mesh import HeadMesh, SurfacePoints
from faceage_gui.core.landmarks.scheme import Landmarks, LandmarkScheme
from faceage_gui.core.ppls.model import PoseModel
from faceage_gui.core.ppls.settings import PplsSetting
from faceage_gui.core.ppls.shape import ShapeModel
from faceage_gui.core.ppls.texture import TextureModel
from faceage_gui.core.texturing.bake import Texture
from faceage_gui.document.project import read_project
from faceage_gui.document.state import FaceObservation, Visit, Workspace
from faceage_gui.io.pose_model import POSE_MODEL
from faceage_gui.models.ageing_models import AGEING_MODEL
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.fitting import restore_visit
from faceage_gui.pipeline.sidecars import load_sidecar_landmarks, read_scheme_file
from faceage_gui.workflows.batch import PhotoOutcome, process_batch

VERSION_1 = pathlib.Path(__file__).parents[2] / "data/version1"


def read_raw_content(path):
    """The `content` of the archive at `path`, with each member name replaced by the member's value."""

    def resolve_members(node):
        if isinstance(node, dict):
            return {key: resolve_members(value) for key, value in node.items()}
        if isinstance(node, list):
            return tuple(map(resolve_members, node))
        if isinstance(node, str) and node.endswith(".npy"):
            array = np.load(archive.open(node))
            return array.astype(np.float32) if array.dtype == np.float16 else array
        return archive.read(node) if isinstance(node, str) and node.endswith(".bin") else node

    with zipfile.ZipFile(path) as archive:
        return resolve_members(json.loads(archive.read("index.json"))["content"])


def assert_tree_equal(actual, expected, key_path="content"):
    assert type(actual) is type(expected), key_path
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys(), key_path
        for key in expected:
            assert_tree_equal(actual[key], expected[key], f"{key_path}.{key}")
    elif isinstance(expected, tuple):
        assert len(actual) == len(expected), key_path
        for index, item in enumerate(expected):
            assert_tree_equal(actual[index], item, f"{key_path}[{index}]")
    else:
        np.testing.assert_array_equal(actual, expected, key_path, strict=True)


def describe_surface_points(points: SurfacePoints):
    return {"corners": points.vertex_indices, "weights": points.weights}


def describe_head_mesh(mesh: HeadMesh):
    return {
        "triangles": mesh.triangles,
        "uv": mesh.uv,
        "uv_triangles": mesh.uv_triangles,
        "mirror": mesh.mirror_indices,
        "regions": mesh.regions,
    }


def describe_landmark_scheme(scheme: LandmarkScheme):
    return {
        "name": scheme.name,
        "point_names": scheme.point_names,
        "curves": scheme.curves,
        "mirror": scheme.mirror_indices,
        "anchors": None if scheme.anchors is None else describe_surface_points(scheme.anchors),
        "outline": scheme.is_silhouette,
        "layout": scheme.mean_shape,
        "clicks": scheme.guided_indices,
        "title": scheme.title,
        "coupling": scheme.error_covariance_factor,
        "hints": scheme.hints,
    }


def describe_detection(detection: Detection):
    return {
        "box": detection.box,
        "key_points": detection.keypoints,
        "score": detection.score,
        "points": detection.points,
        "person": detection.person_mask,
        "person_to_photo": detection.mask_to_photo,
    }


def describe_landmarks(landmarks: Landmarks):
    return {
        "scheme": describe_landmark_scheme(landmarks.scheme),
        "points": landmarks.points,
        "placed": landmarks.is_manual,
        "hidden": landmarks.occlusion_mask,
        "automatic": landmarks.automatic_points,
        "doubt": landmarks.uncertainty,
    }


def describe_camera(camera: Camera):
    return {
        "rotation": camera.rotation,
        "translation": camera.translation,
        "focal": camera.focal_length,
        "centre": camera.principal_point,
    }


def describe_view(view: FittedView):
    return {
        "camera": describe_camera(view.camera),
        "expression": view.expression,
        "offset": view.offset,
        "light": view.light,
        "landmark_error": view.landmark_error,
    }


def describe_fit(fit: Fit):
    return {
        "shape": fit.shape,
        "colour": fit.colour,
        "rest": fit.neutral_vertices,
        "views": tuple(map(describe_view, fit.views)),
        "size": fit.scale,
        "warnings": fit.warning_messages,
    }


def describe_texture(texture: Texture):
    return {
        "lit": texture.lit,
        "albedo": texture.albedo,
        "seen": texture.visibility,
        "hair": texture.hair,
        "grey": texture.is_grey,
    }


def describe_age_estimate(estimate: AgeEstimate):
    return {"age": estimate.age, "sex": estimate.sex}


def describe_change(change: Change):
    return {"control": change.control, "value": change.value, "side": change.side, "enabled": change.enabled}


def describe_stroke(stroke: Stroke):
    return {"tool": stroke.tool, "vertices": stroke.vertices, "offsets": stroke.offsets, "enabled": stroke.enabled}


def describe_plan(plan: Plan):
    return {
        "name": plan.name,
        "changes": tuple(map(describe_change, plan.changes)),
        "strokes": tuple(map(describe_stroke, plan.strokes)),
        "notes": plan.notes,
    }


def describe_expression(expression: Expression):
    return {
        "smile": expression.smile,
        "brows": expression.brows,
        "eyes": expression.eyes,
        "mouth": expression.mouth,
        "neutral": expression.neutral,
    }


def describe_ruler(ruler: Ruler):
    return {"name": ruler.name, "points": describe_surface_points(ruler.points)}


def describe_known_distance(distance: KnownDistance):
    return {"measure": distance.measure, "mm": distance.mm}


def describe_planning(planning: Planning):
    return {
        "plans": tuple(map(describe_plan, planning.plans)),
        "active": planning.active,
        "expression": describe_expression(planning.expression),
        "rulers": tuple(map(describe_ruler, planning.rulers)),
        "known": None if planning.known is None else describe_known_distance(planning.known),
        "person": planning.person,
    }


def describe_age_settings(settings: AgeSettings):
    return {
        "target": settings.target,
        "present": settings.present,
        "sex": settings.sex,
        "method": settings.method,
        "shape": settings.shape,
        "skin": settings.skin,
        "grey": settings.grey,
        "variant": settings.variant,
        "model": settings.model,
    }


def describe_pose(pose: Pose):
    return {"yaw": pose.yaw, "pitch": pose.pitch, "roll": pose.roll}


def describe_ppls_settings(settings: PplsSetting):
    return {
        "name": settings.name,
        "shape_components": settings.shape_component_count,
        "texture_components": settings.texture_component_count,
        "pairwise": settings.has_pairwise_terms,
        "width": settings.width_factor,
        "ridge": settings.ridge,
        "solver": settings.solver,
        "steps": settings.step_count,
        "rate": settings.learning_rate,
        "framed": settings.has_normalised_shapes,
        "exact_views": settings.has_exact_views,
        "amplitudes": settings.has_magnitudes,
    }


def describe_shape_model(model: ShapeModel):
    return {
        "setting": describe_ppls_settings(model.setting),
        "limits": model.angle_limits,
        "centres": model.centres,
        "widths": model.widths,
        "means": model.means,
        "bases": model.bases,
        "term_means": model.term_means,
        "to_pose": model.shape_to_pose,
        "to_shape": model.pose_to_shape,
        "visibility": model.visibility,
    }


def describe_texture_model(model: TextureModel):
    return {"means": model.means, "from_shape": model.shape_to_jets}


def describe_pose_model(model: PoseModel):
    return {
        "shape": describe_shape_model(model.shape),
        "texture": None if model.texture is None else describe_texture_model(model.texture),
        "template_size": model.scheme_point_count,
        "chosen": model.landmark_indices,
    }


def describe_pls(pls: PlsModel):
    return {
        "mean": pls.mean,
        "spread": pls.std,
        "loadings": pls.loadings,
        "score_spread": pls.score_std,
        "explained": pls.explained_variance_ratio,
    }


def describe_trajectory_segment(segment: TrajectorySegment):
    return {
        "prototype": segment.prototype_slope,
        "slopes": segment.slopes,
        "intercepts": segment.intercepts,
        "people": segment.subject_counts,
        "bandwidths": segment.bandwidths,
    }


def describe_age_trajectory(trajectory: AgeTrajectory):
    return {"ages": trajectory.ages, "faces": trajectory.parameters}


def describe_identity_model(model: IdentityModel):
    return {"curve": describe_age_trajectory(model.mean_trajectory), "keep": model.shrinkage_matrix}


def describe_ageing_model(model: AgeingModel):
    return {
        "pls": describe_pls(model.pls),
        "pieces": tuple(map(describe_trajectory_segment, model.segments)),
        "lasting": describe_identity_model(model.identity_model),
        "shapes": model.mean_shape_offsets,
        "head": model.head_signature,
    }


def describe_photo(observation: FaceObservation):
    return {
        "name": observation.photo.name,
        "data": observation.photo.data,
        "faces": tuple(map(describe_detection, observation.detections)),
        "face": None if observation.detection is None else observation.detections.index(observation.detection),
        "landmarks": describe_landmarks(observation.landmarks),
    }


def describe_visit(visit: Visit):
    return {
        "photos": tuple(map(describe_photo, visit.observations)),
        "head": {
            "fit": describe_fit(visit.reconstruction.fit),
            "mesh": describe_head_mesh(visit.reconstruction.mesh),
            "texture": describe_texture(visit.reconstruction.texture),
            "estimate": describe_age_estimate(visit.reconstruction.age_estimate),
            "model": visit.reconstruction.model_checksum,
        },
        "stale": visit.is_stale,
        "current": visit.selected_index,
        "edits": describe_planning(visit.edits),
        "age": describe_age_settings(visit.age),
        "pose": describe_pose(visit.pose),
    }


@pytest.mark.parametrize("name", ["several_photos.faceage", "one_photo.faceage"])
def test_read_project_returns_every_stored_value(name):
    project = read_project(ModelSet(), VERSION_1 / name)
    (visit,) = project.visits.values()
    assert (project.workspace, visit.date) == (Workspace.PLAN, None)
    actual, expected = describe_visit(visit), read_raw_content(VERSION_1 / name)
    if model_path := expected["age"]["model"]:  # relative to the project
        expected["age"]["model"] = str(VERSION_1 / model_path)
    assert_tree_equal(actual, expected)
    restored = restore_visit(ModelSet(), visit).reconstruction
    assert (visit.reconstruction.mattes, len(restored.mattes)) == ((), len(expected["head"]["fit"]["views"]))


def test_read_project_returns_the_photos_and_settings():
    visit = read_project(ModelSet(), VERSION_1 / "several_photos.faceage").selected_visit
    assert [observation.image_size for observation in visit.observations] == [(700, 450), (400, 450), (200, 180)]
    assert [len(observation.detections) for observation in visit.observations] == [2, 2, 0]
    assert visit.observations[0].detection is visit.observations[0].detections[1]
    assert visit.age == AgeSettings(60, 28, "f", "pls", 0.75, 1.25, 0.5, 2, str(VERSION_1 / "models" / "own.model"))
    assert visit.pose == Pose(10, -5, 2.5)
    assert visit.edits.known == KnownDistance("Width", 62.5)
    assert visit.edits.expression == Expression(0.25, -0.5, 0.125, 0.75, True)
    assert visit.edits.plan.changes == (Change("brow.lift", 2, "left", False), Change("nose.hump", 1.25))


def test_load_template_returns_every_stored_value():
    path = VERSION_1 / "custom.template"
    assert_tree_equal(describe_landmark_scheme(read_scheme_file(path)), read_raw_content(path))


@pytest.mark.parametrize("status", ["checked", "automatic"])
def test_landmark_sidecar_returns_every_value_of_its_notes(status):
    actual = describe_landmarks(load_sidecar_landmarks(VERSION_1 / f"landmarks/{status}.png", (200, 180)))
    expected = read_raw_content(VERSION_1 / f"landmarks/.faceage-notes/{status}.{status}")
    np.testing.assert_allclose(actual.pop("points"), expected.pop("points"), rtol=0, atol=1e-9)  # parsed from text
    scheme, own_scheme = actual.pop("scheme"), expected.pop("own_scheme")
    assert_tree_equal(actual, expected)
    if status == "checked":
        assert_tree_equal(scheme, own_scheme)
    else:
        assert (scheme["name"], own_scheme) == ("ibug68", None)


@pytest.mark.parametrize("name", ["textured.ppls", "pictures.ppls"])
def test_read_pose_model_returns_every_stored_value(name):
    assert_tree_equal(describe_pose_model(POSE_MODEL.read(VERSION_1 / name)), read_raw_content(VERSION_1 / name))


def test_read_ageing_model_returns_every_stored_value():
    path = VERSION_1 / "own.model"
    assert_tree_equal(describe_ageing_model(AGEING_MODEL.read(path)), read_raw_content(path))


def test_run_batch_resumes_from_the_journal(tmp_path):
    directory = shutil.copytree(VERSION_1 / "batch", tmp_path / "batch")
    for photo in directory.glob("[ab]/*.png"):
        os.utime(photo, (1_700_000_000, 1_700_000_000))  # the journal records it, and git does not
    # Reversed, so that only the journal can assign each photo its original output stem.
    (directory / "manifest.csv").write_text("file,age,sex\na/failed.png,40,m\nb/face.png,,\na/face.png,31.5,f\n")
    outcomes: list[PhotoOutcome] = process_batch(directory / "manifest.csv", [60, 70], directory / "output", "pls", 1)
    # No photo has a face, so a row succeeds only if it is not processed again.
    assert "no face found" in outcomes[0].error
    assert outcomes[1:] == [PhotoOutcome(47.0, 3, "The photo is blurred."), PhotoOutcome(31.5, 2, "The face is small.")]
    rows = (directory / "output/results.csv").read_text().splitlines()
    assert rows[2].endswith("face-2_60.png,face-2_70.png")
    assert rows[3].endswith("face_60.png,face_70.png")
