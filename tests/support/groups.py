"""Comparisons of the faces in `faces.write_two_face_photo`, and simulated outcomes of the fit."""

from dataclasses import replace

import numpy as np

from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.fitting.fit_warning import FitWarning, WarningCause
from faceage_gui.pipeline import fitting

FACE_REGIONS = {1: np.s_[120:340, 110:290], 2: np.s_[200:370, 480:620]}


def list_changed_faces(image, reference):
    """Return the numbers of the faces that are not bit-exact. Each of them must have changed visibly."""
    changes = {number: np.abs(image[at].astype(int) - reference[at]).mean() for number, at in FACE_REGIONS.items()}
    assert all(change == 0 or change > 0.3 for change in changes.values()), changes
    return [number for number, change in changes.items() if change]


def simulate_different_people(monkeypatch):
    """Make every fit of several photos report its last one as another person: the tests have only one portrait."""
    fit_head = fitting.fit_head

    def fit_with_warning(*arguments):
        fit = fit_head(*arguments)
        warning = FitWarning(WarningCause.DIFFERENT_PEOPLE, "Different people.", len(fit.views) - 1, (0, 0, 9, 9))
        return replace(fit, warnings=(warning,)) if len(fit.views) > 1 else fit

    monkeypatch.setattr(fitting, "fit_head", fit_with_warning)


def simulate_fit_failure(monkeypatch, face_number):
    fit_head = fitting.fit_head

    def fit_or_raise(model, fit_inputs, *arguments):
        if (1 if fit_inputs[0].detection.box[0] < 400 else 2) == face_number:
            raise FaceAgeError("simulated failure")
        return fit_head(model, fit_inputs, *arguments)

    monkeypatch.setattr(fitting, "fit_head", fit_or_raise)
