"""Which landmark schemes the sidecars of a directory are in."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.landmarks.scheme import LandmarkScheme
from faceage_gui.io.images import read_photo_size
from faceage_gui.models.landmark_schemes import load_landmark_scheme
from faceage_gui.pipeline.sidecars import resolve_landmarks


@dataclass(frozen=True)
class SidecarSummary:
    scheme_label: str
    has_manual_work: bool
    is_reviewed: bool = False


def get_scheme_label(scheme: LandmarkScheme | None) -> str:
    """Return a label that is equal for schemes that belong together. Profiles accompany FRL-189, the default."""
    if scheme is None or scheme.name.startswith("profile"):
        return load_landmark_scheme("frl189").title
    return f"{len(scheme)} points" if scheme.name == "custom" else scheme.title


def summarise_sidecar(photo_path: Path) -> SidecarSummary | FaceAgeError | None:
    """Return the summary of the sidecar in force, the error that makes it unusable, or None if there is none."""
    try:
        source = resolve_landmarks(photo_path, read_photo_size(photo_path))
    except FaceAgeError as error:
        return error
    if source is None:
        return None
    return SidecarSummary(get_scheme_label(source.landmarks.scheme), source.has_manual_work, source.is_reviewed)


def describe_mixed_schemes(scheme_labels: Iterable[str]) -> str:
    """Return a warning that counts each of `scheme_labels`, or an empty string if they are all equal."""
    counts = Counter(scheme_labels)
    listing = ", ".join(f"{count} in {label}" for label, count in counts.most_common())
    return f"Mixed templates: {listing}" if len(counts) > 1 else ""
