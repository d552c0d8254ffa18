"""The success rate of automatic fits, against the data sets' published landmarks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head
from faceage_gui.core.head.model import HeadModel
from faceage_gui.io.landmark_files import read_landmarks

MAX_LANDMARK_ERROR = 0.12
"""Mean error in pupil distances, above which a fit has failed."""
_FACE_MESH_INDICES = [*face_mesh_indices.PUPILS, *face_mesh_indices.MOUTH_CORNERS, face_mesh_indices.CHIN]
REFERENCE_INDICES = {"fgnet": [31, 36, 48, 54, 7], "london": [0, 1, 87, 93, 129]}
"""The same five landmarks in each data set's numbering."""


def compute_landmark_error(
    model: HeadModel, fit_input: FitInput, landmark_path: Path, reference_indices: Sequence[int]
) -> float:
    """Return the mean error at `reference_indices`, in pupil distances; infinite if no face was detected."""
    if fit_input.detection is None:
        return np.inf
    fit = fit_head(model, [fit_input])
    expected = read_landmarks(landmark_path)[0].points[list(reference_indices)]
    projected = fit.views[0].camera.project_points(
        model.landmark_embedding[_FACE_MESH_INDICES].interpolate_values(fit.compute_vertices())
    )
    return float(np.linalg.norm(projected - expected, axis=1).mean() / np.linalg.norm(expected[0] - expected[1]))
