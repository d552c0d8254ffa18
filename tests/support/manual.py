"""Extraction of the code blocks in README.md and docs/, and synthesis of the input files that they name."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.core.render.draw import composite_on_background, draw_head
from faceage_gui.io.images import write_image
from faceage_gui.io.tables import write_table
from faceage_gui.workflows.ratings import Rating, append_rating, read_stimuli
from support import faces

ROOT = Path(__file__).resolve().parents[2]
PAGE_PATHS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
_PHOTO_SIZE_PX = (320, 360)


@dataclass(frozen=True)
class CodeBlock:
    language: str
    source: str

    @property
    def lines(self):
        """The non-empty lines, with shell continuations joined."""
        return [line.strip() for line in self.source.replace("\\\n", " ").splitlines() if line.strip()]


def extract_code_blocks(page_path):
    return [CodeBlock(*match) for match in _FENCE.findall(page_path.read_text(encoding="utf-8"))]


def _write_portrait(path, extra_height_px=0):
    width, height = _PHOTO_SIZE_PX
    faces.load_sample_image().resize((width, height + extra_height_px)).save(path)


def _write_rendering(path, pose):
    evaluator = faces.create_sample_face().result
    camera = Camera.from_framing(_PHOTO_SIZE_PX, pose)
    rendering = draw_head(evaluator.edited_vertices, evaluator.mesh, camera, _PHOTO_SIZE_PX, evaluator.texture)
    write_image(path, composite_on_background(rendering, (200, 200, 200)))


def _write_photo_directory(path):
    path.mkdir()
    for index in range(2):
        _write_portrait(path / f"{index}.jpg", 20 * index)


def _write_ageing_manifest(path):
    rows = []
    for index, (age, subject) in enumerate(product((10, 20), range(4))):
        rows.append((f"{path.stem}-{index}.jpg", subject, age))
        _write_portrait(path.with_name(rows[-1][0]), 6 * index)
    write_table(path, ["file", "subject", "age"], rows)


def _write_pose_manifest(path):
    rows = []
    for yaw, pitch in product((-25, 0, 25), (-12, 12)):
        rows.append((f"{path.stem}_{yaw}_{pitch}.png", yaw, pitch))
        _write_rendering(path.with_name(rows[-1][0]), Pose(yaw, pitch))
    write_table(path, ["file", "yaw", "pitch"], rows)


def _write_ratings(path):
    for stimulus in read_stimuli(path.with_name("stimuli.csv")):
        append_rating(path, Rating("rater", stimulus, 20))


INPUT_WRITERS = {
    **dict.fromkeys(("photo.jpg", "portrait.jpg", "front.jpg", "face.jpg", "a.jpg", "new.jpg"), _write_portrait),
    **dict.fromkeys(("b.jpg", "men.png"), lambda path: _write_portrait(path, 30)),
    **dict.fromkeys(("side.jpg", "profile.jpg"), lambda path: _write_rendering(path, Pose(-85))),
    **dict.fromkeys(("photos/", "women/"), _write_photo_directory),
    "group.jpg": faces.write_two_face_photo,
    "wall.jpg": faces.write_blank_photo,
    "family.csv": _write_ageing_manifest,
    "ada.csv": _write_pose_manifest,
    "faces/ratings.csv": _write_ratings,
    "me.faceage": lambda path: faces.create_sample_face().save(path),
}


def create_inputs(names, directory):
    """Create each of `names` that is a known input and does not exist in `directory`."""
    for name in names:
        if name in INPUT_WRITERS and not (directory / name).exists():
            INPUT_WRITERS[name](directory / name)
