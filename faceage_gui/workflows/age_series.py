"""Rendering of one face at several ages: a strip, a comparison of methods, and video frames."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from faceage_gui.core.ageing.age_scale import age_to_stage, stage_to_age
from faceage_gui.core.ageing.method_table import AGEING_METHODS
from faceage_gui.core.arrays import Image
from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.pipeline.project_evaluator import ProjectEvaluator

STRIP_AGES = (2, 6, 12, 20, 30, 45, 60, 75, 90)
VIDEO_FRAME_COUNT = 150
_VIDEO_AGE_RANGE = (3, 85)
_VIDEO_YAW_AMPLITUDE_DEGREES = 16.0
_AGEING_TIME_RANGE = (0.06, 0.9)
"""The fractions of the video between which the age changes."""
_HALF_CROP_FACTORS = (0.5, 0.64)
_MIN_STAGE_DIFFERENCE = 0.45


def _replace_age_settings(evaluator: ProjectEvaluator, **settings: Any) -> ProjectEvaluator:
    return evaluator.replace_visit(replace(evaluator.visit, age=replace(evaluator.visit.age, **settings)))


def _render_head_crop(evaluator: ProjectEvaluator, height: int) -> Image:
    """Render the photo around the head, at most `height` pixels high, in a box independent of age and pose."""
    fit, size = (
        evaluator.head.reconstruction.fit,
        np.array(evaluator.visit.observations[evaluator.head.view_index].image_size),
    )
    points = fit.views[evaluator.head.view_index].camera.project_points(fit.compute_vertices(evaluator.head.view_index))
    low, high = points.min(axis=0), points.max(axis=0)
    half_size = (high - low).max() * np.array(_HALF_CROP_FACTORS)
    corners = np.clip([(low + high) / 2 - half_size, (low + high) / 2 + half_size], 0, size)
    image = evaluator.render_image(max_side=round(size.max() * min(1.0, height / np.ptp(corners[:, 1]))))
    left, top, right, bottom = Crop.from_image(image).compute_bounding_box(corners * image.shape[1] / size[0])
    return image[top:bottom, left:right]


def _append_caption(image: Image, text: str) -> Image:
    height = max(16, len(image) // 13)
    caption_bar = PIL.Image.new("RGB", (image.shape[1], height), "#202020")
    font = ImageFont.load_default(0.6 * height)
    ImageDraw.Draw(caption_bar).text((caption_bar.width / 2, height / 2), text, "white", font, anchor="mm")
    return np.vstack([image, np.asarray(caption_bar)])


def render_age_strip(
    evaluator: ProjectEvaluator,
    ages: Sequence[float] = STRIP_AGES,
    height: int = 900,
    progress: Progress = ignore_progress,
) -> Image:
    """Render `ages` and the present age side by side, omitting those of `ages` that are close to it."""
    present = evaluator.head.present_age
    strip_ages = sorted(
        {present, *(age for age in ages if abs(age_to_stage(age) - age_to_stage(present)) > _MIN_STAGE_DIFFERENCE)}
    )
    images: list[Image] = []
    for age in strip_ages:
        progress(len(images) / len(strip_ages), f"Drawing age {age:g}")
        caption = f"{age:g} (now)" if age == present else f"{age:g}"
        images.append(_append_caption(_render_head_crop(_replace_age_settings(evaluator, target=age), height), caption))
    return np.hstack(images)


def render_method_comparison(evaluator: ProjectEvaluator, height: int = 640) -> list[Image]:
    """Render the face now and by each method at the target age, as in Hunter and Tiddeman's Figure 2."""
    present_image = _append_caption(
        _render_head_crop(_replace_age_settings(evaluator, target=None), height), f"Now, {evaluator.head.present_age:g}"
    )
    target = evaluator.visit.age.target or evaluator.head.present_age
    images = [present_image]
    for method in reversed(AGEING_METHODS.values()):
        image = _render_head_crop(_replace_age_settings(evaluator, method=method.name), height)
        images.append(_append_caption(image, f"{method.label}, {target:g}"))
    return images


def render_video_frames(
    evaluator: ProjectEvaluator, progress: Progress = ignore_progress, height: int = 720
) -> Iterator[Image]:
    """Yield frames from the present age to the target, or over the lifespan if none, with an oscillating yaw."""
    target = evaluator.visit.age.target
    age_range = (
        _VIDEO_AGE_RANGE if target in (None, evaluator.head.present_age) else (evaluator.head.present_age, target)
    )
    first, last = age_to_stage(np.array(age_range))
    for frame, time in enumerate(np.linspace(0, 1, VIDEO_FRAME_COUNT)):
        progress(frame / VIDEO_FRAME_COUNT, f"Drawing frame {frame + 1} of {VIDEO_FRAME_COUNT}")
        stage = np.interp(time, _AGEING_TIME_RANGE, (first, last))
        age = round(float(stage_to_age(stage)), 3)
        yaw = evaluator.head.pose.yaw + _VIDEO_YAW_AMPLITUDE_DEGREES * float(
            np.sin(2 * np.pi * time) * np.sin(np.pi * time) ** 0.5
        )
        rotated = evaluator.replace_visit(replace(evaluator.visit, pose=replace(evaluator.head.pose, yaw=yaw)))
        yield _append_caption(_render_head_crop(_replace_age_settings(rotated, target=age), height), f"{age:.0f}")
