"""Ear detection by template matching. The ear is too far from the landmarks, and too fine, for Gauss-Newton."""

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.fitting.basis import FINE_BLUR_TEXELS
from faceage_gui.core.fitting.normal_equations import make_vertex_points
from faceage_gui.core.fitting.parameters import ViewGeometry
from faceage_gui.core.fitting.parsing_samples import sample_probability
from faceage_gui.core.fitting.terms.landmark import LandmarkTerm, build_landmark_term
from faceage_gui.core.imaging.colour import to_log
from faceage_gui.core.imaging.crop import OrientedCrop
from faceage_gui.core.imaging.filters import blur_gaussian
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.parser import FaceParsing
from faceage_gui.core.render.rasteriser import rasterise_triangles

_CROP_SIDE_MM = 124
_MIN_YAW_SINE = 0.5
"""The ear's folds are not visible at a smaller yaw."""
_ALBEDO_WEIGHT = 3.0
_MIN_CORRELATION = 0.33
_MIN_SKIN_FRACTION = 0.4
_SIGMA_MM = 1.5
_TEMPLATE_SCALES = (0.9, 1.0, 1.12)
_TEMPLATE_ANGLES_DEGREES = (-10, 0, 10)
_TEMPLATE_MARGIN_MM = 2
_UNIT_COST_SHIFT_MM = 90
_BAND_PASS_SIGMAS_MM = (1.2, 6)
_MAX_CONTRAST = 0.3
_MIN_CONTRAST = 0.01
"""Standard deviation of log brightness: about one grey level in a mid-tone, below which an image patch is noise."""


def build_ear_term(
    photo: Image, view_geometry: ViewGeometry, parsing: FaceParsing | None = None
) -> LandmarkTerm | None:
    """Locate the near ear by matching a rendered template, and return four landmarks on it; None if it is hidden."""
    basis, yaw_sine = view_geometry.basis, float(view_geometry.camera.rotation[2, 0])
    if abs(yaw_sine) < _MIN_YAW_SINE:
        return None
    ear_indices = np.flatnonzero((basis.model.mesh.regions["ears"] > 0.5) & (yaw_sine * basis.adult_vertices[:, 0] > 0))
    points, depth = view_geometry.camera.project_with_depth(view_geometry.vertices)
    centre = points[ear_indices].mean(axis=0)
    crop = OrientedCrop.from_centre(centre, _CROP_SIDE_MM * view_geometry.pixels_per_mm, _CROP_SIDE_MM)
    filtered_image = _filter_band_pass(to_log(cv2.extractChannel(crop.extract_image(photo), 0)))

    # Shading alone matches the hairline as well as the ear; the mean albedo puts the hairline in the template.
    log_brightness = basis.ambient_shading + _ALBEDO_WEIGHT * basis.get_albedo_basis(FINE_BLUR_TEXELS)[:, 0, 0]
    candidates = []
    for scale in _TEMPLATE_SCALES:
        for angle in _TEMPLATE_ANGLES_DEGREES:
            transform = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2]
            crop_points = crop.from_photo(centre + (points - centre) @ transform.T)
            corner = crop_points[ear_indices].min(axis=0) - _TEMPLATE_MARGIN_MM
            extent = crop_points[ear_indices].max(axis=0) - corner + _TEMPLATE_MARGIN_MM
            width, height = np.minimum(extent, _CROP_SIDE_MM).astype(int)
            raster = rasterise_triangles(
                crop_points - corner, depth, basis.triangles, (width, height), cull_back_faces=True
            )
            template = _filter_band_pass(
                raster.interpolate_values(log_brightness, basis.triangles, float(log_brightness[ear_indices].mean()))
            )
            scores = correlate_template(filtered_image, template)
            shifts = np.moveaxis(np.indices(scores.shape)[::-1], 0, -1) - corner
            scores -= (np.linalg.norm(shifts, axis=2) / _UNIT_COST_SHIFT_MM) ** 2
            peak = np.unravel_index(scores.argmax(), scores.shape)
            candidates.append((scores[peak], crop.to_photo(crop_points + shifts[peak])))
    best_score, targets = max(candidates, key=lambda candidate: candidate[0])
    if best_score < _MIN_CORRELATION:
        return None
    if parsing and sample_probability(parsing, targets[ear_indices], (FaceClass.SKIN,)).mean() < _MIN_SKIN_FRACTION:
        return None
    _, up, forward = basis.adult_vertices[ear_indices].T
    extreme_indices = ear_indices[[up.argmax(), up.argmin(), forward.argmin(), forward.argmax()]]
    sigma = np.full(len(extreme_indices), _SIGMA_MM)
    return build_landmark_term(basis, "ear", make_vertex_points(extreme_indices), targets[extreme_indices], sigma)


def correlate_template(image: FloatArray, template: FloatArray) -> FloatArray:
    """Return the (H - h + 1, W - w + 1) normalised cross-correlation, which tends to 0 below `_MIN_CONTRAST`.

    On a uniform patch `cv2.TM_CCOEFF_NORMED` divides one rounding error by another, and can return any score.
    """
    template = template - template.mean()
    covariance = cv2.matchTemplate(image, template, cv2.TM_CCORR) / template.size
    row_count, column_count = covariance.shape
    mean, mean_square = (
        cv2.boxFilter(values, cv2.CV_64F, template.shape[::-1], anchor=(0, 0))[:row_count, :column_count]
        for values in (image, image**2)
    )
    return covariance / np.sqrt(np.maximum(mean_square - mean**2, _MIN_CONTRAST**2) * template.var())


def _filter_band_pass(brightness: FloatArray) -> FloatArray:
    fine, coarse = (blur_gaussian(brightness, sigma) for sigma in _BAND_PASS_SIGMAS_MM)
    return np.clip(fine - coarse, -_MAX_CONTRAST, _MAX_CONTRAST)
