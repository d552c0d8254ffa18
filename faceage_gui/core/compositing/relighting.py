"""Relighting, which shows shape changes along the line of sight that displace no pixel."""

import cv2
import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.compositing.render_target import RenderTarget
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.imaging.filters import blur_gaussian, smoothstep
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.render.draw import compute_studio_shading

_GAIN_EXPONENT, _MAX_GAIN_CHANGE = 0.7, 0.2
_UNIT_GAIN = 128  # the uint8 value that encodes a gain of 1
_CROP_MARGIN_MM = 8
_GAIN_SIGMA_MM = 0.8
_VIEW_COSINE_RANGE = (0.05, 0.4)


def relight_image(image: Image, render_target: RenderTarget, mattes: Mattes, vertex_offsets: FloatArray) -> Image:
    """Return the unwarped `image` with its skin shaded for the head displaced by `vertex_offsets` (V, 3) mm."""
    projected_head, mesh = render_target.projected_head, render_target.projected_head.model.mesh
    source_shading, target_shading = (
        compute_studio_shading(vertices, mesh.triangles, projected_head.camera)
        for vertices in (projected_head.vertices, projected_head.vertices + vertex_offsets)
    )
    gain = np.clip((target_shading / source_shading) ** _GAIN_EXPONENT - 1, -_MAX_GAIN_CHANGE, _MAX_GAIN_CHANGE)
    gain = gain * smoothstep(projected_head.view_cosine, *_VIEW_COSINE_RANGE)
    gain *= 1 - np.maximum(mesh.regions["eyes"], mesh.regions["mouth"])
    is_changed = np.abs(gain) > 0.5 / _UNIT_GAIN
    if not is_changed.any():
        return image
    changed_points = render_target.to_output(projected_head.image_points[is_changed])
    left, top, right, bottom = box = render_target.make_working_crop(changed_points, margin_mm=_CROP_MARGIN_MM).box
    gain_map = blur_gaussian(projected_head.interpolate_values(gain), _GAIN_SIGMA_MM * projected_head.pixels_per_mm)
    quantised_gain = cv2.convertScaleAbs(1 + gain_map * mattes.skin, alpha=_UNIT_GAIN)
    to_layer = render_target.to_layer @ np.linalg.inv(Crop.from_box(box).from_photo_matrix)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    quantised_gain = cv2.warpAffine(
        quantised_gain, to_layer, (right - left, bottom - top), None, flags, cv2.BORDER_REPLICATE
    )
    relit, region = image.copy(), np.s_[top:bottom, left:right]
    relit[region] = cv2.multiply(image[region], cv2.cvtColor(quantised_gain, cv2.COLOR_GRAY2RGB), scale=1 / _UNIT_GAIN)
    return relit
