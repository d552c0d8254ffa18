"""Changes to a visit's observations, each of which leaves it stale, and the check that they show one person."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.document.state import FaceObservation, Visit
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.opening import attach_landmarks, read_observations


def add_photos(models: ModelSet, visit: Visit, paths: Sequence[Path], progress: Progress = ignore_progress) -> Visit:
    """Append the photos at `paths` with their sidecars' landmarks, and select the first of them."""
    added = map(attach_landmarks, read_observations(models, paths, progress, existing_count=len(visit.observations)))
    return replace(
        visit, observations=(*visit.observations, *added), selected_index=len(visit.observations), is_stale=True
    )


def remove_selected_photo(visit: Visit) -> Visit:
    remaining = visit.observations[: visit.selected_index] + visit.observations[visit.selected_index + 1 :]
    return replace(visit, observations=remaining, selected_index=0, is_stale=True) if remaining else visit


def promote_selected_photo(visit: Visit) -> Visit:
    others = (observation for observation in visit.observations if observation is not visit.selected_observation)
    return replace(visit, observations=(visit.selected_observation, *others), selected_index=0, is_stale=True)


def select_detection(visit: Visit, detection_index: int) -> Visit:
    """Assign another face of the selected photo to `visit`. In the main photo, reset the age, sex and calibration."""
    observation = visit.selected_observation
    detection = observation.detections[detection_index]
    if detection is observation.detection:  # keep its corrections
        return visit
    updated = visit.replace_observation(FaceObservation(observation.photo, detection))
    if visit.selected_index:
        return updated
    return replace(updated, age=replace(visit.age, present=None, sex=None), edits=replace(visit.edits, known=None))


def list_mismatched_observations(visit: Visit) -> list[FaceObservation]:
    """Return the observations that the fit takes for a different person from the main photo's."""
    warnings = visit.reconstruction.fit.identity_warnings if visit.reconstruction else ()
    return [visit.observations[warning.view_index] for warning in warnings if warning.view_index is not None]


def describe_mismatch(visit: Visit, mismatched: Sequence[FaceObservation]) -> str:
    main_name, *names = (str(each.path or each.photo.name) for each in (visit.observations[0], *mismatched))
    verb = "seems" if len(names) == 1 else "seem"
    return f"{' and '.join(names)} {verb} to show a different person from {main_name}"
