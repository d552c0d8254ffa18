"""The mattes of one subject, from the parsing and the fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image
from faceage_gui.core.detection.detection import Detection
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.imaging.filters import compute_distance_transform, smoothstep
from faceage_gui.core.matting.assignment import Owner, assign_owners, classify_neighbour, relabel_detached_hair
from faceage_gui.core.matting.refinement import refine_edges
from faceage_gui.core.matting.regions import PersonRegions
from faceage_gui.core.parsing.classes import FaceClass
from faceage_gui.core.parsing.parser import FaceParsing
from faceage_gui.core.parsing.strokes import MaskStroke

_CLASSES_BY_MATTE = {
    "person": frozenset(FaceClass) - {FaceClass.BACKGROUND},
    "hair": {FaceClass.HAIR},
    "skin": {FaceClass.SKIN, FaceClass.BEARD},
    "beard": {FaceClass.BEARD},
    "headwear": {FaceClass.HEADWEAR},
    "eyewear": {FaceClass.EYEWEAR},
}
_CROP_MARGIN_MM = 35
_MAX_CROP_SIDE_PX = 560
_PERSON_BAND_MM, _HAIR_BAND_MM = 7.0, 6.0
_FACE_INSET_RANGE_MM = (6, 10)
_BEARD_FRACTION_RANGE = (0.3, 0.7)
_PERSON_PROBABILITY_RANGE = (0.02, 0.98)  # so that neither network can overrule the other's certainty
_NEIGHBOUR_FACE_SCALE = 1.12
_SOLID_ALPHA = 0.9
_OUTLINE_KERNEL = np.ones((5, 5), np.uint8)  # exceeds the rounding of an outline to the mattes' pixels


@dataclass(frozen=True, eq=False)
class Mattes:
    """(h, w) float32 alpha mattes in 0..1 over `crop`.

    person: the subject, with clothes and held objects. It contains the next five.
    hair: scalp hair, excluding eyebrows and beard.
    skin: the face with its features and beard, and the exposed ears, neck, scalp and hands.
    beard: a dense beard or moustache.
    eyewear: spectacles, with their lenses.
    others: other people.
    other_heads: the part of `others` that must not change. occluding_heads: the part of that which may be in front.
    neighbour_count: of the other faces detected anywhere in the photo.
    strokes: the user's corrections, which the mattes include.
    """

    crop: Crop
    person: FloatArray
    hair: FloatArray
    skin: FloatArray
    beard: FloatArray
    headwear: FloatArray
    eyewear: FloatArray
    others: FloatArray
    other_heads: FloatArray
    occluding_heads: FloatArray
    neighbour_count: int = 0
    strokes: tuple[MaskStroke, ...] = ()

    @property
    def head(self) -> FloatArray:
        """The subject without clothes."""
        return self.hair + self.skin + self.headwear + self.eyewear

    def resample_matte(self, name: str, crop: Crop) -> FloatArray:
        """Resample the subject's matte `name` to `crop`, and repaint the strokes at that resolution."""
        matte = self.crop.resample_map(getattr(self, name), crop)
        _paint_strokes({name: matte}, crop, self.strokes)
        return matte


def compute_mattes(model: HeadModel, fit: Fit, fit_input: FitInput, view_index: int = 0) -> Mattes:
    """Compute the mattes of `fit_input`, which is the photo of `fit.views[view_index]` and must have a parsing."""
    photo, parsing = fit_input.image, fit_input.parsing
    if parsing is None:
        raise ValueError("fit_input.parsing is None; expected the result of attach_parsing")
    coarse_head = ProjectedHead.from_fit(model, fit, view_index, parsing.crop)
    subject = PersonRegions.from_projected_head(coarse_head)
    neighbours = [PersonRegions.from_detection(detection) for detection in fit_input.other_detections]
    neighbours = [neighbour for neighbour in neighbours if not neighbour.is_same_face(subject)]
    owners = assign_owners(parsing, photo, coarse_head, subject, neighbours)
    # Edge refinement would spread the strokes, so they are painted after it.
    automatic_probabilities = relabel_detached_hair(parsing, coarse_head, subject, owners)
    if fit_input.detection:
        automatic_probabilities = _fuse_person_mask(automatic_probabilities, parsing.crop, fit_input.detection)

    head = ProjectedHead.from_photo(model, fit, view_index, photo)
    crop = _extend_crop(head, replace(parsing, probabilities=automatic_probabilities), owners, photo)
    head = ProjectedHead.from_fit(model, fit, view_index, crop)
    to_crop = parsing.crop.compute_affine_to(crop)

    def upsample_map(values: FloatArray | BoolArray) -> FloatArray:
        return cv2.warpAffine(np.asarray(values, np.float32), to_crop, crop.size, borderMode=cv2.BORDER_REPLICATE)

    probabilities = [upsample_map(automatic_probabilities[..., face_class]) for face_class in FaceClass]
    colours = crop.extract_image(photo).astype(np.float32) / 255
    foreground = refine_edges(1 - probabilities[FaceClass.BACKGROUND], colours, _PERSON_BAND_MM * head.pixels_per_mm)
    ownership = upsample_map(owners == Owner.SUBJECT)
    if owners.any():
        ownership = refine_edges(ownership, colours, _PERSON_BAND_MM * head.pixels_per_mm, foreground)
    # A hole in the face would stay behind when the face moves.
    face_inset_mm = compute_distance_transform(~subject.rasterise_face(crop, 1.0)) / head.pixels_per_mm
    fractions = _compute_class_fractions(probabilities, colours, foreground, head.pixels_per_mm)
    if neighbours:
        # Within another face's outline, only the subject's own face may change. Around it, hair and ears may too.
        is_covering = (fractions["hair"] + fractions["headwear"] > 0.5) & (ownership > _SOLID_ALPHA) | head.raster.mask
        own_face = PersonRegions.from_detection(fit_input.detection) if fit_input.detection else subject
        is_own_face = cv2.erode(own_face.rasterise_face(crop, 1.0).view(np.uint8), _OUTLINE_KERNEL) > 0
        is_covering &= is_own_face | (cv2.dilate(_rasterise_faces(neighbours, crop, 1.0), _OUTLINE_KERNEL) == 0)
        ownership *= 1 - _rasterise_faces(neighbours, crop) * ~is_covering
    person = ownership * np.maximum(foreground, smoothstep(face_inset_mm, *_FACE_INSET_RANGE_MM))
    mattes = {"person": person} | {name: person * fraction for name, fraction in fractions.items()}
    _paint_strokes(mattes, crop, parsing.strokes)
    _paint_strokes({"person": foreground}, crop, parsing.strokes)

    others = np.minimum(foreground * (1 - ownership), 1 - mattes["person"])
    head_fraction = sum(fractions[name] for name in ("hair", "skin", "headwear", "eyewear"))
    subject_head = sum(mattes[name] for name in ("hair", "skin", "headwear", "eyewear"))
    occluding_heads, bystander_heads = (
        np.maximum(
            others * head_fraction * upsample_map(owners == owner),
            _rasterise_faces([each for each in neighbours if classify_neighbour(each, subject) == owner], crop)
            * np.clip(1 - subject_head, 0, 1),
        )
        for owner in (Owner.OCCLUDER, Owner.BYSTANDER)
    )
    other_heads = np.minimum(occluding_heads + bystander_heads, 1)
    mattes["person"] = np.minimum(mattes["person"], np.maximum(1 - other_heads, subject_head))
    mattes |= {
        "others": np.maximum(others, other_heads),
        "other_heads": other_heads,
        "occluding_heads": occluding_heads,
    }
    arrays = {name: np.asarray(matte, np.float32) for name, matte in mattes.items()}
    return Mattes(crop, **arrays, neighbour_count=len(neighbours), strokes=parsing.strokes)


def _fuse_person_mask(probabilities: FloatArray, crop: Crop, detection: Detection) -> FloatArray:
    """Reweight clothes against background in `probabilities` (h, w, classes) by the person network's odds.

    The parser alone confuses patterned backgrounds with clothes, and plain clothes with backgrounds.
    """
    mask_to_crop = crop.from_photo_matrix[:2] @ np.vstack([detection.mask_to_photo, (0, 0, 1)])
    person = cv2.warpAffine(detection.person_mask.astype(np.float32) / 255, mask_to_crop, crop.size, borderValue=0.5)
    person = np.clip(person, *_PERSON_PROBABILITY_RANGE)
    clothes, background = probabilities[..., FaceClass.CLOTHES], probabilities[..., FaceClass.BACKGROUND]
    scale = (clothes + background) / (clothes * person + background * (1 - person) + 1e-9)
    fused = probabilities.copy()
    fused[..., FaceClass.CLOTHES] *= scale * person
    fused[..., FaceClass.BACKGROUND] *= scale * (1 - person)
    return fused


def _extend_crop(head: ProjectedHead, parsing: FaceParsing, owners: Image, photo: Image) -> Crop:
    """Extend `head.crop`, at its scale, over the subject's hair and headwear and the strokes that paint them."""
    classes = FaceClass.HAIR, FaceClass.HEADWEAR
    is_scalp = (parsing.probabilities[..., classes].sum(axis=2) > 0.5) & (owners == Owner.SUBJECT)
    points = np.vstack(
        [
            parsing.crop.to_photo(np.argwhere(is_scalp)[:, ::-1].astype(float)),
            *(stroke.points for stroke in parsing.strokes if stroke.face_class in classes),
        ]
    )
    scale = float(head.crop.scale.mean())
    margin_px = _CROP_MARGIN_MM * head.pixels_per_mm / scale
    corners = np.reshape(head.crop.box, (2, 2)) - [[0], [1]]
    box = Crop.from_image(photo).compute_bounding_box(np.vstack([corners, points - margin_px, points + margin_px]))
    if box == head.crop.box:
        return head.crop
    return Crop.from_box(box, min(round(scale * max(box[2] - box[0], box[3] - box[1])), _MAX_CROP_SIDE_PX))


def _compute_class_fractions(
    probabilities: Sequence[FloatArray], colours: FloatArray, foreground: FloatArray, pixels_per_mm: float
) -> dict[str, FloatArray]:
    """Return each matte's fraction (h, w) of the foreground, with the edge of the hair refined."""
    _, bare_skin, hair, beard, headwear, eyewear, clothes = probabilities
    skin = bare_skin + beard
    hair = hair / (hair + np.maximum.reduce([skin, headwear, eyewear, clothes]) + 1e-9)
    hair = refine_edges(hair, colours, _HAIR_BAND_MM * pixels_per_mm, foreground)
    # Raising the probabilities to the fourth power leaves mixtures only along the edges of regions.
    skin_score, headwear_score, eyewear_score, clothes_score = (
        np.square(np.square(probability + 1e-4)) for probability in (skin, headwear, eyewear, clothes)
    )
    scale = (1 - hair) / (skin_score + headwear_score + eyewear_score + clothes_score)
    return {
        "hair": hair,
        "skin": scale * skin_score,
        "beard": scale * skin_score * smoothstep(beard / (skin + 1e-9), *_BEARD_FRACTION_RANGE),
        "headwear": scale * headwear_score,
        "eyewear": scale * eyewear_score,
    }


def _rasterise_faces(people: Sequence[PersonRegions], crop: Crop, scale: float = _NEIGHBOUR_FACE_SCALE) -> FloatArray:
    """Return the union of the faces of `people`, which the parser misses if they are small or blurred."""
    faces = np.zeros(crop.shape, np.float32)
    for person in people:
        faces[person.rasterise_face(crop, scale)] = 1
    return faces


def _paint_strokes(mattes: dict[str, FloatArray], crop: Crop, strokes: Sequence[MaskStroke]) -> None:
    for stroke in strokes:
        region, coverage = stroke.rasterise_coverage(crop)
        for name, matte in mattes.items():
            matte[region] += coverage * ((stroke.face_class in _CLASSES_BY_MATTE[name]) - matte[region])
