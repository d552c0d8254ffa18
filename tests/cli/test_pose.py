import json
from itertools import product

import numpy as np
import pytest

from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.ppls.head import LANDMARK_INDICES
from faceage_gui.core.render.draw import composite_on_background, draw_head
from faceage_gui.io.images import read_photo, write_image
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.opening import open_photos
from faceage_gui.workflows.training.pose import read_pose_manifest

SIZE = (320, 320)
TRAINING_POSES = list(product((-30, -10, 10, 30), (-15, 0, 15)))


@pytest.fixture(scope="module")
def photo_directory(sample_path, tmp_path_factory):
    """The sample's head rendered at known poses, with a 20-point sidecar of true landmarks for each image."""
    photo_directory, evaluator = (
        tmp_path_factory.mktemp("person"),
        HeadEvaluator(ModelSet(), open_photos(ModelSet(), [sample_path])),
    )
    poses = {f"{yaw}_{pitch}": Pose(yaw, pitch) for yaw, pitch in TRAINING_POSES}
    for name, pose in (poses | {"unseen": Pose(21, -8), "tilted": Pose(-20, 10, 15)}).items():
        camera = Camera.from_framing(SIZE, pose)
        rendered = draw_head(evaluator.edited_vertices, evaluator.mesh, camera, SIZE, evaluator.texture)
        write_image(photo_directory / f"{name}.png", composite_on_background(rendered, (200, 200, 200)))
        points = camera.project_points(
            evaluator.model.landmark_embedding[LANDMARK_INDICES].interpolate_values(evaluator.edited_vertices)
        )
        np.savetxt(
            photo_directory / f"{name}.pts", points + 1, header="version: 1\nn_points: 20\n{", footer="}", comments=""
        )
    write_image(photo_directory / "wall.png", np.full((90, 90, 3), 200, np.uint8))
    return photo_directory


def write_manifest(photo_directory, header, lines):
    (photo_directory / "poses.csv").write_text("\n".join([header, *lines]))
    return photo_directory / "poses.csv"


def get_angles(row):
    return [row["yaw"], row["pitch"], row["roll"]]


def test_pose_reports_signed_angles_and_null_without_a_face(faceage, photo_directory):
    output = faceage("pose", photo_directory / "tilted.png", photo_directory / "wall.png", "--json", "--automatic")
    tilted, wall = json.loads(output.stdout)
    assert output.exit_code == 0
    assert get_angles(tilted) == pytest.approx([-20, 10, 15], abs=5)
    assert wall == {"file": str(photo_directory / "wall.png"), "yaw": None, "pitch": None, "roll": None}


def test_pose_continues_after_an_unreadable_photo(faceage, photo_directory):
    output = faceage("pose", photo_directory / "absent.png", photo_directory / "unseen.png", "--json", "--automatic")
    assert output.exit_code == 1
    assert "absent.png" in output.stderr
    assert [row["file"] for row in json.loads(output.stdout)] == [str(photo_directory / "unseen.png")]


def test_train_pose_writes_a_model_that_pose_uses(faceage, photo_directory, tmp_path):
    lines = [f"{yaw}_{pitch}.png,{yaw},{pitch},0" for yaw, pitch in TRAINING_POSES]
    trained = faceage(
        "train", "pose", write_manifest(photo_directory, "file,yaw,pitch,roll", [*lines, "wall.png,0,0,0"])
    )
    assert "12 photos" in trained.stdout
    assert (photo_directory / "poses.ppls").stat().st_mode & 0o777 == 0o600
    assert "roll left out" in trained.stdout
    assert "wall.png: left out" in trained.stderr
    output = faceage(
        "pose", photo_directory / "unseen.png", "--model", photo_directory / "poses.ppls", "--views", tmp_path, "--json"
    )
    assert get_angles(json.loads(output.stdout)[0]) == pytest.approx([21, -8, 0], abs=3)
    assert read_photo(tmp_path / "unseen_view.png").image.std() > 1


def test_train_pose_uses_landmark_files(faceage, photo_directory, sample_path, tmp_path):
    lines = [f"{yaw}_{pitch}.png;{yaw};{pitch};{yaw}_{pitch}.pts" for yaw, pitch in TRAINING_POSES]
    model = tmp_path / "own.ppls"
    assert (
        faceage(
            "train", "pose", write_manifest(photo_directory, "File;Yaw;Pitch;Landmarks", lines), "-o", model
        ).exit_code
        == 0
    )
    output = faceage("pose", photo_directory / "unseen.png", "--model", model, "--json")
    assert get_angles(json.loads(output.stdout)[0]) == pytest.approx([21, -8, 0], abs=1.5)
    assert "20 landmarks beside the photo" in faceage("pose", sample_path, "--model", model).stderr


@pytest.mark.parametrize(
    ("header", "lines", "cause"),
    [
        ("file,yaw", [], "too few poses"),
        ("file,yaw", ["unseen.png,5"] * 6, "no axis varies"),
        ("file,pan", ["unseen.png,5"], "no column is named yaw"),
        ("file,yaw", ["unseen.png,5", "unseen.png,"], "line 3: yaw is empty"),
        ("file,yaw", ["unseen.png,500"], "line 2: yaw is 500"),
        ("file,yaw", [f"wall.png,{yaw}" for yaw in range(6)], "no photo shows a face"),
    ],
)
def test_train_pose_reports_a_bad_manifest_in_one_line(faceage, photo_directory, tmp_path, header, lines, cause):
    output = faceage("train", "pose", write_manifest(photo_directory, header, lines), "-o", tmp_path / "m.ppls")
    assert output.exit_code == 1
    assert cause in output.stderr
    assert "poses.csv" in output.stderr
    assert output.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_train_pose_refuses_to_overwrite_its_manifest(faceage, photo_directory):
    path = write_manifest(
        photo_directory, "file,yaw", [f"{yaw}_{pitch}.png,{yaw + pitch}" for yaw, pitch in TRAINING_POSES]
    )
    before = path.read_bytes()
    assert faceage("train", "pose", path, "-o", path).exit_code == 1
    assert path.read_bytes() == before


def test_read_pose_manifest_uses_sidecars_if_every_photo_has_one(photo_directory):
    manifest = read_pose_manifest(write_manifest(photo_directory, "file,yaw", ["unseen.png,21", "tilted.png,-20"]))
    assert [path.name for path in manifest.landmark_paths] == ["unseen.pts", "tilted.pts"]
