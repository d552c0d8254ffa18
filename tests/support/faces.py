"""Photos derived from the sample portrait, and its fit, cached across tests."""

from functools import cache

import numpy as np
from PIL import Image

from faceage_gui import Face
from faceage_gui.document.state import Project
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.opening import SAMPLE_PATH, open_photos
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator

MODELS = ModelSet()


@cache
def load_sample_visit():
    return open_photos(MODELS, [SAMPLE_PATH])


def create_evaluator(visit):
    return ProjectEvaluator(MODELS, Project.from_visit(visit))


def create_sample_face():
    return Face(create_evaluator(load_sample_visit()))


def load_sample_image():
    with Image.open(SAMPLE_PATH) as image:
        return image.convert("RGB")


def save_image(image, path):
    image.save(path)
    return path


def write_blank_photo(path):
    return save_image(Image.new("RGB", (320, 240), (90, 120, 150)), path)


def write_mirrored_photo(path):
    return save_image(load_sample_image().transpose(Image.Transpose.FLIP_LEFT_RIGHT), path)


def write_two_face_photo(path):
    """Two faces, the left one the larger."""
    sample, canvas = load_sample_image(), Image.new("RGB", (700, 450), (210, 210, 210))
    canvas.paste(sample.resize((400, 450)), (0, 0))
    canvas.paste(sample.resize((300, 338)), (400, 112))
    return save_image(canvas, path)


def read_rgb_image(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))
