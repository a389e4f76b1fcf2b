"""The container of event sequences."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Integral
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.origin import Origin

# The most rows × columns in a part, which is what is encoded and counted at a time.
CELLS_A_PART = 2**28
# Sequences of this length are copied faster whole than row by row.
_ROWS_WORTH_A_SLICE = 500


@dataclass(frozen=True, eq=False)
class Part:
    """Some whole sequences that fit in memory, and their `positions` among all."""

    load: Callable[[], "Sequences"]
    positions: np.ndarray


@runtime_checkable
class SequenceData(Protocol):
    """Sequences in memory or on disk, as the models see them."""

    @property
    def id_column(self) -> pl.Series: ...
    @property
    def time_unit(self) -> str | None: ...
    @property
    def reading(self) -> Mapping[str, Any]: ...
    @property
    def features_named(self) -> bool: ...
    @property
    def features(self) -> list[str]: ...
    @property
    def lengths(self) -> np.ndarray: ...
    @property
    def positions(self) -> np.ndarray: ...
    def __len__(self) -> int: ...
    def __getitem__(self, key: Any) -> Self: ...
    def parts(self) -> list[Part]: ...
    def load(self) -> "Sequences": ...
    def rescaled(self, factor: float, unit: str) -> Self: ...


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Offsets [run + 1] from lengths [run]: where each run of rows starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def owners(offsets: np.ndarray) -> np.ndarray:
    """The run that each row belongs to [row], from offsets [run + 1]."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def as_array(values: pl.Series) -> np.ndarray:
    """Ids or labels [sequence]. NumPy has no integers of 128 bits, so those stay Python's."""
    return np.array(values.to_list(), object) if values.dtype == pl.Int128 else values.to_numpy()


def runs_of(offsets: np.ndarray, rows: int) -> list[tuple[int, int]]:
    """Split the sequences with these offsets [sequence + 1] into runs (start, stop) of about so many rows."""
    starts = np.unique(np.searchsorted(offsets, np.arange(0, offsets[-1], rows), "right") - 1)
    return list(pairwise([*starts.tolist(), len(offsets) - 1]))


def positions_of(key: Any, count: int) -> np.ndarray:
    """The positions that an index selects. scikit-learn's index is the tuple (integer array, Ellipsis)."""
    return np.atleast_1d(np.arange(count)[key])


def weights_at(weights: np.ndarray | None, chosen: np.ndarray | slice) -> np.ndarray | None:
    """The weights of some of the sequences. None, which counts each sequence once, stays None."""
    return None if weights is None else weights[chosen]


def filled_cells(frame: pl.DataFrame, filled: pl.DataFrame | None) -> pl.DataFrame:
    """The cells of a frame that were `filled`, spelled out even if none was."""
    if filled is not None:
        return filled
    none = pl.repeat(False, frame.height, eager=True)
    return pl.DataFrame(dict.fromkeys(frame.columns, none))


def sequence_at(data: SequenceData, index: int) -> "Sequences":
    """The one sequence that a user names by its position."""
    if not (isinstance(index, Integral) and -len(data) <= index < len(data)):
        raise DataError(f"index is {index!r}, and there are {len(data)} sequences. Give a position from 0.")
    return data[index].load()


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Event sequences, as `read_sequences` returns them. Indexing selects whole sequences.

    A row holds from its time until the next row of its sequence. A sequence with an end time
    has a closing row that repeats its last states.

    Attributes:
        frame: One column per feature, with each sequence's rows together and in time order.
            A null is the state "missing".
        times: Each row's time as float64, finite and never falling within a sequence.
        offsets: Sequence i is the rows from `offsets[i]` up to `offsets[i + 1]`, at least one; int64.
        id_column: Each sequence's id, under the name of the id column.
        time_unit: The unit of `times` when they came from dates or durations.
        reading: The keywords of `read_sequences` that read more data of this layout, as JSON types.
        features_named: The user chose the features, so `fit` leaves none out.
        origin: The table that they were read from, so that an error can name its row.
        selected: For a selection of sequences, their `positions`.
        filled: Like `frame`, but true where nothing was observed: in a closing row, or in a cell that the
            reader had to carry a value into. None if every cell was observed.
        overlap: For windows of a stream, how many later ones overlap each.
    """

    frame: pl.DataFrame
    times: np.ndarray
    offsets: np.ndarray
    id_column: pl.Series
    time_unit: str | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    features_named: bool = False
    selected: np.ndarray | None = None
    filled: pl.DataFrame | None = None
    origin: Origin = field(default_factory=Origin)
    overlap: int = field(default=0, kw_only=True)

    @property
    def features(self) -> list[str]:
        """The features' names."""
        return self.frame.columns

    @property
    def ids(self) -> np.ndarray:
        """Each sequence's id, in order."""
        return as_array(self.id_column)

    @property
    def shape(self) -> tuple[int, int]:
        """(sequences, features)."""
        return len(self), self.frame.width

    @property
    def lengths(self) -> np.ndarray:
        """The number of rows in each sequence."""
        return np.diff(self.offsets)

    @property
    def positions(self) -> np.ndarray:
        """Where each sequence stood when the data was read, before any selection."""
        return np.arange(len(self)) if self.selected is None else self.selected

    @property
    def durations(self) -> np.ndarray:
        """Each sequence's length in time."""
        durations: np.ndarray = self.times[self.offsets[1:] - 1] - self.times[self.offsets[:-1]]
        return durations

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, key: Any) -> Self:
        chosen = positions_of(key, len(self))
        lengths = self.lengths[chosen]
        offsets = offsets_of(lengths)
        # All rows of a sequence move by the same distance, from its old offset to its new one.
        shifts = self.offsets[chosen] - offsets[:-1]
        rows = np.arange(offsets[-1]) + np.repeat(shifts, lengths)
        if len(chosen) > 1 and lengths.mean() >= _ROWS_WORTH_A_SLICE:
            frame = pl.concat(map(self.frame.slice, self.offsets[chosen], lengths), rechunk=True)
        else:
            frame = self.frame[rows]
        return replace(
            self,
            frame=frame,
            times=self.times[rows],
            offsets=offsets,
            id_column=self.id_column.gather(chosen),
            selected=self.positions[chosen],
            filled=None if self.filled is None else self.filled[rows],
        )

    def load(self) -> Self:
        """The sequences in memory, where these already are."""
        return self

    def source_of(self, row: int) -> str:
        """Words to add to a message on a row: where the user's table has it, or none if that is not known."""
        sequence = int(np.searchsorted(self.offsets, row, "right")) - 1
        place = self.origin.place_of_row(self.id_column[sequence], row - self.offsets[sequence])
        return "" if place is None else f", which is {place}"

    def rescaled(self, factor: float, unit: str) -> Self:
        """The same sequences with their times multiplied into another unit."""
        return replace(self, times=self.times * factor, time_unit=unit)

    def parts(self) -> list[Part]:
        """Split into runs of sequences of bounded size, without copying rows."""
        # The 24 more columns stand for times and labels, so that a part's change lists make one block.
        rows = CELLS_A_PART // (self.frame.width + 24)
        return [Part(self._between(a, b).load, np.arange(a, b)) for a, b in runs_of(self.offsets, rows)]

    def _between(self, start: int, stop: int) -> Self:
        rows = slice(int(self.offsets[start]), int(self.offsets[stop]))
        return replace(
            self,
            frame=self.frame[rows],
            times=self.times[rows],
            offsets=self.offsets[start : stop + 1] - rows.start,
            id_column=self.id_column[start:stop],
            selected=self.positions[start:stop],
            filled=None if self.filled is None else self.filled[rows],
        )

    def __repr__(self) -> str:
        return f"Sequences({len(self):,} sequences, {len(self.times):,} rows, features {self.features})"

    def to_frame(self, labels: pl.DataFrame | None = None) -> pl.DataFrame:
        """Return the long table: id, time, the features and, if given, the labels."""
        owner = owners(self.offsets)
        others = [*self.frame, *(labels[owner] if labels is not None else [])]
        taken = {column.name for column in others}
        keys = [self.id_column.gather(owner), pl.Series(self.reading.get("time") or "t", self.times)]
        return pl.DataFrame(
            [key.alias(f"{key.name}_") if key.name in taken else key for key in keys] + others
        )
