"""Cut a surface into bands of equal width, by a distance that is linear in each face."""

from dataclasses import dataclass

import numpy as np

from bayesdial.morphology.surface.mesh import TIE, Mesh, runs


def in_band_widths(distances: np.ndarray, bands: int) -> np.ndarray:
    """Return the vertices' heights: their `distances` (n,), scaled to run from 0 to `bands`.

    A level is a whole height. A vertex within round-off of a level is put on it.
    """
    heights: np.ndarray = bands * distances / distances.max()
    nearest = np.round(heights)
    on_level = np.abs(heights - nearest) <= TIE
    heights[on_level] = nearest[on_level]
    return heights


def band_of(heights: np.ndarray, bands: int) -> np.ndarray:
    """Return the band of each height, in the same shape. The top level belongs to the last band."""
    return np.minimum(heights.astype(np.int64), bands - 1)


@dataclass(frozen=True, eq=False)
class Slices:
    """The part of each face in each band that it spans, ordered by face and then by band."""

    face: np.ndarray
    band: np.ndarray
    area: np.ndarray
    moment: np.ndarray  # (slices, 3): the area times the centroid


def slice_faces(mesh: Mesh, heights: np.ndarray, bands: int) -> Slices:
    """Cut the faces at each level of the vertices' `heights` (n,)."""
    rising = np.take_along_axis(mesh.faces, np.argsort(heights[mesh.faces], axis=1), axis=1)
    lowest, highest = band_of(heights[rising[:, 0]], bands), band_of(heights[rising[:, 2]], bands)
    face, step = runs(highest - lowest + 1)
    band = lowest[face] + step

    # Per unit of the face's area: the area and the moment of all that lies below the slice's top.
    corners = mesh.vertices[rising.T]
    below = np.column_stack([np.ones(len(rising)), corners.mean(axis=0)])[face]
    cut = np.flatnonzero(band < highest[face])
    below[cut] = _part_below(corners[:, face[cut]], heights[rising[face[cut]].T], band[cut] + 1)
    # A slice is what lies below its top, less what lies below the top of the slice under it.
    below[cut + 1] -= below[cut]
    below *= mesh.face_areas[face, None]
    return Slices(face, band, below[:, 0], below[:, 1:])


def _part_below(corners: np.ndarray, heights: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Return (k, 4): the share of each triangle's area below its level, and that share times its centroid.

    `corners` (3, k, 3) and `heights` (3, k) go from the lowest corner to the highest. `level` (k,) lies
    above the lowest, and not above the highest.
    """
    # The level cuts a triangle off either the lowest corner or the highest.
    at_lowest = level <= heights[1]
    apex, middle, far = np.where(at_lowest[:, None], corners, corners[::-1])
    apex_height, middle_height, far_height = np.where(at_lowest, heights, heights[::-1])
    to_middle = ((level - apex_height) / (middle_height - apex_height))[:, None]
    to_far = ((level - apex_height) / (far_height - apex_height))[:, None]
    centroid = apex + (to_middle * (middle - apex) + to_far * (far - apex)) / 3
    ones = np.ones(len(level))
    triangle = to_middle * to_far * np.column_stack([ones, centroid])
    whole = np.column_stack([ones, corners.mean(axis=0)])
    below: np.ndarray = np.where(at_lowest[:, None], triangle, whole - triangle)
    return below
