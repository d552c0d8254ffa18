"""Clean plates for a pose change: the photo without the face, and without the subject."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceage_gui.core.arrays import Image
from faceage_gui.core.compositing.layer_stack import LayerStack
from faceage_gui.core.compositing.layers import Layer
from faceage_gui.core.compositing.render_target import RenderTarget
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.imaging.filters import inpaint_push_pull, resize_array

_RESAMPLING_TOLERANCE = 3.0
"""The colour difference, in grey levels, that resampling alone causes."""

_SUPERSAMPLING = 4
_CHANGE_PERCENTILE = 90


@dataclass(frozen=True, eq=False)
class CleanPlates:
    """The plates of `source`, which covers `crop` of the photo. `face_layer`'s background matches `source`."""

    source: Image
    crop: Crop
    face_layer: Layer
    body_plate: Image
    background_plate: Image

    @staticmethod
    def from_layer_stack(source: Image, render_target: RenderTarget, layer_stack: LayerStack) -> CleanPlates:
        face_layer, body_plate = _recolour_face_layer(source, render_target, layer_stack), source.copy()
        face_layer.remove_from_image(body_plate, render_target.box, render_target.to_layer)
        background_plate = body_plate.copy()
        layer_stack.body.remove_from_image(background_plate, render_target.box, render_target.to_layer)
        return CleanPlates(source.copy(), render_target.output_crop, face_layer, body_plate, background_plate)

    def is_valid_for(self, source: Image, render_target: RenderTarget) -> bool:
        return self.crop == render_target.output_crop and cv2.norm(self.source, source, cv2.NORM_INF) == 0


def _recolour_face_layer(source: Image, render_target: RenderTarget, layer_stack: LayerStack) -> Layer:
    """Return the face layer with its background recoloured to match `source`, as when ageing has greyed the hair."""
    fill_colours, face_layer, crop = layer_stack.fill_colours, layer_stack.face, render_target.projected_head.crop
    height, width = fill_colours.weights.shape
    fine_crop = Crop(crop.box, (_SUPERSAMPLING * width, _SUPERSAMPLING * height))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    to_source = fine_crop.compute_affine_to(render_target.output_crop)
    resampled = cv2.warpAffine(source, to_source, fine_crop.size, None, flags, cv2.BORDER_REPLICATE)
    colour_offset = inpaint_push_pull(
        resize_array(resampled, (height, width)) - fill_colours.colours, fill_colours.weights
    )
    if np.percentile(np.abs(colour_offset), _CHANGE_PERCENTILE) < _RESAMPLING_TOLERANCE:
        return face_layer
    colour_offset = cv2.multiply(
        resize_array(colour_offset, crop.shape), cv2.cvtColor(layer_stack.body.opacity, cv2.COLOR_GRAY2RGB)
    )
    return Layer(face_layer.opacity, face_layer.hole_matte, cv2.add(face_layer.background, colour_offset))
