"""The file of one person's PPLS model."""

from faceage_gui.io.archive import ArchiveCodec
from faceage_gui.io.schemas import pose_model as pose_model_schema

POSE_MODEL = ArchiveCodec(
    pose_model_schema.FORMAT, pose_model_schema.encode_pose_model, pose_model_schema.decode_pose_model, is_private=True
)
