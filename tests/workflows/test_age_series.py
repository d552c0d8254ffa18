from dataclasses import replace

import numpy as np
from PIL import Image

from faceage_gui.core.ageing.settings import AgeSettings
from faceage_gui.workflows import age_series, exports
from support.faces import create_evaluator, load_sample_visit

EVALUATOR = create_evaluator(replace(load_sample_visit(), age=AgeSettings(70, 28)))


def test_render_age_strip_includes_each_age_and_present():
    strip = age_series.render_age_strip(EVALUATOR, ages=(6, 30, 75), height=160)
    young, present, old = np.split(strip.astype(int), 3, axis=1)
    assert min(np.abs(young - present).mean(), np.abs(old - present).mean()) > 3


def test_render_method_comparison_gives_distinct_images():
    images = age_series.render_method_comparison(
        EVALUATOR.replace_visit(replace(EVALUATOR.visit, age=AgeSettings(6, 28))), 160
    )
    assert len({image[:140].tobytes() for image in images}) == 5


def test_export_age_series_writes_every_frame(tmp_path, monkeypatch):
    monkeypatch.setattr(age_series, "VIDEO_FRAME_COUNT", 4)
    exports.export_age_series(EVALUATOR, tmp_path / "video.gif")
    with Image.open(tmp_path / "video.gif") as video:
        assert video.n_frames == 4
