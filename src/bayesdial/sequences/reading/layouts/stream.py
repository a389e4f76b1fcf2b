"""The layout `stream`: long recordings, cut into windows of one length."""

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.data.container import offsets_of, owners
from bayesdial.sequences.reading.layouts.histories import Histories, carried, check_size
from bayesdial.tables.table import listing
from bayesdial.tables.timing.grouping import changes
from bayesdial.tables.timing.keywords import flag

WINDOW = "window"
MOST_WINDOWS = 2_000_000
# In windows: 0.3 is on a border of windows of 0.1, whatever floating point says.
_ON_BORDER = 1e-9


def cut_windows(
    recordings: Histories,
    labels: list[pl.Series],
    length: float,
    named: bool,
    closed: np.ndarray,
    source: str,
) -> tuple[Histories, list[pl.Series]]:
    """Return the windows and their labels. Each opens in the states before it, and lasts to its end.

    Args:
        labels: Each label on each row of the recordings.
        named: The recordings have ids, which go into those of their windows.
        closed: Shape (n_recordings,). The recordings whose last row only marks their end.
    """
    times, offsets = recordings.times, recordings.offsets
    owner, origin, last = owners(offsets), times[offsets[:-1]], offsets[1:] - 1
    with np.errstate(over="ignore"):
        elapsed = (times - origin[owner]) / length
    if not (elapsed[last] + 1).sum() <= MOST_WINDOWS:
        raise DataError(
            f"{source} would be cut into more than the limit of {MOST_WINDOWS:,} windows. "
            f"Give a longer {flag('window')}, or look for a mistyped time."
        )
    # Each row's window, counted within its recording.
    number = np.floor(elapsed + _ON_BORDER).astype(np.int64)
    on_border = elapsed - number <= _ON_BORDER
    # A row that only marks the end belongs to the window that it closes, and opens no new one.
    number[last[closed & on_border[last] & (number[last] > 0)]] -= 1
    counts = number[last] + 1
    first_window = offsets_of(counts)
    # Each window's recording, and its number there.
    recording = owners(first_window)
    index = np.arange(first_window[-1]) - first_window[recording]
    check_size(
        len(times) + 2 * len(index), recordings.frame.width, source, f"Give a longer {flag('window')}."
    )

    # Each window has the rows from `first` to `stop`. It gets an opening row unless one lies on its
    # border, and a closing row unless it is its recording's last.
    row_offsets = np.searchsorted(first_window[owner] + number, np.arange(len(index) + 1))
    first, stop = row_offsets[:-1], row_offsets[1:]
    starts_late = elapsed[np.minimum(first, len(times) - 1)] - index > _ON_BORDER
    opens = (first == stop) | starts_late
    closes = index < counts[recording] - 1
    rows, window_offsets = _rows_of_windows(first, stop, opens, closes)

    def border(step: np.ndarray) -> np.ndarray:
        passed = step * length
        if times.dtype.kind == "i":
            passed = np.rint(passed).astype(np.int64)
        return np.asarray(origin[recording] + passed)

    new_times = times[rows]
    new_times[window_offsets[:-1][opens]] = border(index)[opens]
    new_times[window_offsets[1:][closes] - 1] = border(index + 1)[closes]
    ids = pl.Series(WINDOW, index)
    if named:
        ids = (recordings.ids.cast(pl.String).gather(recording) + ":" + ids.cast(pl.String)).alias(WINDOW)
    windows = Histories(recordings.frame[rows], new_times, window_offsets, ids)
    return _with_steady_labels(windows, labels, offsets, rows, source)


def _rows_of_windows(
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
    windows: Histories, labels: list[pl.Series], offsets: np.ndarray, rows: np.ndarray, source: str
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
