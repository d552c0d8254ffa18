import numpy as np
import pytest

from faceage_gui.core.geometry.camera import Camera, Pose


@pytest.mark.parametrize("seed", range(20))
def test_euler_angles_and_projection_round_trip(seed):
    random = np.random.default_rng(seed)
    pose = Pose(*random.uniform((-170, -80, -170), (170, 80, 170)))
    assert list(vars(Pose.from_rotation(pose.rotation)).values()) == pytest.approx(list(vars(pose).values()))
    camera, points = Camera.from_framing((640, 480), pose), random.normal(0, 60, (9, 3))
    assert camera.unproject_points(*camera.project_with_depth(points)) == pytest.approx(points)
    assert camera.scale_intrinsics(0.5).project_points(points) == pytest.approx(
        (camera.project_points(points) + 0.5) / 2 - 0.5
    )


def test_pose_angles_have_documented_signs():
    def compute_displacement(pose, point):
        rotated, frontal = Camera.from_framing((99, 99), pose), Camera.from_framing((99, 99), Pose())
        return rotated.project_points(point) - frontal.project_points(point)

    nose, crown = np.array([0, 0, 100.0]), np.array([0, 100.0, 0])
    assert compute_displacement(Pose(yaw=10), nose)[0] > 1
    assert compute_displacement(Pose(pitch=10), nose)[1] < -1
    assert compute_displacement(Pose(roll=10), crown)[0] > 1
