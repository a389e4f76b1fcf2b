"""Compiled loops over one signal: put it on a grid of even steps, and count its trend states there.

Two arrays of a fixed size are all that is kept of a signal, and a further row costs the same at any age:

- Its *track*: the five numbers below, and then a cell for each point of the grid. The cell takes the signal's
  value there. Once the point is counted, it holds the sum of the values so far. A new track is all NaN.
- Its *counts* [border, (view, cut)]: how many points were above each cut before each of the borders between
  the grid's eighths. The last border's row has all the points so far. New counts are zero.
"""

import numpy as np

from bayesdial.runtime.compiled import inner_kernel, kernel
from bayesdial.runtime.prefetch import prefetch

# The time of the first row; the position on the grid and the value of the last reading; the points filled;
# the value at the first point.
_ORIGIN, _POSITION, _VALUE, _FILLED, _FIRST = range(5)
HEADER = 5
EIGHTHS = 8
N_CUTS = 9
# A row this close to a point of the grid, in steps, is on it. Rounding of times then changes nothing.
ON_GRID = 1e-3
# Keeps a half turn, and a direction of zero, on one side whatever the angle's unit.
_NUDGE = 1e-9
# So much of a track is fetched ahead of its use.
_PREFETCHED_CELLS = 80

# The step, the period (0 for a number) and the number of points.
Spacing = tuple[float, float, int]
# Tracks and counts, each with an axis of slots first, and the slot of each sequence [sequence].
Kept = tuple[np.ndarray, np.ndarray, np.ndarray]


def on_grid(times: np.ndarray, values: np.ndarray, spacing: Spacing) -> np.ndarray:
    """A whole signal [point], from its rows. The points after the last reading hold its value."""
    track = np.full(HEADER + spacing[2], np.nan)
    _fill_track(track, times, values, spacing)
    return track[HEADER:]


@kernel
def _fill_track(track: np.ndarray, times: np.ndarray, values: np.ndarray, spacing: Spacing) -> None:
    for row in range(len(times)):
        _add_reading(track, times[row], values[row], spacing)
    for cell in range(HEADER + _filled(track), len(track)):
        track[cell] = track[_VALUE]


def views_of(signal: np.ndarray, count: int, period: float) -> np.ndarray:
    """The first `count` views [view, point] of a signal [point]."""
    track, views = np.concatenate((np.zeros(HEADER), signal)), np.empty((len(signal), count))
    _take_all_views(track, period, views)
    return views.T


@kernel
def _take_all_views(track: np.ndarray, period: float, views: np.ndarray) -> None:
    for point in range(len(views)):
        _take_views(track, point, period, views[point])


@kernel
def advance(
    times: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
    memory: Kept,
    grid: tuple[float, int],
    periods: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Add the rows of each sequence to its tracks and counts, in place.

    As `window_shares`, but with an axis of signals: first in `values`, `periods` and `cuts`, and after the
    slots in `memory`. `grid` is the step and the number of points.
    """
    tracks, counts, slots = memory
    views = np.empty(cuts.shape[1])
    for sequence, slot in enumerate(slots):
        # The memory of many sequences outgrows the cache, and waiting for it would take most of the time.
        upcoming = slots[min(sequence + 1, len(slots) - 1)]
        for signal, period in enumerate(periods):
            prefetch(tracks[upcoming, signal, :_PREFETCHED_CELLS])
            prefetch(counts[upcoming, signal, EIGHTHS])
            track, spacing = tracks[slot, signal], (grid[0], period, grid[1])
            counted = _filled(track)
            for row in range(offsets[sequence], offsets[sequence + 1]):
                _add_reading(track, times[row], values[signal, row], spacing)
            _count(track, counts[slot, signal], counted, _filled(track), spacing, cuts[signal], views)


@kernel
def kept_shares(
    memory: Kept,
    signals: np.ndarray,
    bounds: np.ndarray,
    wanted: np.ndarray,
    centres: np.ndarray,
    limits: np.ndarray,
) -> np.ndarray:
    """`window_shares` [sequence, column] of the points in `advance`'s memory, less their centres.

    The columns from `bounds[i]` up to `bounds[i + 1]` are those of `signals[i]`. As in `LinearScore.centred`,
    each is cut off at its limit, and a window that is not reached gives zero.
    """
    tracks, counts, slots = memory
    points, states = tracks.shape[2] - HEADER, counts.shape[3]
    centred = np.empty((len(slots), len(centres)))
    for place, signal in enumerate(signals):
        own = slice(bounds[place], bounds[place + 1])
        own_wanted, own_centres, own_limits = wanted[:, own], centres[own], limits[own]
        width = len(own_centres)
        places, scales, above = np.empty((2, width), np.uint32), np.empty(width), np.empty(width, np.int32)
        located_for = -1
        for sequence, slot in enumerate(slots):
            upcoming = slots[min(sequence + 2, len(slots) - 1)]
            prefetch(tracks[upcoming, signal, :HEADER])
            prefetch(counts[upcoming, signal])
            seen, cells = _filled(tracks[slot, signal]), counts[slot, signal].ravel()
            if seen != located_for:
                _locate(own_wanted, seen, points, states, places, scales)
                located_for = seen
            for column in range(width):
                above[column] = np.int32(cells[places[1, column]]) - np.int32(cells[places[0, column]])
            row = centred[sequence, own]
            for column in range(width):
                value, limit = (
                    np.float32(above[column] * scales[column]) - own_centres[column],
                    own_limits[column],
                )
                value = value if value == value else 0.0
                value = limit if value > limit else value
                row[column] = -limit if value < -limit else value
    return centred


@kernel
def window_shares(
    times: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
    memory: Kept,
    spacing: Spacing,
    cuts: np.ndarray,
    cases: np.ndarray,
    wanted: np.ndarray,
) -> np.ndarray:
    """The share [case, column] of a window's points at which a view is above a cut; NaN if none is seen.

    Args:
        times: [row], like `values`. Sequence i is the rows from `offsets[i]` up to `offsets[i + 1]`.
        memory: Tracks [slot, track], counts [slot, border, (view, cut)] and each sequence's slot [sequence],
            as they were after its first row here. They stay as they are. No slots if all sequences are new.
        cuts: [view, cut].
        cases: The sequence, the last row and whether it has ended [3, case], in the order of the rows.
        wanted: The flat place in `cuts`, and the window's first and last border [3, column].
    """
    (tracks, counts, slots), points = memory, spacing[2]
    shares = np.empty((cases.shape[1], wanted.shape[1]), np.float32)
    track, above, views = (
        np.empty(HEADER + points),
        np.empty(counts.shape[1:], counts.dtype),
        np.empty(len(cuts)),
    )
    places, scales = np.empty((2, wanted.shape[1]), np.uint32), np.empty(wanted.shape[1])
    located_for = in_hand = row = -1
    for case in range(len(shares)):
        sequence, last, has_ended = cases[0, case], cases[1, case], cases[2, case]
        if sequence != in_hand:
            in_hand, row = sequence, offsets[sequence]
            track[:], above[:] = np.nan, 0
            if len(slots):
                _copy(tracks[slots[sequence]], track)
                _copy(counts[slots[sequence]].ravel(), above.ravel())
        counted = _filled(track)
        while row <= last:
            _add_reading(track, times[row], values[row], spacing)
            row += 1
        seen, cells = _filled(track), above.ravel()
        if has_ended and seen > 0:
            track[HEADER + seen :] = track[_VALUE]
            seen = points
        _count(track, above, counted, seen, spacing, cuts, views)
        if seen != located_for:
            _locate(wanted, seen, points, cuts.size, places, scales)
            located_for = seen
        for column in range(len(scales)):
            count = np.int32(cells[places[1, column]]) - np.int32(cells[places[0, column]])
            shares[case, column] = count * scales[column]
    return shares


@inner_kernel
def _locate(
    wanted: np.ndarray, seen: int, points: int, states: int, places: np.ndarray, scales: np.ndarray
) -> None:
    """After `seen` points: where the counts at each window's two ends lie [2, column], and 1 / its length."""
    for column in range(len(scales)):
        state, first, last = wanted[0, column], wanted[1, column], wanted[2, column]
        low, high = first * points // EIGHTHS, last * points // EIGHTHS
        if high > seen:
            last, high = EIGHTHS, seen
        places[0, column], places[1, column] = first * states + state, last * states + state
        scales[column] = 1 / (high - low) if low < high else np.nan


@inner_kernel
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    """A plain loop compiles and runs far quicker than `target[:] = source`."""
    for cell in range(len(source)):
        target[cell] = source[cell]


@inner_kernel
def _filled(track: np.ndarray) -> int:
    return int(min(track[_FILLED], len(track) - HEADER)) if track[_FILLED] > 0 else 0


@inner_kernel
def _add_reading(track: np.ndarray, time: float, value: float, spacing: Spacing) -> None:
    """Fill the points up to a reading.

    Readings are joined by straight lines, across gaps too; an angle turns the short way. Points before the
    first reading hold its value.
    """
    step, period, points = spacing
    if np.isnan(track[_ORIGIN]):
        track[_ORIGIN] = time
    if not np.isfinite(value):
        return
    position, filled = (time - track[_ORIGIN]) / step, _filled(track)
    before, earlier = (-1.0, value) if np.isnan(track[_VALUE]) else (track[_POSITION], track[_VALUE])
    if period > 0:
        value -= period * np.floor((value - earlier) / period + 0.5 + _NUDGE)
    while filled < points and filled <= position + ON_GRID:
        if filled >= position - ON_GRID:
            track[HEADER + filled] = value
        else:
            track[HEADER + filled] = earlier + (value - earlier) * (filled - before) / (position - before)
        filled += 1
    track[_POSITION], track[_VALUE], track[_FILLED] = position, value, filled


@inner_kernel
def _count(
    track: np.ndarray,
    above: np.ndarray,
    start: int,
    stop: int,
    spacing: Spacing,
    cuts: np.ndarray,
    views: np.ndarray,
) -> None:
    """Add the points from `start` up to `stop` to the counts `above`. `views` [view] is room to work in."""
    _, period, points = spacing
    for point in range(start, stop):
        _take_views(track, point, period, views)
        for view in range(len(views)):
            value = views[view]
            for cut in range(N_CUTS):
                above[EIGHTHS, np.uint32(view * N_CUTS + cut)] += value > cuts[view, cut]
        for border in range(1, EIGHTHS):
            if border * points // EIGHTHS == point + 1:
                for state in range(above.shape[1]):
                    above[border, state] = above[EIGHTHS, state]


@inner_kernel
def _take_views(track: np.ndarray, point: int, period: float, views: np.ndarray) -> None:
    """Write the next point's views [view]: the level, then rise and bend over 1, 2, 4 and more steps."""
    cell = HEADER + point
    level = track[cell]
    views[0] = (level + _NUDGE * period) % period if period > 0 else level
    if point == 0:
        track[_FIRST] = level
    # Measured from the first value, the signal is zero before its start.
    track[cell] = (track[cell - 1] if point else 0.0) + (level - track[_FIRST])
    scale, per_step = 1, 1.0
    for view in range(1, len(views), 2):
        one_back = track[cell - scale] if point >= scale else 0.0
        two_back = track[cell - 2 * scale] if point >= 2 * scale else 0.0
        three_back = track[cell - 3 * scale] if point >= 3 * scale else 0.0
        rise = ((track[cell] - one_back) - (one_back - two_back)) * per_step
        earlier_rise = ((one_back - two_back) - (two_back - three_back)) * per_step
        views[view], views[view + 1] = rise, rise - earlier_rise
        scale, per_step = 2 * scale, per_step / 2
