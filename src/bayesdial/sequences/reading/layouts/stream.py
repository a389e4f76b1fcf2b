"""The layout `stream`: long recordings, cut into windows of one length, which may overlap."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.data.container import offsets_of, owners
from bayesdial.sequences.reading.layouts.histories import Histories, carried, check_size
from bayesdial.tables.columns.ticks import LARGEST_EXACT_FLOAT
from bayesdial.tables.table import listing
from bayesdial.tables.timing.grouping import changes
from bayesdial.tables.timing.keywords import flag

WINDOW = "window"
MOST_WINDOWS = 2_000_000
MOST_OVERLAPPING = 10_000
# In strides: 0.3 is on a border of windows of 0.1, whatever floating point says.
_ON_BORDER = 1e-9


@dataclass(frozen=True)
class WindowSpacing:
    """Windows of a `length`, of which one begins every `stride`. Times here are counted in strides."""

    length: float
    stride: float

    def __post_init__(self) -> None:
        if not 1 / MOST_OVERLAPPING <= self.length / self.stride <= MOST_OVERLAPPING:
            raise DataError(
                f"The window is {self.length / self.stride:,.6g} times the stride, and they may differ "
                f"{MOST_OVERLAPPING:,}-fold at most. Check {flag('window')} and {flag('stride')}."
            )

    @property
    def overlap(self) -> int:
        """How many later windows overlap each one."""
        return math.ceil(self.length / self.stride - _ON_BORDER) - 1

    def windows_of(
        self, elapsed: np.ndarray, is_end: np.ndarray | bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the oldest and the newest window that hold each time since the start [row].

        A row that `is_end` only marks the end: it belongs to a window that it closes, and opens no new one.
        """
        nudged = elapsed.clip(max=LARGEST_EXACT_FLOAT) + np.where(is_end, -_ON_BORDER, _ON_BORDER)
        oldest, newest = np.floor(nudged - self.length / self.stride) + 1, np.floor(nudged)
        return oldest.clip(min=0).astype(np.int64), newest.clip(min=0).astype(np.int64)

    @staticmethod
    def needs_opening_row(
        elapsed: np.ndarray, number: np.ndarray, first: np.ndarray, stop: np.ndarray
    ) -> np.ndarray:
        """Whether none of a window's rows, from `first` up to `stop`, lies on its border [window]."""
        starts_late = elapsed[np.minimum(first, len(elapsed) - 1)] - number > _ON_BORDER
        return np.asarray((first == stop) | starts_late)


def cut_windows(
    recordings: Histories,
    labels: list[pl.Series],
    spacing: WindowSpacing,
    named: bool,
    closed: np.ndarray,
    source: str,
    keep_unlabelled: bool = False,
) -> tuple[Histories, list[pl.Series]]:
    """Return the windows and their labels. Each opens in the states before it, and lasts to its end.

    A recording's last window is the first that holds its last row.

    Args:
        labels: Each label on each row of the recordings.
        named: The recordings have ids, which go into those of their windows.
        closed: Shape (n_recordings,). The recordings whose last row only marks their end.
    """
    times, offsets = recordings.times, recordings.offsets
    owner, origin, last = owners(offsets), times[offsets[:-1]], offsets[1:] - 1
    remedy = f"Give a longer {flag('window' if spacing.stride == spacing.length else 'stride')}"
    with np.errstate(over="ignore"):
        elapsed = (times - origin[owner]) / spacing.stride
    if not (elapsed[last] + 1).sum() <= MOST_WINDOWS:
        raise DataError(
            f"{source} would be cut into more than the limit of {MOST_WINDOWS:,} windows. "
            f"{remedy}, or look for a mistyped time."
        )
    is_end = np.zeros(len(times), bool)
    is_end[last] = closed
    oldest, newest = spacing.windows_of(elapsed, is_end)
    counts = np.minimum(oldest, newest)[last] + 1
    first_window = offsets_of(counts)
    # Each window's recording, and its number there.
    recording = owners(first_window)
    index = np.arange(first_window[-1]) - first_window[recording]

    # Each window has the rows from `first` to `stop`. It gets a closing row if a row follows it.
    every_window, before = np.arange(len(index)), first_window[owner]
    first = np.searchsorted(before + np.minimum(newest, counts[owner] - 1), every_window)
    stop = np.searchsorted(before + oldest, every_window, "right")
    opens, closes = spacing.needs_opening_row(elapsed, index, first, stop), stop <= last[recording]
    check_size(int((stop - first + 2).sum()), recordings.frame.width, source, f"{remedy}.")
    rows, window_offsets = rows_of_windows(first, stop, opens, closes)

    def border(strides: np.ndarray) -> np.ndarray:
        passed = strides * spacing.stride
        if times.dtype.kind == "i":
            passed = np.rint(passed).astype(np.int64)
        return np.asarray(origin[recording] + passed)

    new_times = times[rows]
    new_times[window_offsets[:-1][opens]] = border(index)[opens]
    new_times[window_offsets[1:][closes] - 1] = border(index + spacing.length / spacing.stride)[closes]
    ids = pl.Series(WINDOW, index)
    if named:
        ids = (recordings.ids.cast(pl.String).gather(recording) + ":" + ids.cast(pl.String)).alias(WINDOW)
    windows = Histories(recordings.frame[rows], new_times, window_offsets, ids)
    return _with_steady_labels(windows, labels, offsets, rows, source, keep_unlabelled)


def rows_of_windows(
    first: np.ndarray, stop: np.ndarray, opens: np.ndarray, closes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the recordings' row that each row of the windows copies, and the windows' offsets.

    All four arguments have the shape (n_windows,). An opening row copies the row before the window, and
    a closing row the last one in it.
    """
    lengths = stop - first + opens.astype(int) + closes.astype(int)
    offsets = offsets_of(lengths)
    position_in_window = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    rows = np.repeat(np.where(opens, first - 1, first), lengths) + position_in_window
    rows[offsets[1:][closes] - 1] -= 1
    return rows, offsets


def _with_steady_labels(
    windows: Histories,
    labels: list[pl.Series],
    offsets: np.ndarray,
    rows: np.ndarray,
    source: str,
    keep_unlabelled: bool,
) -> tuple[Histories, list[pl.Series]]:
    """Leave out windows in which a label changes or has yet to appear. A label holds until the next.

    `offsets` (n_recordings + 1,) bounds the recordings, and `rows` gives their row for each row of `windows`.
    """
    window_offsets, count = windows.offsets, len(windows.ids)
    held = [(carried(label, offsets) if label.null_count() else label).gather(rows) for label in labels]
    changing, unknown, culprits = np.zeros(count, bool), np.zeros(count, bool), []
    for label in held:
        at = changes(label)
        window = np.searchsorted(window_offsets, at, "right") - 1
        inside = window[(window_offsets[window] != at) & label.gather(at - 1).is_not_null().to_numpy()]
        changing[inside] = True
        if not keep_unlabelled:
            unknown |= label.gather(window_offsets[1:] - 1).is_null().to_numpy()
        if len(inside):
            culprits.append(label.name)
    keep = ~(changing | unknown)
    if not keep.any():
        raise DataError(
            f"{source}: in every window a label changes or is missing. Give a shorter {flag('window')}, "
            "or check the labels."
        )
    if changing.any():
        warn(
            f"{source}: {changing.sum():,} of {count:,} windows are left out, because a label changes "
            f"within them ({listing(culprits)})."
        )
    if (unknown & ~changing).any():
        warn(
            f"{source}: {(unknown & ~changing).sum():,} of {count:,} windows are left out, "
            "because they have no label."
        )
    values = [label.gather(window_offsets[1:][keep] - 1) for label in held]
    if keep.all():
        return windows, values
    kept = np.repeat(keep, np.diff(window_offsets))
    bounds = offsets_of(np.diff(window_offsets)[keep])
    return Histories(
        windows.frame.filter(kept), windows.times[kept], bounds, windows.ids.filter(keep)
    ), values
