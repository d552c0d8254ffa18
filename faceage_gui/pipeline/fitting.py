"""From photos and their landmarks to a textured head."""

from collections.abc import Sequence
from dataclasses import replace

from faceage_gui.core.errors import Progress, ignore_progress
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head, fit_landmarks
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.matting.mattes import Mattes, compute_mattes
from faceage_gui.core.texturing.bake import bake_texture
from faceage_gui.document.state import FaceObservation, Project, Reconstruction, Visit
from faceage_gui.models.model_set import ModelSet
from faceage_gui.pipeline.delineation import delineate_face, depends_on_fit, update_automatic_landmarks
from faceage_gui.pipeline.parsing import create_fit_inputs, parse_observation


def fit_visit(models: ModelSet, visit: Visit, progress: Progress = ignore_progress) -> Visit:
    """Fit one head to all observations of `visit` that have a face. If none has, the reconstruction is None."""
    usable = [observation for observation in visit.observations if observation.can_fit]
    if not usable:
        return replace(visit, reconstruction=None, is_stale=False)
    cached_parsings = visit.reconstruction.parsings if visit.reconstruction else ()
    parsings = tuple(parse_observation(models, observation, cached_parsings) for observation in usable)
    model, fit_inputs = models.head, create_fit_inputs(usable, parsings)
    fit = fit_head(model, fit_inputs, visit.age.present, lambda fraction, step: progress(0.15 + 0.55 * fraction, step))
    progress(0.7, "Finding the hair")
    mattes = compute_view_mattes(model, fit, fit_inputs)
    progress(0.8, "Making the texture")
    texture = bake_texture(model, fit, fit_inputs, mattes)
    progress(0.95, "Estimating the age")
    estimate = models.skin.estimate_age(model, fit, fit_inputs[0])
    observations = (
        *(_update_landmarks(models, observation, fit, index) for index, observation in enumerate(usable)),
        *(observation for observation in visit.observations if not observation.can_fit),
    )
    reconstruction = Reconstruction(fit, model.mesh, texture, mattes, estimate, models.head_checksum, parsings)
    return visit.replace_fit(Visit(observations, reconstruction))


def fit_stale_visits(models: ModelSet, project: Project, progress: Progress = ignore_progress) -> Project:
    for visit in project.visits.values():
        if visit.is_stale:
            project = project.replace_visit(fit_visit(models, visit, progress))
    return project


def refit_to_landmarks(
    model: HeadModel, reconstruction: Reconstruction, observations: tuple[FaceObservation, ...]
) -> Fit:
    """Refit to the landmarks alone, which is fast enough to follow a drag."""
    fitted = observations[: len(reconstruction.fit.views)]
    if not all(observation.can_fit for observation in fitted):
        return reconstruction.fit
    return fit_landmarks(model, create_fit_inputs(fitted, reconstruction.parsings), initial_fit=reconstruction.fit)


def restore_visit(models: ModelSet, visit: Visit, progress: Progress = ignore_progress) -> Visit:
    """Parse and matte a stored `visit`. Refit the coefficients, not the geometry, of another head model."""
    reconstruction, model = visit.reconstruction, models.head
    if reconstruction is None:
        return replace(visit, is_stale=visit.can_fit)
    progress(0.3, "Preparing the head")
    fit, observations = reconstruction.fit, visit.fitted_observations
    parsings = tuple(
        parse_observation(models, observation, fitted_view=(fit, index))
        for index, observation in enumerate(observations)
    )
    fit_inputs = create_fit_inputs(observations, parsings)
    lengths = {(len(fit.shape), len(fit.colour), len(view.expression)) for view in fit.views}
    expected_lengths = {(len(model.shape), len(model.colour), len(model.expressions.names))}
    if reconstruction.model_checksum != models.head_checksum or lengths != expected_lengths:
        refit = fit_head(model, fit_inputs, visit.age.present, progress)
        views = tuple(replace(old, expression=new.expression) for old, new in zip(fit.views, refit.views, strict=True))
        fit = replace(fit, shape=refit.shape, colour=refit.colour, views=views)
    mattes = compute_view_mattes(model, fit, fit_inputs)
    reconstruction = replace(
        reconstruction, fit=fit, mattes=mattes, parsings=parsings, model_checksum=models.head_checksum
    )
    return replace(visit, reconstruction=reconstruction)


def compute_view_mattes(model: HeadModel, fit: Fit, fit_inputs: Sequence[FitInput]) -> tuple[Mattes, ...]:
    return tuple(compute_mattes(model, fit, fit_input, index) for index, fit_input in enumerate(fit_inputs))


def _update_landmarks(models: ModelSet, observation: FaceObservation, fit: Fit, view_index: int) -> FaceObservation:
    image, detection, landmarks = observation.photo.image, observation.detection, observation.landmarks
    posed_head = fit.compute_vertices(view_index), fit.views[view_index].camera
    if landmarks is None:
        return replace(observation, landmarks=delineate_face(models, image, detection, posed_head=posed_head))
    if depends_on_fit(models, landmarks, detection):
        landmarks = update_automatic_landmarks(models, landmarks, image, detection, posed_head)
        return replace(observation, landmarks=landmarks)
    return observation
