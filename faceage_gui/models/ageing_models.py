"""The ageing models: the bundled ones, and those that users train."""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from faceage_gui.core.ageing.model import AgeingModel, SkinModel, compute_head_signature
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.head.model import HeadModel
from faceage_gui.io.archive import ArchiveCodec
from faceage_gui.io.schemas import ageing_model as ageing_model_schema
from faceage_gui.io.schemas import skin_model as skin_model_schema
from faceage_gui.models.bundled import RESOURCE_DIRECTORY, load_head_model

AGEING_MODEL = ArchiveCodec(
    ageing_model_schema.FORMAT, ageing_model_schema.encode_ageing_model, ageing_model_schema.decode_ageing_model
)
SKIN_MODEL = ArchiveCodec(
    skin_model_schema.FORMAT, skin_model_schema.encode_skin_model, skin_model_schema.decode_skin_model
)


@cache
def load_skin_model() -> SkinModel:
    return SKIN_MODEL.read(RESOURCE_DIRECTORY / "skin.model")


def load_ageing_model(path: str | None = None) -> AgeingModel:
    """Load the user's model at `path` for the bundled head model, or the bundled model if `path` is None."""
    return _load_bundled_ageing_model() if path is None else load_custom_ageing_model(path, load_head_model())


def load_custom_ageing_model(path: str, head_model: HeadModel) -> AgeingModel:
    """Load the user's model at `path`, which must have been trained with `head_model`. Reload it if it changed."""
    if not Path(path).is_file():
        raise FaceAgeError(f"{path}: the ageing model is not there; restore it, or give another with --model")
    model, expected = _read_ageing_model(Path(path), Path(path).stat().st_mtime_ns), compute_head_signature(head_model)
    if model.head_signature.shape != expected.shape or not np.allclose(model.head_signature, expected, rtol=1e-4):
        raise FaceAgeError(f"{path}: trained with another head model; train it again from its manifest")
    return model


@cache
def _load_bundled_ageing_model() -> AgeingModel:
    return AGEING_MODEL.read(RESOURCE_DIRECTORY / "ageing.model")


@lru_cache(maxsize=2)
def _read_ageing_model(path: Path, mtime_ns: int) -> AgeingModel:
    """`mtime_ns` is only a cache key."""
    return AGEING_MODEL.read(path)
