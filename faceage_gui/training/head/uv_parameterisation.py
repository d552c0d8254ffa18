"""UV parameterisation of the head, with the highest texel density on the face."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.training.head.graphs import (
    build_laplacian,
    compute_arc_fractions,
    find_boundary_loop,
    find_shortest_path,
)

_UV_MARGIN = 0.008
_SEAM_MAX_Z_MM = 15
_DISC_RADIUS_MM = 200
_ITERATION_COUNT = 70
_PROXIMAL_WEIGHT = 1e-6
_LINE_SEARCH_STEPS = (0, 0.05, 0.2, 0.5, 1, 1.6)


def parameterise_mesh(
    vertices: FloatArray,
    triangles: IndexArray,
    mirror_indices: IndexArray,
    neck_rim_indices: IndexArray,
    density: FloatArray,
) -> tuple[FloatArray, IndexArray]:
    """Return UV coordinates (U, 2) and their triangles, with texels per mm proportional to `density` (V,)."""
    midline = np.flatnonzero(mirror_indices == np.arange(len(mirror_indices)))
    rim = np.intersect1d(neck_rim_indices, midline)
    rear_midline = midline[vertices[midline, 2] < _SEAM_MAX_Z_MM]
    seam_endpoints = np.array([rear_midline[vertices[rear_midline, 1].argmax()], rim[vertices[rim, 2].argmin()]])
    stretched_vertices = vertices * (1000, 1, 1)  # confines the shortest path to the midline
    seam = find_shortest_path(stretched_vertices, triangles, seam_endpoints)[1:]

    duplicate_indices = len(vertices) + np.arange(len(seam))
    remapped_indices = np.arange(len(vertices))
    remapped_indices[seam] = duplicate_indices
    is_positive_x = vertices[triangles, 0].mean(axis=1, keepdims=True) > 0
    uv_triangles = np.where(is_positive_x, remapped_indices[triangles], triangles).astype(np.int32)
    uv_mirror_indices = np.concatenate([mirror_indices, seam])
    uv_mirror_indices[seam] = duplicate_indices
    source_indices = np.concatenate([np.arange(len(vertices)), seam])

    boundary_indices = find_boundary_loop(uv_triangles, int(seam_endpoints[0]))
    positions = _embed_in_disc(vertices[source_indices], uv_triangles, boundary_indices)
    triangle_density = density[source_indices][uv_triangles].mean(axis=1)
    positions = _minimise_distortion(
        positions, vertices[source_indices], uv_triangles, triangle_density, uv_mirror_indices
    )
    low, high = positions.min(axis=0), positions.max(axis=0)
    uv = _UV_MARGIN + (1 - 2 * _UV_MARGIN) * (positions - low) / (high - low)
    return np.column_stack([uv[:, 0], 1 - uv[:, 1]]), uv_triangles


def _embed_in_disc(vertices: FloatArray, triangles: IndexArray, boundary_indices: IndexArray) -> FloatArray:
    """Compute Floater's fold-free embedding in a disc, with `boundary_indices[0]` at the top."""
    angles = 2 * np.pi * compute_arc_fractions(vertices[np.append(boundary_indices, boundary_indices[0])])[:-1]
    rhs = np.zeros((len(vertices), 2))
    rhs[boundary_indices] = _DISC_RADIUS_MM * np.column_stack([-np.sin(angles), np.cos(angles)])
    boundary_selector = sparse.diags_array(np.isin(np.arange(len(vertices)), boundary_indices).astype(float))
    interior_laplacian = (sparse.eye_array(len(vertices)) - boundary_selector) @ build_laplacian(vertices, triangles)
    return spsolve((interior_laplacian + boundary_selector).tocsc(), rhs)


def _minimise_distortion(
    positions: FloatArray,
    vertices: FloatArray,
    triangles: IndexArray,
    density: FloatArray,
    uv_mirror_indices: IndexArray,
) -> FloatArray:
    """Minimise the symmetric Dirichlet energy by reweighted least squares, with a line search that rejects folds."""
    a, b, c = vertices[triangles.T]
    base = np.linalg.norm(b - a, axis=1)
    apex_x, height = ((c - a) * (b - a)).sum(axis=1) / base, np.linalg.norm(np.cross(b - a, c - a), axis=1) / base
    zero = np.zeros_like(base)
    basis_gradients = np.array(
        [[-1 / base, 1 / base, zero], [(apex_x / base - 1) / height, -apex_x / base / height, 1 / height]]
    )
    rows = np.tile(np.arange(len(triangles)), 3)
    gradient = sparse.vstack(
        [
            sparse.csr_array(((component / density).ravel(), (rows, triangles.T.ravel())))
            for component in basis_gradients
        ]
    )
    triangle_weights = base * height * density**3

    def compute_jacobians(points: FloatArray) -> FloatArray:
        return (gradient @ points).reshape(2, -1, 2).transpose(1, 2, 0)

    def compute_energy(points: FloatArray) -> float:
        jacobian = compute_jacobians(points)
        determinant = np.linalg.det(jacobian)
        return (
            float(triangle_weights @ ((jacobian**2).sum(axis=(1, 2)) * (1 + determinant**-2.0)))
            if determinant.min() > 0
            else np.inf
        )

    for _ in range(_ITERATION_COUNT):
        u, singular_values, vt = np.linalg.svd(compute_jacobians(positions))
        # The energy's derivative, divided by (singular_values - 1).
        stiffness = (1 + singular_values) * (1 + singular_values**2) / singular_values**3
        metric = triangle_weights[:, None, None] * (u * stiffness[:, None]) @ u.transpose(0, 2, 1)
        weighted_rotations = (metric @ u @ vt).transpose(2, 0, 1).reshape(-1, 2)
        blocks = [
            [gradient.T @ sparse.diags_array(np.tile(metric[:, i, j], 2)) @ gradient for j in (0, 1)] for i in (0, 1)
        ]
        system = sparse.block_array(blocks) + _PROXIMAL_WEIGHT * sparse.eye_array(positions.size)
        rhs = (gradient.T @ weighted_rotations + _PROXIMAL_WEIGHT * positions).T.ravel()
        solution = spsolve(system.tocsc(), rhs).reshape(2, -1).T
        solution = (solution + solution[uv_mirror_indices] * (-1, 1)) / 2
        positions = min((positions + step * (solution - positions) for step in _LINE_SEARCH_STEPS), key=compute_energy)
    return positions
