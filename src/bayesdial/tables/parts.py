"""One table from the parts in a folder, a glob or a list."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.common_types import StoredColumn, conversions
from bayesdial.tables.table import Names, Table, listing


class StoredPart(NamedTuple):
    """One part of a table, in memory or on disk, with its own names and types."""

    source: str
    schema: pl.Schema
    rows: pl.LazyFrame


def joined(tables: Sequence[Table], source: str) -> Table:
    """Stack tables that have the same columns, in any order and letter case. Each lists its `parts`."""
    kept = parts_with_rows([table.source for table in tables], [table.frame.height for table in tables])
    tables = [tables[i] for i in kept]
    parts = tuple(part for table in tables for part in table.parts)
    selections = alignment([StoredPart(t.source, t.frame.schema, t.frame.lazy()) for t in tables])
    frames = [
        table.frame if selection is None else table.frame.select(selection)
        for table, selection in zip(tables, selections, strict=True)
    ]
    frame = pl.concat(frames, rechunk=len(frames) > 8)
    starts = np.cumsum([0] + [part.height for part in frames])

    def locate(row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        return tables[part].place(row - int(starts[part]))

    return replace(
        tables[0],
        frame=frame,
        source=source,
        locate=locate,
        text_of=None,
        verbatim=frozenset(),
        parts=parts,
        doubts={name: doubt for table in reversed(tables) for name, doubt in table.doubts.items()},
        notes=(f"{len(parts):,} parts", *tables[0].notes),
    )


def parts_with_rows(sources: Sequence[str], heights: Sequence[int]) -> list[int]:
    """The positions of the parts that have rows, with a warning of the others; if none has, the first."""
    kept = [position for position, height in enumerate(heights) if height]
    empty = [source for source, height in zip(sources, heights, strict=True) if not height]
    if kept and empty:
        warn(f"These files have no data rows, and are left out: {listing(empty)}.")
    return kept or [0]


def alignment(parts: Sequence[StoredPart]) -> list[list[pl.Expr] | None]:
    """For each part, what to select so that all have the first one's columns, each in one type.

    None stands for a part that can stay as it is.
    """
    first = parts[0]
    if all(part.schema == first.schema for part in parts):
        return [None] * len(parts)
    spellings = [_own_names(part, first) for part in parts]
    by_column = []
    for name, own_names in zip(first.schema, zip(*spellings, strict=True), strict=True):
        stored = [
            StoredColumn(part.source, own, part.schema[own], part.rows.select(own))
            for part, own in zip(parts, own_names, strict=True)
        ]
        by_column.append(conversions(name, stored))
    return [list(selection) for selection in zip(*by_column, strict=True)]


def _own_names(part: StoredPart, first: StoredPart) -> list[str]:
    """How a part spells each of the first part's columns."""
    for one, other in ((first, part), (part, first)):
        names = Names(other.schema, other.source)
        lacking = [name for name in one.schema if names.find(name) is None]
        if lacking:
            raise DataError(
                f"{other.source} lacks columns that {one.source} has: {listing(lacking)}. Give every file "
                "the same columns, or choose the files that belong together with a glob such as 'part*.csv'."
            )
    names = Names(part.schema, part.source)
    return [names.find(name) or name for name in first.schema]
