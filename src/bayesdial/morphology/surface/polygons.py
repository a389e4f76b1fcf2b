"""Split faces with any number of corners into triangles."""

from collections.abc import Sequence

import numpy as np

from bayesdial.errors import DataError
from bayesdial.morphology.surface.mesh import TIE, Mesh, check_vertex_numbers, runs, sum_rows

# A triangle that faces backwards with less than this share of its polygon's area comes from rounding.
_NEGLIGIBLE_FOLD = 1e-4


def split_polygons(vertices: np.ndarray, polygons: Sequence[Sequence[int]] | np.ndarray) -> Mesh:
    """Return the mesh of `vertices` (n, 3) and polygons, each a list of vertex numbers.

    A polygon becomes a fan of triangles from its first corner, unless that fan would fold over, as it can
    in a concave one. The triangles keep the polygons' order. Points and lines are left out.
    """
    sizes = np.array([len(polygon) for polygon in polygons], dtype=np.int64)
    try:
        corners = np.array([corner for polygon in polygons for corner in polygon], dtype=float)
    except OverflowError:
        raise DataError("a face has a vertex index that is far out of range. Export it again.") from None
    owners, steps = runs(np.maximum(sizes - 2, 0))
    firsts = (np.cumsum(sizes) - sizes)[owners]
    fans = corners[np.column_stack([firsts, firsts + steps + 1, firsts + steps + 2])]
    check_vertex_numbers(fans, len(vertices))
    faces = fans.astype(np.int64)
    if not (sizes > 3).any():
        return Mesh(vertices, faces)

    with np.errstate(all="ignore"):  # coordinates that are not finite are refused when the mesh is cleaned
        a, b, c = vertices[faces.T]
        normals = np.cross(b - a, c - a)
        polygon_normals = sum_rows(owners, normals)[owners]
        area_shares = np.sum(normals * polygon_normals, axis=1) / np.sum(polygon_normals**2, axis=1)
        for folded in np.unique(owners[area_shares < -_NEGLIGIBLE_FOLD]):
            start, stop = np.searchsorted(owners, [folded, folded + 1])
            polygon = np.array(polygons[folded], dtype=np.int64)
            faces[start:stop] = polygon[_clip_ears(vertices[polygon], polygon_normals[start])]
    return Mesh(vertices, faces)


def _clip_ears(points: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Split the polygon of `points` (k, 3) into triangles (k - 2, 3) of positions in `points`.

    An ear is a corner whose triangle with its two neighbours lies within the polygon. Ears are cut off
    one by one. A polygon that crosses itself may run out of them, and what is left becomes a fan.
    """
    left = list(range(len(points)))
    triangles = []
    place, misses = 0, 0
    while len(left) > 3 and misses < len(left):
        place %= len(left)
        triangle = [left[place - 1], left[place], left[(place + 1) % len(left)]]
        if _is_ear(points[triangle], points[left], normal):
            triangles.append(triangle)
            del left[place]
            misses = 0
        else:
            misses += 1
        place += 1
    triangles += [[left[0], left[i], left[i + 1]] for i in range(1, len(left) - 1)]
    return np.array(triangles)


def _is_ear(triangle: np.ndarray, points: np.ndarray, normal: np.ndarray) -> bool:
    """Does `triangle` (3, 3) face along `normal`, with none of the other `points` (k, 3) in or on it?"""
    sides = triangle[[1, 2, 0]] - triangle
    inward = np.cross(normal, sides)
    if not inward[0] @ sides[1] > 0:
        return False
    offsets = points[:, None] - triangle  # (k, 3 corners, 3)
    is_corner = (offsets == 0).all(axis=2).any(axis=1)
    depths = np.sum(offsets * inward, axis=2)
    round_off = TIE * (inward[0] @ sides[1])
    return not ((depths >= -round_off).all(axis=1) & ~is_corner).any()
