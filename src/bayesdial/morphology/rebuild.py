"""From a row of features back to a mesh."""

import itertools
from collections.abc import Mapping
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
    keep_area = np.sqrt(step / np.sin(step))
    offsets = keep_area * (major * np.cos(phases) * major_axis + minor * np.sin(phases) * minor_axis)

    # Each ring is renumbered to face the one before it, so that the wall between them does not twist.
    shifts = (np.arange(_RING_POINTS)[:, None] + np.arange(_RING_POINTS)) % _RING_POINTS
    for k in range(1, len(offsets)):
        shifted = offsets[k][shifts]
        offsets[k] = shifted[np.argmax(np.sum(shifted * offsets[k - 1], axis=(1, 2)))]
    return tube(centres[:-1, None] + offsets, centres[0], centres[-1])


def count_rings(names: Any) -> int:
    """Return how many rings these columns describe, or say which column a mesh still needs."""
    numbers = [str(name).rpartition("_") for name in names]
    count = 1 + max((int(k) for stem, _, k in numbers if stem in SIZE_STEMS and k.isdecimal()), default=0)
    for k, stem in itertools.product(range(min(count, len(numbers) + 1)), SIZE_STEMS):
        if f"{stem}_{k}" not in names:
            raise DataError(
                f"Cannot build a mesh without the column {stem}_{k}. It takes the height, major and minor "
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
        return row.to_dict()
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
    """Keep sizes positive, as those of a sampled row need not be."""
    if not sizes.any():
        raise DataError("Cannot build a mesh: all its heights or all its semi-axes are 0. Check the row.")
    return np.maximum(sizes, _SMALLEST_SHARE * np.abs(sizes).max())
