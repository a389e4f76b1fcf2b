"""A table that stays in its Parquet parts, cut into runs of rows that each fit in memory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.runtime.workers import map_parts
from bayesdial.tables.on_disk.parts import ParquetPart, is_too_large_to_read, open_parts
from bayesdial.tables.table import Table

# Larger pieces leave holes in the memory of threads; on Dask, smaller ones would swamp the scheduler.
CELLS_A_PIECE, _DASK_FACTOR = 2**19, 8
_FEWEST_ROWS_A_PIECE = 2**12


@dataclass(frozen=True, eq=False)
class Piece:
    """A run of one file's rows. It is small to send, and can be read wherever the file can."""

    part: ParquetPart
    start: int  # in the file
    n_rows: int
    first: int  # in the whole table
    schema: pl.Schema  # of the whole table

    @property
    def header(self) -> Table:
        return Table(pl.DataFrame(schema=self.schema), self.part.source)

    def read(self, columns: Sequence[str] | None = None) -> Table:
        """Read these columns or all, with the names and the types that they have in the whole table."""
        names = list(columns or self.schema)
        frame = self.part.collect(lambda rows: rows.slice(self.start, self.n_rows).select(names))
        return Table(frame, self.part.source, locate=self.place)

    def place(self, row: int) -> str:
        return self.part.place(self.start + row)

    def own(self, positions: np.ndarray) -> np.ndarray:
        """Of the sorted `positions` (n,) in the whole table, those in this piece, counted from its start."""
        start, stop = np.searchsorted(positions, [self.first, self.first + self.n_rows])
        return np.asarray(positions[start:stop] - self.first)


@dataclass(frozen=True, eq=False)
class TableOnDisk:
    """A table in Parquet parts, to be read a piece at a time."""

    header: Table  # the columns, with no rows
    pieces: Sequence[Piece]

    @property
    def n_rows(self) -> int:
        return self.pieces[-1].first + self.pieces[-1].n_rows

    def place(self, row: int) -> str:
        piece = next(piece for piece in reversed(self.pieces) if piece.first <= row)
        return piece.place(row - piece.first)

    def sample(self, size: int, seed: int, client: Any = None) -> Table:
        """Return about `size` seeded rows. A column is empty in them only if it is in the whole table."""
        positions = sample_positions(self.n_rows, size, seed)
        wanted = [(piece, piece.own(positions)) for piece in self.pieces]
        frames = list(map_parts(_rows_and_rare_values, wanted, client, "Sampling rows"))
        return Table(pl.concat(frames, rechunk=True), self.header.source)


def sample_positions(n_rows: int, size: int, seed: int) -> np.ndarray:
    """Sorted positions of at most `size` rows, in memory that does not grow with the table."""
    return np.sort(np.random.default_rng(seed).choice(n_rows, min(size, n_rows), replace=False))


def left_on_disk(source: Any, client: Any = None) -> TableOnDisk | None:
    """Open Parquet parts that are too large to read at once, or are for a Dask client; else return None."""
    if isinstance(source, TableOnDisk):
        return source
    if not isinstance(source, str | os.PathLike):
        if client is not None:
            raise DataError(
                "Dask workers read the data themselves. Save it as Parquet files that they can see, and "
                "give the folder or a glob."
            )
        return None
    if client is None and not is_too_large_to_read(source):
        return None
    header, parts = open_parts(source, client)
    cells = CELLS_A_PIECE * (1 if client is None else _DASK_FACTOR)
    most = max(cells // max(header.frame.width, 1), _FEWEST_ROWS_A_PIECE)
    pieces, first, schema = [], 0, header.frame.schema
    for part in parts:
        for start in range(0, part.n_rows, most):
            pieces.append(Piece(part, start, min(most, part.n_rows - start), first + start, schema))
        first += part.n_rows
    return TableOnDisk(header, pieces)


def _rows_and_rare_values(wanted: tuple[Piece, np.ndarray]) -> pl.DataFrame:
    """A piece's wanted rows and, for each column that is empty in them, its first row with a value."""
    piece, rows = wanted
    frame = piece.read().frame
    unseen = [series for series in frame if not series.gather(rows).count()]
    firsts = [row for series in unseen for row in series.is_not_null().arg_true()[:1]]
    # Gathered text still holds on to the whole piece, until it is written out.
    taken = frame[np.union1d(rows, np.array(firsts, dtype=np.int64))]
    written = taken.write_ipc(None, compat_level=pl.CompatLevel.oldest())
    return pl.read_ipc(written.getvalue()).cast(piece.schema)
