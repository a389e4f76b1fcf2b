"""Sequences that stay in their Parquet files, and are read a part at a time."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.data.container import (
    Part,
    Sequences,
    filled_cells,
    offsets_of,
    positions_of,
    runs_of,
)
from bayesdial.sequences.reading import read_sequences
from bayesdial.tables.on_disk.parts import parquet_parts, read_rows

CELLS_A_PART = 2**25


@dataclass(frozen=True, eq=False)
class _SequenceBatch:
    """How to read some whole sequences: their ids, and the files that hold any of their rows."""

    files: tuple[Path, ...]
    ids: pl.Series
    keywords: Mapping[str, Any]

    def read(self, chosen: np.ndarray | None = None, **changed: Any) -> tuple[Sequences, pl.DataFrame | None]:
        """Read all of these sequences or the `chosen` ones, in that order."""
        ids = self.ids if chosen is None else self.ids.gather(chosen)
        keywords = {**self.keywords, **changed}
        # A plain range lets the reader skip row groups unseen.
        wanted = pl.col(ids.name).is_in(ids.implode())
        if ids.dtype.is_integer():
            wanted &= pl.col(ids.name).is_between(ids.min(), ids.max())
        X, y = read_sequences(read_rows(self.files, wanted), **keywords)
        if X.id_column.equals(ids):
            return X, y
        order = ids.replace_strict(X.id_column, range(len(X))).to_numpy()
        return X[order], None if y is None else y[order]

    def load(self, chosen: np.ndarray, factor: float, unit: str | None) -> Sequences:
        sequences = self.read(chosen, labels=None)[0]
        return sequences if unit is None or factor == 1 else sequences.rescaled(factor, unit)


@dataclass(frozen=True, eq=False, repr=False)
class SequencesOnDisk:
    """What `scan_sequences` returns. Models and `evaluate` take it wherever they take `Sequences`."""

    id_column: pl.Series
    lengths: np.ndarray
    features: list[str]
    time_unit: str | None
    reading: Mapping[str, Any]
    features_named: bool
    _batches: Sequence[_SequenceBatch]
    # Shape (n_sequences, 2): each sequence's batch, and its position in that batch.
    _locations: np.ndarray
    _time_factor: float = 1.0

    @property
    def ids(self) -> np.ndarray:
        return self.id_column.to_numpy()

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
        loaded = [part.load() for part in parts]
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
) -> tuple[SequencesOnDisk, pl.DataFrame | None]:
    """Like `read_sequences`, for a long table in Parquet parts that may be larger than memory.

    Only ids, lengths and labels are kept. A sequence may go on from one file into others. With a Dask
    `client` its workers do the reading, so they must see the files at the same paths.
    """
    files = parquet_parts(source)
    first = first_look(files, keywords)
    if first is None:
        raise DataError(
            f"{source} is not a long table with an id and a time column, which is the layout that can stay "
            "on disk. Name these columns, or use read_sequences."
        )
    resolved = {**keywords, **first.reading}
    batches = _plan(files, resolved, client)
    ids, lengths, labels = zip(*map_parts(_index, batches, client, "Indexing parts"), strict=True)
    locations = np.array([(number, place) for number, own in enumerate(ids) for place in range(len(own))])
    X = SequencesOnDisk(
        pl.concat(ids),
        np.concatenate(lengths),
        first.features,
        first.time_unit,
        first.reading,
        first.features_named,
        batches,
        locations,
    )
    return X, None if labels[0] is None else pl.concat(labels, how="vertical_relaxed")


def first_look(files: Sequence[Path], keywords: Mapping[str, Any]) -> Sequences | None:
    """The first rows as sequences, which settle the roles of the columns; None unless the layout is long."""
    head = read_rows(files, first=CELLS_A_PART // 512)
    # The labels only need to be set aside here: a sequence that is cut off may not show its own yet.
    named = keywords.get("labels") or []
    labels = [head.find_column(name) for name in ([named] if isinstance(named, str) else named)]
    roles = {head.find_column(keywords[role]) for role in ("id", "time") if keywords.get(role)}
    head = replace(head, frame=head.frame.drop(name for name in labels if name and name not in roles))
    try:
        X, _ = read_sequences(head, **{key: value for key, value in keywords.items() if key != "labels"})
    except DataError:
        if keywords.get("id") is None and keywords.get("layout", "auto") in ("auto", "folder"):
            return None
        raise
    return X if X.reading["layout"] == "long" else None


def _plan(files: Sequence[Path], keywords: Mapping[str, Any], client: Any) -> list[_SequenceBatch]:
    """Give each sequence to the file that it begins in, and split the files that are too large."""
    id = keywords["id"]
    counted = map_parts(partial(_rows_by_id, id), files, client, "Finding sequences")
    pieces = pl.concat(
        [rows.with_columns(file=number) for number, rows in enumerate(counted)], how="vertical_relaxed"
    )
    sequences = pieces.group_by("id", maintain_order=True).agg(pl.sum("rows"), "file", home=pl.first("file"))
    most_rows = CELLS_A_PART // (len(keywords["features"]) + 16)
    batches = []
    for own in sequences.partition_by("home"):
        for start, stop in runs_of(offsets_of(own["rows"].to_numpy()), most_rows):
            run = own[start:stop]
            numbers = sorted({number for listed in run["file"].to_list() for number in listed})
            batches.append(
                _SequenceBatch(tuple(files[number] for number in numbers), run["id"].alias(id), keywords)
            )
    return batches


def _rows_by_id(id: str, file: Path) -> pl.DataFrame:
    table = read_rows([file], columns=[id])
    ids = table.frame.to_series().alias("id")
    if ids.null_count():
        raise DataError(f"{table.place(ids.is_null().arg_true()[0])}: the id {id!r} is missing. Fill it in.")
    return ids.to_frame().group_by("id", maintain_order=True).len("rows").cast({"rows": pl.Int64})


def _index(batch: _SequenceBatch) -> tuple[pl.Series, np.ndarray, pl.DataFrame | None]:
    X, y = batch.read()
    return X.id_column, X.lengths, y
