"""Downloads Google's landmark networks, which are not in the repository, and adds resources/ to the wheel."""

import hashlib
import subprocess
import sys
import zipfile
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MEDIAPIPE_VERSION = "0.10.21"
WHEEL_SHA256 = "05dc4a9e593655a79558d05d6227d31018c2537a4bd3362b51e230cf22aecfe3"
WHEEL_MEMBERS = (
    "mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite",
    "mediapipe/modules/face_landmark/face_landmark.tflite",
    "mediapipe/modules/iris_landmark/iris_landmark.tflite",
    "mediapipe/modules/selfie_segmentation/selfie_segmentation.tflite",
    f"mediapipe-{MEDIAPIPE_VERSION}.dist-info/LICENSE",
)
NOTICE = f"""The .tflite files here are Google's, unchanged from MediaPipe {MEDIAPIPE_VERSION}.
Copyright The MediaPipe Authors. Licensed under the Apache License, Version 2.0: see LICENSE.
"""


def download_networks(output_directory: Path) -> None:
    """Extracts WHEEL_MEMBERS into `output_directory`. NOTICE is written last, as the completion marker."""
    output_paths = {member: output_directory / PurePosixPath(member).name for member in WHEEL_MEMBERS}
    notice_path = output_directory / "NOTICE"
    if all(path.is_file() for path in (*output_paths.values(), notice_path)) and notice_path.read_text() == NOTICE:
        return
    with TemporaryDirectory() as download_directory:
        # The networks are the same in every platform's wheel; a fixed platform tag gives a fixed checksum.
        options = ["--no-deps", "--only-binary=:all:", "--python-version=3.11", "--platform=manylinux_2_28_x86_64"]
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", download_directory, *options]
        subprocess.run([*command, f"mediapipe=={MEDIAPIPE_VERSION}"], check=True)
        wheel_path = next(Path(download_directory).glob("*.whl"))
        checksum = hashlib.sha256(wheel_path.read_bytes()).hexdigest()
        if checksum != WHEEL_SHA256:
            raise RuntimeError(f"{wheel_path.name}: SHA-256 is {checksum}, expected {WHEEL_SHA256}")
        output_directory.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(wheel_path) as archive:
            for member, path in output_paths.items():
                path.write_bytes(archive.read(member))
    notice_path.write_text(NOTICE)


class ResourcesHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        resources_directory = Path(self.root, "resources")
        download_networks(resources_directory / "networks")
        if version != "editable":  # an editable install reads the checkout's resources/, so no copy becomes stale
            build_data["force_include"][str(resources_directory)] = "faceage_gui/resources"
