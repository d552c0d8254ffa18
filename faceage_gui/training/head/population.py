"""A synthetic population of heads of all ages, and its shape PCA and growth model."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial.distance import cdist

from faceage_gui.core.arrays import FloatArray
from faceage_gui.core.detection import face_mesh_indices
from faceage_gui.core.geometry.mesh_operations import compute_vertex_areas
from faceage_gui.core.geometry.transforms import align_by_similarity
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.head.model import ExpressionBasis, GrowthModel, HeadModel
from faceage_gui.core.head.pca import Pca, build_pca
from faceage_gui.training.head.graphs import build_laplacian
from faceage_gui.training.head.makehuman import MakeHuman
from faceage_gui.training.head.template import HeadTemplate

SHAPE_COMPONENT_COUNT = 110
_HEAD_COUNT = 2400
_FULL_SIZE_AGE_YEARS = 25
_GROUPS, _SEXES = ("african", "asian", "caucasian"), ("female", "male")
_DETAIL_DIRECTORIES = ("nose", "chin", "mouth", "cheek", "eyes", "ears", "eyebrows", "forehead")
_DETAIL_TARGET_STD = 0.09

# By age: the weights of MakeHuman's baby (1), child (11) and old (90) targets, and the pupil distance in mm.
# Growth is fastest in infancy. The distances up to fifteen follow Feingold and Bossert (1974).
_AGES, _BABY_WEIGHTS, _CHILD_WEIGHTS, _OLD_WEIGHTS, _PUPIL_DISTANCES_MM = np.array(
    [
        (0, 0.78, 0.22, 0.0, 39.0),
        (1, 0.68, 0.32, 0.0, 44.0),
        (2, 0.57, 0.43, 0.0, 46.0),
        (3, 0.47, 0.53, 0.0, 47.5),
        (5, 0.32, 0.68, 0.0, 50.0),
        (8, 0.14, 0.86, 0.0, 53.0),
        (11, 0.0, 0.95, 0.0, 55.5),
        (15, 0.0, 0.42, 0.0, 58.5),
        (18, 0.0, 0.14, 0.0, 61.5),
        (25, 0.0, 0.0, -0.1, 63.0),
        (45, 0.0, 0.0, 0.12, 63.0),
        (60, 0.0, 0.0, 0.4, 63.0),
        (75, 0.0, 0.0, 0.7, 63.0),
        (90, 0.0, 0.0, 0.95, 63.0),
    ]
).T
_CHILD_FRACTION = 0.25
_DIRICHLET_CONCENTRATION = 0.7  # of the mixture of groups and sexes
_NEWBORN_VARIATION_SCALE = 0.7  # relative to an adult's
_MACRO_TARGET_STD = 0.25
_RBF_SPACING_MM = 16
_RBF_SIGMA_MM = 16.0
_RBF_RIDGE_PENALTY = 2.0
_SMOOTHING_WEIGHT = 6


def train_shape_model(template: HeadTemplate, makehuman: MakeHuman) -> tuple[Pca, GrowthModel]:
    """Sample a population from ICT-FaceKit's and MakeHuman's modes; return its shape PCA and growth model."""
    mesh, adult_vertices = template.mesh, template.adults.mean
    pca_weights = compute_shape_weights(mesh, adult_vertices)
    weights = pca_weights[:, 0] ** 2
    morphs = _MakeHumanMorphs(template, makehuman, weights)
    group_offsets = [[morphs.compute_age_offsets(group, sex) for sex in _SEXES] for group in _GROUPS]
    age_offsets = np.array(group_offsets).reshape(6, 3, -1, 3)
    modes = np.concatenate([template.adults.identity, morphs.compute_variation_modes()]).astype(np.float32)

    def interpolate_age_weights(age: float) -> FloatArray:
        return np.array([np.interp(age, _AGES, column) for column in (_BABY_WEIGHTS, _CHILD_WEIGHTS, _OLD_WEIGHTS)])

    def align_head(head: FloatArray) -> FloatArray:
        return align_by_similarity(head, head, adult_vertices, weights)

    rng = np.random.default_rng(0)
    sample_count = _HEAD_COUNT // 2  # each sample is also mirrored
    is_child = rng.random(sample_count) < _CHILD_FRACTION
    ages = np.where(is_child, rng.uniform(0, 18, sample_count), rng.uniform(18, 90, sample_count))
    mode_coefficients = rng.normal(size=(len(ages), len(modes)))
    orthonormal = np.linalg.qr(mode_coefficients - mode_coefficients.mean(axis=0))[0]
    mode_coefficients = orthonormal * np.sqrt(len(ages))  # removes sample correlations
    heads = np.tensordot(mode_coefficients.astype(np.float32), modes, 1)
    for head, age in zip(heads, ages, strict=True):
        group_weights = rng.dirichlet(np.full(len(age_offsets), _DIRICHLET_CONCENTRATION))
        blend = np.outer(group_weights, interpolate_age_weights(age))
        variation_scale = np.interp(age, (0, 18), (_NEWBORN_VARIATION_SCALE, 1))
        head[:] = align_head(adult_vertices + variation_scale * head + np.tensordot(blend, age_offsets, 2))
    mirrored = heads[:, mesh.mirror_indices] * np.array([-1, 1, 1], np.float32)
    shape, coefficients = build_pca(np.concatenate([heads, mirrored]), SHAPE_COMPONENT_COUNT, pca_weights)

    means = np.array(
        [
            align_head(adult_vertices + np.tensordot(interpolate_age_weights(age), age_offsets.mean(axis=0), 1))
            for age in _AGES
        ]
    )
    mean_coefficients = np.array([shape.project_sample(mean) for mean in means], float)
    growth = GrowthModel(_AGES, np.ones(len(_AGES)), mean_coefficients, np.eye(1))
    residuals = coefficients - [growth.interpolate_coefficients(age) for age in np.tile(ages, 2)]
    return shape, replace(growth, covariance=np.cov(residuals.T))


def calibrate_growth_scales(model: HeadModel) -> HeadModel:
    """Scale each age's mean head to the reference pupil distance. Requires `model.landmark_embedding`."""
    heads = np.array([model.shape.synthesise(coefficients) for coefficients in model.growth.mean_coefficients])
    pupils = model.landmark_embedding[face_mesh_indices.PUPILS].interpolate_values(heads)
    scales = _PUPIL_DISTANCES_MM / np.ptp(pupils[..., 0], axis=1)
    scales[_AGES > _FULL_SIZE_AGE_YEARS] = np.interp(_FULL_SIZE_AGE_YEARS, _AGES, scales)
    return replace(model, growth=replace(model.growth, scales=scales))


def compute_shape_weights(mesh: HeadMesh, vertices: FloatArray) -> FloatArray:
    """Return the (V, 1) PCA weights, which favour the face and most of all its features."""
    regions = mesh.regions
    features = np.maximum.reduce([regions["nose"], regions["lips"], regions["eyes"]])
    importance = (0.02 + regions["face"] + 0.1 * regions["ears"] + features) * (1 - regions["mouth"] * 0.9)
    weights = importance * (compute_vertex_areas(vertices, mesh.triangles) + 2)
    return np.sqrt(weights / weights.sum())[:, None]


def build_expression_basis(template: HeadTemplate) -> ExpressionBasis:
    """Return the template's expressions without the gaze units, since the eyes are textured from the photo."""
    adults = template.adults
    indices = [i for i, name in enumerate(adults.expression_names) if not name.startswith("eyeLook")]
    return ExpressionBasis(tuple(adults.expression_names[i] for i in indices), adults.expressions[indices])


def _build_rbf_projection(vertices: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a Gaussian RBF basis (V, M) and its ridge pseudo-inverse (M, V), whose product smooths offsets."""
    centres = vertices[np.unique(np.rint(vertices / _RBF_SPACING_MM), axis=0, return_index=True)[1]]
    centres = np.vstack([centres[centres[:, 0] >= 0], centres[centres[:, 0] > 0] * (-1, 1, 1)])
    squared_distances = cdist(vertices, centres, "sqeuclidean")
    gaussians = np.exp(-squared_distances / (2 * _RBF_SIGMA_MM**2))
    rbf_basis = np.hstack([gaussians, vertices, np.full((len(vertices), 1), 100.0)])
    gram = rbf_basis.T @ rbf_basis + _RBF_RIDGE_PENALTY * np.eye(rbf_basis.shape[1])
    return rbf_basis, np.linalg.solve(gram, rbf_basis.T)


class _MakeHumanMorphs:
    """MakeHuman's heads on the template mesh, as offsets that can be added to a scan-derived head."""

    def __init__(self, template: HeadTemplate, makehuman: MakeHuman, weights: FloatArray) -> None:
        self._template, self._makehuman, self._weights = template, makehuman, weights
        laplacian = build_laplacian(template.adults.mean, template.mesh.triangles)
        system = sparse.eye_array(len(weights)) + _SMOOTHING_WEIGHT * laplacian.T @ laplacian
        self._smooth_offsets = splu((system).tocsc()).solve
        self._rbf_projection = _build_rbf_projection(template.adults.mean)

    def _synthesise_head(
        self, group: str, sex: str, age: str, weight: str = "average", extra: FloatArray | float = 0.0
    ) -> FloatArray:
        makehuman = self._makehuman
        body = makehuman.vertices + makehuman.load_target(f"macrodetails/{group}-{sex}-{age}") + extra
        body += makehuman.load_target(f"macrodetails/universal-{sex}-{age}-averagemuscle-{weight}weight")
        head = self._template.transfer_from_body(body)
        return align_by_similarity(head, head, self._template.adults.mean, self._weights)

    def _smooth_morph(self, offsets: FloatArray) -> FloatArray:
        """Smooth `offsets` (V, 3) to remove the base mesh's faceting, and recompute them on the patches."""
        skin, patches = self._template.skin, self._template.patches
        offsets = self._smooth_offsets(offsets)
        return patches.extend_offsets(offsets[: len(skin.ear_mask)])

    def compute_age_offsets(self, group: str, sex: str) -> FloatArray:
        """Return the (3, V, 3) offsets from a young adult to a baby, a child and an old person."""
        young = self._synthesise_head(group, sex, "young")
        age_offsets = [self._synthesise_head(group, sex, age) - young for age in ("baby", "child", "old")]
        # Applied per vertex, offsets this large would transfer MakeHuman's creases to the scan-derived head.
        rbf_basis, pseudo_inverse = self._rbf_projection
        return np.array([self._smooth_morph(rbf_basis @ (pseudo_inverse @ offsets)) for offsets in age_offsets])

    def compute_variation_modes(self) -> FloatArray:
        """Return (M, V, 3) modes, for standard normal coefficients, that the 100 scan-derived modes lack."""
        makehuman, default_body = self._makehuman, ("caucasian", "female", "young")
        group_means = np.array(
            [
                (self._synthesise_head(group, "female", "young") + self._synthesise_head(group, "male", "young")) / 2
                for group in _GROUPS
            ]
        )
        modes = list(_MACRO_TARGET_STD * (group_means - group_means.mean(axis=0)))
        heavy_head = self._synthesise_head(*default_body, weight="max")
        modes.append(_MACRO_TARGET_STD * (heavy_head - self._synthesise_head(*default_body, weight="min")))
        for name in ("head/head-fat-incr", "neck/neck-double-incr"):
            morphed_head = self._synthesise_head(*default_body, extra=makehuman.load_target(name))
            modes.append(_MACRO_TARGET_STD * (morphed_head - self._synthesise_head(*default_body)))
        for directory in _DETAIL_DIRECTORIES:
            for name in makehuman.list_targets(directory):
                if "/r-" not in name:
                    right_offsets = makehuman.load_target(name.replace("/l-", "/r-")) if "/l-" in name else 0
                    bilateral_offsets = makehuman.load_target(name) + right_offsets
                    modes.append(_DETAIL_TARGET_STD * self._template.transfer_from_body(bilateral_offsets))
        return np.array([self._smooth_morph(mode) for mode in modes])
