"""Every script and command in the manual runs unchanged. The blocks of a page share a directory and run in order."""

import re
import shlex
from itertools import pairwise, takewhile
from pathlib import Path

import av
import numpy as np
import pytest

from faceage_gui import Face
from faceage_gui.io.landmark_files import read_landmarks
from faceage_gui.io.mesh_reading import read_mesh
from faceage_gui.io.pose_model import POSE_MODEL
from support.faces import MODELS, read_rgb_image
from support.manual import PAGE_PATHS, create_inputs, extract_code_blocks

# Patterns of the commands that are not run. Their options are still checked against `--help`.
EXCLUDED_COMMANDS = {
    r"\bDATA\b": "needs the research data sets",
    r"^faceage convert IN OUT": "a synopsis; tests/cli/test_convert.py runs the command",
    r"^faceage train head (FOLDER|DIRECTORY) --meshes": "a synopsis; needs the user's own meshes",
    r"^faceage bench": "timings are not tests; tests/benchmarks runs the command",
}
# Patterns of the other lines in blocks that contain commands.
EXCLUDED_LINES = {r'^\[\{"file": ': "sample output"}
# Patterns of the blocks that are neither Python nor `faceage` commands.
EXCLUDED_BLOCKS = {
    r"^python3 packaging/bootstrap\.py": "installs from the network; CI runs it",
    r"^pip ": "installs from the network",
    r'^\{"format": ': "sample file content",
    r"^file,": "a sample manifest",
    r"^DATA/": "a directory listing",
    r"\A[^\n]*[→─]": "a diagram",
}
OUTPUT_OPTIONS = ("-o", "--output", "--views", "--stimuli")


def is_excluded(text, reasons_by_pattern):
    return any(re.search(pattern, text) for pattern in reasons_by_pattern)


def list_commands(block):
    return [] if block.language == "python" else [line for line in block.lines if line.startswith("faceage ")]


def assert_valid_output(path):
    """Assert that `path` exists and decodes to plausible content; a directory is checked recursively."""
    if path.is_dir():
        children = list(path.iterdir())
        assert children, f"{path} is empty"
        for child in children:
            assert_valid_output(child)
        return
    assert path.stat().st_size > 0
    match path.suffix:
        case ".png" | ".jpg":
            assert read_rgb_image(path).std() > 5, f"{path} is blank"
        case ".glb":
            assert path.read_bytes()[:4] == b"glTF"
            assert int.from_bytes(path.read_bytes()[8:12], "little") == path.stat().st_size
        case ".obj" | ".ply" | ".stl":
            assert np.isfinite(read_mesh(path)[0]).all()
        case ".faceage":
            assert np.isfinite(Face.open(path).vertices).all()
        case ".tem" | ".pts":
            assert len(read_landmarks(path)[0].points) >= 68
        case ".pdf":
            assert path.read_bytes().startswith(b"%PDF") and b"%%EOF" in path.read_bytes()[-16:]
        case ".mp4":
            with av.open(path) as container:
                assert container.streams.video[0].frames > 10
                assert next(container.decode(video=0)).to_ndarray(format="rgb24").std() > 5
        case ".ppls":
            assert np.isfinite(POSE_MODEL.read(path).shape.synthesise([0, 0, 0])).all()
        case ".model":
            assert MODELS.resolve_ageing_model(str(path.resolve())).segments


def run_script(source):
    create_inputs(re.findall(r'"([^"]+)"', source), Path.cwd())
    exec(compile(source, "<manual>", "exec"), {"__name__": "__main__"})
    for name in re.findall(r'\.save\w*\("([^"]+)"', source):
        assert_valid_output(Path(name))


def run_command(faceage, command):
    arguments = shlex.split(command, comments=True)[1:]
    create_inputs(arguments, Path.cwd())
    result = faceage(*arguments)
    assert result.exit_code == 0, f"{command}: {result.stderr}"
    output_names = [value for option, value in pairwise(arguments) if option in OUTPUT_OPTIONS]
    assert output_names or result.stdout, f"{command}: no output"
    for name in output_names:
        assert_valid_output(Path(name))


def assert_options_exist(faceage, command):
    arguments = shlex.split(command, comments=True)[1:]
    result = faceage(*takewhile(re.compile("[a-z]+").fullmatch, arguments), "--help")
    assert result.exit_code == 0, f"{command}: {result.stderr}"
    for option in re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(arguments)):
        assert re.search(rf"{option}\b", result.stdout), f"{command}: {option} is not in --help"


@pytest.mark.parametrize(
    "page_path", [path for path in PAGE_PATHS if extract_code_blocks(path)], ids=lambda path: path.name
)
def test_code_blocks_run_unchanged_or_are_excluded(page_path, faceage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in extract_code_blocks(page_path):
        commands = list_commands(block)
        if block.language == "python":
            run_script(block.source)
        elif not commands:
            assert is_excluded(block.source, EXCLUDED_BLOCKS), f"neither run nor excluded:\n{block.source}"
        else:
            for line in block.lines:
                if line not in commands:
                    assert is_excluded(line, EXCLUDED_LINES), f"neither run nor excluded: {line}"
                elif is_excluded(line.partition("#")[0], EXCLUDED_COMMANDS):
                    assert_options_exist(faceage, line)
                else:
                    run_command(faceage, line)


def test_extract_code_blocks_finds_every_fence():
    for page_path in PAGE_PATHS:
        fence_count = len(re.findall(r"^ *```", page_path.read_text(encoding="utf-8"), re.MULTILINE))
        assert 2 * len(extract_code_blocks(page_path)) == fence_count, page_path
