"""The measures that studies of spines report: the sizes of the head and of the neck."""

from collections.abc import Sequence

import numpy as np

from bayesdial.morphology.surface.levels import slice_faces
from bayesdial.morphology.surface.mesh import TIE, Edges, Mesh, first_largest
from bayesdial.morphology.surface.rings import Ring, curve_mean, level_loops

# The measures always use this many rings, so that they do not depend on `segments`.
N_RINGS = 8
# A wide ring nearer to the base than this one is the spine's foot, not its head.
_FIRST_HEAD_RING = 3


def head_and_neck(
    rings: Sequence[Ring], wall: Mesh, edges: Edges, heights: np.ndarray, volume: float
) -> dict[str, float]:
    """Measure a spine from its `N_RINGS` rings. Its vertices' `heights` (n,) are k on ring k.

    A width is a ring's smaller diameter, which a microscope's blur along z changes least.
    """
    widths = np.array([2 * ring.minor for ring in rings])
    head = _FIRST_HEAD_RING + first_largest(widths[_FIRST_HEAD_RING:])
    neck = 1 + int(widths[1:head].argmin())
    neck_length, head_volume = 0.0, volume
    if widths[head] > (1 + TIE) * widths[neck]:
        start = _head_start(widths[: head + 1], (widths[neck] + widths[head]) / 2)
        centres = np.array([ring.centre for ring in rings])
        along = np.cumsum([0, *np.linalg.norm(np.diff(centres, axis=0), axis=1)])
        neck_length = float(np.interp(start, np.arange(len(rings)), along))
        head_volume = float(np.clip(_volume_above(wall, edges, heights, start), 0, volume))
    return {
        "head_width": float(widths[head]),
        "neck_width": float(widths[neck]),
        "neck_length": neck_length,
        "head_volume": head_volume,
    }


def _head_start(widths: np.ndarray, halfway: float) -> float:
    """The height, in rings, at which the (rings,) widths up to the head's last rise through `halfway`."""
    below = int(np.flatnonzero(widths < halfway)[-1])
    return below + float((halfway - widths[below]) / (widths[below + 1] - widths[below]))


def _volume_above(wall: Mesh, edges: Edges, heights: np.ndarray, level: float) -> float:
    """The volume within the surface above a level, once each loop at that level is capped.

    By the divergence theorem it is a third of the sum, over flat pieces, of area × normal · centroid.
    """
    wall = Mesh(wall.vertices - wall.vertices.mean(axis=0), wall.faces)
    two_bands = 1 + (heights - level) / N_RINGS
    slices = slice_faces(wall, two_bands, 2)
    first, second, third = wall.vertices[wall.faces.T]
    normals = np.cross(second - first, third - first)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    total = (normals[slices.face] * slices.moment)[slices.band == 1].sum()
    segments, loops = level_loops(wall, edges, two_bands, 1)
    for loop in np.unique(loops):
        curve = segments[loops == loop]
        total -= np.cross(curve[:, 0], curve[:, 1]).sum(axis=0) / 2 @ curve_mean(curve)
    return float(total / 3)
