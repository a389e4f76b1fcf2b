"""A spine's own axes, and directions in them as angles."""

from collections.abc import Sequence

import numpy as np

from bayesdial.morphology.surface.mesh import TIE
from bayesdial.morphology.surface.rings import NEGLIGIBLE, Ring


def own_axes(rings: Sequence[Ring], tip: np.ndarray, length: float) -> np.ndarray:
    """Return the rows x, y, z: z runs from base to tip, and x points to the side that the spine bows to."""
    z = tip - rings[0].centre
    z /= np.linalg.norm(z)
    offsets = np.array([ring.centre - rings[0].centre for ring in rings[1:]]) / length
    # A straight spine bows to no side, so the first of these that has a sideways part decides.
    candidates = np.vstack(
        [
            offsets.mean(axis=0),
            offsets,
            *(ring.normal for ring in rings),
            *(ring.major_axis for ring in rings if ring.major_axis is not None),
            np.eye(3),
        ]
    )
    sideways = candidates - np.outer(candidates @ z, z)
    x = sideways[np.argmax(np.linalg.norm(sideways, axis=1) > NEGLIGIBLE)]
    x /= np.linalg.norm(x)
    return np.array([x, np.cross(z, x), z])


def to_angles(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the polar angles, in [0, π], and the azimuths, in (-π, π], of vectors (..., 3)."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    sideways = np.hypot(x, y)
    azimuth = np.where(sideways > NEGLIGIBLE * np.hypot(sideways, z), np.arctan2(y, x), 0.0)
    # A flat spine has azimuths of exactly π, and round-off must not send them to the other end.
    return np.arctan2(sideways, z), np.where(azimuth < TIE - np.pi, np.pi, azimuth)


def from_angles(polar: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
    """Return the unit vectors (..., 3) of polar angles (...) and azimuths (...)."""
    return np.stack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)], -1)


def ring_axes(normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where the x and y axes land when z is tipped the shortest way onto each normal (rings, 3)."""
    rise = 1 + normals[:, 2:]
    share = np.divide(normals[:, :1], rise, out=np.zeros_like(rise), where=rise >= 1e-12)
    across = np.array([1.0, 0, 0]) - share * (normals + np.array([0, 0, 1.0]))
    return across, np.cross(normals, across)


def orientations(normals: np.ndarray, major_axes: np.ndarray) -> np.ndarray:
    """Return the angle, in [0, π), of each major axis in its ring. A zero vector gives 0.

    `normals` and `major_axes` are (rings, 3).
    """
    across, along = ring_axes(normals)
    angles = np.arctan2(np.sum(major_axes * along, axis=1), np.sum(major_axes * across, axis=1)) % np.pi
    return np.where(angles > np.pi - TIE, 0.0, angles)
