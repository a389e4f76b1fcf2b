"""The layout `spells`: a row is a state that holds from a start to an end."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.reading.layouts.histories import Histories, carried
from bayesdial.sequences.reading.layouts.records import (
    RecordedValues,
    RecordRows,
    extra_column,
    form_rows,
    wanted_variables,
)
from bayesdial.sequences.reading.roles import Roles
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.suspected_codes import refuse_open_ends
from bayesdial.tables.table import Names, first_true, shown
from bayesdial.tables.timing.clock import Clock
from bayesdial.tables.timing.grouping import Groups
from bayesdial.tables.timing.keywords import flag

GAP = "(gap)"
_NO_SPELL = -1


@dataclass(frozen=True, eq=False)
class _Spells:
    """Spells in the arrangement of their groups, as arrays of shape (n_spells,).

    A track is one variable of one sequence.
    """

    track: np.ndarray
    start: np.ndarray
    end: np.ndarray
    sequence_end: np.ndarray


def read_spells(roles: Roles, groups: Groups, clock: Clock) -> tuple[Histories, RecordedValues | None]:
    options, table, owner = roles.options, roles.table, groups.owner
    start, end, sequence_end = _times(roles, groups, clock)
    variable = roles.optional("variable", options.variable, sure=True)
    variables = None if variable is None else RecordedValues(roles, groups, variable, _state_column(roles))
    codes = np.zeros_like(owner) if variables is None else variables.codes
    spells = _Spells(owner * (codes.max() + 1) + codes, start, end, sequence_end)
    times, shows, track_spell, overlaps = _changes(spells)
    if overlaps:
        warn(
            f"{table.place(groups.table_row(overlaps[0]))}: this spell overlaps another of "
            f"{groups.name_at(overlaps[0])} ({len(overlaps):,} in all). "
            "Where spells overlap, the later start wins."
        )
    rows = form_rows(owner[track_spell], times, codes[track_spell], np.zeros(len(groups.ids), bool))

    columns, gaps, by_variable = [], {}, codes[track_spell]
    for name, values, positions in _features(roles, groups, variables, len(rows.times)):
        if positions is None:
            # A further column beside several variables follows whichever spell began last.
            records, local = np.flatnonzero((shows != _NO_SPELL) | (variables is None)), shows
        else:
            records = np.flatnonzero(by_variable == (codes[positions[0]] if len(positions) else -1))
            local = np.where(shows == _NO_SPELL, _NO_SPELL, np.searchsorted(positions, shows))
        gaps[name] = _gap_state(options.gap, name, values)
        column = _states(values, local[records], records, rows, gaps[name], options.missing == "carry")
        columns.append(column.alias(name))
    roles.resolved["gap"] = gaps
    histories = Histories(pl.DataFrame(columns), rows.times, rows.offsets, groups.ids)
    return histories.closed_at(pl.Series(sequence_end[groups.offsets[:-1]]), table.source), variables


def _times(roles: Roles, groups: Groups, clock: Clock) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each spell's start and end, and its sequence's end. A spell with no end lasts as long as that."""
    table, options = roles.table, roles.options
    starts = table.frame[roles.required("start", options.start)]
    ends = table.frame[roles.required("end", None if options.end is None else str(options.end))]
    refuse_open_ends(ends, table.place)
    count = len(starts)
    if starts.dtype == ends.dtype == pl.String:
        # Read as one column, so that a day above 12 in either settles the order of both.
        both = pl.concat([starts, ends]).alias(f"{starts.name} or {ends.name}")
        both = clock.read(both, lambda row: table.place(row % count))
        first, last = both.head(count).alias(starts.name), both.tail(count)
    else:
        first, last = clock.read(starts, table.place), clock.read(ends, table.place)
    start = clock.complete(first, table.place)
    last = last.cast(first.dtype)
    is_open = (last.is_null() | last.is_nan() | (last == np.inf)).fill_null(True).to_numpy()
    end = np.where(is_open, start, last.fill_null(0).to_numpy())
    row = first_true(end < start)
    if row is not None:
        raise DataError(
            f"{table.place(row)}: the spell ends at {shown(ends[row])}, before its start at "
            f"{shown(starts[row])}. Correct one of them."
        )
    start, end, is_open = (groups.arranged(values) for values in (start, end, is_open))
    sequence_end = np.maximum.reduceat(end, groups.offsets[:-1])[groups.owner]
    return start, np.where(is_open, sequence_end, end), sequence_end


def _state_column(roles: Roles) -> str:
    named = roles.options.state
    if named is not None and len(named) != 1:
        raise DataError(f"With a variable column, {flag('state')} names one column. Name that alone.")
    if named is None and not roles.candidates("state") and len(roles.free()) == 1:
        named = roles.free()
    return roles.required("state", named[0] if named else None)


def _features(
    roles: Roles, groups: Groups, variables: RecordedValues | None, rows: int
) -> list[tuple[str, pl.Series, np.ndarray | None]]:
    """Each feature's name and values, and the positions of its spells unless every spell has a value."""
    table, options = roles.table, roles.options
    if variables is None:
        states = options.features or options.state or roles.candidates("state", sure=True) or roles.free()
        if not states:
            roles.required("state", None)
        names = list(dict.fromkeys(map(table.column_name, states)))
        return [(name, groups.arranged(table.frame[name]), None) for name in names]
    features: list[tuple[str, pl.Series, np.ndarray | None]] = []
    for name, found in wanted_variables(roles, variables, rows).items():
        column = extra_column(roles, name) if found is None else None
        if found is not None:
            features.append((name, variables.values([found])[0], variables.positions(found)))
        elif column:
            features.append((name, groups.arranged(table.frame[column]), None))
        else:
            features.append((name, pl.Series(dtype=pl.String), np.arange(0)))
    return features


def _changes(spells: _Spells) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[int]]:
    """Return each change's time, the spell that it shows and a spell of its track; and the overlaps.

    The changes of a track come in order. Of spells that start together, those of zero length come
    first and then the longest, so that each shows for as long as it can.
    """
    order = np.lexsort((-spells.end, spells.end > spells.start, spells.start, spells.track))
    track, start, end = spells.track[order], spells.start[order], spells.end[order]
    continues = np.append(track[1:] == track[:-1], False)
    next_start = np.where(continues, np.roll(start, -1), spells.sequence_end[order])
    overlapping = np.isin(track, track[next_start < end])
    # In a track without overlaps each spell makes a change at its start, and one at its end if a gap follows.
    plain, before_gap = np.flatnonzero(~overlapping), np.flatnonzero(~overlapping & (end < next_start))
    # Even keys for starts and odd keys for ends put each end right after its own start.
    in_order = np.argsort(np.concatenate([2 * plain, 2 * before_gap + 1]))
    times = [np.concatenate([start[plain], end[before_gap]])[in_order]]
    shows = [np.concatenate([order[plain], np.full(len(before_gap), _NO_SPELL)])[in_order]]
    track_spell = [order[np.concatenate([plain, before_gap])[in_order]]]
    overlaps: list[int] = []
    for members in np.split(order[overlapping], np.flatnonzero(np.diff(track[overlapping])) + 1):
        if len(members):
            found = _changes_with_overlaps(spells, members, overlaps)
            times.append(np.array([time for time, _ in found], start.dtype))
            shows.append(np.array([spell for _, spell in found]))
            track_spell.append(np.full(len(found), members[0]))
    return np.concatenate(times), np.concatenate(shows), np.concatenate(track_spell), sorted(overlaps)


def _changes_with_overlaps(
    spells: _Spells, members: np.ndarray, overlaps: list[int]
) -> list[tuple[Any, int]]:
    """The changes of one track in which spells overlap. One that is covered for a while shows again after."""
    found: list[tuple[Any, int]] = []
    # The end and the number of each spell that has begun. The last one is the one that shows.
    running: list[tuple[Any, int]] = []

    def run_until(time: Any) -> None:
        while running and running[-1][0] < time:
            ended = running[-1][0]
            while running and running[-1][0] <= ended:
                running.pop()
            found.append((ended, running[-1][1] if running else _NO_SPELL))

    for spell in members.tolist():
        start, end = spells.start[spell], spells.end[spell]
        run_until(start)
        while running and running[-1][0] <= start:
            running.pop()
        if running and end > start:
            overlaps.append(spell)
        found.append((start, spell))
        running.append((end, spell))
    run_until(spells.sequence_end[members[0]])
    return found


def _gap_state(gap: Any, name: str, values: pl.Series) -> Any:
    """The state outside spells. Among numbers it is "missing" unless given, so that they can be binned."""
    if isinstance(gap, Mapping):
        named = {str(key): value for key, value in gap.items()}
        found = Names(named, "gap").find(name)
        if found is not None:
            return named[found]
        gap = None
    if gap is None:
        return None if values.dtype.is_numeric() and values.count() else GAP
    return gap.item() if isinstance(gap, np.generic) else gap


def _states(
    values: pl.Series, shows: np.ndarray, records: np.ndarray, rows: RecordRows, gap: Any, carry: bool
) -> pl.Series:
    """One feature's state in every row. `shows` gives each of its records a value's position, or no spell."""
    latest = rows.latest(records)
    spell = pl.Series(np.append(shows, _NO_SPELL)).gather(latest.fill_null(len(shows)))
    outside = spell == _NO_SPELL
    values = nan_as_null(values)
    states = values.extend_constant(None, 1).gather(spell.set(outside, len(values)))
    if carry and values.null_count():
        states = carried(states, rows.offsets).zip_with(~outside, states)
    if gap is None or not outside.any():
        return states
    filler = _in_type_of(gap, states)
    return pl.select(pl.when(outside).then(filler).otherwise(states.cast(filler.dtype))).to_series()


def _in_type_of(gap: Any, states: pl.Series) -> pl.Series:
    """The gap state in the type of the other states if it fits, and otherwise as text."""
    text = pl.Series([str(gap)])
    if states.dtype == pl.Boolean and str(gap).lower() in ("true", "false", "0", "1"):
        return text.str.to_lowercase().is_in(["true", "1"])
    for dtype in (states.dtype, pl.Float64) if states.dtype.is_numeric() else ():
        if (number := text.cast(dtype, strict=False)).count():
            return number
    return text
