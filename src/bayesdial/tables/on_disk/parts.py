"""Open Parquet parts as one table, from their footers. Their rows stay on disk until they are asked for."""

import os
import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import polars as pl

from bayesdial.errors import DataError
from bayesdial.runtime.workers import map_parts
from bayesdial.tables.formats import parquet
from bayesdial.tables.limits import check_columns
from bayesdial.tables.partitions import partition_keys, with_keys
from bayesdial.tables.parts import StoredPart, alignment, parts_with_rows
from bayesdial.tables.sources import display_name, is_parquet_part, list_parts, parts_root, without_file
from bayesdial.tables.table import Table, check_names

CELLS_READ_AT_ONCE = 2**25
ROW_NUMBER = "\0row"


class _FileState(NamedTuple):
    """Tells whether a file has been written again. Copies on two machines differ in their times."""

    size: int
    modified: int
    machine: str

    @classmethod
    def of(cls, file: Path) -> Self:
        status = file.stat()
        return cls(status.st_size, status.st_mtime_ns, platform.node())

    def still_holds(self, file: Path) -> bool:
        try:
            now = self.of(file)
        except OSError:
            return False
        return now.size == self.size and (now.modified == self.modified or now.machine != self.machine)


@dataclass(frozen=True, eq=False)
class ParquetPart:
    """One file of a table. It is small to send, and can be read wherever the file can.

    Attributes:
        source: Its name in messages.
        unread: Its columns that are no part of the table.
        keys: The columns that the names of its folders add, with one value each.
        selection: What gives its columns the names and types of the whole table, if they need it.
    """

    file: Path
    source: str
    n_rows: int
    state: _FileState
    unread: Sequence[str] = ()
    keys: Sequence[pl.Series] = ()
    selection: Sequence[pl.Expr] | None = None

    def scan(self) -> pl.LazyFrame:
        rows = with_keys(parquet.scan(self.file).drop(self.unread), self.keys)
        return rows if self.selection is None else rows.select(self.selection)

    def collect(self, query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.DataFrame:
        """Run a query on the rows, which must be those that the file had when it was opened."""
        try:
            with parquet.damage_named(self.source):
                return query(self.scan()).collect()
        finally:
            self.check_unchanged()

    def check_unchanged(self) -> None:
        if not self.state.still_holds(self.file):
            raise DataError(
                f"{self.source} changed while it was in use. Open the data again when it is complete."
            )

    def place(self, row: int) -> str:
        return f"{self.source}, data row {row + 1}"


def are_parquet(source: str | os.PathLike[str], without: Any = None) -> bool:
    return all(map(is_parquet_part, without_file(list_parts(source), without)))


def is_too_large_to_read(source: str | os.PathLike[str], without: Any = None) -> bool:
    """Is this a folder or glob of Parquet parts that should stay on disk?"""
    files = without_file(list_parts(source), without)
    if files == [Path(source)] or not all(map(is_parquet_part, files)):
        return False
    footers = (_footer((file, display_name(file))) for file in files)
    return sum(part.n_rows * len(schema) for part, schema in footers) > CELLS_READ_AT_ONCE


def open_parts(
    source: str | os.PathLike[str], client: Any = None, without: Any = None
) -> tuple[Table, list[ParquetPart]]:
    """The columns of a folder or glob, with no rows, and its parts. They are matched as in `read_table`."""
    files, name = without_file(list_parts(source), without), display_name(Path(source))
    for file in files:
        if not is_parquet_part(file):
            raise DataError(
                f"{display_name(file)} is not a Parquet file. Only Parquet can stay on disk: convert it."
            )
    named = [(file.absolute(), display_name(file)) for file in files]
    footers = map_parts(_footer, named, client, "Opening parts")
    parts, schemas = [], []
    for (part, schema), keys in zip(footers, partition_keys(files, parts_root(source)), strict=True):
        unread = parquet.unread_columns(schema, part.source)
        parts.append(replace(part, unread=unread, keys=keys))
        schemas.append(with_keys(pl.DataFrame(schema=schema).drop(unread), keys).schema)
    kept = parts_with_rows([part.source for part in parts], [part.n_rows for part in parts])
    with parquet.damage_named(name):
        selections = alignment([StoredPart(parts[i].source, schemas[i], parts[i].scan()) for i in kept])
    parts = [replace(parts[i], selection=selection) for i, selection in zip(kept, selections, strict=True)]
    header = parts[0].collect(lambda rows: rows.head(0))
    check_columns(header.width, name)
    check_names(header.columns, name)
    if not parts[0].n_rows:
        raise DataError(f"{name} is empty: it has no data rows. Give a table with at least one row.")
    return Table(header, name), parts


def _footer(named_file: tuple[Path, str]) -> tuple[ParquetPart, pl.Schema]:
    file, name = named_file
    with parquet.damage_named(name):
        state, rows = _FileState.of(file), parquet.scan(file)
        return ParquetPart(file, name, rows.select(pl.len()).collect().item(), state), rows.collect_schema()


@dataclass(frozen=True, eq=False)
class PartRows:
    """A part's rows from `start` up to `stop`: all, or those that meet a condition.

    The condition may use the column `ROW_NUMBER`. The rest of the file is not read.
    """

    part: ParquetPart
    start: int
    stop: int
    condition: pl.Expr | None = None

    def read(self) -> pl.DataFrame:
        if self.condition is not None and ROW_NUMBER in self.condition.meta.root_names():
            return self.part.collect(lambda rows: self._chosen(rows, numbered=True).drop(ROW_NUMBER))
        return self.part.collect(lambda rows: self._chosen(rows, numbered=False))

    def place(self, row: int) -> str:
        """Only an error needs a row's place in its file, so only then is it looked up."""
        numbers = self._chosen(self.part.scan(), numbered=True).select(ROW_NUMBER)
        return self.part.place(numbers.collect().item(row, 0))

    def _chosen(self, rows: pl.LazyFrame, numbered: bool) -> pl.LazyFrame:
        rows = rows.slice(self.start, self.stop - self.start)
        if numbered:
            rows = rows.with_row_index(ROW_NUMBER, self.start)
        return rows if self.condition is None else rows.filter(self.condition)


def read_rows(wanted: Sequence[PartRows], source: str) -> Table:
    """Stack the rows that are wanted of some parts."""
    frames = [rows.read() for rows in wanted]
    heights = [frame.height for frame in frames]

    def locate(row: int) -> str:
        for rows, height in zip(wanted, heights, strict=True):
            if row < height:
                return rows.place(row)
            row -= height
        return source

    sizes = tuple((rows.part.source, height) for rows, height in zip(wanted, heights, strict=True))
    return Table(pl.concat(frames, rechunk=len(frames) > 8), source, locate=locate, parts=sizes)
