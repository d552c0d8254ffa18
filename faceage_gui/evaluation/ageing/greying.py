"""Coverage and spill of hair greying on CelebAMask-HQ, which is for scoring only.

The largest face of each photo is aged from 30 to 80 with the shape and skin strengths at 0, so that only greying
changes it. The photo, the output and the labels are compared at 512 × 512 pixels.

- A pixel is *changed* if any channel differs by more than 10 levels.
- A hat is *repainted* if over 5% of its pixels are changed.
- A hair pixel is *covered* if its output is grey, with channels within 24 levels of each other, and it either is
  changed or already had a mean level of 110. So black hair that stays black is not covered. A head of hair is any that
  fills 0.5% of the photo; it is *incomplete* if under 85% of its pixels, edges included, are covered.
- A photo *spills* if changed clothes and background more than 5 pixels from any hair fill over 0.5% of it.

A photo that cannot be opened is scored unchanged, so its hair counts as incomplete unless it is already grey.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.core.arrays import Image
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.imaging.filters import compute_distance_transform, resize_array
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.io.images import read_photo
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.evaluator import HeadEvaluator
from faceage_gui.pipeline.opening import open_photos
from faceage_gui.pipeline.photo_compositor import HeadView, PhotoCompositor
from faceage_gui.workflows.parallel import map_photos
from faceage_gui.workflows.training.dataset_processor import DatasetProcessor

_SETTINGS = AgeSettings(target=80, present=30, shape=0, skin=0)
_SCORING_SHAPE = (512, 512)
_MAX_UNCHANGED_LEVELS, _MAX_GREY_CHROMA_LEVELS, _MIN_GREY_LEVEL = 10, 24, 110
_MAX_HAT_FRACTION, _MIN_HAIR_COVERAGE, _MIN_HAIR_AREA_FRACTION = 0.05, 0.85, 0.005
_MAX_SPILL_AREA_FRACTION, _SPILL_TOLERANCE_PX = 0.005, 5
_CLASS_BY_LABEL = {0: FaceClass.BACKGROUND, 13: FaceClass.HAIR, 14: FaceClass.HEADWEAR, 18: FaceClass.CLOTHES}


@dataclass(frozen=True)
class GreyingScore:
    """Fractions of the hat that is changed, of the hair that is covered and of the photo that is spill.

    The first two are None if the photo has no hat or no head of hair.
    """

    hat_fraction: float | None
    hair_coverage: float | None
    spill_fraction: float


def score_greying(image: Image, greyed_image: Image, labels: Image) -> GreyingScore:
    """Compare `image` and `greyed_image` (h, w, 3), given the true `FaceClass` of each pixel in `labels`."""
    image, greyed_image = (resize_array(each, _SCORING_SHAPE) for each in (image, greyed_image))
    labels = cv2.resize(labels, _SCORING_SHAPE, interpolation=cv2.INTER_NEAREST_EXACT)
    is_changed = cv2.absdiff(image, greyed_image).max(axis=2) > _MAX_UNCHANGED_LEVELS
    is_grey = np.ptp(greyed_image, axis=2) <= _MAX_GREY_CHROMA_LEVELS
    is_covered = is_grey & (is_changed | (image.mean(axis=2) >= _MIN_GREY_LEVEL))
    is_hat, is_hair = labels == FaceClass.HEADWEAR, labels == FaceClass.HAIR
    is_spill = is_changed & np.isin(labels, (FaceClass.BACKGROUND, FaceClass.CLOTHES))
    is_spill &= compute_distance_transform(is_hair) > _SPILL_TOLERANCE_PX
    return GreyingScore(
        hat_fraction=float(is_changed[is_hat].mean()) if is_hat.any() else None,
        hair_coverage=float(is_covered[is_hair].mean()) if is_hair.mean() >= _MIN_HAIR_AREA_FRACTION else None,
        spill_fraction=float(is_spill.mean()),
    )


def tabulate_greying(scores: Sequence[GreyingScore]) -> list[dict[str, Any]]:
    """Return, for each fault, the number of photos with it, the number that could have it, and the median fraction."""
    hats = np.array([score.hat_fraction for score in scores if score.hat_fraction is not None])
    coverages = np.array([score.hair_coverage for score in scores if score.hair_coverage is not None])
    spills = np.array([score.spill_fraction for score in scores])
    faults = (
        ("hats repainted", hats, hats > _MAX_HAT_FRACTION),
        (f"hair under {_MIN_HAIR_COVERAGE:.0%} covered", coverages, coverages < _MIN_HAIR_COVERAGE),
        ("spill on clothes or background", spills, spills > _MAX_SPILL_AREA_FRACTION),
    )
    return [
        {"fault": name, "photos": int(has_fault.sum()), "of": len(fractions), "median": float(np.median(fractions))}
        for name, fractions, has_fault in faults
        if len(fractions)
    ]


def render_greying(models: ModelSet, path: Path) -> Image:
    """Return the photo at `path` with only its largest face's hair greyed."""
    visit = replace(open_photos(models, [path], ignore_sidecars=True), age=_SETTINGS)
    return PhotoCompositor([HeadView(HeadEvaluator(models, visit), 0)]).render_image()


def evaluate_greying(data_directory: Path, processor: DatasetProcessor) -> list[dict[str, Any]]:
    """Score every photo of `celebamask`. Those that cannot be opened are also added to `processor.failures`."""
    directory, models = data_directory / "celebamask", ModelSet()
    paths = sorted((directory / "images").glob("*.jpg"))
    if not paths:
        raise FaceAgeError(f"{directory / 'images'} has no JPEG photos")
    to_face_class = np.array([_CLASS_BY_LABEL.get(label, FaceClass.SKIN) for label in range(256)], np.uint8)
    scores = []
    for path, greyed_image in map_photos(
        lambda path: render_greying(models, path),
        paths,
        worker_count=processor.worker_count,
        progress=lambda fraction, message: processor.progress(fraction, f"Greying CelebAMask-HQ: {message}"),
    ):
        image = read_photo(path).image
        if isinstance(greyed_image, FaceAgeError):
            processor.failures.append(f"{greyed_image} (not greyed, but still scored)")
            greyed_image = image
        labels = to_face_class[read_photo(directory / "masks" / f"{path.stem}.png").image[..., 0]]
        scores.append(score_greying(image, greyed_image, labels))
    return tabulate_greying(scores)
