"""Repainting of the eyes and mouth for a changed expression, in the texture and in the composited photo."""

from collections.abc import Callable, Iterator

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.compositing.layers import composite_over
from faceage_gui.core.compositing.render_target import RenderTarget
from faceage_gui.core.compositing.warps import WarpMesh
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.colour import convert_to_grey, from_log, is_grey, to_log, to_uint8
from faceage_gui.core.imaging.crop import Crop
from faceage_gui.core.imaging.filters import blur_gaussian, sample_bilinear
from faceage_gui.core.imaging.sharpness import estimate_matching_blur_sigma
from faceage_gui.core.render.rasteriser import rasterise_triangles
from faceage_gui.core.texturing.apertures import AperturePatch, get_aperture_patches
from faceage_gui.core.texturing.eyes import compute_eye_repaint_weights, repaint_eye
from faceage_gui.core.texturing.mouth import compute_mouth_repaint_weight, repaint_mouth

_FINE_ATLAS_MIN_PIXELS_PER_MM = 3.0
_SHARP_RATIO, _BLURRED_RATIO = 0.35, 0.12  # fine over coarse band amplitude
_CROP_MARGIN_MM = 5
_FINE_ATLAS_SIZE = 2048
_ATLAS_SIZE = 1024
_FINE_SIGMA_MM = 0.5
_COARSE_SIGMA_MM = 2


def repaint_expression(texture: Image, model: HeadModel, fit: Fit, vertices: FloatArray) -> Image:
    """Return `texture`, baked for `fit`, repainted for `vertices` (V, 3); the same array if nothing changes."""
    repainted_texture = texture

    def extract_patch(aperture: AperturePatch) -> Image:
        left, top, right, bottom = aperture.box
        return texture[top:bottom, left:right]

    source_vertices, target_vertices = fit.compute_vertices(0) / fit.scale, vertices / fit.scale
    for aperture, overlay in _generate_overlays(model, len(texture), source_vertices, target_vertices, extract_patch):
        repainted_texture = texture.copy() if repainted_texture is texture else repainted_texture
        composite_over(overlay, repainted_texture, aperture.box)
    return repainted_texture


def repaint_apertures(
    image: Image, source: Image, render_target: RenderTarget, warp_mesh: WarpMesh, vertices: FloatArray
) -> None:
    """Repaint the eyes and mouth in `image`, which is `source` warped by `warp_mesh` to `vertices` (V, 3)."""
    projected_head = render_target.projected_head
    size = _FINE_ATLAS_SIZE if render_target.pixels_per_mm > _FINE_ATLAS_MIN_PIXELS_PER_MM else _ATLAS_SIZE

    def extract_patch(aperture: AperturePatch) -> Image:
        return sample_bilinear(
            source, aperture.interpolate_values(render_target.to_output(projected_head.image_points))
        )

    for aperture, overlay in _generate_overlays(
        projected_head.model, size, projected_head.vertices, vertices, extract_patch
    ):
        triangles = projected_head.model.mesh.triangles
        output_points = render_target.to_output(warp_mesh.points + warp_mesh.displacements)
        rim_points = output_points[np.r_[aperture.upper_rim_indices, aperture.lower_rim_indices]]
        crop = render_target.make_working_crop(rim_points, margin_mm=_CROP_MARGIN_MM, resolution_scale=2)
        supersampled_crop = Crop.from_box(crop.box, 2 * max(crop.size))  # supersample the sharp rims
        crop_points = supersampled_crop.from_photo(output_points)
        raster = rasterise_triangles(
            crop_points, warp_mesh.depth, triangles, supersampled_crop.size, cull_back_faces=True
        )
        texel_coordinates = raster.interpolate_values(aperture.texel_coordinates, triangles, -1.0)
        composite_over(sample_bilinear(overlay, texel_coordinates), image, crop.box)


def _generate_overlays(
    model: HeadModel,
    size: int,
    source_vertices: FloatArray,
    target_vertices: FloatArray,
    extract_patch: Callable[[AperturePatch], Image],
) -> Iterator[tuple[AperturePatch, Image]]:
    """Yield each changed aperture with its RGBA overlay. `extract_patch` returns its source appearance."""
    mouth, *eyes = get_aperture_patches(model, size)
    mouth_weight = compute_mouth_repaint_weight(mouth, source_vertices, target_vertices)
    weights = (mouth_weight, *compute_eye_repaint_weights(eyes, source_vertices, target_vertices))
    for aperture, weight in zip((mouth, *eyes), weights, strict=True):
        if weight:
            patch = extract_patch(aperture)
            repaint_patch = repaint_mouth if aperture is mouth else repaint_eye
            sigma = _estimate_blur_sigma(to_log(patch)[..., 1], aperture.pixels_per_mm)
            channels = repaint_patch(aperture, to_log(patch), source_vertices, target_vertices)
            colour, opacity = (blur_gaussian(channel, sigma) for channel in channels)
            image = convert_to_grey(from_log(colour)) if is_grey(patch) else from_log(colour)
            yield aperture, np.dstack([image, to_uint8(255 * weight * opacity)])


def _estimate_blur_sigma(brightness: FloatArray, pixels_per_mm: float) -> float:
    """Return the Gaussian sigma, in pixels, that matches a synthetic patch to the sharpness of `brightness`."""
    fine = blur_gaussian(brightness, _FINE_SIGMA_MM * pixels_per_mm)
    coarse = blur_gaussian(brightness, _COARSE_SIGMA_MM * pixels_per_mm)
    return estimate_matching_blur_sigma(
        np.std(brightness - fine),
        np.std(fine - coarse),
        pixels_per_mm,
        sharp_ratio=_SHARP_RATIO,
        blurred_ratio=_BLURRED_RATIO,
    )
