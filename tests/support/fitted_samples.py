"""Fitted photos for the matting, texturing and compositing tests."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from faceage_gui.core.compositing.compositor import HeadCompositor
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import fit_head
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.matting.mattes import compute_mattes
from faceage_gui.core.texturing.bake import bake_texture
from faceage_gui.io.images import read_photo
from faceage_gui.models.bundled import RESOURCE_DIRECTORY
from faceage_gui.pipeline.parsing import attach_parsing
from support.faces import MODELS


@dataclass(frozen=True, eq=False)
class FittedSample:
    fit_inputs: tuple[FitInput, ...]
    fit: Fit

    @staticmethod
    def from_images(*images):
        fit_inputs = tuple(
            attach_parsing(MODELS, FitInput(image, MODELS.detector.detect_faces(image)[0])) for image in images
        )
        return FittedSample(fit_inputs, fit_head(MODELS.head, fit_inputs))

    @property
    def image(self):
        return self.fit_inputs[0].image

    def replace_image(self, image):
        """Return the same fit and detection with another `image`."""
        return FittedSample((attach_parsing(MODELS, FitInput(image, self.fit_inputs[0].detection)),), self.fit)

    def relabel_class(self, old_class, new_class):
        """Return this sample with the parsing's probability of `old_class` moved to `new_class`."""
        fit_input = self.fit_inputs[0]
        probabilities = fit_input.parsing.probabilities.copy()
        probabilities[..., new_class] += probabilities[..., old_class]
        probabilities[..., old_class] = 0
        parsing = replace(fit_input.parsing, probabilities=probabilities)
        return FittedSample((replace(fit_input, parsing=parsing),), self.fit)

    @cached_property
    def mattes(self):
        return [
            compute_mattes(MODELS.head, self.fit, fit_input, view_index)
            for view_index, fit_input in enumerate(self.fit_inputs)
        ]

    def get_matte(self, name, view_index=0):
        """Return the matte `name`, resampled to the photo's size."""
        return self.mattes[view_index].crop.resample_map(
            getattr(self.mattes[view_index], name), Crop.from_image(self.fit_inputs[view_index].image)
        )

    @cached_property
    def texture(self):
        return bake_texture(MODELS.head, self.fit, self.fit_inputs, self.mattes)

    def create_compositor(self, view_index=0):
        return HeadCompositor(MODELS.head, self.fit, self.fit_inputs[view_index], self.mattes[view_index], view_index)

    def replace_background(self, background):
        person_alpha = self.get_matte("person")[..., None]
        return self.replace_image(
            (self.image * person_alpha + background * (1 - person_alpha)).round().astype(np.uint8)
        )


@cache
def load_fitted_sample():
    return FittedSample.from_images(read_photo(RESOURCE_DIRECTORY / "sample.jpg").image)


def fit_london_subject(data_directory, subject, *views):
    directories = [data_directory / "london" / f"neutral_{view_index}" for view_index in views or ["front"]]
    return FittedSample.from_images(
        *(read_photo(next(directory.glob(f"{subject}_*.jpg"))).image for directory in directories)
    )
