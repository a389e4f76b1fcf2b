"""Parquet files that are read whole."""

import polars as pl

from bayesdial.tables.formats.file_format import FileFormat, FileOptions, damaged
from bayesdial.tables.table import POLARS_ERRORS, Table

_MARK = b"PAR1"


def _is_parquet(data: bytes) -> bool:
    # A CSV file may start with a column named PAR1. A file that was cut short has lost its closing mark,
    # but the header of its first page shows what it is.
    return data.startswith(_MARK + b"\x15") or (data.startswith(_MARK) and data.endswith(_MARK))


def _read(data: bytes, source: str, options: FileOptions) -> Table:
    try:
        return Table(pl.read_parquet(data), source, notes=("Parquet",))
    except (*POLARS_ERRORS, OSError) as error:
        raise damaged(source, error) from error


FORMAT = FileFormat(suffixes=("parquet", "pq"), recognises=_is_parquet, read=_read)
