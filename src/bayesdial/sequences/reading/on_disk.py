"""Sequences that stay in their Parquet files, and are read a part at a time."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn, warn_of, warnings_held
from bayesdial.runtime.scratch import ScratchFile
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.data.container import (
    Part,
    Sequences,
    as_array,
    filled_cells,
    offsets_of,
    positions_of,
)
from bayesdial.sequences.reading import read_sequences
from bayesdial.sequences.reading.scanning.batches import SequenceBatch, plan_batches
from bayesdial.sequences.reading.scanning.copies import BatchCopy
from bayesdial.sequences.reading.scanning.whole_table import TALLY_UNIT, StepTally, tally_ticks_in
from bayesdial.tables.on_disk.parts import are_parquet, is_too_large_to_read, open_parts

CELLS_A_PART = 2**25


@dataclass(frozen=True, eq=False, repr=False)
class SequencesOnDisk:
    """What `scan_sequences` returns. Models and `evaluate` take it wherever they take `Sequences`."""

    id_column: pl.Series
    lengths: np.ndarray
    features: list[str]
    time_unit: str | None
    reading: Mapping[str, Any]
    features_named: bool
    _batches: Sequence[SequenceBatch]
    # Shape (n_sequences, 2): each sequence's batch, and its position in that batch.
    _locations: np.ndarray
    _time_factor: float = 1.0

    @property
    def ids(self) -> np.ndarray:
        return as_array(self.id_column)

    @property
    def positions(self) -> np.ndarray:
        starts = offsets_of(np.array([len(batch.ids) for batch in self._batches]))
        return np.asarray(starts[self._locations[:, 0]] + self._locations[:, 1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.features)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, key: Any) -> Self:
        chosen = positions_of(key, len(self))
        return replace(
            self,
            id_column=self.id_column.gather(chosen),
            lengths=self.lengths[chosen],
            _locations=self._locations[chosen],
        )

    def __repr__(self) -> str:
        return (
            f"SequencesOnDisk({len(self):,} sequences, {self.lengths.sum():,} rows, features {self.features})"
        )

    def rescaled(self, factor: float, unit: str) -> Self:
        return replace(self, time_unit=unit, _time_factor=self._time_factor * factor)

    def parts(self) -> list[Part]:
        """One part for each batch that holds any of these sequences."""
        batch_of, position_in_batch = self._locations.T
        order = np.lexsort((position_in_batch, batch_of))
        numbers, starts = np.unique(batch_of[order], return_index=True)
        parts = []
        for number, members in zip(numbers, np.split(order, starts[1:]), strict=True):
            batch, chosen = self._batches[number], position_in_batch[members]
            parts.append(Part(partial(batch.load, chosen, self._time_factor, self.time_unit), members))
        return parts

    def load(self) -> Sequences:
        """Read all these sequences into memory."""
        parts = self.parts()
        # Choosing copies the rows, so that no part holds on to the scratch file.
        loaded = [part.load()[:] for part in parts]
        joined = replace(
            loaded[0],
            frame=pl.concat([part.frame for part in loaded], how="vertical_relaxed"),
            times=np.concatenate([part.times for part in loaded]),
            offsets=offsets_of(np.concatenate([part.lengths for part in loaded])),
            id_column=pl.concat([part.id_column for part in loaded]),
            features_named=self.features_named,
            selected=None,
        )
        if any(part.filled is not None for part in loaded):
            joined = replace(joined, filled=pl.concat([filled_cells(p.frame, p.filled) for p in loaded]))
        order = np.argsort(np.concatenate([part.positions for part in parts]))
        return replace(joined if (np.diff(order) == 1).all() else joined[order], selected=self.positions)


def scan_sequences(
    source: str | os.PathLike[str], *, client: Any = None, **keywords: Any
) -> tuple[SequencesOnDisk | Sequences, pl.DataFrame | None]:
    """Like `read_sequences`, for a long table in Parquet parts that may be larger than memory.

    Only ids, lengths and labels are kept in memory; the rest goes to a temporary file, which lasts as long
    as the result. A sequence may go on from one file into others. With a Dask `client` its workers do the
    reading, so they must see the files at the same paths. Other layouts and formats cannot stay on disk,
    and are read into memory with a warning.
    """
    labels = keywords.get("label_table")
    scanned = scan_long_table(source, keywords, client) if are_parquet(source, labels) else None
    if scanned is not None:
        return scanned
    limit = "Only a long table in Parquet, with an id and a time column, can stay on disk"
    if is_too_large_to_read(source, labels):
        raise DataError(f"{source} is not a long table. {limit}. Name these columns, or use read_sequences.")
    in_memory = read_sequences(source, **keywords)
    warn(f"{limit}, so {source} is read into memory.")
    return in_memory


def scan_long_table(
    source: str | os.PathLike[str], keywords: Mapping[str, Any], client: Any
) -> tuple[SequencesOnDisk, pl.DataFrame | None] | None:
    """Scan Parquet parts, or return None if they have another layout."""
    header, parts = open_parts(source, client, keywords.get("label_table"))
    with warnings_held() as doubts:
        plan = plan_batches(header, parts, keywords, CELLS_A_PART, client)
    if plan is None:
        return None
    first, batches = plan
    needs_unit = first.time_unit is not None and keywords.get("time_unit") is None
    scratch = ScratchFile() if client is None else None
    # One batch is checked and copied while polars reads the next.
    threads = min(2, pl.thread_pool_size())
    found = list(map_parts(partial(_index, needs_unit, scratch), batches, client, "Indexing parts", threads))
    batches = [replace(batch, copy=index.copy) for batch, index in zip(batches, found, strict=True)]
    for index in found:
        for topic, message in index.doubts.items():
            doubts.setdefault(topic, message)
    warn_of(doubts)
    unit, reading = first.time_unit, first.reading
    if needs_unit:
        unit = reduce(add, (index.steps for index in found if index.steps is not None)).unit
        reading = {**reading, "time_unit": unit}
        batches = [_in_unit(batch, unit) for batch in batches]
    locations = [(number, place) for number, index in enumerate(found) for place in range(len(index.ids))]
    X = SequencesOnDisk(
        pl.concat([index.ids for index in found]),
        np.concatenate([index.lengths for index in found]),
        first.features,
        unit,
        reading,
        first.features_named,
        batches,
        np.array(locations),
    )
    labels = [index.labels for index in found if index.labels is not None]
    return X, pl.concat(labels, how="vertical_relaxed") if labels else None


class _BatchIndex(NamedTuple):
    ids: pl.Series
    lengths: np.ndarray
    labels: pl.DataFrame | None
    steps: StepTally | None
    doubts: dict[str, str]
    copy: BatchCopy | None


def _index(needs_unit: bool, scratch: ScratchFile | None, batch: SequenceBatch) -> _BatchIndex:
    with warnings_held() as doubts:
        X, y = batch.read(time_unit=TALLY_UNIT) if needs_unit else batch.read()
        copy = None if scratch is None else BatchCopy.of(X, scratch)
    return _BatchIndex(X.id_column, X.lengths, y, StepTally.of(X.times) if needs_unit else None, doubts, copy)


def _in_unit(batch: SequenceBatch, unit: str) -> SequenceBatch:
    copy = None if batch.copy is None else batch.copy.in_unit(unit, tally_ticks_in(unit))
    return replace(batch, keywords={**batch.keywords, "time_unit": unit}, copy=copy)
