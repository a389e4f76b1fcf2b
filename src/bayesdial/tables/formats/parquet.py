"""Parquet files, whether they are read whole or stay on disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from bayesdial.errors import warn
from bayesdial.tables.columns.saved_index import row_counters
from bayesdial.tables.formats.file_format import FileFormat, FileOptions, damaged
from bayesdial.tables.table import POLARS_ERRORS, Table, listing

# Without this, polars panics on any file that has an INTERVAL column. With it, the other columns can be read.
os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
if "reload_env_vars" in dir(pl.Config):
    pl.Config.reload_env_vars()

_INTERVAL_FIELDS = ["months", "days", "nanoseconds"]
_MARK = b"PAR1"


def _is_parquet(data: bytes) -> bool:
    # A CSV file may start with a column named PAR1. A file that was cut short has lost its closing mark,
    # but the header of its first page shows what it is.
    return data.startswith(_MARK + b"\x15") or (data.startswith(_MARK) and data.endswith(_MARK))


def scan(file: Path | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False)


def unread_columns(schema: pl.Schema, source: str) -> list[str]:
    """The columns to drop: a saved row counter and, with a warning, intervals."""
    intervals = [
        name
        for name, dtype in schema.items()
        if isinstance(dtype, pl.Struct) and [field.name for field in dtype.fields] == _INTERVAL_FIELDS
    ]
    if intervals:
        warn(
            f"{source}: columns of the type INTERVAL cannot be read, and are left out: {listing(intervals)}. "
            "To use one, save it as a number of seconds."
        )
    return [*row_counters(schema), *intervals]


@contextmanager
def damage_named(source: str) -> Iterator[None]:
    """Turn a failure to read a file into a `DataError` that names it."""
    try:
        yield
    except (*POLARS_ERRORS, OSError) as error:
        raise damaged(source, error) from error


def _read(data: bytes, source: str, options: FileOptions) -> Table:
    with damage_named(source):
        rows = scan(data)
        frame = rows.drop(unread_columns(rows.collect_schema(), source)).collect()
    return Table(frame, source, notes=("Parquet",))


FORMAT = FileFormat(suffixes=("parquet", "pq", "parq"), recognises=_is_parquet, read=_read)
