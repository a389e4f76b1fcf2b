"""From positions to the step lengths and turning angles that tell an animal's behaviours apart."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from bayesdial.chains.hidden import Timeline
from bayesdial.directional.data import inputs
from bayesdial.directional.data.columns import ColumnKey, column_name
from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.regimes.fitted import with_new_columns
from bayesdial.directional.regimes.tracks import TrackKeywords, Tracks, question_unnamed_columns, read_tracks
from bayesdial.errors import DataError, warn
from bayesdial.tables.table import first_true, listing

_EARTH_RADIUS = 6371.0088  # the mean, in kilometres
_UNEVEN_SHARE, _UNEVEN_RATIO = 0.1, 1.5
_LONG_GAP = 5  # typical times between positions
_IMPOSSIBLE_STEP = 100  # times the length that nine steps in ten are within
_POSITION_NAME = re.compile(
    r"(.*[ _.-])?(x|y|lon|long|lng|longitude|lat|latitude|easting|northing)_?", re.IGNORECASE
)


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
    beside a missing position; a turn is also null beside a step of length 0. Of several rows of a track at
    one time, the first with a position counts, and the others get nulls.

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
    if names[0] == names[1]:
        raise DataError(f"{names[0]!r} is named as both coordinates. Give each its own column.")
    positions = inputs.read_columns(
        tracks.table, [Column(name, 0.0, 1.0, 0.0, None) for name in names], names
    )
    _check_coordinates(tracks, names, positions, keys is on_globe)
    question_unnamed_columns(tracks, data)

    positions = tracks.groups.arranged(positions)
    counts = _one_for_each_time(tracks.timeline, positions)
    here, timeline = positions[counts], tracks.timeline.of_rows(counts)
    is_last = np.roll(timeline.is_first, -1)
    there = np.where(is_last[:, None], np.nan, np.roll(here, -1, axis=0))
    steps, leaving, arriving = (_on_globe if keys is on_globe else _on_map)(here, there)
    leaving, arriving = (np.where(steps > 0, heading, np.nan) for heading in (leaving, arriving))
    found = {"step": steps, "angle": np.pi - (np.pi - leaving + np.roll(arriving, 1)) % (2 * np.pi)}
    durations = np.roll(timeline.steps, -1)
    if speed:
        found["speed"] = steps / np.where(durations > 0, durations, np.nan)
    else:
        _question_uneven(durations[np.isfinite(steps)] / timeline.typical_step)
    _question_failed_fixes(names, here, steps)

    def column(name: str) -> pl.Series:
        values = np.full(len(counts), np.nan)
        values[counts] = found[name]
        return pl.Series(name, tracks.in_table_order(values), nan_to_null=True)

    return with_new_columns(tracks.table.frame, *map(column, found))


def question_modelled_positions(modelled: Sequence[str]) -> None:
    """Warn if the positions that the steps came from are still among the columns of a model."""
    positions = [name for name in modelled if _POSITION_NAME.fullmatch(name)]
    if len(positions) > 1 and "angle" in modelled and {"step", "speed"} & set(modelled):
        warn(
            f"The positions {listing(positions)} are modelled beside the steps and turns, so the regimes "
            "may be places and not behaviours. Name the columns to model with --columns (columns=)."
        )


def _one_for_each_time(timeline: Timeline, positions: np.ndarray) -> np.ndarray:
    """Return a (rows,) mask without repeated fixes, which would look like halts and hide the turns."""
    is_new_time = timeline.is_first | (timeline.steps > 0)
    known_first = np.lexsort((np.isnan(positions).any(axis=1), is_new_time.cumsum()))
    counts = np.zeros(len(positions), bool)
    counts[known_first[is_new_time]] = True
    return counts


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
    elif n_gaps := np.count_nonzero(relative_durations >= _LONG_GAP):
        warn(
            f"Some steps ({n_gaps:,} here) cross a gap of up to {relative_durations.max():,.0f} times the "
            "usual time, and would pass for fast travel. Put a row with no position in each gap, or ask "
            "for the speed (speed=True, --speed) and model that."
        )


def _question_failed_fixes(names: list[str], positions: np.ndarray, steps: np.ndarray) -> None:
    """Receivers write 0, 0 when they get no fix."""
    at_zero = (positions == 0).all(axis=1)
    touches_zero = at_zero | np.roll(at_zero, -1)
    others = steps[~touches_zero & (steps > 0)]
    if len(others) and (steps[touches_zero] > _IMPOSSIBLE_STEP * np.quantile(others, 0.9)).any():
        warn(
            f"{listing(names)} are both 0 in some rows ({at_zero.sum():,} here), far from the rest of the "
            "track. If those are failed fixes, empty their cells."
        )
