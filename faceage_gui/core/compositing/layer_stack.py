"""Decomposition of a photo into background, body (with hair) and face layers."""

from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import BoolArray, FloatArray, Image, IndexArray
from faceage_gui.core.compositing.background import inpaint_background
from faceage_gui.core.compositing.layers import Layer
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    compute_signed_distance,
    inpaint_push_pull,
    lerp,
    resize_array,
    smoothstep,
)
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.render.draw import rasterise_view

_FILL_DOWNSAMPLING = 5
_FACE_TOP_MM = 50  # above the brows, as are the next two
_FOREHEAD_FADE_START_MM = 20
_HOLE_TOP_MM = 56
_JAW_EDGE_RANGE_MM = (-4.5, -1.5)
_UPPER_EDGE_RANGE_MM = (-5, 3)
_HOLE_EDGE_RANGE_MM = (-7.5, -5)
_PERSON_THRESHOLD = 0.1
_FILL_ALPHA_RANGE = (0.85, 1.0)
_BODY_SIGMA_MM = 3
_BODY_ALPHA_RANGE = (0.46, 0.6)


@dataclass(frozen=True, eq=False)
class LayerStack:
    """The subject as one `person` layer, for shape changes, and as `body` and `face` layers, for pose changes."""

    person: Layer
    body: Layer
    face: Layer
    fill_colours: FillColours


@dataclass(frozen=True, eq=False)
class FillColours:
    """Coarse maps: the photo's `colours`, and the `weights` of the skin and hair inpainted behind the face."""

    colours: FloatArray
    weights: FloatArray


def compute_face_weights(mesh: HeadMesh) -> FloatArray:
    """Return (V,) weights: 1 on the part of the head that moves in front of the neck, ears and hair."""
    return 1 - np.maximum.reduce([mesh.regions[name] for name in ("scalp", "ears", "neck")])


def find_face_triangles(mesh: HeadMesh) -> IndexArray:
    """Return the indices of the triangles that `compute_face_weights` selects."""
    return np.flatnonzero(compute_face_weights(mesh)[mesh.triangles].max(axis=1) > 0.5)


def build_layer_stack(
    image: Image, projected_head: ProjectedHead, mattes: Mattes, face_mask: BoolArray, margin_weight: FloatArray
) -> LayerStack:
    """Split `image`, which covers `mattes.crop`, into layers; `face_mask` (h, w) marks the visible face.

    `margin_weight` (h, w) is the fraction of the subject's surroundings that may move with it.
    """
    colours, person, pixels_per_mm = image.astype(np.float32), mattes.person, projected_head.pixels_per_mm
    inset_mm = compute_signed_distance(face_mask) / pixels_per_mm

    # The jaw has a hard edge. Above it the face is continuous with the head, and both layers move alike.
    height_mm, brow_mm = projected_head.height_map_mm, projected_head.brow_height_mm
    upper_weight = smoothstep(height_mm, projected_head.mouth_height_mm + 10, brow_mm - 10)
    forehead_fade = smoothstep(height_mm, brow_mm + _FACE_TOP_MM, brow_mm + _FOREHEAD_FADE_START_MM)
    edge_alpha = lerp(
        smoothstep(inset_mm, *_JAW_EDGE_RANGE_MM), smoothstep(inset_mm, *_UPPER_EDGE_RANGE_MM), upper_weight
    )
    opacity = edge_alpha * forehead_fade * person
    hole_fade = smoothstep(height_mm, brow_mm + _HOLE_TOP_MM, brow_mm + _FACE_TOP_MM)
    hole = smoothstep(inset_mm, *_HOLE_EDGE_RANGE_MM) * hole_fade * np.maximum(margin_weight, person)

    background, body_hole = inpaint_background(
        colours, (person > _PERSON_THRESHOLD) | face_mask & (mattes.others < 0.5), margin_weight, pixels_per_mm
    )
    body_hole = np.maximum(body_hole, person > 0)
    body = np.where(hole > 0, _estimate_occluded_body(projected_head, person, hole), person)
    fill_weights = (hole == 0) * smoothstep(
        blur_gaussian(mattes.skin + mattes.hair + mattes.headwear, 1.5), *_FILL_ALPHA_RANGE
    ) + 1e-6
    face_background = np.clip(lerp(background, inpaint_push_pull(colours, fill_weights), body), 0, 255)
    coarse_shape = max(2, len(fill_weights) // _FILL_DOWNSAMPLING), max(2, fill_weights.shape[1] // _FILL_DOWNSAMPLING)
    fill_colours = FillColours(
        resize_array(colours, coarse_shape), resize_array(fill_weights.astype(np.float32), coarse_shape) ** 4 + 1e-9
    )
    layers = (
        Layer(person, body_hole, background),
        Layer(body, body_hole, background),
        Layer(opacity, hole, face_background),
    )
    return LayerStack(*layers, fill_colours)


def _estimate_occluded_body(projected_head: ProjectedHead, person: FloatArray, hole: FloatArray) -> FloatArray:
    """Estimate the opacity (h, w) of the neck, skull and hair that the face occludes."""
    mesh = projected_head.model.mesh
    body_triangles = np.delete(mesh.triangles, find_face_triangles(mesh), axis=0)
    skull_mask = rasterise_view(
        projected_head.vertices, body_triangles, projected_head.camera, projected_head.crop.size
    ).mask
    skull_alpha = smoothstep(compute_signed_distance(skull_mask) / projected_head.pixels_per_mm, -1, 2)
    inpainted = inpaint_push_pull(np.maximum(person, skull_alpha * (hole > 0)), np.maximum(1 - hole, skull_alpha))
    body_alpha = smoothstep(blur_gaussian(inpainted, _BODY_SIGMA_MM * projected_head.pixels_per_mm), *_BODY_ALPHA_RANGE)
    return person * lerp(np.float32(1), body_alpha, hole)
