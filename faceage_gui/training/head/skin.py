"""Extraction of the head's skin mesh from MakeHuman's body, with adaptive subdivision of large quads."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray
from faceage_gui.training.head.graphs import (
    build_adjacency,
    find_boundary_loop,
    find_mirror_indices,
    flood_fill_vertices,
)

# One seed edge for each edge loop of the base mesh; the eye and the ear are those at +x.
_NECK_EDGE, _EYELID_EDGE, _EAR_EDGE = (759, 760), (13352, 13353), (12345, 12355)
_LIP_LINE_EDGE, _VERMILION_EDGE = (418, 419), (412, 413)
_FACE_EDGE_LENGTH_MM, _OTHER_EDGE_LENGTH_MM = 4.2, 9.0
_SUBDIVISION_COUNT = 2
_FACE_DEPTH_MM = 85  # behind the nose tip
_SPLIT_LENGTH_RATIO = 1.25


@dataclass(frozen=True, eq=False)
class ApertureRim:
    """Two polylines with common endpoints, starting at an eye's outer corner or at the mouth's -x corner."""

    upper_indices: IndexArray
    lower_indices: IndexArray


@dataclass(frozen=True, eq=False)
class SkinMesh:
    """`body_to_skin` (V, N) maps the body's vertices or offsets to the skin's. `eyes` are ordered -x, +x."""

    body_to_skin: sparse.csr_array
    triangles: IndexArray
    mirror_indices: IndexArray
    eyes: tuple[ApertureRim, ApertureRim]
    mouth: ApertureRim
    vermilion: ApertureRim
    neck_rim_indices: IndexArray
    ear_mask: BoolArray
    lip_mask: BoolArray


def extract_skin_mesh(body_vertices: FloatArray, quads: IndexArray) -> SkinMesh:
    vertex_count, body_mirror_indices = len(body_vertices), find_mirror_indices(body_vertices)
    neck, eyelid, lip_line, vermilion, ear = (
        _trace_edge_loop(quads, vertex_count, edge)
        for edge in (_NECK_EDGE, _EYELID_EDGE, _LIP_LINE_EDGE, _VERMILION_EDGE, _EAR_EDGE)
    )
    above_neck_indices = np.intersect1d(quads, np.flatnonzero(body_vertices[:, 1] > body_vertices[neck, 1].max()))
    nose_tip = int(above_neck_indices[body_vertices[above_neck_indices, 2].argmax()])
    boundary_indices = np.concatenate([neck, eyelid, body_mirror_indices[eyelid], lip_line])
    head_mask = flood_fill_vertices(quads, vertex_count, boundary_indices, nose_tip)
    quads = quads[head_mask[quads].any(axis=1)]
    body_indices, quads = np.unique(quads, return_inverse=True)

    body_to_skin = sparse.eye_array(vertex_count, format="csr")[body_indices]
    faces = [list(quad) for quad in quads.reshape(-1, 4)]
    for _ in range(_SUBDIVISION_COUNT):
        faces, subdivision_matrix = _split_long_edges(
            faces, body_to_skin @ body_vertices, face_min_z_mm=body_vertices[nose_tip, 2] - _FACE_DEPTH_MM
        )
        body_to_skin = subdivision_matrix @ body_to_skin
    vertices = body_to_skin @ body_vertices
    triangles = np.array([triangle for face in faces for triangle in _triangulate_face(face, vertices)], np.int32)
    mirror_indices = find_mirror_indices(vertices)

    def to_skin_indices(indices: IndexArray) -> IndexArray:
        return np.searchsorted(body_indices, indices)

    def compute_interior_mask(loop: IndexArray) -> BoolArray:
        seed_index = int(to_skin_indices(np.array(nose_tip)))
        outside = flood_fill_vertices(quads.reshape(-1, 4), len(body_indices), to_skin_indices(loop), seed_index)
        return body_to_skin[:, body_indices] @ outside.astype(float) < 1e-6

    eye = _split_rim(find_boundary_loop(triangles, int(to_skin_indices(eyelid)[0])), vertices * (-1, 1, 1))
    return SkinMesh(
        body_to_skin,
        triangles,
        mirror_indices,
        eyes=(ApertureRim(mirror_indices[eye.upper_indices], mirror_indices[eye.lower_indices]), eye),
        mouth=_split_rim(find_boundary_loop(triangles, int(to_skin_indices(lip_line)[0])), vertices),
        vermilion=_split_rim(to_skin_indices(vermilion), vertices),
        neck_rim_indices=find_boundary_loop(triangles, int(to_skin_indices(neck)[0])),
        ear_mask=compute_interior_mask(ear) | compute_interior_mask(ear)[mirror_indices],
        lip_mask=compute_interior_mask(vermilion),
    )


def _trace_edge_loop(quads: IndexArray, vertex_count: int, edge: tuple[int, int]) -> IndexArray:
    """Return the vertex indices of the closed edge loop of `quads` that contains `edge`."""
    adjacency, loop = build_adjacency(quads, vertex_count), list(edge)
    while True:
        adjacent_quads = quads[np.isin(quads, loop[-2:]).sum(axis=1) == 2]
        (next_vertex,) = np.setdiff1d(adjacency[[loop[-1]]].indices, adjacent_quads)
        if next_vertex == loop[0]:
            return np.array(loop)
        loop.append(int(next_vertex))


def _split_rim(loop: IndexArray, vertices: FloatArray) -> ApertureRim:
    """Split `loop` at its extremes in x into an upper and a lower polyline."""
    loop = np.roll(loop, -int(vertices[loop, 0].argmin()))
    corner = int(vertices[loop, 0].argmax())
    polylines = [loop[: corner + 1], np.append(loop[corner:], loop[0])[::-1]]
    lower, upper = sorted(polylines, key=lambda polyline: vertices[polyline, 1].mean())
    return ApertureRim(upper, lower)


def _split_long_edges(
    faces: list[list[int]], vertices: FloatArray, face_min_z_mm: float
) -> tuple[list[list[int]], sparse.csr_array]:
    """Bisect long edges; return the new faces and the (V', V) matrix that interpolates their vertices.

    Edges with a vertex in front of `face_min_z_mm` have the shorter length limit.
    """
    index_by_parents: dict[tuple[int, ...], int] = {(v,): v for v in range(len(vertices))}

    def get_or_add_vertex(*corners: int) -> int:
        return index_by_parents.setdefault(tuple(sorted(corners)), len(index_by_parents))

    def is_too_long(a: int, b: int) -> bool:
        is_face_edge = max(vertices[a, 2], vertices[b, 2]) > face_min_z_mm
        limit_mm = _FACE_EDGE_LENGTH_MM if is_face_edge else _OTHER_EDGE_LENGTH_MM
        return bool(np.linalg.norm(vertices[a] - vertices[b]) > _SPLIT_LENGTH_RATIO * limit_mm)

    new_faces = []
    for face in faces:
        edges = list(zip(face, face[1:] + face[:1], strict=True))
        midpoints = [get_or_add_vertex(a, b) if is_too_long(a, b) else None for a, b in edges]
        split_edges = [i for i, midpoint in enumerate(midpoints) if midpoint is not None]
        ring = [
            v for corner, midpoint in zip(face, midpoints, strict=True) for v in (corner, midpoint) if v is not None
        ]
        if not split_edges:
            new_faces.append(face)
        elif len(face) == 4 and split_edges in ([0, 2], [1, 3]):
            ring = ring[split_edges[0] + 1 :] + ring[: split_edges[0] + 1]
            new_faces += [ring[:4], ring[3:] + ring[:1]]
        elif len(split_edges) == len(face):
            new_faces += [[ring[i - 1], ring[i], ring[i + 1], get_or_add_vertex(*face)] for i in range(0, len(ring), 2)]
        elif len(split_edges) == 1:
            ring = ring[split_edges[0] + 1 :] + ring[: split_edges[0] + 1]
            new_faces += [[ring[0], a, b] for a, b in pairwise(ring[1:])]
        elif len(face) == 3:
            unsplit_edge = midpoints.index(None)
            ring = ring[ring.index(face[unsplit_edge]) :] + ring[: ring.index(face[unsplit_edge])]
            new_faces += [ring[2:], [ring[0], ring[1], ring[2], ring[4]]]
        else:
            new_faces += [[a, b, get_or_add_vertex(*face)] for a, b in zip(ring, ring[1:] + ring[:1], strict=True)]
    entries = [(row, corner, 1 / len(corners)) for corners, row in index_by_parents.items() for corner in corners]
    rows, columns, weights = zip(*entries, strict=True)
    return new_faces, sparse.csr_array((weights, (rows, columns)))


def _triangulate_face(face: list[int], vertices: FloatArray) -> list[list[int]]:
    """Split a quad along its shorter diagonal."""
    if len(face) == 3:
        return [face]
    a, b, c, d = face

    def compute_diagonal_cost(p: int, q: int) -> float:  # the second term breaks ties symmetrically
        return float(np.linalg.norm(vertices[p] - vertices[q]) + 1e-4 * abs(vertices[p, 0] * vertices[q, 0]) ** 0.5)

    use_diagonal_ac = compute_diagonal_cost(a, c) < compute_diagonal_cost(b, d)
    return [[a, b, c], [a, c, d]] if use_diagonal_ac else [[b, c, d], [b, d, a]]
