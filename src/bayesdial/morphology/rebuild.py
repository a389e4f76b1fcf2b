"""From a row of features back to a mesh."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from bayesdial.errors import DataError
from bayesdial.morphology.measuring.angles import from_angles, ring_axes
from bayesdial.morphology.measuring.columns import ANGLE_STEMS, SIZE_STEMS
from bayesdial.morphology.surface.mesh import Mesh, tube

_RING_POINTS = 32
_SMALLEST_SHARE = 1e-3


def spine_mesh(row: Any) -> Mesh:
    """Build the watertight mesh that a row of features describes, with its base at the origin.

    `row` is a dict, a pandas row or a frame of one row, measured or sampled. Only heights, semi-axes and
    angles are used, and an angle without a column is 0. The mesh has no side branches and may cross itself.
    """
    values = ring_values(_as_mapping(row))
    heights = _floored(values["height"])
    major, minor = _floored(np.array([values["major"], values["minor"]]))[:, :, None, None]
    steps = heights[:, None] * from_angles(values["growth_polar"], values["growth_azimuth"])
    centres = np.vstack([np.zeros(3), np.cumsum(steps, axis=0)])

    across, along = ring_axes(from_angles(values["tilt_polar"], values["tilt_azimuth"]))
    turn = values["orientation"][:, None]
    major_axis = (across * np.cos(turn) + along * np.sin(turn))[:, None]
    minor_axis = (along * np.cos(turn) - across * np.sin(turn))[:, None]
    step = 2 * np.pi / _RING_POINTS
    phases = (step * np.arange(_RING_POINTS) - turn)[:, :, None]
    # A polygon inside an ellipse is smaller than it, so it is enlarged to the same area.
    enlargement = np.sqrt(step / np.sin(step))
    outlines = enlargement * (major * np.cos(phases) * major_axis + minor * np.sin(phases) * minor_axis)
    return tube(centres[:-1, None] + _untwisted(outlines), centres[0], centres[-1])


def _untwisted(outlines: np.ndarray) -> np.ndarray:
    """Start each of `outlines` (rings, points, 3) at the point that best lines it up with the one before."""
    outlines = outlines.copy()
    rotations = (np.arange(_RING_POINTS)[:, None] + np.arange(_RING_POINTS)) % _RING_POINTS
    for ring in range(1, len(outlines)):
        candidates = outlines[ring][rotations]
        agreement = np.sum(candidates * outlines[ring - 1], axis=(1, 2))
        outlines[ring] = candidates[np.argmax(agreement)]
    return outlines


def count_rings(names: Collection[str]) -> int:
    """Return how many rings these columns describe, or say which column a mesh still needs."""
    parts = [str(name).rpartition("_") for name in names]
    count = 1 + max((int(k) for stem, _, k in parts if stem in SIZE_STEMS and k.isdecimal()), default=0)
    needed = (f"{stem}_{k}" for k in range(count) for stem in SIZE_STEMS)
    missing = next((name for name in needed if name not in names), None)
    if missing is not None:
        raise DataError(
            f"Cannot build a mesh without the column {missing}. It takes the height, major and minor "
            "of every ring, as in the table that `bayesdial morphology` writes."
        )
    return count


def ring_values(row: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return, for each kind of size and angle, its value at each ring."""
    rings = range(count_rings(row))
    return {stem: np.array([_number(row, f"{stem}_{k}") for k in rings]) for stem in SIZE_STEMS + ANGLE_STEMS}


def _as_mapping(row: Any) -> Mapping[str, Any]:
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "columns"):
        from bayesdial.tables.read import read_table

        frame = read_table(row).frame
        if frame.height != 1:
            raise DataError(f"spine_mesh takes one row, not {frame.height}. Pass one, such as features[0].")
        return frame.row(0, named=True)
    if hasattr(row, "to_dict"):
        return dict(row.to_dict())
    raise DataError(
        f"spine_mesh needs values with their column names, which a {type(row).__name__} does not have. "
        "Pass a dict, such as features.row(0, named=True)."
    )


def _number(row: Mapping[str, Any], column: str) -> float:
    value = row.get(column, 0.0)
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = np.nan
    if not np.isfinite(number):
        raise DataError(f"Cannot build a mesh: {column} is {value!r}. Give it a finite number.")
    return number


def _floored(sizes: np.ndarray) -> np.ndarray:
    """Raise `sizes` (any shape) to a small share of the largest: sampled ones can be negative."""
    if not sizes.any():
        raise DataError("Cannot build a mesh: all its heights or all its semi-axes are 0. Check the row.")
    return sizes.clip(min=_SMALLEST_SHARE * float(np.abs(sizes).max()))
