"""Mesh import, preserving the file's vertex order, which defines the correspondence between meshes."""

import re
from codecs import BOM_UTF8
from io import BytesIO
from pathlib import Path

import numpy as np

from faceage_gui.core.arrays import FloatArray, IndexArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.io.meshes import MESH_SUFFIXES
from faceage_gui.io.reading import BYTES_PER_MB, read_bytes, wrap_parse_errors

MAX_MESH_BYTES = 500 * BYTES_PER_MB


def read_mesh(path: Path) -> tuple[FloatArray, IndexArray]:
    """Return vertices (V, 3) and triangles (T, 3). Units are the file's, except that glTF's metres become mm.

    An STL has no vertex list, so its vertices come in the order that its facets first use them.
    """
    suffix = path.suffix.lower()
    if suffix not in MESH_SUFFIXES:
        raise FaceAgeError(f"{path}: a mesh's name must end in one of {', '.join(MESH_SUFFIXES)}")
    data = read_bytes(path, MAX_MESH_BYTES)
    if suffix == ".obj":
        data = _strip_obj_attributes(path, data)
    with wrap_parse_errors(path, f"damaged, or not a mesh in {suffix[1:].upper()} format"), np.errstate(all="ignore"):
        vertices, triangles = _parse_mesh(data, suffix)
        if vertices.shape[1] != 3 or not np.isfinite(vertices).all():
            raise ValueError("a vertex is not three finite coordinates")
        if triangles.size and not 0 <= triangles.min() <= triangles.max() < len(vertices):
            raise ValueError("a face has a vertex index out of range")
    return vertices, triangles


def _strip_obj_attributes(path: Path, data: bytes) -> bytes:
    """Keep only positions and faces: even with `maintain_order`, trimesh repeats all vertices for each material."""
    statements = re.findall(rb"^[ \t]*([vf])[ \t]+([^#\r\n]*)", data.removeprefix(BOM_UTF8), re.MULTILINE)
    has_relative_index = False
    for keyword, fields in statements:  # trimesh counts a negative index from the end of the file
        if keyword == b"v" and has_relative_index:
            raise FaceAgeError(f"{path}: has vertices after a face with negative indices; save it as one object")
        has_relative_index |= keyword == b"f" and b"-" in fields
    return re.sub(rb"/\S*", b"", b"\n".join(map(b" ".join, statements)))


def _parse_mesh(data: bytes, suffix: str) -> tuple[FloatArray, IndexArray]:
    import trimesh

    scene = trimesh.load_scene(
        BytesIO(data), suffix[1:], process=False, maintain_order=True, fix_texture=False, skip_materials=True
    )
    mesh = scene.to_geometry()
    vertices = np.array(mesh.vertices) * (1000 if suffix == ".glb" else 1)
    triangles = np.array(getattr(mesh, "faces", ()), np.int64).reshape(-1, 3)
    if not len(vertices):
        raise ValueError("no vertices")
    if suffix == ".stl":
        _, first_indices, unique_indices = np.unique(vertices, axis=0, return_index=True, return_inverse=True)
        return vertices[np.sort(first_indices)], first_indices.argsort().argsort()[unique_indices.ravel()][triangles]
    return vertices, triangles
