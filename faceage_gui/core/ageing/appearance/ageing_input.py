"""The image and mattes that the effect layers are computed from, for a photo and for the atlas."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faceage_gui.core.ageing.appearance.wrinkles import RELIEF_MAP_SIZE, TEXELS_PER_MM
from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.fitting.projected_head import ProjectedHead
from faceage_gui.core.fitting.result import Fit
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.imaging.colour import to_log
from faceage_gui.core.imaging.crop import Box, Crop
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    compute_distance_transform,
    inpaint_push_pull,
    lerp,
    make_pixel_grid,
    sample_bilinear,
    smoothstep,
)
from faceage_gui.core.matting.mattes import Mattes
from faceage_gui.core.render.lighting import compute_log_shading
from faceage_gui.core.render.rasteriser import rasterise_triangles
from faceage_gui.core.texturing.atlas_maps import get_atlas_maps
from faceage_gui.core.texturing.bake import Texture
from faceage_gui.core.texturing.completion import synthesise_skin_albedo

_UV_PER_MM = TEXELS_PER_MM / RELIEF_MAP_SIZE
_MAX_PIXELS_PER_MM = 3.6
"""The working resolution. A photo's finer detail is only attenuated."""
_FACE_DEPTH_MM = 70  # in front of the head's origin
_SHADING_WEIGHT, _SHADING_SIGMA_TEXELS = 0.6, 1.5
_MAX_MONOCHROME_RMS_LEVELS, _TINT_LEVEL, _TINT_SAMPLE_SIDE_PX = 2.0, 150, 64

# Pairs are smoothstep edges: 0 at the first, 1 at the second.
_OFF_MESH_FALLOFF_MM, _MESH_FEATHER_MM = (22, 10), (5, 2)
_VISIBLE_VIEW_COSINE = (0.05, 0.3)
_LENS_INSET_MM, _LENS_SURROUND_MM, _LENS_LOG_ABSORPTION = (4, 8), 15, (1.0, 0.6)


@dataclass(frozen=True, eq=False)
class AgeingInput:
    """An `image` (h, w, 3) with its atlas coordinates `uv` (h, w, 2) in 0..1 and its mattes (h, w).

    mesh_weight: 1 where the mesh covers the image; `uv` is extrapolated elsewhere.
    skin_matte: includes `beard_matte`, and the skin behind clear lenses.
    fixed_weight: 1 where the hair and beard mattes must not be refined: brush strokes, headwear, eyewear, other people.
    beardless_log_colour: (S, S, 3) in atlas space, a beardless face under this image's lighting.
    monochrome_tint: (3,) the RGB ratios of grey in a greyscale or toned photo; None in a colour photo.
    """

    image: Image
    uv: FloatArray
    mesh_weight: FloatArray
    skin_matte: FloatArray
    hair_matte: FloatArray
    beard_matte: FloatArray
    headwear_matte: FloatArray
    fixed_weight: FloatArray
    pixels_per_mm: float
    beardless_log_colour: FloatArray
    is_colour: bool
    monochrome_tint: FloatArray | None

    def crop_to_box(self, box: tuple[slice, slice]) -> AgeingInput:
        return replace(
            self,
            image=self.image[box],
            uv=self.uv[box],
            mesh_weight=self.mesh_weight[box],
            skin_matte=self.skin_matte[box],
            hair_matte=self.hair_matte[box],
            beard_matte=self.beard_matte[box],
            headwear_matte=self.headwear_matte[box],
            fixed_weight=self.fixed_weight[box],
        )


@dataclass(frozen=True, eq=False)
class AgeingSource:
    """One face: the photo `image` of `fit.views[view_index]` with its `mattes`, and the head's `texture`."""

    head: HeadModel
    fit: Fit
    view_index: int
    image: Image
    texture: Texture
    mattes: Mattes

    def create_atlas_input(self, use_albedo: bool) -> AgeingInput:
        """Take the hair from the texture, and project the beard and eyewear mattes on to the atlas."""
        texture, mattes = self.texture, self.mattes
        image, size = texture.albedo if use_albedo else texture.lit, len(texture.lit)
        atlas_maps = get_atlas_maps(self.head, size)
        projected_head = ProjectedHead.from_fit(self.head, self.fit, self.view_index, mattes.crop)
        coordinates = atlas_maps.extrapolate_values(projected_head.image_points)
        visibility = smoothstep(atlas_maps.interpolate_values(projected_head.view_cosine), *_VISIBLE_VIEW_COSINE)

        def project_matte(matte: FloatArray) -> FloatArray:
            """Hidden texels take the value of the opposite side, as the texture's colours do."""
            values = sample_bilinear(matte, coordinates)
            return atlas_maps.upsample_map(lerp((values * visibility)[:, ::-1], values, visibility))

        hair = texture.hair / np.float32(255)
        lenses = _compute_clear_lens_matte(
            mattes.crop.extract_image(self.image), mattes.skin, mattes.eyewear, projected_head.pixels_per_mm
        )
        # Where the texture is synthesised, it shows skin instead of eyewear.
        eyewear = project_matte(mattes.eyewear - lenses) * (texture.visibility / np.float32(255))
        skin = (1 - hair) * (1 - eyewear)
        return AgeingInput(
            image=image,
            uv=(make_pixel_grid(hair.shape) + 0.5) / size,
            mesh_weight=np.ones_like(hair),
            skin_matte=skin,
            hair_matte=hair,
            beard_matte=np.minimum(project_matte(mattes.beard), skin),
            headwear_matte=np.zeros_like(hair),
            fixed_weight=eyewear,
            pixels_per_mm=_UV_PER_MM * size,
            beardless_log_colour=self._synthesise_beardless_colour(is_lit=not use_albedo),
            is_colour=not texture.is_grey,
            monochrome_tint=self._monochrome_tint,
        )

    def create_photo_input(self, region: Image, image_crop: Crop, box: Box) -> AgeingInput:
        """Build the input at working resolution for `region`, which is `box` of the image that `image_crop` samples."""
        camera, mesh, mattes = self.fit.views[self.view_index].camera, self.head.mesh, self.mattes
        distance_mm = -camera.translation[2] / self.fit.scale
        face_distance_mm = max(distance_mm - _FACE_DEPTH_MM, distance_mm / 2)
        region_pixels_per_mm = float(camera.focal_length / face_distance_mm * image_crop.scale.mean())
        scale = min(1.0, _MAX_PIXELS_PER_MM / region_pixels_per_mm)
        pixels_per_mm = region_pixels_per_mm * scale
        size = max(2, round(region.shape[1] * scale)), max(2, round(region.shape[0] * scale))
        left, top, right, bottom = (image_crop.to_photo(np.reshape(box, (2, 2)) - 0.5) + 0.5).ravel()
        crop = Crop((left, top, right, bottom), size)
        image = Crop((0, 0, region.shape[1], region.shape[0]), size).extract_image(region)
        projection = crop.transform_camera(camera).project_with_depth(self.fit.compute_vertices(self.view_index))
        # Without culling, the inside of the nape is visible below the throat.
        raster = rasterise_triangles(*projection, mesh.triangles, size, cull_back_faces=True)
        skin, hair, beard, eyewear = (
            mattes.resample_matte(name, crop) for name in ("skin", "hair", "beard", "eyewear")
        )
        skin += _compute_clear_lens_matte(image, skin, eyewear, pixels_per_mm)
        # Hands, arms and the chest are skin too, but have no atlas coordinates.
        mesh_distance_mm = compute_distance_transform(raster.mask) / pixels_per_mm
        skin = np.maximum(skin * smoothstep(mesh_distance_mm, *_OFF_MESH_FALLOFF_MM), beard)
        fixed_weight = mattes.crop.resample_map(np.minimum(mattes.headwear + mattes.eyewear + mattes.others, 1), crop)
        for stroke in mattes.strokes:
            stroke_region, coverage = stroke.rasterise_coverage(crop)
            np.maximum(fixed_weight[stroke_region], coverage, out=fixed_weight[stroke_region])
        return AgeingInput(
            image=image,
            uv=inpaint_push_pull(raster.interpolate_values(mesh.uv, mesh.uv_triangles), raster.mask),
            mesh_weight=smoothstep(mesh_distance_mm, *_MESH_FEATHER_MM),
            skin_matte=skin,
            hair_matte=hair,
            beard_matte=beard,
            headwear_matte=mattes.resample_matte("headwear", crop),
            fixed_weight=fixed_weight,
            pixels_per_mm=pixels_per_mm,
            beardless_log_colour=self._synthesise_beardless_colour(is_lit=True),
            is_colour=not self.texture.is_grey,
            monochrome_tint=self._monochrome_tint,
        )

    @cached_property
    def _monochrome_tint(self) -> FloatArray | None:
        """In a monochrome photo each channel is a linear function of the mean level."""
        samples = Crop.from_box(self.mattes.crop.box, _TINT_SAMPLE_SIDE_PX).extract_image(self.image).reshape(-1, 3)
        design = np.vander(samples.mean(axis=1) / _TINT_LEVEL, 2)
        coefficients = np.linalg.lstsq(design, samples)[0]
        is_monochrome = np.std(design @ coefficients - samples) < _MAX_MONOCHROME_RMS_LEVELS
        return (coefficients.sum(axis=0) / _TINT_LEVEL).astype(np.float32) if is_monochrome else None

    def _synthesise_beardless_colour(self, is_lit: bool) -> FloatArray:
        """Return the (S, S, 3) log colour of generic skin in atlas space, with this view's shading if `is_lit`."""
        atlas_maps = get_atlas_maps(self.head, len(self.texture.lit))
        normals = compute_vertex_normals(self.fit.compute_vertices(self.view_index), self.head.mesh.triangles)
        vertex_shading = compute_log_shading(normals, self.fit.views[self.view_index].light).mean(axis=1)
        shading = blur_gaussian(atlas_maps.extrapolate_values(vertex_shading), _SHADING_SIGMA_TEXELS)
        return synthesise_skin_albedo(atlas_maps, np.zeros(1)) + _SHADING_WEIGHT * is_lit * shading[..., None]


def _compute_clear_lens_matte(image: Image, skin: FloatArray, eyewear: FloatArray, pixels_per_mm: float) -> FloatArray:
    """Return the (h, w) part of `eyewear` inside its rims, scaled by the lenses' transmittance: 0 for sunglasses."""
    is_eyewear = eyewear > 0.5
    if not is_eyewear.any():
        return np.zeros_like(eyewear)
    lenses = eyewear * smoothstep(compute_distance_transform(~is_eyewear) / pixels_per_mm, *_LENS_INSET_MM)
    is_lens = lenses > 0.5
    is_surround = (skin > 0.5) & (compute_distance_transform(is_eyewear) < _LENS_SURROUND_MM * pixels_per_mm)
    if not (is_lens.any() and is_surround.any()):
        return np.zeros_like(eyewear)
    lens_colour, skin_colour = (np.median(to_log(image[mask]), axis=0) for mask in (is_lens, is_surround))
    return lenses * np.float32(smoothstep(np.abs(skin_colour - lens_colour).max(), *_LENS_LOG_ABSORPTION))
