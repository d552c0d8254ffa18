"""Training of the colour model: photos are fitted, unwrapped into the atlas and divided by their shading."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceage_gui.core.arrays import FloatArray, Image
from faceage_gui.core.fitting.finalisation import solve_offsets
from faceage_gui.core.fitting.fit_input import FitInput
from faceage_gui.core.fitting.fitter import APPEARANCE_BLOCKS, solve_geometry, solve_photometric
from faceage_gui.core.fitting.problem import FitProblem
from faceage_gui.core.fitting.terms.photometric import PhotometricTerm
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.head.model import HeadModel
from faceage_gui.core.head.pca import Pca, build_pca
from faceage_gui.core.imaging.colour import to_log
from faceage_gui.core.imaging.crop import OrientedCrop
from faceage_gui.core.imaging.filters import (
    blur_gaussian,
    inpaint_push_pull,
    lerp,
    resize_array,
    sample_bilinear,
    smoothstep,
)
from faceage_gui.core.render.atlas import interpolate_to_atlas, rasterise_atlas, unwrap_image
from faceage_gui.core.render.lighting import compute_log_shading
from faceage_gui.training.head.graphs import build_adjacency

COLOUR_COMPONENT_COUNT = 48
ATLAS_SIZE = 192
_FIT_ERROR_PERCENTILE = 85
_APPEARANCE_BLUR_MM = 2.5
_APPEARANCE_ITERATION_COUNT = 3
_VIEW_COSINE_RANGE = (0.15, 0.55)
_VIEW_COSINE_EXPONENT = 4
_PERSON_CROP_MM = 400
_PERSON_CROP_PIXELS = 200
_PERSON_PROBABILITY_RANGE = (0.7, 0.98)
_MIN_NOISE_SAMPLE_COUNT = 10
_DEFAULT_NOISE_STD = 2.0
_NOISE_PERCENTILE = 70
_OUTLIER_LUMINANCE_RANGE = (0.4, 0.7)  # log difference from the cheeks
_OUTLIER_CHROMA_RANGE = (0.1, 0.18)
_OUTLIER_BLUR_TEXELS = 1.5
_COVERAGE_RANGE = (2, 12)  # albedos in which a texel is visible
_MIN_TEXEL_WEIGHT = 0.004
_FEATURE_WEIGHT = 2
_COMPLETION_BLUR_TEXELS = 2


@dataclass(frozen=True, eq=False)
class Albedo:
    """One subject's albedo in the atlas.

    `colour` (S, S, 3) is log RGB, and `visibility` (S, S) is each texel's confidence in 0..1. `normalised_error` (V,)
    is the photometric error of each vertex in the first photo, NaN where it is not visible.
    """

    colour: FloatArray
    visibility: FloatArray
    normalised_error: FloatArray

    @property
    def fit_error(self) -> float:
        """A high percentile of `normalised_error`, raised by glasses, hands, hard shadows and wrong fits."""
        if not np.isfinite(self.normalised_error).any():
            return np.inf
        return float(np.nanpercentile(self.normalised_error, _FIT_ERROR_PERCENTILE))


def build_initial_colour_model(texture: Image) -> Pca:
    """Build a colour model of `texture` that varies only in skin tone, for the first lighting estimates."""
    mean = resize_array(to_log(texture), (ATLAS_SIZE, ATLAS_SIZE))
    tone_modes = np.array([(0.3, 0.35, 0.38), (0.04, -0.04, 0), (0.03, 0.03, -0.06)], np.float32)
    inpainted_mean = inpaint_push_pull(mean, _compute_texture_mask(texture))
    return Pca(inpainted_mean.astype(float), tone_modes[:, None, None] * np.ones_like(mean))


def _compute_texture_mask(texture: Image) -> FloatArray:
    coverage = resize_array(np.asarray(texture.any(axis=2), np.float32), (ATLAS_SIZE, ATLAS_SIZE))
    return (coverage > 0.99).astype(np.float32)


def solve_problem(
    model: HeadModel, fit_inputs: Sequence[FitInput], age: float | None, use_photometric_term: bool
) -> FitProblem:
    """Fit `model` to one subject's `fit_inputs`.

    Without `use_photometric_term`, which needs a trained colour model, only landmarks constrain the geometry.
    """
    problem = solve_geometry(model, fit_inputs, age)
    if use_photometric_term:
        solve_photometric(problem)
    else:
        for view_index, terms in enumerate(problem.view_terms):
            terms.photometric_term = PhotometricTerm.from_photo(
                terms.fit_input.image, problem.parameters.compute_view_geometry(view_index), blur_mm=_APPEARANCE_BLUR_MM
            )
        problem.run_iterations(_APPEARANCE_ITERATION_COUNT, *APPEARANCE_BLOCKS)
    solve_offsets(problem)
    return problem


def extract_albedo(problem: FitProblem, size: int = ATLAS_SIZE) -> Albedo:
    """Blend the views of `problem`, less their log shading, into an atlas of `size` × `size` texels."""
    mesh = problem.parameters.basis.model.mesh
    weighted_sum, weight_sum = np.zeros((size, size, 3), np.float32), np.zeros((size, size), np.float32)
    max_visibility = weight_sum.copy()
    for view_index, terms in enumerate(problem.view_terms):
        geometry, fit_input = problem.parameters.compute_view_geometry(view_index), terms.fit_input
        colour, view_cosine = unwrap_image(fit_input.image, geometry.vertices, mesh, geometry.camera, size)
        visibility = smoothstep(view_cosine, *_VIEW_COSINE_RANGE)
        if fit_input.detection is not None:
            crop_side_pixels = _PERSON_CROP_MM * geometry.pixels_per_mm
            crop = OrientedCrop.from_centre(geometry.camera.principal_point, crop_side_pixels, _PERSON_CROP_PIXELS)
            image_points = geometry.camera.project_points(geometry.vertices)
            person_probability = sample_bilinear(
                fit_input.detection.warp_person_mask(crop), crop.from_photo(image_points)
            )
            visibility *= interpolate_to_atlas(smoothstep(person_probability, *_PERSON_PROBABILITY_RANGE), mesh, size)
        vertex_shading = compute_log_shading(geometry.normals, problem.parameters.get_light(view_index))
        shading = interpolate_to_atlas(vertex_shading, mesh, size)
        view_weight = visibility * view_cosine**_VIEW_COSINE_EXPONENT
        weighted_sum += view_weight[..., None] * (to_log(np.asarray(colour, np.uint8)) - shading)
        weight_sum += view_weight
        max_visibility = np.maximum(max_visibility, visibility)
    return Albedo(weighted_sum / (weight_sum[..., None] + 1e-9), max_visibility, _compute_normalised_error(problem))


def _compute_normalised_error(problem: FitProblem) -> FloatArray:
    errors, term = np.full(len(problem.parameters.shape_offset), np.nan), problem.view_terms[0].photometric_term
    if term is not None and term.channel_count == 3:
        residuals = term.compute_residuals(problem.parameters, 0, problem.parameters.compute_view_geometry(0))[0]
        errors[term.vertex_indices] = term.compute_normalised_error(residuals)
    return errors


def estimate_colour_noise_std(mesh: HeadMesh, albedos: Sequence[Albedo]) -> FloatArray:
    """Return the (V,) relative photometric noise, which is large at the hairline, eyelids and lips."""
    samples = np.array([albedo.normalised_error for albedo in albedos])
    samples = np.vstack([samples, samples[:, mesh.mirror_indices]])
    has_samples = np.isfinite(samples).sum(axis=0) >= _MIN_NOISE_SAMPLE_COUNT
    noise_std = np.full(len(mesh.mirror_indices), _DEFAULT_NOISE_STD)
    noise_std[has_samples] = np.nanpercentile(samples[:, has_samples], _NOISE_PERCENTILE, axis=0)
    adjacency = build_adjacency(mesh.triangles, len(noise_std))
    noise_std = (noise_std + adjacency @ noise_std) / (1 + adjacency.sum(axis=1))
    return noise_std / np.median(noise_std[mesh.regions["face"] > 0.5])


def train_colour_model(mesh: HeadMesh, vertices: FloatArray, albedos: Sequence[Albedo]) -> Pca:
    """Compute the weighted PCA of the completed `albedos` and their mirror images. `vertices` (V, 3) are in mm."""
    regions = mesh.regions
    colours = np.array([albedo.colour for albedo in albedos])
    visibilities = np.array([albedo.visibility for albedo in albedos])
    skin_mask = interpolate_to_atlas(np.maximum(regions["face"], regions["neck"]), mesh, ATLAS_SIZE)
    feature_mask = interpolate_to_atlas(
        np.maximum.reduce([regions[name] for name in ("eyes", "brows", "lips", "mouth", "nose")]), mesh, ATLAS_SIZE
    )
    # Reject non-skin colours only where fringes, side hair and collars occlude and no beard grows:
    # above the cheeks and on the neck.
    occlusion_prior = interpolate_to_atlas(
        np.maximum(smoothstep(vertices[:, 1], -25, 5), smoothstep(-vertices[:, 2], -45, -20)), mesh, ATLAS_SIZE
    )
    occlusion_prior = (
        np.maximum(occlusion_prior, interpolate_to_atlas(regions["neck"], mesh, ATLAS_SIZE))
        * skin_mask
        * (1 - smoothstep(blur_gaussian(feature_mask, 2), 0, 0.2))
    )
    cheek_weights = regions["face"] * (abs(vertices[:, 1] + 5) < 14) * (vertices[:, 2] > 65)
    cheek_mask = interpolate_to_atlas(cheek_weights, mesh, ATLAS_SIZE) > 0.9
    for colour, visibility in zip(colours, visibilities, strict=True):
        difference = colour - np.median(colour[cheek_mask], axis=0)
        outlier_weight = np.maximum(
            smoothstep(abs(difference.mean(axis=2)), *_OUTLIER_LUMINANCE_RANGE),
            smoothstep(difference.std(axis=2), *_OUTLIER_CHROMA_RANGE),
        )
        visibility *= 1 - occlusion_prior * np.minimum(2 * blur_gaussian(outlier_weight, _OUTLIER_BLUR_TEXELS), 1)
    coverage = visibilities.sum(axis=0) + visibilities.sum(axis=0)[:, ::-1]
    mean = np.einsum("nyxc,nyx->yxc", colours, visibilities)
    mean = (mean + mean[:, ::-1]) / (coverage[..., None] + 1e-6)
    atlas_mask = rasterise_atlas(mesh, ATLAS_SIZE).mask.astype(np.float32)
    mean = inpaint_push_pull(mean, smoothstep(coverage, *_COVERAGE_RANGE) * atlas_mask)
    for colour, visibility in zip(colours, visibilities, strict=True):
        colour[:] = inpaint_push_pull(mean + _complete_offset(colour - mean, visibility, skin_mask), atlas_mask)

    frontal_face = interpolate_to_atlas(regions["face"] * smoothstep(vertices[:, 2], 10, 60), mesh, ATLAS_SIZE)
    texel_weights = np.sqrt(_MIN_TEXEL_WEIGHT + frontal_face + _FEATURE_WEIGHT * feature_mask)
    texel_weights = (texel_weights / np.linalg.norm(texel_weights))[..., None].astype(np.float32)
    return build_pca(np.concatenate([colours, colours[:, :, ::-1]]), COLOUR_COMPONENT_COUNT, texel_weights)[0]


def _complete_offset(offset: FloatArray, visibility: FloatArray, skin_mask: FloatArray) -> FloatArray:
    """Fill `offset` (S, S, 3) where `visibility` is low: by symmetry, else by inpainting skin and hair separately."""
    mirror_weight = visibility[:, ::-1] * (1 - visibility)
    offset = lerp(offset, offset[:, ::-1], mirror_weight / (visibility + mirror_weight + 1e-6))
    visibility = visibility + mirror_weight
    normaliser = blur_gaussian(visibility, _COMPLETION_BLUR_TEXELS)[..., None] + 0.0001
    blurred = blur_gaussian(offset * visibility[..., None], _COMPLETION_BLUR_TEXELS) / (normaliser)
    inpainted_hair = inpaint_push_pull(blurred, visibility * (1 - skin_mask))
    inpainted = lerp(inpainted_hair, inpaint_push_pull(blurred, visibility * skin_mask), skin_mask)
    return lerp(inpainted, offset, visibility)


def complete_albedo(model: HeadModel, albedo: Albedo) -> FloatArray:
    """Return `albedo` as a complete log RGB atlas (S, S, 3), for rendering synthetic portraits."""
    size = len(albedo.visibility)
    mean, regions = resize_array(model.colour.mean.astype(np.float32), (size, size)), model.mesh.regions
    skin_mask = interpolate_to_atlas(np.maximum(regions["face"], regions["neck"]), model.mesh, size)
    return mean + _complete_offset(albedo.colour - mean, albedo.visibility, skin_mask)
