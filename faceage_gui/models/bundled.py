"""The models that come with FaceAge."""

from functools import cache
from pathlib import Path

from faceage_gui.core.detection.detector import FaceDetector
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.parsing.parser import FaceParser
from faceage_gui.io.archive import ArchiveCodec
from faceage_gui.io.schemas import head_model as head_model_schema

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries resources/ inside the package; a checkout has it alongside.
RESOURCE_DIRECTORY = _PACKAGE / "resources" if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent / "resources"

HEAD_MODEL = ArchiveCodec(
    head_model_schema.FORMAT, head_model_schema.encode_head_model, head_model_schema.decode_head_model
)


@cache
def load_head_model() -> HeadModel:
    return HEAD_MODEL.read(RESOURCE_DIRECTORY / "head.model")


@cache
def load_face_parser() -> FaceParser:
    return FaceParser((RESOURCE_DIRECTORY / "parser.onnx").read_bytes())


@cache
def load_face_detector() -> FaceDetector:
    return FaceDetector({path.stem: path.read_bytes() for path in (RESOURCE_DIRECTORY / "networks").glob("*.tflite")})
