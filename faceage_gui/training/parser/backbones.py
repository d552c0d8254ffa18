"""The pretrained backbones, both Apache-2.0, pinned by checksum."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load
from torch import Tensor

from faceage_gui.core.errors import FaceAgeError


@dataclass(frozen=True)
class Backbone:
    """A repository on huggingface.co, and the SHA-256 of its `model.safetensors`."""

    repository: str
    sha256: str

    def download_weights(self) -> dict[str, Tensor]:
        """Return the state dictionary, rounded to float16, from the hub or its local cache."""
        from huggingface_hub import hf_hub_download

        try:
            content = Path(hf_hub_download(self.repository, "model.safetensors")).read_bytes()
        except OSError as error:
            raise FaceAgeError(f"cannot download {self.repository}: {error}") from error
        if (sha256 := hashlib.sha256(content).hexdigest()) != self.sha256:
            raise FaceAgeError(f"{self.repository} has SHA-256 {sha256}; expected {self.sha256}")
        return {name: value.half() if value.is_floating_point() else value for name, value in load(content).items()}


TEACHER_BACKBONE = Backbone("facebook/dinov2-small", "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1")
STUDENT_BACKBONE = Backbone(
    "timm/mobilenetv3_large_100.ra_in1k", "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"
)
