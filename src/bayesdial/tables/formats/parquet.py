"""Parquet files, whether they are read whole or stay on disk."""

import base64
import binascii
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from bayesdial.tables.columns import arrow_types
from bayesdial.tables.columns.saved_index import row_counters
from bayesdial.tables.formats.file_format import FileFormat, FileOptions, damaged
from bayesdial.tables.table import POLARS_ERRORS, Table

_MARK = b"PAR1"


def _is_parquet(data: bytes) -> bool:
    # A CSV file may start with a column named PAR1. A file that was cut short has lost its closing mark,
    # but the header of its first page shows what it is.
    return data.startswith(_MARK + b"\x15") or (data.startswith(_MARK) and data.endswith(_MARK))


def scan(file: Path | bytes) -> pl.LazyFrame:
    metadata = pl.read_parquet_metadata(io.BytesIO(file) if isinstance(file, bytes) else file)
    arrow_types.admit_offsets(base64.b64decode(metadata.get("ARROW:schema", "")))
    arrow_types.admit_intervals()
    return arrow_types.offsets_as_text(pl.scan_parquet(file, glob=False, hive_partitioning=False))


def unread_columns(schema: pl.Schema, source: str) -> list[str]:
    """The columns to drop: a saved row counter and, with a warning, intervals."""
    return [*row_counters(schema), *arrow_types.interval_columns(schema, source)]


@contextmanager
def damage_named(source: str) -> Iterator[None]:
    """Turn a failure to read a file into a `DataError` that names it."""
    try:
        yield
    except (*POLARS_ERRORS, OSError, binascii.Error) as error:
        raise damaged(source, error) from error


def _read(data: bytes, source: str, options: FileOptions) -> Table:
    with damage_named(source):
        rows = scan(data)
        frame = rows.drop(unread_columns(rows.collect_schema(), source)).collect()
    return Table(frame, source, notes=("Parquet",))


FORMAT = FileFormat(suffixes=("parquet", "pq", "parq"), recognises=_is_parquet, read=_read)
