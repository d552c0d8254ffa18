"""The `SkinGainPredictor` adapter of the U-Net generator in `networks`, with every correction of that network."""

from functools import cached_property

import cv2
import numpy as np

from faceage_gui.core.ageing import networks
from faceage_gui.core.ageing.age_scale import AGE_KNOTS, age_to_stage
from faceage_gui.core.ageing.appearance.reference_frame import FRAME_SHAPE, ReferenceFrame
from faceage_gui.core.ageing.appearance.region_masks import MASK_SIZE, RegionMasks
from faceage_gui.core.ageing.ordinal_estimator import OrdinalAgeEstimator
from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.errors import Progress
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    compute_distance_transform,
    inpaint_push_pull,
    lerp,
    make_pixel_grid,
    sample_bilinear,
    smoothstep,
)
from faceage_gui.core.texturing.bake import Texture

_MARGIN_PX = 32
"""Padding around the reference frame, over which the gain decays to 0 so that it has no visible edge."""
_CONDITIONING_AGES = (1.6, 3, 5.5, 9, 14, 21, 32, 46, 60, 70, 79, 84)
"""The network's age input for each of `AGE_KNOTS`. Label noise flattens its response in middle age, and the few
training photos at either end are of the most extreme faces."""
_ANTI_CHECKERBOARD_KERNEL = np.array([-1, 4, 10, 4, -1], np.float32) / 16
"""Removes the two-pixel pattern caused by the network's upsampling."""
_CHROMA_SCALE = 0.6
"""The teacher's guidance exaggerates chroma more than luminance."""
_MAX_LOG_GAIN, _MAX_EYELID_LOG_GAIN = 0.8, 0.3
"""The eyelid limit prevents make-up removal from leaving pale skin."""
_EYEBALL_FEATHER_PX, _EYELID_DISTANCE_PX = (0, 2), (6, 14)
_HAIR_THRESHOLD_LEVEL, _HAIR_MARGIN_PX = 90, 2
_CONFIDENCE_FEATHER_PX, _FALLOFF_DISTANCE_PX, _EXTRAPOLATION_SIGMA_PX = (1, 8), (_MARGIN_PX - 2, 4), 3
_ATTENUATION_SIGMA_PX, _ATTENUATION_LOG_GAIN_RANGE = 1.2, (0.08, 0.45)

_CALIBRATION_AGE, _EXPECTED_CALIBRATION_ESTIMATE, _YEARS_PER_UNIT_BOOST = 80, 78, 15
"""A sharp photo aged to the first is estimated as the second; doubling its gain adds the third."""
_BOOST_LIMITS, _BOOST_AGE_RANGE = (-0.1, 0.7), (35, 60)
_BASELINE_COSINE_RANGE, _BASELINE_GAP_STAGES, _BASELINE_STRIDE_PX = (-0.1, 0.3), (0, 3.5), 3

_MOUSTACHE_MIN_AGE, _MOUSTACHE_SUPPRESSION = 50, 0.65
_MOUSTACHE_RADIUS_X_PX, _MOUSTACHE_RADIUS_Y_PX, _MOUSTACHE_CURVE_PX, _MOUSTACHE_FEATHER_RADII = 34, 10, 9, (1.2, 0.8)


class UNetGainPredictor:
    """Its gain maps cover the reference frame, padded by `_MARGIN_PX`."""

    def __init__(
        self,
        reference_frame: ReferenceFrame,
        generator: networks.NumpyBackend,
        estimator: OrdinalAgeEstimator,
        region_masks: RegionMasks,
        texture: Texture,
    ) -> None:
        self._frame, self._generator, self._estimator = reference_frame, generator, estimator
        self._region_masks, self._texture = region_masks, texture
        self._knot_gains: dict[tuple[int, str], FloatArray] = {}
        self._boosts: dict[tuple[float, str], float] = {}

    def compute_gain_coordinates(self, uv: FloatArray) -> FloatArray:
        return sample_bilinear(self._region_masks.frame_coordinates, uv * MASK_SIZE - 0.5) + _MARGIN_PX

    def predict_gain(self, present_age: float, target_age: float, sex: str) -> FloatArray:
        gain = self._compute_relative_gain(present_age, target_age, sex)
        boost_weight = float(smoothstep(target_age, *_BOOST_AGE_RANGE))
        if target_age > present_age and boost_weight:
            gain *= 1 + boost_weight * self._get_boost(present_age, sex)
        return gain

    def resample_atlas_gain(self, gain: FloatArray) -> FloatArray:
        coordinates = self._frame.compute_image_coordinates(self._region_masks.face_mesh_uv * len(gain) - 0.5)
        frame_gain = sample_bilinear(np.asarray(gain, np.float32), coordinates)
        return self._postprocess_gain(frame_gain) * np.array([1, 1, 1, 0], np.float32)

    def warm_cache(self, sex: str, progress: Progress) -> None:
        for knot_index in range(len(AGE_KNOTS)):
            progress(knot_index / len(AGE_KNOTS), "Preparing the ages")
            self._get_knot_gain(knot_index, sex)

    @cached_property
    def _normalised_face(self) -> FloatArray:
        points = self._region_masks.face_mesh_uv * len(self._texture.lit) - 0.5
        face = self._frame.warp_to_frame(self._texture.lit, points)
        hair = sample_bilinear(self._texture.hair, self._frame.compute_image_coordinates(points))
        hair_distance = compute_distance_transform(hair > _HAIR_THRESHOLD_LEVEL)
        face[..., 3] = 255 * (self._frame.face_mask & (hair_distance > _HAIR_MARGIN_PX))
        return self._frame.normalise_skin_tone(face)

    @cached_property
    def _features(self) -> list[FloatArray]:
        return networks.encode_face(self._generator, self._normalised_face)

    def _get_knot_gain(self, knot_index: int, sex: str) -> FloatArray:
        if (knot_index, sex) not in self._knot_gains:
            age = _CONDITIONING_AGES[knot_index]
            age_code = networks.encode_age_and_sex(np.array([age]), np.array([float(sex == "m")]))
            gain = networks.decode_skin_gain(self._generator, self._features, age_code)[0]
            if sex == "m" and age > _MOUSTACHE_MIN_AGE:
                gain = gain * self._moustache_attenuation
            self._knot_gains[knot_index, sex] = self._postprocess_gain(gain)
        return self._knot_gains[knot_index, sex]

    @cached_property
    def _moustache_attenuation(self) -> FloatArray:
        """(H, W, 1) multiplier. So many old men have a white moustache that the network adds one to shaven faces."""
        points = self._frame.mean_points
        centre = (points[face_mesh_indices.SUBNASALE] + 2 * points[face_mesh_indices.OUTER_LIPS[5]]) / 3
        x, y = np.moveaxis(make_pixel_grid(FRAME_SHAPE) - centre, 2, 0)
        radius = np.hypot(x / _MOUSTACHE_RADIUS_X_PX, (y - (x / _MOUSTACHE_CURVE_PX) ** 2) / _MOUSTACHE_RADIUS_Y_PX)
        return (1 - _MOUSTACHE_SUPPRESSION * smoothstep(radius, *_MOUSTACHE_FEATHER_RADII)).astype(np.float32)[
            ..., None
        ]

    def _interpolate_gain(self, stage: float, sex: str) -> FloatArray:
        index = min(int(stage), len(AGE_KNOTS) - 2)
        lower, upper = self._get_knot_gain(index, sex), self._get_knot_gain(index + 1, sex)
        return cv2.addWeighted(lower, index + 1 - stage, upper, stage - index, 0)

    def _get_boost(self, present_age: float, sex: str) -> float:
        """Return the fractional gain increase that corrects the network's weak response to blurred or dim photos."""
        if (present_age, sex) not in self._boosts:
            face = self._normalised_face.copy()
            gain = self._compute_relative_gain(present_age, max(present_age, _CALIBRATION_AGE), sex)
            face[..., :3] += gain[_MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX, :3] * face[..., 3:]
            error_years = _EXPECTED_CALIBRATION_ESTIMATE - self._estimator.estimate_from_normalised_face(face).age
            self._boosts[present_age, sex] = float(np.clip(error_years / _YEARS_PER_UNIT_BOOST, *_BOOST_LIMITS))
        return self._boosts[present_age, sex]

    def _compute_relative_gain(self, present_age: float, target_age: float, sex: str) -> FloatArray:
        """Subtract the gain at `present_age`, on which the network is not conditioned, from that at `target_age`.

        Over a long gap this baseline is added back if it points the same way as the change: a face that looks older
        than `present_age` needs the network's full output to look like a child.
        """
        present_stage, target_stage = float(age_to_stage(present_age)), float(age_to_stage(target_age))
        baseline = self._interpolate_gain(present_stage, sex)
        change = self._interpolate_gain(target_stage, sex) - baseline
        a, b = (gain[::_BASELINE_STRIDE_PX, ::_BASELINE_STRIDE_PX, 1] for gain in (baseline, change))
        cosine = float((a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))
        gap_weight = smoothstep(abs(target_stage - present_stage), *_BASELINE_GAP_STAGES)
        return cv2.scaleAdd(baseline, float(smoothstep(cosine, *_BASELINE_COSINE_RANGE) * gap_weight), change)

    @cached_property
    def _border_weights(self) -> tuple[FloatArray, FloatArray]:
        """The confidence in the network's output, and the falloff of its extrapolation, over the padded frame."""
        is_visible = np.pad(self._normalised_face[0, ..., 3] > 0, _MARGIN_PX)
        confidence = smoothstep(compute_distance_transform(~is_visible), *_CONFIDENCE_FEATHER_PX)
        return confidence, smoothstep(compute_distance_transform(is_visible), *_FALLOFF_DISTANCE_PX)

    @cached_property
    def _eye_limits(self) -> tuple[FloatArray, FloatArray]:
        """A mask that excludes the eyeballs, and the maximum positive log gain of each pixel."""
        distance = compute_distance_transform(self._frame.eye_mask)
        limit = _MAX_EYELID_LOG_GAIN + (_MAX_LOG_GAIN - _MAX_EYELID_LOG_GAIN) * smoothstep(
            distance, *_EYELID_DISTANCE_PX
        )
        return smoothstep(distance, *_EYEBALL_FEATHER_PX), limit

    def _postprocess_gain(self, gain: FloatArray) -> FloatArray:
        """Filter, centre, soft-clip and extrapolate a log `gain` (H, W, 3) in the reference frame to a gain map."""
        gain = cv2.sepFilter2D(gain, -1, _ANTI_CHECKERBOARD_KERNEL, _ANTI_CHECKERBOARD_KERNEL)
        gain = gain - self._frame.compute_skin_tone(gain, self._normalised_face[0, ..., 3] > 0)
        luminance, (outside_eyes, limit) = gain.mean(axis=2), self._eye_limits
        chroma = (0.0 if self._texture.is_grey else _CHROMA_SCALE) * (gain - luminance[..., None])
        limit = np.where(luminance > 0, limit, _MAX_LOG_GAIN)
        gain = (chroma + (limit * np.tanh(luminance / limit))[..., None]) * outside_eyes[..., None]
        gain = np.pad(gain, ((_MARGIN_PX, _MARGIN_PX), (_MARGIN_PX, _MARGIN_PX), (0, 0)))
        confidence, falloff = self._border_weights
        extrapolated = blur_gaussian(inpaint_push_pull(gain, confidence), _EXTRAPOLATION_SIGMA_PX)
        gain = lerp(extrapolated, gain, confidence) * falloff[..., None]
        # Where the gain removes dark hairs, the skin between them would otherwise become bright specks.
        attenuation = smoothstep(blur_gaussian(gain.mean(axis=2), _ATTENUATION_SIGMA_PX), *_ATTENUATION_LOG_GAIN_RANGE)
        return np.dstack([gain, attenuation]).astype(np.float32)
