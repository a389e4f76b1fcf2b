"""Find where a spine leaves its dendrite."""

from typing import Any, Literal

import numpy as np

from bayesdial.errors import DataError
from bayesdial.morphology.surface.cleaning import CleanedMesh
from bayesdial.morphology.surface.geodesic import geodesic_distances
from bayesdial.morphology.surface.levels import slice_faces
from bayesdial.morphology.surface.mesh import TIE, Edges, Mesh, first_largest

BaseRule = Literal["given", "opening", "marked", "fan", "guessed"]

# The hub of a fan has at least this many faces, and leads every other vertex by this factor.
_FAN_DEGREE = 12
_FAN_LEAD = 1.5


def as_point(value: Any) -> np.ndarray:
    try:
        point = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        point = np.empty(0)
    if point.shape != (3,) or not (np.abs(point) < 1e100).all():
        raise DataError(f"the base point is {value!r}. Give three finite numbers: x, y and z.")
    return point


def find_hub(cleaned: CleanedMesh, point: np.ndarray | None) -> tuple[int, BaseRule, list[str]]:
    """Return the hub, the rule that found it, and any warnings. `point` (3,) is the user's base point.

    The hub is the vertex whose faces are the cut at the dendrite.
    """
    vertices, faces = cleaned.mesh
    degrees = np.bincount(faces.ravel())
    if point is not None:
        return _nearest(vertices, degrees, point)
    if cleaned.opening is not None:
        return cleaned.opening, "opening", []

    last = len(vertices) - 1
    around = faces[(faces == last).any(axis=1)]
    neighbours = around[around != last]
    if (vertices[neighbours] == vertices[last]).all(axis=1).any():
        return last, "marked", []

    second, highest = np.partition(degrees, -2)[-2:]
    if highest >= _FAN_DEGREE and highest >= _FAN_LEAD * second:
        return int(degrees.argmax()), "fan", []
    return thinner_end(cleaned.mesh), "guessed", []


def _nearest(vertices: np.ndarray, degrees: np.ndarray, point: np.ndarray) -> tuple[int, BaseRule, list[str]]:
    """Choose the hub nearest to `point` (3,). `degrees` (n,) counts the faces at `vertices` (n, 3)."""
    gaps = np.linalg.norm(vertices - point, axis=1)
    # A fan's hub may lie exactly on another vertex, and then it is the hub that is meant.
    hub = int(np.argmax(np.where(gaps <= gaps.min() * (1 + TIE), degrees, 0)))
    size = np.linalg.norm(np.ptp(vertices, axis=0))
    remark = (
        f"the base point is {gaps[hub]:.3g} away from a mesh that is only {size:.3g} across. "
        "The nearest vertex was used; check that the point has the mesh's units and axes."
    )
    return hub, "given", [remark] if gaps[hub] > size else []


def thinner_end(mesh: Mesh) -> int:
    """Of the two ends of the shape, return the one with less surface near it, as a neck has."""
    edges = Edges.of(mesh.faces)

    def distances_from(vertex: int) -> np.ndarray:
        return geodesic_distances(mesh, edges, np.array([[vertex, vertex]]))

    def area_within(distances: np.ndarray, reach: float) -> float:
        slices = slice_faces(mesh, distances / reach, 2)
        return float(slices.area[slices.band == 0].sum())

    outermost = first_largest(np.linalg.norm(mesh.vertices - mesh.vertices.mean(axis=0), axis=1))
    one_end = first_largest(distances_from(outermost))
    from_one_end = distances_from(one_end)
    other_end = first_largest(from_one_end)
    reach = from_one_end[other_end] / 4
    areas = area_within(from_one_end, reach), area_within(distances_from(other_end), reach)
    smaller = first_largest(-np.array(areas))
    return one_end if smaller == 0 else other_end
