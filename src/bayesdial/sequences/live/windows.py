"""Cut recordings into windows while their rows arrive, as the layout `stream` cuts whole ones."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayesdial.errors import warn
from bayesdial.sequences.data.container import owners
from bayesdial.sequences.live.feed import NO_PLACE, Stretches
from bayesdial.sequences.reading.layouts.stream import WindowSpacing, rows_of_windows

# A mistyped time must not make millions of windows.
MOST_EMPTY_WINDOWS = 1000


@dataclass(frozen=True, eq=False)
class LiveWindows:
    """The windows that some stretches of recordings reach into.

    Attributes:
        stretches: The windows' own.
        recordings: Each window's recording [window], as a place among those stretches.
        numbers: Its number there [window].
        closed_by: The place in its batch of the first row after it [window]; `NO_PLACE` while it is open.
        leading: The new rows of `stretches` that lie in the oldest window that holds them.
    """

    stretches: Stretches
    recordings: np.ndarray
    numbers: np.ndarray
    closed_by: np.ndarray
    leading: np.ndarray


def window_key(recording: str, number: int) -> str:
    return f"{recording}:{number}"


def cut(recordings: Stretches, spacing: WindowSpacing) -> LiveWindows:
    times, offsets, places = recordings.times, recordings.offsets, recordings.places
    elapsed = (times - recordings.origins[owners(offsets)]) / spacing.stride
    oldest, newest = spacing.windows_of(elapsed)
    found = [np.zeros((4, 0), np.int64)]
    for recording, (begin, end) in enumerate(pairwise(offsets)):
        number = _numbers(oldest[begin:end], newest[begin:end])
        first = begin + newest[begin:end].searchsorted(number)
        stop = begin + oldest[begin:end].searchsorted(number, "right")
        found.append(np.array([np.full(len(number), recording), number, first, stop]))
    owner, number, first, stop = np.hstack(found)

    is_new = recordings.is_new[owner] | (number > newest[offsets[owner]])
    opens, closes = (
        is_new & spacing.needs_opening_row(elapsed, number, first, stop),
        stop < offsets[owner + 1],
    )
    rows, window_offsets = rows_of_windows(first, stop, opens, closes)
    opening, closing = window_offsets[:-1][opens], window_offsets[1:][closes] - 1
    origins = recordings.origins[owner] + number * spacing.stride
    own_times, own_places = times[rows], places[rows]
    own_times[opening], own_times[closing] = origins[opens], origins[closes] + spacing.length
    own_places[opening], own_places[closing] = NO_PLACE, NO_PLACE

    keys = [window_key(recordings.keys[own], count) for own, count in zip(owner, number, strict=True)]
    windows = Stretches(
        keys, is_new, origins, window_offsets, own_times, recordings.cells[:, rows], own_places
    )
    leading = np.flatnonzero((own_places != NO_PLACE) & (oldest[rows] == number[owners(window_offsets)]))
    closed_by = np.where(closes, places[np.minimum(stop, len(places) - 1)], NO_PLACE)
    return LiveWindows(windows, owner, number, closed_by, leading)


def _numbers(oldest: np.ndarray, newest: np.ndarray) -> np.ndarray:
    """The windows from a stretch's first row to its last, given those that hold each row [row]."""
    long_gaps = np.flatnonzero(oldest[1:] - newest[:-1] - 1 > MOST_EMPTY_WINDOWS)
    if len(long_gaps):
        warn(
            f"A recording has no row in over {MOST_EMPTY_WINDOWS:,} windows on end, and those are left out. "
            "Look for a mistyped time."
        )
    starts, ends = oldest[np.append(0, long_gaps + 1)], newest[np.append(long_gaps, -1)]
    return np.concatenate([np.arange(start, end + 1) for start, end in zip(starts, ends, strict=True)])
