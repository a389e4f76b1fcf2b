"""NumPy panels as aeon and sktime hold them: sequences × channels × time, or a list of unequal ones."""

import os
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.data.container import offsets_of
from bayesdial.sequences.reading.layouts.histories import Histories
from bayesdial.sequences.reading.layouts.wide import lengths_without_padding
from bayesdial.sequences.reading.options import ReadOptions
from bayesdial.tables.frames import IN_MEMORY, to_frame
from bayesdial.tables.limits import check_columns
from bayesdial.tables.missing_codes import without_codes
from bayesdial.tables.table import Table
from bayesdial.tables.timing.keywords import flag

_FEW_CHANNELS = 4


def as_panel(source: Any, expected: bool) -> list[np.ndarray] | None:
    """Return each sequence as channels × time, or None if the source is no panel.

    A 2-D array is a table, unless a panel is `expected`: then it is sequences × time.
    """
    if isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(".npy"):
        try:
            source = np.load(source, mmap_mode="r", allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise DataError(
                f"Cannot read {source}: {error}. Save an array of numbers with numpy.save."
            ) from error
        source = np.asarray(source[:, None] if source.ndim == 2 else source)
        if source.ndim != 3:
            raise DataError(f"The array has the shape {source.shape}. Give sequences × channels × time.")
    ranks = (1, 2, 3) if expected else (1, 3)
    is_list = isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim in ranks)
    if not is_list or not len(source) or not all(isinstance(item, np.ndarray) for item in source):
        return None
    arrays = [np.atleast_2d(item) for item in source]
    for number, array in enumerate(arrays):
        if array.ndim != 2 or not array.size or len(array) != len(arrays[0]):
            raise DataError(
                f"Sequence {number} of the panel has the shape {array.shape}, and the first "
                f"{arrays[0].shape}. "
                "Give each as channels × time, with the same channels and at least one step."
            )
    return arrays


def read_panel(arrays: list[np.ndarray], options: ReadOptions) -> tuple[Histories, list[str]]:
    """Return the histories and the names of all channels."""
    count = len(arrays[0])
    check_columns(count, IN_MEMORY)
    numbers = [str(channel) for channel in range(count)]
    named = options.features if options.features and not set(options.features) <= set(numbers) else None
    channels = options.channels or named or numbers
    if len(channels) != count:
        raise DataError(
            f"The panel has {count} channels, but {len(channels)} are named. Give {flag('channels')} "
            "a name for each, and the array as sequences × channels × time."
        )
    n_steps = max(array.shape[1] for array in arrays)
    if count > max(n_steps, _FEW_CHANNELS) and options.channels is None and options.features is None:
        warn(
            f"The panel is read as {count} channels of {n_steps} steps, so its last two axes may be swapped. "
            "If it is sequences × time × channels, give panel.transpose(0, 2, 1). If it is right, name "
            f"the channels with {flag('channels')}."
        )
    arrays = [_without_padding(array) for array in arrays]
    table = Table(to_frame(dict(zip(channels, np.concatenate(arrays, axis=1), strict=True))), "the panel")
    table = without_codes(table, options.na)
    frame = table.frame[list(dict.fromkeys(map(table.column_name, options.features or channels)))]
    lengths = np.array([array.shape[1] for array in arrays])
    offsets = offsets_of(lengths)
    times = np.arange(offsets[-1], dtype=float) - np.repeat(offsets[:-1], lengths)
    return Histories(frame, times, offsets, pl.Series("id", np.arange(len(arrays)))), channels


def _without_padding(array: np.ndarray) -> np.ndarray:
    """Cut off the NaN with which a sequence (n_channels, n_steps) was padded to the length of the others."""
    if array.dtype.kind != "f" or not np.isnan(array[:, -1]).all():
        return array
    filled = ~np.isnan(array).all(axis=0, keepdims=True)
    return array[:, : lengths_without_padding(filled)[0]]
