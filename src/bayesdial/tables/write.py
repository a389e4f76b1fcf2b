"""Write a table as CSV or Parquet."""

import gzip
import os
import sys
from pathlib import Path

import polars as pl

from bayesdial.atomic import atomic_path
from bayesdial.errors import DataError
from bayesdial.tables.formulas import escaped

_NOT_WRITTEN = (".xlsx", ".xls", ".xlsm", ".xlsb", ".ods", ".zip", ".bz2", ".xz")


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """Write Parquet, Arrow, TSV or CSV (perhaps gzipped) by the path's suffix, whole or not at all.

    With no path, or "-", print CSV. No text in a CSV or TSV file can act as a spreadsheet formula.
    """
    if path is None or os.fspath(path) == "-":
        _print(_for_text(frame).write_csv())
        return
    name = Path(path).name.lower()
    if name.endswith(_NOT_WRITTEN):
        raise DataError(f"Cannot write {path} in that format. Name a .csv, .csv.gz, .tsv or .parquet file.")
    separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    with atomic_path(path) as scratch, scratch.open("wb") as stream:
        if name.endswith((".parquet", ".pq")):
            frame.write_parquet(stream)
        elif name.endswith((".arrow", ".feather")):
            frame.write_ipc(stream)
        elif name.endswith(".gz"):
            text = _for_text(frame).write_csv(separator=separator)
            stream.write(gzip.compress(text.encode(), compresslevel=6, mtime=0))
        else:
            _for_text(frame).write_csv(stream, separator=separator)


def _print(text: str) -> None:
    """Print UTF-8 whatever the locale, as a file would hold it."""
    if not hasattr(sys.stdout, "buffer"):
        sys.stdout.write(text)
        return
    if sys.stdout.isatty():
        controls = {*range(32), *range(127, 160)} - {9, 10}
        text = text.translate({code: f"\\x{code:02x}" for code in controls})
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _for_text(frame: pl.DataFrame) -> pl.DataFrame:
    names = escaped(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame([_cells(column).alias(name) for column, name in zip(frame, names, strict=True)])


def _cells(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise DataError(f"The column {column.name!r} holds {column.dtype}, which CSV cannot. Write Parquet.")
    if column.dtype == pl.Duration:
        column = column.dt.to_string("iso")
    return escaped(column.cast(pl.String)) if column.dtype in (pl.String, pl.Categorical, pl.Enum) else column
