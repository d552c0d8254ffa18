from types import SimpleNamespace

import pytest

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.opening import open_photos


def test_open_photos_uses_a_substituted_detector(sample_path):
    models = ModelSet(detector=SimpleNamespace(detect_faces=lambda image: []))
    with pytest.raises(FaceAgeError, match="no face found"):
        open_photos(models, [sample_path])


def test_model_set_refuses_an_unknown_model_name():
    with pytest.raises(TypeError, match="'detecter'"):
        ModelSet(detecter=object())
