"""Inference with the parsing network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.imaging.crop import Box, Crop
from faceage_gui.core.imaging.filters import make_pixel_grid, select_seeded_components
from faceage_gui.core.inference.session import InferenceSession
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.crop import compute_crop, compute_face_size
from faceage_gui.core.parsing.strokes import MaskStroke, paint_strokes

_TRUNCATED_EDGE_FRACTION = 0.03


@dataclass(frozen=True, eq=False)
class FaceParsing:
    """The classes of everybody within `bounds`, not only of the face that was parsed.

    probabilities: (h, w, CLASS_COUNT) float32, indexed by `FaceClass` and oriented as the photo. It covers
        `bounds` exactly, at about 52 pixels to the side of the face box.
    bounds: in photo pixels, and within the photo.
    is_truncated: whether this face's hair or headwear reaches an edge of `bounds` that is not an edge of the photo.
    strokes: the corrections that `probabilities` includes, for repainting at a higher resolution.
    unpainted_probabilities: `probabilities` before `strokes`; None if there are no strokes.
    """

    probabilities: FloatArray
    bounds: Box
    is_truncated: bool
    strokes: tuple[MaskStroke, ...] = ()
    unpainted_probabilities: FloatArray | None = None

    @property
    def automatic_probabilities(self) -> FloatArray:
        """The network's output, without `strokes`."""
        return self.probabilities if self.unpainted_probabilities is None else self.unpainted_probabilities

    @property
    def crop(self) -> Crop:
        """The crop whose pixels are those of `probabilities`."""
        return Crop(self.bounds, (self.probabilities.shape[1], self.probabilities.shape[0]))

    @property
    def to_photo(self) -> FloatArray:
        """(2, 3) affine map from the pixel centres of `probabilities` to those of the photo."""
        return np.linalg.inv(self.crop.from_photo_matrix)[:2]

    def apply_strokes(self, strokes: tuple[MaskStroke, ...]) -> FaceParsing:
        if not strokes:
            return self
        probabilities = self.probabilities.copy()
        paint_strokes(probabilities, self.crop, strokes)
        return replace(
            self,
            probabilities=probabilities,
            strokes=self.strokes + strokes,
            unpainted_probabilities=self.automatic_probabilities,
        )

    def compute_labels(self, photo_shape: tuple[int, ...]) -> Image:
        """Return the most probable class (height, width) of each photo pixel; background outside `bounds`."""
        left, top, right, bottom = self.bounds
        labels = np.full(photo_shape[:2], FaceClass.BACKGROUND, np.uint8)
        labels[top:bottom, left:right] = cv2.resize(self.probabilities, (right - left, bottom - top)).argmax(axis=2)
        photo_crop = Crop.from_image(labels)
        for stroke in self.strokes:
            region, coverage = stroke.rasterise_coverage(photo_crop)
            labels[region][coverage > 0.5] = stroke.face_class
        return labels


class FaceParser:
    """Runs the network in `model_bytes`, the contents of an ONNX file. Thread-safe."""

    def __init__(self, model_bytes: bytes) -> None:
        self._session = InferenceSession.from_onnx(model_bytes)

    def parse_face(
        self,
        image: Image,
        box: FloatArray,
        keypoints: FloatArray,
        margin_steps: int = 0,
        other_boxes: Sequence[FloatArray] = (),
    ) -> FaceParsing:
        """Parse the photo `image` around the detector's `box` (4,) and `keypoints` (6, 2).

        Each of `margin_steps` extends the crop by 0.31 face sizes on all sides, for a result that `is_truncated`.
        Hair that is nearer to one of `other_boxes`, the photo's other faces, does not count as truncated.
        """
        crop = compute_crop(image.shape, box, keypoints, margin_steps)
        logits = crop.remove_padding(self._session.run_batch(crop.extract_input(image))[0][0])
        exponentials = np.exp(logits - logits.max(axis=0))
        probabilities = np.ascontiguousarray((exponentials / exponentials.sum(axis=0)).transpose(1, 2, 0))
        parsing = FaceParsing(probabilities, crop.bounds, is_truncated=False)
        return replace(parsing, is_truncated=_is_truncated(parsing, image.shape, box, other_boxes))


def _is_truncated(
    parsing: FaceParsing, photo_shape: tuple[int, ...], box: FloatArray, other_boxes: Sequence[FloatArray]
) -> bool:
    is_scalp = parsing.probabilities[..., (FaceClass.HAIR, FaceClass.HEADWEAR)].sum(axis=2) > 0.5
    points = make_pixel_grid(is_scalp.shape)
    centres = parsing.crop.from_photo(np.reshape([box, *other_boxes], (-1, 2, 2)).mean(axis=1))
    face_size = compute_face_size(box) * parsing.crop.scale.mean()
    is_scalp = select_seeded_components(is_scalp, np.linalg.norm(points - centres[0], axis=2) < face_size)
    edges: tuple[tuple[slice | int, slice | int], ...] = np.s_[:, 0], np.s_[0, :], np.s_[:, -1], np.s_[-1, :]
    for edge, bound, photo_bound in zip(edges, parsing.bounds, (0, 0, photo_shape[1], photo_shape[0]), strict=True):
        is_nearest = np.linalg.norm(points[edge][:, None] - centres, axis=2).argmin(axis=1) == 0
        if bound != photo_bound and (is_scalp[edge] & is_nearest).mean() > _TRUNCATED_EDGE_FRACTION:
            return True
    return False
