from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from faceage_gui.core.fitting.basis import get_fit_basis
from faceage_gui.core.fitting.normal_equations import Correspondences, NormalEquations
from faceage_gui.core.fitting.parameters import FitParameters
from faceage_gui.core.fitting.terms.photometric import PhotometricTerm
from faceage_gui.core.geometry.camera import Camera, Pose
from faceage_gui.models.bundled import load_head_model


@pytest.fixture(params=range(2))
def parameters(request):
    rng = np.random.default_rng(request.param)
    parameters = FitParameters(get_fit_basis(load_head_model()), 1)
    parameters.values[:] = rng.normal(0, 0.3, len(parameters.values))
    parameters.values[parameters.view_columns[0].expression] = rng.uniform(
        0, 0.1, len(parameters.view_columns[0].expression)
    )
    parameters.set_camera(0, Camera.from_framing((400, 400), Pose(*rng.uniform(-30, 30, 3)), distance_mm=400))
    return parameters


def compute_finite_differences(parameters, columns, function, step):
    derivatives = []
    for column in columns:
        parameters.values[column] += step
        forward_value = function()
        parameters.values[column] -= 2 * step
        derivatives.append((forward_value - function()) / (2 * step))
        parameters.values[column] += step
    return np.transpose(derivatives)


def assert_columns_close(analytic, numeric, tolerance):
    column_norms = np.linalg.norm(numeric, axis=0)
    assert (
        np.linalg.norm(analytic - numeric, axis=0) <= tolerance * column_norms + 1e-4 * np.median(column_norms)
    ).all()


def test_correspondence_jacobian_matches_finite_differences(parameters):
    points = load_head_model().landmark_embedding
    angles = np.linspace(0, 50, len(points))
    directions = np.column_stack([np.cos(angles), np.sin(angles)])

    def project_along_directions():
        geometry = parameters.compute_view_geometry(0)
        return (geometry.camera.project_points(points.interpolate_values(geometry.vertices)) * directions).sum(axis=1)

    analytic = Correspondences(points, directions, angles, angles).compute_jacobian(parameters.compute_view_geometry(0))
    assert_columns_close(
        analytic,
        compute_finite_differences(parameters, parameters.get_geometry_columns(0), project_along_directions, 0.01),
        2e-3,
    )


@pytest.mark.parametrize("channel", [0, 1])
def test_photometric_jacobian_matches_finite_differences(parameters, channel, monkeypatch):
    def sample_exactly(image, points):  # OpenCV rounds positions to 1/32 pixel
        planes = np.moveaxis(image, 2, 0).astype(float)
        return np.transpose([map_coordinates(plane, points.T[::-1], order=1) for plane in planes])

    monkeypatch.setattr("faceage_gui.core.fitting.terms.photometric.sample_bilinear", sample_exactly)
    term = PhotometricTerm.from_photo(
        np.full((400, 400, 3), (200, 120, 90), np.uint8), parameters.compute_view_geometry(0), blur_mm=2.5
    )
    # A linear intensity function has an exact gradient, whatever the interpolation.
    y, x = np.indices(term.image_with_gradients.shape[:2], np.float32)
    ones = np.ones_like(x)
    term = replace(
        term, image_with_gradients=np.dstack([0.002 * x - 0.001 * y] * 3 + [0.002 * ones] * 3 + [-0.001 * ones] * 3)
    )
    columns = np.concatenate(
        [parameters.get_geometry_columns(0), parameters.colour_columns, parameters.view_columns[0].light]
    )
    geometry = parameters.compute_view_geometry(0)
    analytic = term.compute_jacobian(
        parameters, 0, geometry, term.compute_residuals(parameters, 0, geometry)[1], channel, slice(None)
    )
    tested_indices = np.r_[0 : len(columns) : 7, np.flatnonzero(np.isin(columns, parameters.view_columns[0].camera))]

    def compute_negated_residuals():
        return -term.compute_residuals(parameters, 0, parameters.compute_view_geometry(0))[0][:, channel]

    assert_columns_close(
        analytic[:, tested_indices],
        compute_finite_differences(parameters, columns[tested_indices], compute_negated_residuals, 0.01),
        0.03,
    )


def test_add_correspondences_with_error_modes_gives_generalised_least_squares(parameters):
    rng = np.random.default_rng(0)
    geometry, columns = parameters.compute_view_geometry(0), parameters.get_geometry_columns(0)
    points = load_head_model().landmark_embedding[:60]
    error_modes, sigma = rng.normal(size=(60, 4)), rng.uniform(1, 2, 60)
    correspondences = Correspondences(points, np.tile([1.0, 0], (60, 1)), rng.normal(size=60), sigma, error_modes)
    equations = NormalEquations(len(parameters.values))
    equations.add_correspondences(columns, correspondences, geometry)
    precision = np.linalg.inv(np.diag(sigma**2) + error_modes @ error_modes.T) / geometry.pixels_per_mm**2
    expected = correspondences.compute_jacobian(geometry).T @ precision @ correspondences.residuals
    assert equations.rhs[columns] == pytest.approx(expected, rel=1e-3, abs=1e-3)
