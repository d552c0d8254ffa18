"""Training of a person's PPLS model from rendered views of their 3D head."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.ppls.model import PoseModel
from faceage_gui.core.ppls.pose_sampling import PoseSampling, build_sampling
from faceage_gui.core.ppls.settings import DEFAULT, PplsSetting
from faceage_gui.core.ppls.shape import learn_shape
from faceage_gui.core.ppls.texture import learn_texture
from faceage_gui.core.ppls.views import ADULT_VIEW_HEIGHT_MM, ViewRenderer, Views, create_view_camera

_BROW_ENDS = [brow[end] for brow in face_mesh_indices.BROWS for end in (1, 4)]
_LIP_EDGES = [face_mesh_indices.OUTER_LIPS[5], face_mesh_indices.OUTER_LIPS[15]]
_CHEEKBONES, _MID_FOREHEAD, _CHIN_FRONT = [116, 345], 151, 199
LANDMARK_INDICES = np.array([
    *_BROW_ENDS, *face_mesh_indices.OUTER_EYE_CORNERS, *face_mesh_indices.INNER_EYE_CORNERS,
    face_mesh_indices.NASION, face_mesh_indices.NOSE_TIP, *face_mesh_indices.ALAE, *face_mesh_indices.MOUTH_CORNERS,
    *_LIP_EDGES, *_CHEEKBONES, _MID_FOREHEAD, _CHIN_FRONT,
])  # fmt: skip
"""The indices of the 20 face-mesh points that PPLS models."""
_MIN_VISIBLE_FRACTION = 0.5
_RENDERING_PROGRESS, _LEARNING_PROGRESS = 0.7, 0.3  # fractions of the progress range


@dataclass(frozen=True, eq=False)
class HeadPoseModel:
    """A head and the PPLS model learnt from its views."""

    renderer: ViewRenderer
    model: PoseModel

    def synthesise_landmarks(self, pose: Pose) -> tuple[FloatArray, BoolArray]:
        """Synthesise the landmarks at `pose`, unprojected to the head's frame (20, 3) mm, and their occlusion (20,)."""
        angles, camera = np.array(astuple(pose), float), self.renderer.camera.replace_pose(pose)
        depth = camera.project_with_depth(self.renderer.landmarks)[1]
        points = camera.unproject_points(self.model.shape.synthesise(angles), depth)
        return points, self.renderer.compute_occlusion(angles)

    def estimate_pose(self, points: FloatArray) -> Pose:
        """Estimate the pose of face-mesh `points` (478, 2 or 3), then again without those occluded at that pose."""
        initial_angles = self.model.analyse(points)
        visible_points = np.array(points, float)
        visible_points[LANDMARK_INDICES[self.renderer.compute_occlusion(initial_angles)]] = np.nan
        has_enough_points = np.isfinite(visible_points[LANDMARK_INDICES, 0]).mean() >= _MIN_VISIBLE_FRACTION
        return Pose(*(self.model.analyse(visible_points) if has_enough_points else initial_angles).tolist())


def learn_head(
    model: HeadModel,
    vertices: FloatArray,
    camera: Camera,
    setting: PplsSetting = DEFAULT,
    texture: Image | None = None,
    progress: Progress = ignore_progress,
) -> HeadPoseModel:
    """Learn a model of `vertices` (V, 3) mm at the distance of `camera`. Without `texture`, learn shape only."""
    scale = float(np.ptp(vertices[:, 1]) / np.ptp(model.shape.mean[:, 1]))
    view_camera = create_view_camera(ADULT_VIEW_HEIGHT_MM * scale, float(np.linalg.norm(camera.translation)))
    landmarks = model.landmark_embedding[LANDMARK_INDICES].interpolate_values(vertices)
    renderer = ViewRenderer(vertices, model.mesh, landmarks, view_camera, texture)
    sampling = build_sampling(setting)

    def report_rendering(fraction: float, step: str) -> None:
        progress(_RENDERING_PROGRESS * fraction, step)

    def report_learning(fraction: float, step: str) -> None:
        progress(_RENDERING_PROGRESS + _LEARNING_PROGRESS * fraction, step)

    views = renderer.render_views(sampling.angles, setting.has_exact_views, report_rendering)
    pose_model = learn_views(sampling, views, setting, report_learning)
    pose_model = replace(
        pose_model, scheme_point_count=face_mesh_indices.POINT_COUNT, landmark_indices=LANDMARK_INDICES
    )
    return HeadPoseModel(renderer, pose_model)


def learn_views(
    sampling: PoseSampling, views: Views, setting: PplsSetting, progress: Progress = ignore_progress
) -> PoseModel:
    """Learn a model from `views`, rendered or photographed, at `sampling.angles`."""
    landmarks = views.landmarks
    shape = learn_shape(sampling, landmarks, setting)
    texture = None if views.jets is None else learn_texture(shape, sampling, landmarks, views.jets, progress)
    return PoseModel(shape, texture, landmarks.shape[1], np.arange(landmarks.shape[1]))
