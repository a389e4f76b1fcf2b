"""Distances along a surface, by shortest paths through extra nodes on its edges."""

import numpy as np

from bayesdial.morphology.surface.mesh import Edges, Mesh
from bayesdial.runtime.compiled import kernel

EDGE_NODES = 5
# A node's place in the heap, before it enters and after it has left.
_UNSEEN, _SETTLED = -1, -2


def geodesic_distances(
    mesh: Mesh, edges: Edges, sources: np.ndarray, edge_nodes: int = EDGE_NODES
) -> np.ndarray:
    """Return each vertex's distance from the nearest source; infinity where no face leads to it.

    `sources` (k, 2) are pairs of vertices: the ends of a source edge, or a source vertex twice.
    """
    n_vertices = len(mesh.vertices)
    # The nodes are the vertices, followed by `edge_nodes` evenly spaced points on each edge.
    one_end, other_end = mesh.vertices[edges.ends.T][:, :, None]
    shares = np.arange(1, edge_nodes + 1)[:, None] / (edge_nodes + 1)
    points = np.vstack([mesh.vertices, (one_end + shares * (other_end - one_end)).reshape(-1, 3)])
    on_edge = np.arange(n_vertices, len(points)).reshape(len(edges.ends), edge_nodes)
    face_nodes = np.hstack([mesh.faces, on_edge[edges.of_side].reshape(len(mesh.faces), -1)])

    # The faces of node i are node_faces[first[i] : first[i + 1]].
    first = np.r_[0, np.cumsum(np.bincount(face_nodes.ravel(), minlength=len(points)))]
    node_faces = np.empty(face_nodes.size, dtype=np.int64)
    _list_faces(face_nodes, first.copy(), node_faces)

    pair_to_number = [n_vertices, 1]
    is_source = np.isin(edges.ends @ pair_to_number, np.sort(sources, axis=1) @ pair_to_number)
    starts = np.unique(np.r_[sources.ravel(), on_edge[is_source].ravel()])
    distances = np.full(len(points), np.inf)
    distances[starts] = 0
    heap, place = np.empty(len(points), dtype=np.int64), np.full(len(points), _UNSEEN)
    heap[: len(starts)], place[starts] = starts, np.arange(len(starts))
    _spread(points, face_nodes, first, node_faces, distances, heap, place, len(starts))
    return distances[:n_vertices].copy()


@kernel
def _list_faces(face_nodes: np.ndarray, cursors: np.ndarray, node_faces: np.ndarray) -> None:
    """Invert `face_nodes` (faces, nodes of a face): write each node's faces from its cursor on."""
    for face in range(face_nodes.shape[0]):
        for slot in range(face_nodes.shape[1]):
            node = face_nodes[face, slot]
            node_faces[cursors[node]] = face
            cursors[node] += 1


@kernel
def _spread(
    points: np.ndarray,
    face_nodes: np.ndarray,
    first: np.ndarray,
    node_faces: np.ndarray,
    distances: np.ndarray,
    heap: np.ndarray,
    place: np.ndarray,
    size: int,
) -> None:
    """Dijkstra's algorithm, where all nodes of a face are linked. The links, 90 a face, are never stored.

    The first `size` items of `heap` are a binary heap by distance, and `place` is each node's slot in it.
    `points` is (nodes, 3) and `face_nodes` (faces, nodes of a face). The result is left in `distances`.
    """
    while size:
        # Take the nearest node, and let the heap's last item sink from the top to its place.
        node = heap[0]
        size -= 1
        last, slot = heap[size], 0
        while 2 * slot + 1 < size:
            child = 2 * slot + 1
            if child + 1 < size and distances[heap[child + 1]] < distances[heap[child]]:
                child += 1
            if distances[heap[child]] >= distances[last]:
                break
            heap[slot], place[heap[child]] = heap[child], slot
            slot = child
        heap[slot], place[last] = last, slot
        place[node] = _SETTLED

        x, y, z, reached = points[node, 0], points[node, 1], points[node, 2], distances[node]
        for entry in range(first[node], first[node + 1]):
            for corner in range(face_nodes.shape[1]):
                other = face_nodes[node_faces[entry], corner]
                slot = place[other]
                if slot == _SETTLED:
                    continue
                dx, dy, dz = points[other, 0] - x, points[other, 1] - y, points[other, 2] - z
                distance = reached + np.sqrt(dx * dx + dy * dy + dz * dz)
                if distance >= distances[other]:
                    continue
                distances[other] = distance
                # The node is nearer now, so it rises in the heap.
                if slot == _UNSEEN:
                    slot = size
                    size += 1
                while slot and distances[heap[(slot - 1) // 2]] > distance:
                    above = heap[(slot - 1) // 2]
                    heap[slot], place[above] = above, slot
                    slot = (slot - 1) // 2
                heap[slot], place[other] = other, slot
