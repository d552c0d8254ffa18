import json

import numpy as np
import pytest

from faceage_gui.core.editing.catalogue import MEASURES
from faceage_gui.core.editing.controls import CONTROLS
from faceage_gui.face import Face
from faceage_gui.io.mesh_reading import read_mesh
from support import faces


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    path = tmp_path_factory.mktemp("edit") / "sample.faceage"
    faces.create_sample_face().save(path)
    return path


def run_measure(faceage, *arguments):
    result = faceage("measure", *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_edit_list_prints_each_control_and_measure(faceage):
    result = faceage("edit", "--list")
    rows = {line.split()[0]: line for line in result.stdout.splitlines() if line}
    assert result.exit_code == 0
    assert all(control.measure in rows[name] for name, control in CONTROLS.items())


def test_edit_changes_measures_and_mesh(faceage, project, tmp_path):
    edited, settings = tmp_path / "edited.faceage", ("--set", "chin.projection=3", "nose.tip_rotation=5")
    assert faceage("edit", project, *settings, "-o", edited).exit_code == 0
    before, after = run_measure(faceage, project), run_measure(faceage, edited)
    assert after.keys() == MEASURES.keys() | {"asymmetry", "volume_change"}
    assert after["chin_projection"]["value"] - before["chin_projection"]["value"] == pytest.approx(3, rel=0.1)
    assert after["nasolabial_angle"]["value"] - after["nasolabial_angle"]["before"] == pytest.approx(5, rel=0.1)
    assert (after["nasolabial_angle"]["unit"], after["nasolabial_angle"]["front_only"]) == ("deg", True)
    for source, name in ((project, "a.obj"), (edited, "b.obj")):
        faceage("edit", source, "-o", tmp_path / name)
    displacements = read_mesh(tmp_path / "b.obj")[0] - read_mesh(tmp_path / "a.obj")[0]
    assert np.linalg.norm(displacements, axis=1).max() == pytest.approx(3, rel=0.1)


def test_edit_is_identity_at_zero_and_local_otherwise(faceage, project, tmp_path):
    photo = np.asarray(faces.load_sample_image()).astype(int)
    faceage("edit", project, "--set", "nose.alar_width=0", "-o", tmp_path / "same.png")
    faceage("edit", project, "--set", "nose.alar_width=-5", "-o", tmp_path / "narrow.png")
    np.testing.assert_array_equal(faces.read_rgb_image(tmp_path / "same.png"), photo)
    changed = np.argwhere(np.abs(faces.read_rgb_image(tmp_path / "narrow.png") - photo).max(axis=2) > 6)[:, ::-1]
    points = faces.load_sample_visit().selected_observation.detection.points[:, :2]
    assert len(changed) > 100
    assert np.linalg.norm(changed - points[4], axis=1).max() < 0.8 * np.linalg.norm(points[468] - points[473])


def test_eye_bag_reduction_fades_shadow_on_one_side():
    face = faces.create_sample_face()
    x, y = np.rint(face.result.camera.project_points(face.result.editor.anatomy.points["lower_lid_left"])).astype(int)
    photo = face.picture()
    faded, filled = (face.edited({"eyes.bags.left": mm}).picture() for mm in (-3, 3))
    eye_bag_region = np.s_[y - 8 : y + 24, x - 30 : x + 30, 1]
    assert faded[eye_bag_region].std() < 0.8 * photo[eye_bag_region].std()
    np.testing.assert_array_equal(faded[:, : photo.shape[1] // 2], photo[:, : photo.shape[1] // 2])
    assert filled[eye_bag_region].std() > 0.9 * photo[eye_bag_region].std()


def test_edit_stores_plans_presets_and_calibration(faceage, project, tmp_path):
    first, path = tmp_path / "first.faceage", tmp_path / "plans.faceage"
    faceage("edit", project, "--plan", "Chin", "--preset", "chin-implant", "--set", "chin.height=2", "-o", first)
    faceage("edit", first, "--plan", "Nose", "--set", "nose.hump=-2", "--known", "pupil_distance=59,5", "-o", path)
    assert [plan.name for plan in Face.open(path).state.edits.plans] == ["Chin", "Nose"]
    chin = run_measure(faceage, path, "--plan", "Chin")
    assert chin["chin_height"]["value"] - chin["chin_height"]["before"] == pytest.approx(2, abs=0.3)
    assert (chin["pupil_distance"]["value"], chin["pupil_distance"]["estimate"]) == (pytest.approx(59.5), False)
    assert "the plans are Chin, Nose" in faceage("measure", path, "--plan", "Ears").stderr
    assert "≈" in faceage("measure", project).stdout


@pytest.mark.parametrize(("length_mm", "warning_count"), [(36.4, 1), (61, 0)])
def test_edit_warns_of_implausible_known_distance(faceage, project, tmp_path, length_mm, warning_count):
    path, message = tmp_path / "known.faceage", f"Setting it to {length_mm} mm changes every length by"
    result = faceage("edit", project, "--known", f"pupil_distance={length_mm}", "-o", path)
    assert (result.exit_code, result.stderr.count(message)) == (0, warning_count)
    for selection in (None, "all"):
        assert sum(message in warning for warning in Face.open(path, face=selection).warnings) == warning_count


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("--set", "nose.size=2"), "nose.hump"),
        (("--set", "nose.hump=40"), "from -5 to 4 mm"),
        (("--set", "nose.hump"), "NAME=NUMBER"),
        (("--preset", "wings"), "Chin implant"),
        (("--known", "pupil_distance=6.2"), "mm on this face"),
    ],
)
@pytest.mark.parametrize("name", ["out.png", "out.faceage"])
def test_edit_invalid_option_prints_one_error_and_writes_nothing(
    faceage, project, tmp_path, arguments, expected_message, name
):
    result = faceage("edit", project, *arguments, "-o", tmp_path / name)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert expected_message in result.stderr
    assert not list(tmp_path.iterdir())
