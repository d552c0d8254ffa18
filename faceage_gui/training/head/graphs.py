"""Graph operations on meshes: adjacency, Laplacian, paths and polylines."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from faceage_gui.core.arrays import BoolArray, FloatArray, IndexArray

_MIN_COSINE = -0.99  # bounds the weights of nearly degenerate triangles


def build_adjacency(faces: IndexArray, vertex_count: int) -> sparse.csr_array:
    """Build the (V, V) adjacency matrix of the edges of `faces` (F, 3 or 4)."""
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    directed = sparse.csr_array((np.ones(len(starts)), (starts, ends)), shape=(vertex_count, vertex_count))
    return ((directed + directed.T) > 0).astype(float)


def build_laplacian(vertices: FloatArray, triangles: IndexArray) -> sparse.csr_array:
    """Build the (V, V) Laplacian with mean-value weights, which maps planar regions of `vertices` to zero."""
    corners, next_corners, previous_corners = (np.roll(triangles, -shift, axis=1).ravel() for shift in range(3))
    edge_vectors = vertices[[next_corners, previous_corners]] - vertices[corners]
    lengths = np.linalg.norm(edge_vectors, axis=2)
    cosines = np.clip((edge_vectors[0] * edge_vectors[1]).sum(axis=1) / lengths.prod(axis=0), _MIN_COSINE, 1)
    weights = np.tan(np.arccos(cosines) / 2) / lengths
    neighbours = np.concatenate([next_corners, previous_corners])
    weight_matrix = sparse.csr_array((weights.ravel(), (np.tile(corners, 2), neighbours)))
    return (sparse.eye_array(len(vertices)) - sparse.diags_array(1 / weight_matrix.sum(axis=1)) @ weight_matrix).tocsr()


def flood_fill_vertices(
    faces: IndexArray, vertex_count: int, boundary_indices: IndexArray, seed_index: int
) -> BoolArray:
    """Return the (V,) mask of the vertices connected to `seed_index` without crossing `boundary_indices`."""
    interior_selector = sparse.diags_array(1.0 - np.isin(np.arange(vertex_count), boundary_indices))
    _, labels = connected_components(interior_selector @ build_adjacency(faces, vertex_count) @ interior_selector)
    return labels == labels[seed_index]


def find_shortest_path(vertices: FloatArray, faces: IndexArray, waypoint_indices: IndexArray) -> IndexArray:
    """Return the vertex indices of the shortest edge path that visits `waypoint_indices` in order (Dijkstra)."""
    starts, ends = build_adjacency(faces, len(vertices)).nonzero()
    lengths = sparse.csr_array((np.linalg.norm(vertices[starts] - vertices[ends], axis=1), (starts, ends)))
    _, predecessor_rows = dijkstra(lengths, indices=waypoint_indices[1:], return_predecessors=True)
    path = [int(waypoint_indices[0])]
    for waypoint, predecessors in zip(waypoint_indices[1:], predecessor_rows, strict=True):
        while path[-1] != waypoint:
            path.append(int(predecessors[path[-1]]))
    return np.array(path)


def find_boundary_loop(triangles: IndexArray, start_index: int) -> IndexArray:
    """Return the vertex indices of the boundary loop through `start_index`, in the triangles' winding order."""
    edges = set(zip(triangles.ravel().tolist(), np.roll(triangles, -1, axis=1).ravel().tolist(), strict=True))
    successors = {start: end for start, end in edges if (end, start) not in edges}
    loop = [start_index]
    while successors[loop[-1]] != start_index:
        loop.append(successors[loop[-1]])
    return np.array(loop)


def find_mirror_indices(vertices: FloatArray) -> IndexArray:
    """Return the (V,) index of each vertex's mirror image, for `vertices` symmetric about x = 0."""
    return KDTree(vertices).query(vertices * (-1, 1, 1))[1]


def compute_arc_fractions(points: FloatArray) -> FloatArray:
    """Return the (N,) normalised arc length, from 0 to 1, at each of a polyline's `points`."""
    lengths = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])
    return lengths / lengths[-1]


def build_polyline_weights(
    polyline_indices: IndexArray, vertices: FloatArray, fractions: FloatArray
) -> sparse.csr_array:
    """Build the (N, V) matrix that interpolates a polyline at the normalised arc lengths `fractions` (N,)."""
    position = np.interp(fractions, compute_arc_fractions(vertices[polyline_indices]), np.arange(len(polyline_indices)))
    segment = np.minimum(position.astype(int), len(polyline_indices) - 2)
    rows = np.tile(np.arange(len(fractions)), 2)
    columns = np.concatenate([polyline_indices[segment], polyline_indices[segment + 1]])
    weights = np.concatenate([1 - (position - segment), position - segment])
    return sparse.csr_array((weights, (rows, columns)), shape=(len(fractions), len(vertices)))
