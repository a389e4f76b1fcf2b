"""From positions to the step lengths and turning angles that tell an animal's behaviours apart."""

from typing import Any

import numpy as np
import polars as pl

from bayesdial.directional.data import inputs
from bayesdial.directional.data.columns import ColumnKey, column_name
from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.regimes.fitted import with_new_columns
from bayesdial.directional.regimes.tracks import TrackKeywords, Tracks, question_unnamed_columns, read_tracks
from bayesdial.errors import DataError, warn
from bayesdial.tables.table import first_true

_EARTH_RADIUS = 6371.0088  # the mean, in kilometres
_UNEVEN_SHARE, _UNEVEN_RATIO = 0.1, 1.5


def steps_and_turns(
    data: Any,
    x: ColumnKey | None = None,
    y: ColumnKey | None = None,
    *,
    longitude: ColumnKey | None = None,
    latitude: ColumnKey | None = None,
    id: ColumnKey | None = None,
    time: ColumnKey | None = None,
    speed: bool = False,
    time_unit: str | None = None,
    time_zone: str | None = None,
    day_first: bool | None = None,
) -> pl.DataFrame:
    """Return a table of positions with two more columns, `step` and `angle`.

    `step` is the distance to the track's next position. `angle` is the turn at this position, in radians
    from −π to π, where 0 is straight on and a left turn is positive. They are null at a track's ends and
    beside a missing position; a turn is also null beside a step of length 0.

    Args:
        data: Any table, with a row for each position.
        x: The column of the position to the east, on a flat map. Steps are in its unit.
        y: The same to the north.
        longitude: In place of `x`, degrees east. Steps are then kilometres along great circles.
        latitude: In place of `y`, degrees north.
        id: The column that tells tracks apart.
        time: The column of the times. By default the rows are in order.
        speed: Also add `speed`, the step over its time, which is the better column if times are uneven.
        time_unit: The unit of time for `speed`. It and the next two are as in `RegimeModel`.
        time_zone: The zone of local times.
        day_first: How to read a date such as 01/02/2024.
    """
    on_map, on_globe = (x, y), (longitude, latitude)
    keys = on_globe if on_map == (None, None) else on_map
    if keys[0] is None or keys[1] is None or (None, None) not in (on_map, on_globe):
        raise DataError("Name the columns of the positions: either x and y, or longitude and latitude.")
    tracks = read_tracks(data, TrackKeywords(id, time, time_unit, time_zone, day_first))
    names = [column_name(tracks.table, keys[0]), column_name(tracks.table, keys[1])]
    positions = inputs.read_columns(
        tracks.table, [Column(name, 0.0, 1.0, 0.0, None) for name in names], names
    )
    _check_coordinates(tracks, names, positions, keys is on_globe)
    question_unnamed_columns(tracks, data)

    here = tracks.groups.arranged(positions)
    is_last = np.roll(tracks.timeline.is_first, -1)
    there = np.where(is_last[:, None], np.nan, np.roll(here, -1, axis=0))
    steps, leaving, arriving = (_on_globe if keys is on_globe else _on_map)(here, there)
    leaving, arriving = (np.where(steps > 0, heading, np.nan) for heading in (leaving, arriving))
    found = {"step": steps, "angle": np.pi - (np.pi - leaving + np.roll(arriving, 1)) % (2 * np.pi)}
    durations = np.roll(tracks.timeline.steps, -1)
    if speed:
        found["speed"] = steps / np.where(durations > 0, durations, np.nan)
    else:
        _question_uneven(durations[~is_last] / tracks.timeline.typical_step)
    new = (pl.Series(name, tracks.in_table_order(own), nan_to_null=True) for name, own in found.items())
    return with_new_columns(tracks.table.frame, *new)


def _on_map(here: np.ndarray, there: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For (rows, 2) positions: the distance, and the heading on leaving and arriving, leftwards from east."""
    east, north = (there - here).T
    heading = np.arctan2(north, east)
    return np.hypot(east, north), heading, heading


def _on_globe(here: np.ndarray, there: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`_on_map` for degrees of longitude and latitude. Along a great circle the heading changes."""
    apart = np.radians((there[:, 0] - here[:, 0] + 180) % 360 - 180)
    start, end = np.radians(here[:, 1]), np.radians(there[:, 1])
    # Written with 1 − cos(apart), so that the digits of a short step do not cancel.
    versine = 2 * np.sin(apart / 2) ** 2
    east, north = np.cos(end) * np.sin(apart), np.sin(end - start) + np.sin(start) * np.cos(end) * versine
    along = np.cos(end - start) - np.cos(start) * np.cos(end) * versine
    final_north = np.sin(end - start) - np.sin(end) * np.cos(start) * versine
    distances = _EARTH_RADIUS * np.arctan2(np.hypot(east, north), along)
    return distances, np.arctan2(north, east), np.arctan2(final_north, np.cos(start) * np.sin(apart))


def _check_coordinates(tracks: Tracks, names: list[str], positions: np.ndarray, are_degrees: bool) -> None:
    if not are_degrees:
        if any(name.lower().startswith(("lon", "lng", "location-lon")) for name in names):
            warn(f"{names} count as a flat map. If they are degrees, name them as longitude and latitude.")
        return
    for name, own, limit, role in zip(names, positions.T, (360, 90), ("longitude", "latitude"), strict=True):
        if (row := first_true(np.abs(own) > limit)) is not None:
            raise DataError(
                f"{tracks.table.place(row)}: {name!r} is {own[row]:g}, which is no {role}. Check the order "
                "of the two columns, or name them as x and y if they are on a flat map."
            )


def _question_uneven(relative_durations: np.ndarray) -> None:
    uneven = (relative_durations > _UNEVEN_RATIO) | (relative_durations < 1 / _UNEVEN_RATIO)
    if uneven.sum() > _UNEVEN_SHARE * len(uneven):
        warn(
            f"{uneven.mean():.0%} of the steps take an unusual time, and a longer time gives a longer step. "
            "Ask for the speed (speed=True, --speed), and model that."
        )
