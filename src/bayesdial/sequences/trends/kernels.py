"""Compiled loops over one signal: put it on a grid of even steps, and count its trend states there.

A *track* is all that is kept of one signal: the four numbers below, and then its value at each point of the
grid. It has a fixed size, and more rows can be added to it later. A new track is all NaN.
"""

import numpy as np

from bayesdial.runtime.compiled import kernel

# The time of the first row; the position on the grid and the value of the last reading; the points filled.
_ORIGIN, _POSITION, _VALUE, _FILLED = range(4)
HEADER = 4
# A row this close to a point of the grid, in steps, is on it. Rounding of times then changes nothing.
ON_GRID = 1e-3
# Keeps a half turn, and a direction of zero, on one side whatever the angle's unit.
_NUDGE = 1e-9


@kernel
def extend(
    track: np.ndarray, times: np.ndarray, values: np.ndarray, step: float, period: float
) -> np.ndarray:
    """Add rows to a track, and return how many of its points are filled after each [row].

    Readings are joined by straight lines, across gaps too; an angle (`period` > 0) turns the short way.
    Points before the first reading hold its value, and those not yet filled hold the last.
    """
    grid = track[HEADER:]
    if np.isnan(track[_ORIGIN]):
        track[_ORIGIN], track[_FILLED] = times[0], 0
    filled, before, earlier = int(track[_FILLED]), track[_POSITION], track[_VALUE]
    filled_by_row = np.empty(len(times), np.int64)
    for row in range(len(times)):
        position, value = (times[row] - track[_ORIGIN]) / step, values[row]
        if np.isfinite(value):
            if np.isnan(earlier):
                before, earlier = -1.0, value
            if period > 0:
                value -= period * np.floor((value - earlier) / period + 0.5 + _NUDGE)
            while filled < len(grid) and filled <= position + ON_GRID:
                if filled >= position - ON_GRID:
                    grid[filled] = value
                else:
                    grid[filled] = earlier + (value - earlier) * (filled - before) / (position - before)
                filled += 1
            before, earlier = position, value
        filled_by_row[row] = filled
    grid[filled:] = earlier
    track[_POSITION], track[_VALUE], track[_FILLED] = before, earlier, filled
    return filled_by_row


@kernel
def views_of(grid: np.ndarray, count: int, period: float) -> np.ndarray:
    """The first `count` views [view, point]: the level, then rise and bend over 1, 2, 4 and more steps."""
    points = len(grid)
    views, sums, means = np.empty((count, points)), np.zeros(points + 1), np.empty(points)
    for point in range(points):
        views[0, point] = (grid[point] + _NUDGE * period) % period if period > 0 else grid[point]
        # Measured from the first value, the signal is zero before its start.
        sums[point + 1] = sums[point] + (grid[point] - grid[0])
    scale = 1
    for view in range(1, count, 2):
        rise, bend = views[view], views[view + 1]
        for point in range(points):
            means[point] = (sums[point + 1] - sums[max(point + 1 - scale, 0)]) / scale
            rise[point] = means[point] - (means[point - scale] if point >= scale else 0.0)
            bend[point] = rise[point] - (rise[point - scale] if point >= scale else 0.0)
        scale *= 2
    return views


@kernel
def window_shares(
    times: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
    tracks: np.ndarray,
    cases: np.ndarray,
    spacing: tuple[float, float, int],
    cuts: np.ndarray,
    wanted: np.ndarray,
) -> np.ndarray:
    """The share [case, column] of a window's points at which a view is above a cut; NaN if none is seen.

    Args:
        times: [row], like `values`. Sequence i is the rows from `offsets[i]` up to `offsets[i + 1]`.
        tracks: Where each sequence stood before these rows [sequence, track]; no rows if all are new.
        cases: The sequence, the last row and whether it has ended [case, 3], in the order of the rows.
        spacing: The step, the period (0 for a number) and the number of points.
        cuts: [view, cut].
        wanted: The flat place in `cuts`, the window's first point and its end [column, 3].
    """
    step, period, points = spacing
    shares = np.full((len(cases), len(wanted)), np.nan, np.float32)
    # How many of the points before each one are above each cut [point, (view, cut)].
    above = np.zeros((points + 1, cuts.size), np.int32)
    first = 0
    while first < len(cases):
        sequence, stop = cases[first, 0], first + 1
        while stop < len(cases) and cases[stop, 0] == sequence:
            stop += 1
        track = tracks[sequence].copy() if len(tracks) else np.full(HEADER + points, np.nan)
        begin, end = offsets[sequence], cases[stop - 1, 1] + 1
        filled = extend(track, times[begin:end], values[begin:end], step, period)
        if filled[-1] > 0:
            reach = points if cases[stop - 1, 2] else filled[-1]
            _count_above(views_of(track[HEADER : HEADER + reach], len(cuts), period), cuts, above)
            for case in range(first, stop):
                seen = points if cases[case, 2] else filled[cases[case, 1] - begin]
                for column in range(len(wanted)):
                    state, low, high = wanted[column, 0], wanted[column, 1], min(wanted[column, 2], seen)
                    if low < high:
                        shares[case, column] = (above[high, state] - above[low, state]) / (high - low)
        first = stop
    return shares


@kernel
def _count_above(views: np.ndarray, cuts: np.ndarray, above: np.ndarray) -> None:
    """Write running counts to `above` [point + 1, (view, cut)]."""
    width = cuts.shape[1]
    for point in range(views.shape[1]):
        for view in range(len(views)):
            for cut in range(width):
                state = view * width + cut
                above[point + 1, state] = above[point, state] + (views[view, point] > cuts[view, cut])
