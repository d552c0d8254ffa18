"""The trained models that the pipeline runs."""

import zlib
from functools import cached_property

from faceage_gui.core.ageing.model import AgeingModel, SkinModel
from faceage_gui.core.detection.detector import FaceDetector
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.landmarks.delineator import Delineator
from faceage_gui.core.parsing.parser import FaceParser
from faceage_gui.models.ageing_models import load_ageing_model, load_custom_ageing_model, load_skin_model
from faceage_gui.models.bundled import load_face_detector, load_face_parser, load_head_model
from faceage_gui.models.landmark_schemes import load_delineator


class ModelSet:
    """The bundled models, each loaded on first use. `ModelSet(detector=...)` substitutes a model."""

    def __init__(self, **substitutes: object) -> None:
        if unknown_names := substitutes.keys() - vars(ModelSet).keys():
            raise TypeError(f"ModelSet has no model named {min(unknown_names)!r}")
        vars(self).update(substitutes)

    @cached_property
    def head(self) -> HeadModel:
        return load_head_model()

    @cached_property
    def detector(self) -> FaceDetector:
        return load_face_detector()

    @cached_property
    def parser(self) -> FaceParser:
        return load_face_parser()

    @cached_property
    def delineator(self) -> Delineator:
        return load_delineator()

    @cached_property
    def ageing(self) -> AgeingModel:
        return load_ageing_model()

    @cached_property
    def skin(self) -> SkinModel:
        return load_skin_model()

    @cached_property
    def head_checksum(self) -> str:
        """A checksum that changes whenever the head model is retrained."""
        head = self.head
        arrays = head.shape.mean, head.shape.basis[-1], head.colour.basis[-1], head.expressions.basis[-1]
        return "".join(f"{zlib.crc32(array.tobytes()):08x}" for array in arrays)

    def resolve_ageing_model(self, path: str | None) -> AgeingModel:
        """Return the user's ageing model at `path`, or this set's if `path` is None."""
        return self.ageing if path is None else load_custom_ageing_model(path, self.head)
