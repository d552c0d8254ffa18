"""The question that precedes fitting one head to photos that seem to show different people."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from faceage_gui.document.state import Visit
from faceage_gui.ui import dialogs

if TYPE_CHECKING:
    from faceage_gui.document.photo import ProjectPhoto


def confirm_same_person(parent: QWidget, visit: Visit, new_photos: Collection[ProjectPhoto]) -> bool:
    """Return whether to keep the fitted `visit`, asking if any of `new_photos` does not match its main photo."""
    from faceage_gui.pipeline.photos import describe_mismatch, list_mismatched_observations

    mismatched = [each for each in list_mismatched_observations(visit) if each.photo in new_photos]
    if not mismatched:
        return True
    question = f"{describe_mismatch(visit, mismatched)}.\n\nMerge the photos into one head anyway?"
    if any(len(each.detections) > 1 for each in (visit.observations[0], *mismatched)):
        question += " If the wrong face of a group was taken, merge them, then click the right one in the Photo panel."
    return dialogs.ask_confirmation(parent, question, "Merge anyway")
