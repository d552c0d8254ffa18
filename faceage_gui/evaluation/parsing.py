"""Accuracy of the face parser on CelebAMask-HQ, and changes to bystanders in HELEN. Both are for scoring only."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from faceage_gui.core.arrays import Image
from faceage_gui.core.errors import FaceAgeError, Progress, ignore_progress
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.matting.regions import PersonRegions
from faceage_gui.core.parsing.classes import CLASS_COUNT, FaceClass
from faceage_gui.document.state import FaceObservation
from faceage_gui.face import Face
from faceage_gui.io.images import read_photo
from faceage_gui.io.tables import read_table
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.parsing import attach_parsing

type Labels = Image

_SCORING_SIZE = (512, 512)
_MAX_HAT_FRACTION_AS_HAIR = 0.1
_TARGET_AGES_YEARS = (7, 80)
_YAW_CHANGE_DEGREES = 20
_CELEBAMASK_LABELS = {
    FaceClass.SKIN: (1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 17),  # with the features, ears and neck
    FaceClass.HAIR: (13,),
    FaceClass.HEADWEAR: (14,),
    FaceClass.EYEWEAR: (3,),
    FaceClass.CLOTHES: (15, 16, 18),  # with jewellery
}


@dataclass(frozen=True)
class ParsingScores:
    """f1: pooled over all pixels, for the classes that occur. hats_as_hair_count: hats over 10% labelled hair."""

    f1: dict[FaceClass, float]
    photo_count: int
    hat_count: int
    hats_as_hair_count: int


def score_labels(pairs: Iterable[tuple[Labels, Labels]]) -> ParsingScores:
    """Score `pairs` of expected and predicted `FaceClass` images. A predicted beard counts as skin."""
    pooled = np.zeros((CLASS_COUNT, CLASS_COUNT), np.int64)
    photo_count = hat_count = hats_as_hair_count = 0
    for expected, predicted in pairs:
        merged = np.where(predicted == FaceClass.BEARD, FaceClass.SKIN, predicted)
        confusion = np.bincount((expected * CLASS_COUNT + merged).ravel(), minlength=pooled.size).reshape(pooled.shape)
        pooled += confusion
        hat = confusion[FaceClass.HEADWEAR]
        photo_count += 1
        hat_count += bool(hat.any())
        hats_as_hair_count += bool(hat[FaceClass.HAIR] > _MAX_HAT_FRACTION_AS_HAIR * hat.sum())
    totals = pooled.sum(axis=0) + pooled.sum(axis=1)
    f1 = {label: float(2 * pooled[label, label] / totals[label]) for label in FaceClass if totals[label]}
    return ParsingScores(f1, photo_count, hat_count, hats_as_hair_count)


def evaluate_celebamask(data_directory: Path, models: ModelSet, progress: Progress = ignore_progress) -> ParsingScores:
    """Score the parser on the largest face of each photo. A photo with no detection is predicted as background."""
    directory = data_directory / "celebamask"
    paths = sorted((directory / "images").glob("*.jpg"))
    if not paths:
        raise FaceAgeError(f"{directory / 'images'} has no JPEG photos")
    to_face_class = np.full(256, FaceClass.BACKGROUND, np.uint8)
    for face_class, labels in _CELEBAMASK_LABELS.items():
        to_face_class[list(labels)] = face_class

    def generate_pairs() -> Iterator[tuple[Labels, Labels]]:
        for index, path in enumerate(paths):
            progress(index / len(paths), "Parsing CelebAMask-HQ")
            image = read_photo(path).image
            expected = to_face_class[read_photo(directory / "masks" / f"{path.stem}.png").image[..., 0]]
            predicted = np.zeros(image.shape[:2], np.uint8)
            if faces := models.detector.detect_faces(image):
                parsing = attach_parsing(models, FitInput(image, faces[0])).parsing
                predicted = parsing.compute_labels(image.shape) if parsing else predicted
            yield _resize_labels(expected), _resize_labels(predicted)

    return score_labels(generate_pairs())


def count_changed_bystander_pixels(observation: FaceObservation, images: Iterable[Image]) -> int | None:
    """Count the pixels of the other detected faces that differ from the photo in any of `images`, by any amount.

    A face is the convex hull of its detected landmarks, less the subject's. Return None if there is no other face.
    """
    photo, crop = observation.photo.image, Crop.from_image(observation.photo.image)
    hulls = {each: PersonRegions.from_detection(each).rasterise_face(crop, 1.0) for each in observation.detections}
    subject_mask = hulls.pop(observation.detection) if observation.detection in hulls else np.zeros(crop.shape, bool)
    if not hulls:
        return None
    mask = np.any(list(hulls.values()), axis=0) & ~subject_mask
    return int(np.any([(image[mask] != photo[mask]).any(axis=1) for image in images], axis=0).sum())


def evaluate_bystanders(data_directory: Path, progress: Progress = ignore_progress) -> dict[str, int | None]:
    """Age and rotate the largest face of each HELEN group photo. Return `count_changed_bystander_pixels` by file."""
    directory = data_directory / "helen"
    names = [row["file"] for row in read_table(directory / "manifest.csv", ["file", "group"]) if row["group"] == "1"]
    counts = {}
    for index, name in enumerate(names):
        progress(index / len(names), "Changing one face in each group photo")
        face = Face.open(directory / name, automatic=True)
        changed_faces = [face.aged(age) for age in _TARGET_AGES_YEARS]
        changed_faces += [face.turned(face.pose.yaw + sign * _YAW_CHANGE_DEGREES) for sign in (-1, 1)]
        images = (changed.picture() for changed in changed_faces)
        counts[name] = count_changed_bystander_pixels(face.state.selected_observation, images)
    return counts


def _resize_labels(labels: Labels) -> Labels:
    return cv2.resize(labels, _SCORING_SIZE, interpolation=cv2.INTER_NEAREST_EXACT)
