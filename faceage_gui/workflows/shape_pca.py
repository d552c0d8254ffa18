"""A shape PCA from a user's own meshes in correspondence."""

import io
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.geometry.transforms import align_by_similarity
from faceage_gui.core.head.pca import build_pca
from faceage_gui.io.atomic import write_bytes
from faceage_gui.io.mesh_reading import read_mesh

_SUFFIXES = (".obj", ".ply", ".glb")
"""STL has no vertex order, and so no correspondence."""
_PROCRUSTES_ITERATION_COUNT = 3
_MIN_RELATIVE_VARIANCE = 1e-10
_MIN_MESH_COUNT = 3


def train_shape_pca(mesh_directory: Path, component_count: int, output_path: Path) -> FloatArray:
    """Write the PCA to `output_path` as a NumPy .npz, and return each component's fraction of the variance."""
    meshes, triangles = _read_mesh_directory(mesh_directory)
    mean = meshes[0]
    for _ in range(_PROCRUSTES_ITERATION_COUNT):  # at the first mesh's scale and position
        meshes = np.array([align_by_similarity(mesh, mesh, mean) for mesh in meshes])
        mean = align_by_similarity(meshes.mean(axis=0), meshes.mean(axis=0), mean)
    variance = meshes.var(axis=0, ddof=1).sum()
    if variance < _MIN_RELATIVE_VARIANCE * mean.var(axis=0).sum() * len(mean):
        raise FaceAgeError(f"{mesh_directory}: the meshes all have the same shape")
    pca, _ = build_pca(meshes, component_count)
    stream = io.BytesIO()
    np.savez_compressed(stream, mean=pca.mean, basis=pca.basis, triangles=triangles)
    write_bytes(output_path, stream.getvalue(), is_private=True)
    return pca.component_std**2 / variance


def _read_mesh_directory(directory: Path) -> tuple[FloatArray, IndexArray]:
    paths = sorted(p for p in directory.glob("*") if p.suffix.lower() in _SUFFIXES and not p.name.startswith("."))
    if len(paths) < _MIN_MESH_COUNT:
        raise FaceAgeError(f"{directory}: needs at least three OBJ, PLY or GLB meshes, and has {len(paths)}")
    first_vertices, triangles = read_mesh(paths[0])
    meshes = [first_vertices]
    for path in paths[1:]:
        vertices, _ = read_mesh(path)
        if len(vertices) != len(first_vertices):
            counts = f"{len(vertices)} vertices, where {paths[0].name} has {len(first_vertices)}"
            raise FaceAgeError(f"{path}: not in correspondence: it has {counts}")
        meshes.append(vertices)
    return np.array(meshes, float), triangles
