"""Turn whatever a file holds into one closed surface, wound outward."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesdial.errors import DataError
from bayesdial.morphology.surface.groups import connected_groups
from bayesdial.morphology.surface.mesh import Edges, Mesh, check_vertex_numbers, first_largest, sum_rows

# Ellipses need fourth powers of lengths, which must stay within floating point.
_LARGEST_COORDINATE = 1e60


@dataclass(frozen=True, eq=False)
class CleanedMesh:
    """A closed mesh in one piece, and what the user should know about its repair."""

    mesh: Mesh
    opening: int | None  # the vertex that closed the longest boundary loop
    warnings: list[str]


def clean(vertices: Any, faces: Any) -> CleanedMesh:
    """Repair a mesh. Faces without area stay: removing one can open a hole that passes for the base."""
    mesh = _tidy(_checked(vertices, faces))
    edges = Edges.of(mesh.faces)
    if edges.open_sides.size:
        mesh = _tidy(_welded(mesh))
        edges = Edges.of(mesh.faces)

    warnings = []
    areas = mesh.face_areas
    if areas.sum() <= 1e-14 * np.sum(np.ptp(mesh.vertices, axis=0) ** 2):
        raise DataError("the mesh has no area: its vertices lie on one line. Export the surface again.")
    left, right = edges.shared_sides
    pieces = connected_groups(len(mesh.faces), left // 3, right // 3)
    if pieces.max() > 0:
        piece_areas = np.bincount(pieces, areas)
        largest = first_largest(piece_areas)
        warnings.append(
            f"the mesh has {len(piece_areas)} separate components. Only the largest, with "
            f"{piece_areas[largest] / areas.sum():.1%} of the area, is measured. Save one spine to a file."
        )
        mesh = _without_unused(mesh.vertices, mesh.faces[pieces == largest])
        edges = Edges.of(mesh.faces)
    crowded = np.count_nonzero(edges.face_counts > 2)
    if crowded:
        warnings.append(
            f"the mesh is non-manifold: more than two faces meet at {crowded} of its edges. "
            "Its features may be a little off; repair it in a mesh editor if that matters."
        )

    mesh, opening, loops = _closed(*_wound_alike(mesh, edges))
    if loops > 1:
        warnings.append(
            f"the mesh has {loops} holes (boundary loops). All were closed, and the longest is the base "
            "unless you give a base point."
        )
    if mesh.volume < 0:
        mesh = Mesh(mesh.vertices, mesh.faces[:, ::-1])
    return CleanedMesh(mesh, opening, warnings)


def _checked(vertices: Any, faces: Any) -> Mesh:
    shapes = "Give vertices as an (n, 3) array of numbers and faces as an (m, 3) array of vertex numbers."
    try:
        vertices, faces = np.asarray(vertices, dtype=float), np.asarray(faces, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise DataError(f"the vertices or faces are not arrays of numbers. {shapes}") from None
    if faces.size == 0:
        raise DataError("the mesh has no faces. Export a surface, not a point cloud.")
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,):
        raise DataError(f"the vertices have shape {vertices.shape} and the faces {faces.shape}. {shapes}")
    check_vertex_numbers(faces, len(vertices))
    faces = faces.astype(np.int64)
    unusable = ~(np.abs(vertices) < _LARGEST_COORDINATE).all(axis=1)
    if unusable[faces].any():
        vertex = faces[unusable[faces]].min()
        raise DataError(
            f"vertex {vertex} is at {tuple(vertices[vertex].tolist())}. A coordinate cannot be NaN, "
            f"infinite or beyond {_LARGEST_COORDINATE:g}. Export the mesh again."
        )
    return Mesh(vertices, faces)


def _first_equal_rows(rows: np.ndarray) -> np.ndarray:
    """Return, for each of `rows` (n, k), the index of the first row that equals it."""
    order = np.lexsort(rows.T)
    is_new = np.r_[True, (rows[order[1:]] != rows[order[:-1]]).any(axis=1)]
    firsts = np.empty(len(rows), dtype=np.intp)
    firsts[order] = order[is_new][np.cumsum(is_new) - 1]
    return firsts


def _without_repeats(faces: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Keep the first of the `faces` (m, 3) that have the same row in `keys` (m, 3)."""
    return faces.compress(_first_equal_rows(keys) == np.arange(len(faces)), axis=0)


def _without_unused(vertices: np.ndarray, faces: np.ndarray) -> Mesh:
    """Drop the `vertices` (n, 3) that none of the `faces` (m, 3) uses, and renumber the rest."""
    used = np.bincount(faces.ravel(), minlength=len(vertices)) > 0
    new_numbers = np.cumsum(used) - 1
    return Mesh(vertices[used], new_numbers[faces])


def _tidy(mesh: Mesh) -> Mesh:
    """Drop faces that repeat a corner, faces that repeat another face, and unused vertices."""
    faces = mesh.faces[(mesh.faces != mesh.faces[:, [1, 2, 0]]).all(axis=1)]
    if not len(faces):
        raise DataError("the mesh has no area: no face has three different corners. Export it again.")
    lowest_first = (faces.argmin(axis=1)[:, None] + np.arange(3)) % 3
    faces = _without_repeats(faces, np.take_along_axis(faces, lowest_first, axis=1))
    # A "two-sided" export holds every face once for each side, and so encloses nothing.
    one_side = _without_repeats(faces, np.sort(faces, axis=1))
    return _without_unused(mesh.vertices, one_side if 2 * len(one_side) == len(faces) else faces)


def _welded(mesh: Mesh) -> Mesh:
    """Make the faces share one vertex wherever several lie at the same point."""
    welded = Mesh(mesh.vertices, _first_equal_rows(mesh.vertices)[mesh.faces])
    restored = _with_mark_restored(welded)
    return welded if restored is None else restored


def _with_mark_restored(mesh: Mesh) -> Mesh | None:
    """Undo the welding of a marked base, or return None if the mesh has no such mark.

    SpineTool marks the base with a fan of faces whose hub lies exactly on a vertex of the rim, so welding
    merges the two. The fan ends the list of faces, and starts with the two faces that the merge collapses.
    """
    doubled = mesh.faces == mesh.faces[:, [1, 2, 0]]
    collapsed = np.flatnonzero(doubled.any(axis=1))[-2:]
    if len(collapsed) < 2 or collapsed[1] != collapsed[0] + 1:
        return None
    faces, hub = mesh.faces.copy(), len(mesh.vertices)
    fan, corners = faces[collapsed[0] :], doubled[collapsed].argmax(axis=1)
    under = fan[0, corners[0]]
    at_hub = fan == under
    hub_corners = at_hub.sum(axis=1)
    if len(fan) < 3 or (hub_corners[:2] != 2).any() or (hub_corners[2:] != 1).any():
        return None
    whole_faces, whole_at_hub = fan[2:], at_hub[2:]
    before_hub = whole_faces[whole_at_hub[:, [1, 2, 0]]]
    whole_faces[whole_at_hub] = hub
    # A collapsed face has the merged vertex twice. Its neighbour in the fan tells which one was the hub.
    for face, corner in enumerate(corners):
        hub_comes_second = fan[face, corner - 1] in before_hub
        fan[face, (corner + 1) % 3 if hub_comes_second else corner] = hub
    if Edges.of(faces).open_sides.size:
        return None
    return Mesh(np.vstack([mesh.vertices, mesh.vertices[under]]), faces)


def _wound_alike(mesh: Mesh, edges: Edges) -> tuple[Mesh, Edges]:
    """Flip the fewest faces that make the two faces of every edge cross it in opposite directions."""
    left, right = edges.shared_sides
    manifold = edges.face_counts[edges.of_side[left]] == 2
    left, right = left[manifold], right[manifold]
    clash = edges.starts[left] == edges.starts[right]
    if not clash.any():
        return mesh, edges
    # Item 2f is face f as it stands, and 2f + 1 is that face flipped. Linked items agree.
    left_kept, right_kept = 2 * (left // 3), 2 * (right // 3)
    like_left_kept = np.where(clash, right_kept + 1, right_kept)
    like_left_flipped = np.where(clash, right_kept, right_kept + 1)
    groups = connected_groups(
        2 * len(mesh.faces), np.r_[left_kept, left_kept + 1], np.r_[like_left_kept, like_left_flipped]
    )
    kept, flipped = groups[::2], groups[1::2]
    if (kept == flipped).any():
        raise DataError(
            "the surface is not orientable: like a Möbius strip, it has no inside. "
            "Repair it in a mesh editor."
        )
    # Each group is one consistent winding. The one that more faces have already wins.
    votes = np.bincount(kept, minlength=groups.max() + 1)
    flip = (votes[flipped] > votes[kept]) | ((votes[flipped] == votes[kept]) & (flipped < kept))
    faces = np.where(flip[:, None], mesh.faces[:, ::-1], mesh.faces)
    return Mesh(mesh.vertices, faces), Edges.of(faces)


def _closed(mesh: Mesh, edges: Edges) -> tuple[Mesh, int | None, int]:
    """Fan each boundary loop. Return the mesh, the hub of the longest loop, and the number of loops."""
    if not edges.open_sides.size:
        return mesh, None, 0
    vertices = mesh.vertices
    starts, stops = edges.starts[edges.open_sides], edges.stops[edges.open_sides]
    on_boundary, ends = np.unique(np.r_[starts, stops], return_inverse=True)
    vertex_loops = connected_groups(len(on_boundary), ends[: len(starts)], ends[len(starts) :])
    loops = vertex_loops[ends[: len(starts)]]
    hubs = sum_rows(vertex_loops, vertices[on_boundary]) / np.bincount(vertex_loops)[:, None]
    lengths = np.bincount(loops, np.linalg.norm(vertices[stops] - vertices[starts], axis=1))
    fans = np.column_stack([len(vertices) + loops, stops, starts])
    closed = Mesh(np.vstack([vertices, hubs]), np.vstack([mesh.faces, fans]))
    return closed, len(vertices) + first_largest(lengths), len(hubs)
