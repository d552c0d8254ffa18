"""Mesh export. GLB has every part; OBJ, PLY and STL have the morphable model's mesh, in its vertex order."""

import os
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from faceage_gui.core.arrays import FloatArray, Image, IndexArray
from faceage_gui.core.errors import FaceAgeError
from faceage_gui.core.geometry.mesh_operations import compute_vertex_normals
from faceage_gui.core.head.mesh import HeadMesh
from faceage_gui.core.render.head_geometry import HeadGeometry
from faceage_gui.io.atomic import open_atomic, write_bytes
from faceage_gui.io.images import write_image

_BASE_THICKNESS_MM = 0.5
_GLTF_ROUGHNESS = 0.9
_GLTF_CLAMP_TO_EDGE = 33071


def list_mesh_output_paths(path: Path) -> list[Path]:
    """Return `path` and, for an OBJ, the paths of its material and texture."""
    if path.suffix.lower() != ".obj":
        return [path]
    # In OBJ and MTL, whitespace separates file names, "#" starts a comment and a leading "-" an option.
    stem = re.sub(r"[\s#]|^-", "_", path.stem)
    if stem != path.stem:  # or "my head.obj" would replace the texture of "my_head.obj"
        stem += f"_{zlib.crc32(os.fsencode(path.stem)):08x}"
    return [path, path.with_name(f"{stem}.mtl"), path.with_name(f"{stem}_texture.png")]


def encode_material(texture_path: Path) -> bytes:
    """Return the content of an OBJ's material file."""
    definition = f"newmtl skin\nKa 1 1 1\nKd 1 1 1\nKs 0 0 0\nillum 1\nmap_Kd {texture_path.name}\n"
    return definition.encode(errors="surrogateescape")


def write_geometry(path: Path, geometry: HeadGeometry) -> None:
    """Write `geometry` in the format that the extension of `path` names."""
    if path.suffix.lower() not in _WRITERS:
        raise FaceAgeError(f"{path}: a mesh's name must end in one of {', '.join(MESH_SUFFIXES)}")
    _WRITERS[path.suffix.lower()](path, geometry)


def write_mesh(path: Path, vertices: FloatArray, mesh: HeadMesh, texture: Image | None = None) -> None:
    """Call `write_geometry` on the morphable model's `mesh` alone."""
    write_geometry(path, HeadGeometry.from_mesh(mesh, vertices, texture))


def close_mesh(vertices: FloatArray, triangles: IndexArray) -> tuple[FloatArray, IndexArray]:
    """Make the mesh watertight by extruding its boundary down to a level base, on which a print can stand."""
    edges = triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64)
    vertex_count = len(vertices)
    start, end = edges[~np.isin(edges @ (vertex_count, 1), edges @ (1, vertex_count))].T
    if not len(start):
        return vertices, triangles
    base = vertices[start].copy()
    base[:, 1] = base[:, 1].min() - _BASE_THICKNESS_MM
    base_indices = np.zeros(vertex_count, np.int64)
    base_indices[start] = vertex_count + np.arange(len(start))
    centre = np.full(len(start), vertex_count + len(start))
    new_triangles = [
        (end, start, base_indices[start]),
        (end, base_indices[start], base_indices[end]),
        (base_indices[end], base_indices[start], centre),
    ]
    return np.vstack([vertices, base, base.mean(axis=0)]), np.vstack([triangles, *map(np.column_stack, new_triangles)])


def _format_rows(pattern: str, rows: FloatArray | IndexArray) -> str:
    return f"{pattern}\n" * len(rows) % tuple(rows.ravel().tolist())


def _write_obj(path: Path, geometry: HeadGeometry) -> None:
    """Write separate position and UV indices. trimesh cannot, and would duplicate the vertices on the UV seam."""
    vertices, mesh, texture = geometry.skin.vertices, geometry.skin.mesh, geometry.skin.texture
    _, material_path, texture_path = list_mesh_output_paths(path)
    sections = [
        "# FaceAge head: millimetres, y up, z out of the face\n",
        "" if texture is None else f"mtllib {material_path.name}\n",
        _format_rows("v %.4f %.4f %.4f", vertices),
        _format_rows("vt %.6f %.6f", mesh.uv * (1, -1) + (0, 1)),
        _format_rows("vn %.4f %.4f %.4f", compute_vertex_normals(vertices, mesh.triangles)),
        "" if texture is None else "usemtl skin\n",
        _format_rows(
            "f %d/%d/%d %d/%d/%d %d/%d/%d", np.dstack([mesh.triangles, mesh.uv_triangles, mesh.triangles]) + 1
        ),
    ]
    with open_atomic(path) as stream:  # renamed last, so that it never refers to a missing file
        stream.write("".join(sections).encode(errors="surrogateescape"))
        if texture is not None:
            write_image(texture_path, texture)
            write_bytes(material_path, encode_material(texture_path))


def _write_ply(path: Path, geometry: HeadGeometry) -> None:
    from trimesh import Trimesh  # slow to import

    skin, colours = geometry.skin, None
    if skin.texture is not None:
        size = np.array(skin.texture.shape[1::-1])
        x, y = np.clip(skin.mesh.vertex_uv * size, 0, size - 1).astype(int).T
        colours = skin.texture[y, x]
    mesh = Trimesh(skin.vertices, skin.mesh.triangles, vertex_colors=colours, process=False)
    write_bytes(path, mesh.export(file_type="ply"))


def _write_stl(path: Path, geometry: HeadGeometry) -> None:
    from trimesh import Trimesh

    mesh = Trimesh(*close_mesh(geometry.skin.vertices, geometry.skin.mesh.triangles), process=False)
    write_bytes(path, mesh.export(file_type="stl"))


def _write_glb(path: Path, geometry: HeadGeometry) -> None:
    """Write one node, in metres, for each of `geometry.merged_parts`. The skin's is named "head"."""
    from trimesh import Scene, Trimesh
    from trimesh.visual import TextureVisuals
    from trimesh.visual.material import PBRMaterial

    scene = Scene()
    for index, part in enumerate(geometry.merged_parts):
        image = None if part.texture is None else PIL.Image.fromarray(part.texture)
        material = PBRMaterial(part.name, baseColorTexture=image, metallicFactor=0.0, roughnessFactor=_GLTF_ROUGHNESS)
        vertex_indices = part.mesh.uv_vertex_indices
        mesh = Trimesh(
            part.vertices[vertex_indices] / 1000,
            part.uv_triangles,
            vertex_normals=compute_vertex_normals(part.vertices, part.mesh.triangles)[vertex_indices],
            visual=TextureVisuals(uv=part.mesh.uv * (1, -1) + (0, 1), material=material),  # trimesh has v up
            process=False,
        )
        name = part.name if index else "head"
        scene.add_geometry(mesh, node_name=name, geom_name=name)
    write_bytes(path, scene.export(file_type="glb", include_normals=True, tree_postprocessor=_finalise_gltf_tree))


def _finalise_gltf_tree(tree: dict[str, Any]) -> None:
    """Name the generator, and clamp the textures so that opposite edges of an atlas do not blend."""
    tree["asset"]["generator"] = "FaceAge"
    for texture in tree.get("textures", ()):
        tree["samplers"] = [{"wrapS": _GLTF_CLAMP_TO_EDGE, "wrapT": _GLTF_CLAMP_TO_EDGE}]
        texture["sampler"] = 0


_WRITERS = {".obj": _write_obj, ".ply": _write_ply, ".glb": _write_glb, ".stl": _write_stl}
MESH_SUFFIXES = tuple(_WRITERS)
