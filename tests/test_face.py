import shutil
import subprocess
import sys

import numpy as np
import pytest

from faceage_gui import Face, FaceAgeError
from faceage_gui.core.ageing.method_table import AGEING_METHODS
from faceage_gui.io.mesh_reading import read_mesh
from support import faces


@pytest.fixture(scope="module")
def face():
    return faces.create_sample_face()


def test_importing_window_loads_no_heavy_modules():
    code = "import sys, faceage_gui.ui.app; print({'numba', 'cv2', 'pyvista', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize("method", AGEING_METHODS)
def test_aged_to_present_age_returns_photo(face, method, sample_path):
    assert np.array_equal(face.aged(31, present=31, method=method).picture(), faces.read_rgb_image(sample_path))
    assert not np.array_equal(face.aged(12, present=31, method=method).vertices, face.vertices)


def test_face_is_immutable(face):
    vertices = face.vertices
    changed = face.edited({"chin.projection": 4}).aged(70).turned(yaw=15)
    assert (changed.pose.yaw, changed.pose.pitch) == (15, face.pose.pitch)
    assert np.abs(changed.vertices - vertices).max() > 3
    face.vertices[:] = 0
    face.picture()[:] = 0
    assert np.array_equal(face.vertices, vertices)
    assert face.picture().any()


def test_aged_to_child_shrinks_head(face):
    assert np.ptp(face.aged(3).vertices[:, 1]) < 0.93 * np.ptp(face.vertices[:, 1])


def test_save_mesh_ignores_pose(face, tmp_path):
    face.aged(60).turned(yaw=30).save(tmp_path / "head.PLY")
    vertices, _ = read_mesh(tmp_path / "head.PLY")
    assert np.allclose(np.ptp(vertices, axis=0), np.ptp(face.aged(60).vertices, axis=0), atol=0.01)


def test_turned_past_crossfade_selects_side_photo(shared_data):
    london = shared_data / "london"
    both = Face.open(london / "neutral_front" / "001_03.jpg", london / "neutral_right_profile" / "001_05.jpg")
    sizes = [both.turned(yaw).picture().shape for yaw in (20, 85, -85)]
    front, side = (observation.photo.image.shape for observation in both.state.observations)
    assert sizes == [front, side, front]
    assert front != side


def test_picture_of_greyscale_photo_is_greyscale(tmp_path):
    grey = Face.open(faces.save_image(faces.load_sample_image().convert("L").reduce(2), tmp_path / "grey.png"))
    assert not np.ptp(grey.aged(80).turned(yaw=20).picture(), axis=2).any()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda face: face.aged(91), "from 1 to 90"),
        (lambda face: face.aged(float("nan")), "from 1 to 90"),
        (lambda face: face.aged(50, method="magic"), "lifespan, pls"),
        (lambda face: face.turned(pitch=120), "from -90 to 90"),
        (lambda face: face.edited({"nose": 1}), "nose.hump"),
        (lambda face: face.save("head.docx"), "must end in"),
    ],
)
def test_invalid_settings_raise_descriptive_error(face, step, message):
    with pytest.raises(FaceAgeError, match=message):
        step(face)


def test_save_refuses_to_overwrite_input(sample_path, tmp_path):
    photo = shutil.copy(sample_path, tmp_path / "head_texture.png")
    face = Face.open(photo)
    for name in ("head_texture.png", "head.obj"):
        with pytest.raises(FaceAgeError, match="is an input"):
            face.aged(70).save(tmp_path / name, overwrite=True)
    assert photo.read_bytes() == sample_path.read_bytes()
