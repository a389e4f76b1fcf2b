"""A triangle mesh, and which of its faces meet along which edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesdial.errors import DataError

# Values this close, relative to their size, count as equal, so that round-off never decides.
TIE = 1e-9


class Mesh(NamedTuple):
    """`vertices` (n, 3) holds coordinates; `faces` (m, 3) holds the vertex numbers of each triangle."""

    vertices: np.ndarray
    faces: np.ndarray

    @property
    def face_areas(self) -> np.ndarray:
        """The area of each face, (m,)."""
        a, b, c = self.vertices[self.faces.T]
        areas: np.ndarray = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
        return areas

    @property
    def volume(self) -> float:
        """The enclosed volume of a closed mesh; negative if its faces are wound inward."""
        a, b, c = (self.vertices - self.vertices.mean(axis=0))[self.faces.T]
        return float(np.sum(a * np.cross(b, c)) / 6)


@dataclass(frozen=True, eq=False)
class Edges:
    """The edges of some faces. Side 3f + i of face f runs from its corner i to the next corner."""

    ends: np.ndarray  # (edges, 2), the lower vertex first
    of_side: np.ndarray  # (3 × faces,), the edge that each side lies on
    starts: np.ndarray  # (3 × faces,), the vertex that each side leaves
    stops: np.ndarray  # (3 × faces,), the vertex that each side reaches

    @classmethod
    def of(cls, faces: np.ndarray) -> "Edges":
        """Find the edges of `faces` (m, 3)."""
        starts, stops = faces.ravel(), faces[:, [1, 2, 0]].ravel()
        # The two ends are packed into one number, which is quicker to sort than a pair.
        span = int(faces.max()) + 1
        keys = np.minimum(starts, stops) * span + np.maximum(starts, stops)
        distinct, of_side = np.unique(keys, return_inverse=True)
        return cls(np.column_stack(np.divmod(distinct, span)), of_side, starts, stops)

    @cached_property
    def face_counts(self) -> np.ndarray:
        """How many faces meet at each edge."""
        return np.bincount(self.of_side)

    @cached_property
    def open_sides(self) -> np.ndarray:
        """The sides that no other face shares."""
        return np.flatnonzero(self.face_counts[self.of_side] == 1)

    @cached_property
    def shared_sides(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of sides on one edge, enough of them to chain all the faces of each edge together."""
        order = np.argsort(self.of_side, kind="stable")
        same = self.of_side[order[1:]] == self.of_side[order[:-1]]
        return order[:-1][same], order[1:][same]


def check_vertex_numbers(faces: np.ndarray, n_vertices: int) -> None:
    """Refuse `faces` (m, corners) with a corner that is not the number of a vertex."""
    valid = (faces >= 0) & (faces < n_vertices) & (faces == np.floor(faces))
    if not valid.all():
        face, corner = np.argwhere(~valid)[0]
        raise DataError(
            f"face {face} has the vertex index {faces[face, corner]:.15g}, which is out of range: the "
            f"vertices are numbered 0 to {n_vertices - 1}. Export the mesh again."
        )


def first_largest(values: np.ndarray) -> int:
    """Return the lowest index among the values that tie for the largest."""
    largest = values.max()
    return int(np.argmax(values >= largest - TIE * abs(largest)))


def runs(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of these lengths laid end to end, return each item's run and its place in that run.

    The lengths [2, 3] give the runs [0, 0, 1, 1, 1] and the places [0, 1, 0, 1, 2].
    """
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners]


def sum_rows(groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Add up `rows` (n, k) by their `groups` (n,). The result has a row for each group."""
    return np.column_stack([np.bincount(groups, column) for column in rows.T])


def tube(rings: np.ndarray, base: np.ndarray | None, tip: np.ndarray) -> Mesh:
    """Join `rings` (rings, points, 3), which run anticlockwise as seen from the tip, into a surface.

    The last ring is closed with a fan round the point `tip`, and the first round `base`, if there is one.
    """
    numbers = np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    beside = np.roll(numbers, -1, axis=1)
    ends = [tip] if base is None else [tip, base]
    corners: list[tuple[np.ndarray, np.ndarray, np.ndarray | int]] = [
        (numbers[:-1], beside[:-1], beside[1:]),
        (numbers[:-1], beside[1:], numbers[1:]),
        (numbers[-1], beside[-1], numbers.size),
    ]
    if base is not None:
        corners.append((beside[0], numbers[0], numbers.size + 1))
    faces = [np.stack(np.broadcast_arrays(*corner), axis=-1).reshape(-1, 3) for corner in corners]
    return Mesh(np.vstack([rings.reshape(-1, 3), *ends]), np.vstack(faces))
