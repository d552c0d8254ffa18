"""One person's PPLS model of shape and texture."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.ppls import gabor
from faceage_gui.core.ppls.shape import ShapeModel
from faceage_gui.core.ppls.texture import TextureModel


@dataclass(frozen=True, eq=False)
class PoseModel:
    """Angles are (3,) yaw, pitch and roll in degrees, and views are 128 px square.

    scheme_point_count: the size of the landmark scheme; `landmark_indices` (N,) are its points that were learnt.
    """

    shape: ShapeModel
    texture: TextureModel | None
    scheme_point_count: int
    landmark_indices: IndexArray

    def analyse(self, points: FloatArray) -> FloatArray:
        """Estimate the angles of `points` (`scheme_point_count`, 2), at any position and scale in a photo."""
        if len(points) != self.scheme_point_count:
            raise FaceAgeError(
                f"another template: the model was learnt on {self.scheme_point_count} points, "
                f"and this has {len(points)}"
            )
        return self.shape.analyse(points[self.landmark_indices, :2], anywhere=True)

    def jets(self, angles: FloatArray) -> gabor.ComplexArray:
        """Synthesise the complex jets (N, 40) at `angles`."""
        if self.texture is None:
            raise FaceAgeError("this pose model was learnt without texture")
        return self.texture.synthesise(self.shape, angles)

    def reconstruct(self, angles: FloatArray, shift: FloatArray | float = 0.0) -> Image:
        """Reconstruct the grey model view at `angles` (eq. 8 and 10), translated by `shift` (2,) pixels.

        `reconstruct(analyse(points))` is the analysis-synthesis chain of eq. 12.
        """
        points = np.where(self.shape.predict_occlusion(angles)[:, None], np.nan, self.shape.synthesise(angles))
        return gabor.reconstruct_image(points + shift, self.jets(angles))
