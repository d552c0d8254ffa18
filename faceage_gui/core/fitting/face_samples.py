"""The photo, the model and the parsing of one fitted view, sampled at the face's vertices."""

from dataclasses import dataclass, replace

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray
from faceage_gui.core.fitting.basis import FINE_BLUR_TEXELS
from faceage_gui.core.fitting.parameters import ViewGeometry
from faceage_gui.core.fitting.parsing_samples import sample_probabilities
from faceage_gui.core.fitting.problem import FitProblem
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.render.atlas import compute_view_cosine
from faceage_gui.core.render.draw import compute_visibility


@dataclass(frozen=True, eq=False)
class FaceSamples:
    """Each array has one row for each of the F `FitBasis.face_indices`.

    points: (F, 2) photo pixels.
    view_cosine: (F,) 0 where the head occludes itself.
    observed, predicted: (F, 3) log opponent colour of the photo and of the fitted model.
    probabilities: (F, CLASS_COUNT) from the parsing.
    """

    geometry: ViewGeometry
    points: FloatArray
    is_in_photo: BoolArray
    view_cosine: FloatArray
    observed: FloatArray
    predicted: FloatArray
    probabilities: FloatArray
    has_chroma: bool

    @staticmethod
    def from_problem(problem: FitProblem, view_index: int) -> FaceSamples | None:
        """Return None if the view has no photometric term or no parsing."""
        parameters, view_terms = problem.parameters, problem.view_terms[view_index]
        term, fit_input = view_terms.photometric_term, view_terms.fit_input
        if term is None or fit_input.parsing is None:
            return None
        geometry, basis = parameters.compute_view_geometry(view_index), parameters.basis
        indices, camera = basis.face_indices, geometry.camera
        vertices = geometry.vertices[indices]
        points = camera.project_points(vertices)
        view_cosine = np.maximum(compute_view_cosine(vertices, geometry.normals[indices], camera), 0)
        view_cosine *= compute_visibility(vertices, geometry.vertices, basis.triangles, camera)
        term = replace(term, vertex_indices=indices, albedo_basis=basis.get_albedo_basis(FINE_BLUR_TEXELS)[indices])
        return FaceSamples(
            geometry,
            points,
            ((points >= 0) & (points < fit_input.image.shape[1::-1])).all(axis=1),
            view_cosine,
            term.sample_photo(geometry)[..., 0],
            term.predict_colours(parameters, view_index, geometry),
            sample_probabilities(fit_input.parsing, points),
            term.channel_count == 3,
        )

    @property
    def positions(self) -> FloatArray:
        """(F, 3) mm on the mean adult head."""
        return self.geometry.basis.adult_vertices[self.geometry.basis.face_indices]

    @property
    def surface_areas(self) -> FloatArray:
        return self.geometry.basis.areas[self.geometry.basis.face_indices]

    @property
    def image_areas(self) -> FloatArray:
        """(F,) fractions of the face's projected area."""
        areas = self.surface_areas * self.view_cosine
        return areas / (areas.sum() + 1e-9)

    def sum_probabilities(self, *classes: FaceClass) -> FloatArray:
        return self.probabilities[:, classes].sum(axis=1)


def subtract_trend(values: FloatArray, design: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the residuals of `values` (N, C) from their weighted linear regression on `design` (N, P)."""
    root = np.sqrt(weights)[:, None]
    return values - design @ np.linalg.lstsq(design * root, values * root)[0]


def correlate_columns(first: FloatArray, second: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the (C,) weighted correlations of the zero-mean `first` and `second` (N, C)."""
    return weights @ (first * second) / np.sqrt((weights @ first**2) * (weights @ second**2) + 1e-18)
