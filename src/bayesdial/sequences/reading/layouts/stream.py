"""The layout `stream`: long recordings, cut into windows of one length."""

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.data.container import offsets_of, owners
from bayesdial.sequences.reading.grouping import changes
from bayesdial.sequences.reading.layouts.histories import Histories, carried, check_size
from bayesdial.sequences.reading.request import option
from bayesdial.tables.table import listing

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
        closed: The recordings whose last row only marks their end.
    """
    times, offsets = recordings.times, recordings.offsets
    owner, origin, last = owners(offsets), times[offsets[:-1]], offsets[1:] - 1
    with np.errstate(over="ignore"):
        elapsed = (times - origin[owner]) / length
    if not (elapsed[last] + 1).sum() <= MOST_WINDOWS:
        raise DataError(
            f"{source} would be cut into more than the limit of {MOST_WINDOWS:,} windows. "
            f"Give a longer {option('window')}, or look for a mistyped time."
        )
    number = np.floor(elapsed + _ON_BORDER).astype(np.int64)
    on_border = elapsed - number <= _ON_BORDER
    number[last] -= closed & on_border[last] & (number[last] > 0)
    counts = number[last] + 1
    bounds = offsets_of(counts)
    recording = owners(bounds)
    index = np.arange(bounds[-1]) - bounds[recording]
    check_size(
        len(times) + 2 * len(index), recordings.frame.width, source, f"Give a longer {option('window')}."
    )

    window = bounds[owner] + number
    first = np.searchsorted(window, np.arange(len(index) + 1))
    first, stop = first[:-1], first[1:]
    at_first = np.minimum(first, len(times) - 1)
    opens = (first == stop) | (elapsed[at_first] - index > _ON_BORDER)
    closes = index < counts[recording] - 1
    cut = offsets_of(stop - first + opens + closes)
    position = np.arange(cut[-1]) - np.repeat(cut[:-1], np.diff(cut))
    rows = np.repeat(first - opens, np.diff(cut)) + position
    rows[cut[1:][closes] - 1] -= 1

    def border(step: np.ndarray) -> np.ndarray:
        passed = step * length
        return origin[recording] + (np.rint(passed).astype(np.int64) if times.dtype.kind == "i" else passed)

    new_times = times[rows]
    new_times[cut[:-1][opens]] = border(index)[opens]
    new_times[cut[1:][closes] - 1] = border(index + 1)[closes]
    ids = pl.Series(WINDOW, index)
    if named:
        ids = (recordings.ids.cast(pl.String).gather(recording) + ":" + ids.cast(pl.String)).alias(WINDOW)
    windows = Histories(recordings.frame[rows], new_times, cut, ids)
    return _with_steady_labels(windows, labels, offsets, rows, source)


def _with_steady_labels(
    windows: Histories, labels: list[pl.Series], offsets: np.ndarray, rows: np.ndarray, source: str
) -> tuple[Histories, list[pl.Series]]:
    """Leave out windows in which a label changes or has yet to appear. One holds until the next."""
    cut, count = windows.offsets, len(windows.ids)
    held = [(carried(label, offsets) if label.null_count() else label).gather(rows) for label in labels]
    changing, unknown, culprits = np.zeros(count, bool), np.zeros(count, bool), []
    for label in held:
        at = changes(label)
        window = np.searchsorted(cut, at, "right") - 1
        inside = window[(cut[window] != at) & label.gather(at - 1).is_not_null().to_numpy()]
        changing[inside] = True
        unknown |= label.gather(cut[1:] - 1).is_null().to_numpy()
        culprits += [label.name] * bool(len(inside))
    keep = ~(changing | unknown)
    if not keep.any():
        raise DataError(
            f"{source}: in every window a label changes or is missing. Give a shorter {option('window')}, "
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
    values = [label.gather(cut[1:][keep] - 1) for label in held]
    if keep.all():
        return windows, values
    kept = np.repeat(keep, np.diff(cut))
    bounds = offsets_of(np.diff(cut)[keep])
    return Histories(
        windows.frame.filter(kept), windows.times[kept], bounds, windows.ids.filter(keep)
    ), values
