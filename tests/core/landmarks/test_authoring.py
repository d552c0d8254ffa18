import numpy as np

from faceage_gui.core.landmarks import authoring
from faceage_gui.core.landmarks.recognition import create_custom_scheme


def test_authoring_updates_mirror_indices_curves_and_names():
    landmarks = authoring.create_empty_landmarks()
    for point in [(0, 0), (10, 0), (5, 9), (5, 4)]:
        landmarks = authoring.add_point(landmarks, np.array(point, float))
    assert landmarks.scheme.mirror_indices.tolist() == [1, 0, 2, 3]
    curve_history = []
    for _ in range(4):
        landmarks = authoring.toggle_curve(landmarks, [0, 3, 1])
        curve_history.append(landmarks.scheme.curves)
    assert curve_history == [((0, 3, 1),), ((0, 3, 1, 0),), (), ((0, 3, 1),)]
    reduced = authoring.delete_points(authoring.rename_point(landmarks, 3, "tip"), [2])
    assert (reduced.scheme.curves, reduced.scheme.get_point_index("tip")) == (((0, 2, 1),), 2)
    assert create_custom_scheme("empty", np.full((3, 2), np.nan)).mean_shape is None
