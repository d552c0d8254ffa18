import numpy as np
import pytest

from faceage_gui import Face
from support import faces


def test_demo_writes_distinct_images_and_mesh(faceage, tmp_path):
    assert faceage("demo", "-o", tmp_path / "demo").exit_code == 0
    images = {faces.read_rgb_image(path).tobytes() for path in (tmp_path / "demo").glob("*.png")}
    assert len(images) == 5
    assert (tmp_path / "demo" / "head.glb").read_bytes()[:4] == b"glTF"


def test_fit_then_age_matches_python_api(faceage, sample_path, tmp_path):
    project, output = tmp_path / "two photos.faceage", tmp_path / "old.png"
    assert (
        faceage(
            "fit", sample_path, faces.write_mirrored_photo(tmp_path / "b.jpg"), "--age", 25, "-o", project
        ).exit_code
        == 0
    )
    assert faceage("age", project, "--to", 70, "--sex", "m", "--yaw", 10, "-o", output) == (0, "", "")
    face = Face.open(project)
    assert (face.age, len(face.state.reconstruction.fit.views)) == (25, 2)
    assert np.array_equal(faces.read_rgb_image(output), face.aged(70, sex="m").turned(yaw=10).picture())


def test_age_with_several_faces_uses_largest_and_warns(faceage, tmp_path):
    photo = faces.write_two_face_photo(tmp_path / "pair.png")
    result = faceage("age", photo, "--to", 75, "-o", tmp_path / "out.png")
    assert "2 faces found; using the largest" in result.stderr
    change = np.abs(faces.read_rgb_image(tmp_path / "out.png").astype(int) - faces.read_rgb_image(photo))
    assert change[:, 100:300].mean() > 1
    assert change[:, 480:].mean() < 0.05


@pytest.mark.parametrize(
    ("photo", "target_age", "output", "expected_message"),
    [
        ("text.jpg", 50, "out.png", "text.jpg"),
        ("cut.jpg", 50, "out.png", "cut.jpg"),
        ("missing.jpg", 50, "out.png", "missing.jpg"),
        ("blank.png", 50, "out.png", "blank.png: no face"),
        ("good.jpg", 0, "out.png", "from 1 to 90"),
        ("good.jpg", 50, "out.xyz", "out.xyz"),
        ("good.jpg", 50, "text.jpg/out.png", "cannot be written"),
    ],
)
def test_age_invalid_input_prints_one_error_and_writes_nothing(
    faceage, sample_path, tmp_path, photo, target_age, output, expected_message
):
    (tmp_path / "text.jpg").write_text("not a photo")
    (tmp_path / "good.jpg").write_bytes(sample_path.read_bytes())
    (tmp_path / "cut.jpg").write_bytes(sample_path.read_bytes()[:9000])
    faces.write_blank_photo(tmp_path / "blank.png")
    result = faceage("age", tmp_path / photo, "--to", target_age, "-o", tmp_path / output)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert expected_message in result.stderr
    assert len(list(tmp_path.iterdir())) == 4
