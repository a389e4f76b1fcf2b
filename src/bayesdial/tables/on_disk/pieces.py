"""A table that stays in its Parquet parts, cut into runs of rows that each fit in memory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.runtime.workers import map_parts
from bayesdial.tables.limits import check_columns
from bayesdial.tables.on_disk.parts import (
    damage_named,
    parquet_parts,
    parts_to_leave_on_disk,
    scan_part,
)
from bayesdial.tables.parts import joined
from bayesdial.tables.sources import display_name
from bayesdial.tables.table import Table, check_names

# Larger pieces leave holes in the memory of threads; on Dask, smaller ones would swamp the scheduler.
CELLS_A_PIECE, _DASK_FACTOR = 2**19, 8
_FEWEST_ROWS_A_PIECE = 2**12


@dataclass(frozen=True, eq=False)
class Piece:
    """A run of one file's rows. It is small to send, and can be read wherever the file can."""

    file: Path
    start: int  # in the file
    n_rows: int
    first: int  # in the whole table
    schema: pl.Schema  # of the whole table

    @property
    def header(self) -> Table:
        return Table(pl.DataFrame(schema=self.schema), display_name(self.file))

    def read(self, columns: Sequence[str] | None = None) -> Table:
        """Read these columns or all, with the names and the types that they have in the whole table."""
        names = list(columns or self.schema)
        with damage_named(self.file):
            scan = scan_part(self.file)
            own = Table(pl.DataFrame(schema=scan.collect_schema()), display_name(self.file))
            wanted = [pl.col(own.column_name(name)).cast(self.schema[name]).alias(name) for name in names]
            frame = scan.slice(self.start, self.n_rows).select(wanted).collect()
        if frame.height != self.n_rows:
            raise DataError(f"{own.source} changed while it was in use. Run again when it is complete.")
        return Table(frame, own.source, locate=self.place)

    def place(self, row: int) -> str:
        return f"{display_name(self.file)}, data row {self.start + row + 1}"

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
    if client is None and not parts_to_leave_on_disk(os.fspath(source)):
        return None
    return _opened(parquet_parts(source), display_name(Path(source)), client)


def _opened(files: Sequence[Path], source: str, client: Any) -> TableOnDisk:
    footers = list(map_parts(_footer, files, client, "Opening parts"))
    top = os.path.commonpath([file.parent for file in files])
    names = [display_name(file.relative_to(top)) for file in files]
    # A blank row stands for each part, so that their columns are matched as they would be in memory.
    blanks = [
        Table(pl.DataFrame(schema=schema).clear(min(n_rows, 1)), name)
        for (schema, n_rows), name in zip(footers, names, strict=True)
    ]
    header = joined(blanks, names, source).frame.clear()
    check_columns(header.width, source)
    check_names(header.columns, source)
    cells = CELLS_A_PIECE * (1 if client is None else _DASK_FACTOR)
    most = max(cells // max(header.width, 1), _FEWEST_ROWS_A_PIECE)
    pieces, first, schema = [], 0, header.schema
    for file, (_, n_rows) in zip(files, footers, strict=True):
        for start in range(0, n_rows, most):
            pieces.append(Piece(file, start, min(most, n_rows - start), first + start, schema))
        first += n_rows
    if not pieces:
        raise DataError(f"{source} is empty: it has no data rows. Give a table with at least one row.")
    return TableOnDisk(Table(header, source), pieces)


def _footer(file: Path) -> tuple[pl.Schema, int]:
    with damage_named(file):
        scan = scan_part(file)
        return scan.collect_schema(), scan.select(pl.len()).collect().item()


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
