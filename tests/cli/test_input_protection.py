import shutil

import pytest

from faceage_gui.io.images import write_image
from faceage_gui.pipeline.sidecars import save_landmarks
from support.faces import load_sample_visit


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory, observation = tmp_path_factory.mktemp("inputs"), load_sample_visit().selected_observation
    for stem in ("a", "b", "head_texture"):
        write_image(directory / f"{stem}.png", observation.photo.image)
        save_landmarks(directory / f"{stem}.tem", observation.landmarks, observation.image_size, f"{stem}.png")
    (directory / "link.png").symlink_to("a.png")
    return directory


@pytest.mark.parametrize(
    "command",
    [
        "age a.png --to 70 -o a.png",
        "age a.png --to 70 -o link.png",
        "fit head_texture.png -o head.obj",
        "fit a.png b.png -o b.png",
        "edit a.png --set nose.hump=-2 -o new/../a.png",
        "convert a.tem a.tem",
        "align a.png b.png -o .",
        "average a.png b.png -o b.png",
        "average a.png b.png -o b.jpg",
        "transform a.png --from b.png --to head_texture.png -o b.png",
    ],
)
def test_command_refuses_output_that_is_an_input(command, input_directory, faceage, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(input_directory, tmp_path / "copy", symlinks=True))
    result = faceage(*command.split())
    assert result.exit_code == 1
    assert "choose another" in result.stderr
    assert {path.name: path.read_bytes() for path in (tmp_path / "copy").iterdir()} == {
        path.name: path.read_bytes() for path in input_directory.iterdir()
    }
