"""The PPLS shape model: synthesis of landmarks from head angles, and analysis of angles from landmarks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.ppls import kernels
from faceage_gui.core.ppls.linear import centre_local_sets, compute_principal_axes, compute_ridge_pseudoinverse
from faceage_gui.core.ppls.pose_sampling import MIN_SPAN_DEGREES, PoseSampling, find_varying_axes
from faceage_gui.core.ppls.settings import PplsSetting

MIN_LANDMARK_COUNT = 4
_RANGE_MARGIN_DEGREES = MIN_SPAN_DEGREES / 4


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """K local LPCMAP models of N landmarks, with P shape components and T pose terms.

    Angles are (3,) yaw, pitch and roll in degrees; landmarks are (N, 2) pixels, NaN where occluded.

    angle_limits: (2, 3) the minimum and maximum training angles.
    centres: (K, 3), with the Gaussians' sigmas in `widths` (K,).
    means: (K, 2N), and `bases` (K, P, 2N) the paper's Y.
    term_means: (K, T) the mean pose vector of each set.
    shape_to_pose: (K, P, T) the paper's F, and `pose_to_shape` (K, T, P) its G, both acting on row vectors.
    visibility: (K, 1 + T, N) the fraction of views in which each landmark is visible, and its slope in each term.
    """

    setting: PplsSetting
    angle_limits: FloatArray
    centres: FloatArray
    widths: FloatArray
    means: FloatArray
    bases: FloatArray
    term_means: FloatArray
    shape_to_pose: FloatArray
    pose_to_shape: FloatArray
    visibility: FloatArray

    def __post_init__(self) -> None:
        # The compiled kernels check no bounds, and a model may come from a file.
        model_count, term_count = len(self.means), 18 if self.setting.has_pairwise_terms else 6
        shapes = self.centres.shape, self.widths.shape, self.term_means.shape, self.shape_to_pose.shape[::2]
        expected = (model_count, 3), (model_count,), (model_count, term_count), (model_count, term_count)
        if not model_count:
            raise ValueError("means is empty; expected at least one local model")
        if shapes != expected:
            raise ValueError(
                f"centres, widths, term_means and shape_to_pose (axes 0 and 2) have shapes {shapes}; "
                f"expected {expected}"
            )

    @cached_property
    def is_axis_varying(self) -> BoolArray:
        """(3,) mask of the axes that vary in training. The others are fixed at their training value."""
        return find_varying_axes(self.angle_limits)

    def is_in_trained_range(self, angles: FloatArray) -> bool:
        """Return whether `angles` are within `angle_limits`, with a small margin."""
        lower, upper = self.angle_limits[0] - _RANGE_MARGIN_DEGREES, self.angle_limits[1] + _RANGE_MARGIN_DEGREES
        return bool(((lower <= angles) & (angles <= upper)).all())

    def compute_weights(self, angles: FloatArray) -> FloatArray:
        """Compute the local models' blend weights (K,) at `angles`."""
        return kernels.compute_blend_weights(self._constrain_angles(angles), self.centres, self.widths)

    def compute_terms(self, angles: FloatArray) -> FloatArray:
        """Compute each local model's centred pose vector (K, T) at `angles`."""
        tiled_angles = np.tile(self._constrain_angles(angles), (len(self.centres), 1, 1))
        terms = kernels.compute_pose_terms(tiled_angles, self.centres, self.setting.has_pairwise_terms)
        return terms[:, 0] - self.term_means

    def synthesise(self, angles: FloatArray) -> FloatArray:
        """Synthesise all the landmarks (N, 2), including occluded ones, at `angles` (eq. 10)."""
        weights = self.compute_weights(angles)
        shape = kernels.blend_shapes(self._constrain_angles(angles), weights, self.centres, self._synthesis_maps)
        return shape.reshape(-1, 2)

    def predict_occlusion(self, angles: FloatArray) -> BoolArray:
        """Return an (N,) mask of the landmarks that are occluded in most training views near `angles`."""
        local_estimates = self.visibility[:, 0] + (self.compute_terms(angles)[:, None] @ self.visibility[:, 1:])[:, 0]
        return self.compute_weights(angles) @ local_estimates < 0.5

    def analyse(self, landmarks: FloatArray, anywhere: bool = False) -> FloatArray:
        """Estimate the angles whose synthesis best matches the visible `landmarks`.

        With `anywhere`, translation and scale are solved for too. That uses Gauss-Newton unless the training shapes
        were normalised, since A' otherwise infers rotation mostly from translation.
        """
        target = (*self._prepare_target(landmarks, anywhere), anywhere)
        angles = self.centres[kernels.find_nearest_shape(*target, self.means)].copy()
        models, setting = (self.centres, self.widths, self._synthesis_maps), self.setting
        if setting.solver == "descent" and (setting.has_normalised_shapes or not anywhere):
            kernels.run_gradient_descent(
                angles, target, models, self._gradients, setting.step_count, setting.learning_rate
            )
        else:
            kernels.run_gauss_newton(angles, target, models, self.is_axis_varying.astype(float))
        return self._constrain_angles((angles + 180) % 360 - 180)

    def analyse_single_pass(self, landmarks: FloatArray, initial_angles: FloatArray | None = None) -> FloatArray:
        """Estimate the angles in one pass (eq. 5 and 9), with the blend weights at `initial_angles`.

        The paper passes the true pose; the default is the centre of the local model with the nearest mean shape.
        """
        target, is_visible = self._prepare_target(landmarks, False)
        if initial_angles is None:
            initial_angles = self.centres[kernels.find_nearest_shape(target, is_visible, False, self.means)]
        scores = self.bases @ ((target - self.means) * is_visible)[:, :, None]
        terms = (scores.mT @ self.shape_to_pose)[:, 0] + self.term_means
        sines, cosines = terms[:, kernels.SINE_TERMS], terms[:, kernels.COSINE_TERMS]
        local_estimates = self.centres + np.degrees(np.arctan2(sines, cosines))
        return self._constrain_angles(self.compute_weights(initial_angles) @ local_estimates)

    def _constrain_angles(self, angles: FloatArray) -> FloatArray:
        """Validate `angles`, and replace those on constant axes with their training value."""
        if not np.isfinite(angles).all():
            raise FaceAgeError(f"yaw, pitch and roll must be numbers, not {np.asarray(angles).tolist()}")
        return np.where(self.is_axis_varying, angles, self.centres[0])

    def _prepare_target(self, landmarks: FloatArray, anywhere: bool) -> tuple[FloatArray, FloatArray]:
        """Validate `landmarks`, and return their coordinates (2N,), 0 where occluded, and their visibility (2N,)."""
        landmark_count = self.means.shape[1] // 2
        if np.shape(landmarks) != (landmark_count, 2):
            raise FaceAgeError(
                f"another template: the model has {landmark_count} landmarks, this face {len(landmarks)}"
            )
        points = np.asarray(landmarks, float)
        is_visible = np.isfinite(points).all(axis=1)
        if is_visible.sum() < MIN_LANDMARK_COUNT:
            raise FaceAgeError(
                f"{is_visible.sum()} of {landmark_count} landmarks are visible; expected at least {MIN_LANDMARK_COUNT}"
            )
        if not np.ptp(points[is_visible], axis=0).any():
            raise FaceAgeError(f"all visible landmarks coincide at {points[is_visible][0].tolist()}")
        if anywhere:  # rescale to the model's size, because A' is in degrees per model pixel
            model_variance = self._mean_shape[is_visible].var(axis=0).sum()
            points = points * np.sqrt(model_variance / points[is_visible].var(axis=0).sum())
        return np.where(is_visible[:, None], points, 0).ravel(), is_visible.repeat(2).astype(float)

    @cached_property
    def _mean_shape(self) -> FloatArray:
        return self.means.mean(axis=0).reshape(-1, 2)

    @cached_property
    def _synthesis_maps(self) -> FloatArray:
        slopes = self.pose_to_shape @ self.bases
        return np.concatenate([self.means[:, None] - self.term_means[:, None] @ slopes, slopes], axis=1)

    @cached_property
    def _gradients(self) -> FloatArray:
        return np.degrees(self.shape_to_pose[:, :, kernels.SINE_TERMS].mT @ self.bases) * self.is_axis_varying[:, None]


def learn_shape(sampling: PoseSampling, landmarks: FloatArray, setting: PplsSetting) -> ShapeModel:
    """Learn the local models from `landmarks` (M, N, 2) at `sampling.angles`."""
    is_visible = np.isfinite(landmarks).all(axis=2)
    if not is_visible.any():
        raise FaceAgeError("every landmark is hidden in every view")
    if not is_visible.any(axis=0).all():
        raise FaceAgeError(f"landmark {is_visible.any(axis=0).argmin()} is hidden in every view")
    is_varying = find_varying_axes(sampling.angles)
    if not is_varying.any():
        raise FaceAgeError("no axis varies: the views must differ in yaw, pitch or roll")
    angles = np.where(is_varying, sampling.angles, sampling.angles.mean(axis=0))

    centres, offsets = centre_local_sets(angles, sampling.set_indices)
    terms = kernels.compute_pose_terms(angles[sampling.set_indices], centres, setting.has_pairwise_terms)
    term_means = terms.mean(axis=1)
    terms -= term_means[:, None]
    means, deviations = centre_local_sets(flatten_shapes(landmarks), sampling.set_indices)
    bases = compute_principal_axes(deviations, setting.shape_component_count)
    scores = deviations @ bases.mT
    terms_pseudoinverse = compute_ridge_pseudoinverse(terms, setting.ridge)
    visibility_means, visibility_deviations = centre_local_sets(is_visible.astype(float), sampling.set_indices)
    return ShapeModel(
        setting,
        angle_limits=np.array([angles.min(axis=0), angles.max(axis=0)]),
        centres=centres,
        widths=setting.width_factor * np.maximum(np.sqrt((offsets**2).sum(axis=2).mean(axis=1)), MIN_SPAN_DEGREES),
        means=means,
        bases=bases,
        term_means=term_means,
        shape_to_pose=compute_ridge_pseudoinverse(scores, setting.ridge) @ terms,
        pose_to_shape=terms_pseudoinverse @ scores,
        visibility=np.concatenate([visibility_means[:, None], terms_pseudoinverse @ visibility_deviations], axis=1),
    )


def flatten_shapes(landmarks: FloatArray) -> FloatArray:
    """Flatten `landmarks` (M, N, 2) to shape vectors (M, 2N). One non-finite coordinate makes both NaN."""
    is_visible = np.isfinite(landmarks).all(axis=2, keepdims=True)
    return np.where(is_visible, landmarks, np.nan).astype(float).reshape(len(landmarks), -1)
