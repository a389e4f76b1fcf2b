"""Level curves of the distance from the base, and the ellipse of each."""

from dataclasses import dataclass

import numpy as np

from bayesdial.morphology.surface.groups import connected_groups
from bayesdial.morphology.surface.mesh import Edges, Mesh, first_largest

# A difference below this share of the whole has no direction worth reporting.
NEGLIGIBLE = 1e-6


@dataclass(frozen=True, eq=False)
class Ring:
    """A closed curve round the spine, and the ellipse with its area and its second moments.

    Attributes:
        curve: (segments, 2, 3), the two ends of each straight piece, in no particular order.
        centre: the centre of the ellipse.
        normal: its unit normal, which points away from the base.
        major, minor: its semi-axes.
        major_axis: the unit vector along `major`, or None for a circle.
    """

    curve: np.ndarray
    centre: np.ndarray
    normal: np.ndarray
    major: float
    minor: float
    major_axis: np.ndarray | None


def level_curve(mesh: Mesh, edges: Edges, heights: np.ndarray, level: int) -> np.ndarray:
    """Return the longest loop along which the vertices' `heights` (n,) equal `level`.

    The loop is (segments, 2, 3), and runs anticlockwise as seen from the higher side.
    """
    segments, loops = level_loops(mesh, edges, heights, level)
    curve: np.ndarray = segments[loops == first_largest(np.bincount(loops, _lengths(segments)))]
    return curve


def level_loops(mesh: Mesh, edges: Edges, heights: np.ndarray, level: int) -> tuple[np.ndarray, np.ndarray]:
    """As `level_curve`, for all loops: return their (segments, 2, 3), and (segments,) the loop of each."""
    above = heights >= level
    from_above, to_above = above[edges.starts], above[edges.stops]
    # A crossed face has one side of each sort, so the two lists pair up.
    crossed = edges.of_side[[np.flatnonzero(from_above & ~to_above), np.flatnonzero(~from_above & to_above)]]
    cut_edges, numbers = np.unique(crossed.T.ravel(), return_inverse=True)
    numbers = numbers.reshape(-1, 2)
    one, other = edges.ends[cut_edges].T
    share = (level - heights[one]) / (heights[other] - heights[one])
    points = mesh.vertices[one] + share[:, None] * (mesh.vertices[other] - mesh.vertices[one])

    return points[numbers], connected_groups(len(points), *numbers.T)[numbers[:, 0]]


def curve_mean(curve: np.ndarray) -> np.ndarray:
    """Return the mean point (3,) of a `curve` (segments, 2, 3)."""
    lengths = _lengths(curve)
    return np.average(curve.mean(axis=1), axis=0, weights=lengths if lengths.any() else None)


def fit_ring(curve: np.ndarray, length: float, fallback_normal: np.ndarray) -> Ring:
    """Fit the ellipse of a `curve` (segments, 2, 3) on a spine of this length.

    A curve that encloses no area has no normal of its own, and takes `fallback_normal` (3,).
    """
    origin = curve_mean(curve)
    starts, stops = (curve - origin).transpose(1, 0, 2)
    triangles = np.cross(starts, stops) / 2
    area = float(np.linalg.norm(triangles.sum(axis=0)))
    radius = float(np.sqrt(area / np.pi))
    if area <= 1e-12 * length**2:
        return Ring(curve, origin, fallback_normal, radius, radius, None)

    # The polygon's centroid and second moments in its plane, summed over triangles from the origin.
    normal = triangles.sum(axis=0) / area
    plane = _plane_axes(normal)
    starts, stops, shares = starts @ plane.T, stops @ plane.T, triangles @ normal / area
    centroid = shares @ (starts + stops) / 3
    moments = sum((points.T * shares) @ points for points in (starts, stops, starts + stops)) / 12
    (smaller, larger), axes = np.linalg.eigh(moments - np.outer(centroid, centroid))
    # A curve that crosses itself in projection can have moments that no ellipse has.
    if not smaller > NEGLIGIBLE * larger > 0:
        return Ring(curve, origin, normal, radius, radius, None)
    stretch = float(larger / smaller) ** 0.25
    major, minor = radius * stretch, radius / stretch
    major_axis = axes[:, 1] @ plane if major - minor > NEGLIGIBLE * major else None
    return Ring(curve, origin + centroid @ plane, normal, major, minor, major_axis)


def _lengths(segments: np.ndarray) -> np.ndarray:
    """Return the length of each of `segments` (k, 2, 3)."""
    lengths: np.ndarray = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1)
    return lengths


def _plane_axes(normal: np.ndarray) -> np.ndarray:
    """Return (2, 3): two unit vectors at right angles to each other and to the normal."""
    return np.linalg.svd(normal[None])[2][1:]
