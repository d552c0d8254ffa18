import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceage_gui.core.editing import measurement_rules
from faceage_gui.core.editing.anatomy import Anatomy
from faceage_gui.core.editing.cross_section import compute_sagittal_section
from faceage_gui.core.editing.profile import find_profile

# A piecewise-linear profile, as (y, z), whose corners are the expected landmarks.
CORNERS = {
    "crown": (130, 80),
    "glabella": (58, 110),
    "nasion": (40, 105),
    "pronasale": (0, 132),
    "columella": (-8, 126),
    "subnasale": (-11, 115),
    "labiale_superius": (-26, 119),
    "stomion": (-32, 112),
    "labiale_inferius": (-39, 117),
    "sublabiale": (-50, 108),
    "pogonion": (-66, 113),
    "gnathion": (-77, 105),
    "cervical_point": (-86, 55),
    "throat": (-140, 40),
}


def extrude_outline(outline):
    """Extrude `outline` along x into a ridge that recedes on both sides."""
    rows = [[(x, y, z - 0.5 * abs(x)) for y, z in outline] for x in (-20, 0, 20)]
    count = len(outline)
    quads = [(r * count + i, r * count + i + 1, (r + 1) * count + i) for r in range(2) for i in range(count - 1)]
    return np.reshape(rows, (-1, 3)).astype(float), np.array(quads + [(b, c + 1, c) for _, b, c in quads])


@given(st.tuples(*[st.floats(-300, 300)] * 3))
def test_find_profile_locates_known_corners_under_any_translation(translation):
    vertices, triangles = extrude_outline(list(CORNERS.values()))
    points = find_profile(vertices + translation, triangles).points
    for name in CORNERS.keys() & points.keys():
        assert np.linalg.norm(points[name] - translation - (0, *CORNERS[name])) < 2.5, name


def test_compute_sagittal_section_excludes_interior_surfaces():
    outside, inside = extrude_outline(list(CORNERS.values())), extrude_outline([(-20, 100), (-45, 100)])
    merged = np.vstack([outside[0], inside[0]]), np.vstack([outside[1], inside[1] + len(outside[0])])
    np.testing.assert_allclose(compute_sagittal_section(*merged, 0.1), compute_sagittal_section(*outside, 0.1))


@pytest.mark.parametrize("age", [1, 4, 10, 25, 50, 85])
def test_profile_landmarks_are_ordered_by_height_at_every_age(model, sample_head, age):
    for seed in range(8):
        anatomy = Anatomy(model, sample_head(age, seed))
        names = ["trichion", *(name for name in list(CORNERS)[1:-2] if name != "columella"), "menton"]
        assert (np.diff([anatomy.points[name][1] for name in names]) < 0).all()
        assert abs(anatomy.points["stomion"][1] - anatomy.face_mesh_points[13, 1]) < 4


def test_find_profile_angle_landmarks_do_not_depend_on_seeds(model):
    mean = model.shape.mean
    seeded, unseeded = Anatomy(model, mean).points, find_profile(mean, model.mesh.triangles).points
    for name in ("glabella", "nasion", "pronasale", "columella", "subnasale", "labiale_superius", "pogonion"):
        assert np.linalg.norm(seeded[name] - unseeded[name]) < 0.5, name


def test_find_profile_gives_plausible_distances_on_real_scans(shared_data):
    for path in (shared_data / "scans").glob("*/scan.npz"):
        scan = np.load(path)
        points = find_profile(scan["vertices_mm"], scan["triangles"]).points
        assert 35 < np.linalg.norm(points["nasion"] - points["pronasale"]) < 55
        assert 15 < points["subnasale"][1] - points["stomion"][1] < 28


def test_measurement_rules_return_known_values():
    corner = np.array([[5.0, 10, 0], [0, 0, 0], [-3, -10, 10]])
    assert measurement_rules.SAGITTAL_ANGLE.compute_value(corner) == pytest.approx(135)
    assert measurement_rules.DEFLECTION_ANGLE.compute_value(corner) == pytest.approx(-45)
    assert measurement_rules.DEFLECTION_ANGLE.compute_value(corner * (1, 1, -1)) == pytest.approx(45)
    point_and_line = np.array([[0.0, 5, -4], [0, 10, 0], [0, 0, 0]])
    assert measurement_rules.POINT_LINE_DISTANCE.compute_value(point_and_line) == pytest.approx(-4)
    two_lines = np.array([[0.0, 9, 0], [0, 0, 0], [0, 5, 5], [0, 4, 6]])
    assert measurement_rules.ANGLE_BETWEEN_LINES.compute_value(two_lines) == pytest.approx(45)
