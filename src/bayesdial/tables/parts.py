"""One table from the parts in a folder, a glob or a list."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from bayesdial.errors import DataError, cause_of, warn
from bayesdial.tables.table import Table, listing


def joined(tables: Sequence[Table], names: Sequence[str], source: str) -> Table:
    """Stack tables that have the same columns, in any order and letter case."""
    empty = [table.source for table in tables if table.frame.is_empty()]
    if empty and len(empty) < len(tables):
        warn(f"These files have no data rows, and are left out: {listing(empty)}.")
        names = [name for name, table in zip(names, tables, strict=True) if table.frame.height]
        tables = [table for table in tables if table.frame.height]
    frames = [_aligned(table, tables[0]) for table in tables]
    try:
        frame = pl.concat(frames, how="vertical_relaxed", rechunk=len(frames) > 8)
    except pl.exceptions.PolarsError as error:
        raise DataError(
            f"The parts of {source} hold different types in one column ({cause_of(error)}). Save them alike."
        ) from error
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
        parts=tuple((name, part.height) for name, part in zip(names, frames, strict=True)),
        notes=(f"{len(tables):,} parts", *tables[0].notes),
    )


def _aligned(table: Table, first: Table) -> pl.DataFrame:
    if table.frame.columns == first.frame.columns:
        return table.frame
    for one, other in ((first, table), (table, first)):
        lacking = [name for name in one.frame.columns if other.find_column(name) is None]
        if lacking:
            raise DataError(
                f"{other.source} lacks columns that {one.source} has: {listing(lacking)}. Give every file "
                "the same columns, or choose the files that belong together with a glob such as 'part*.csv'."
            )
    return pl.DataFrame([table.frame[table.column_name(name)].alias(name) for name in first.frame.columns])
