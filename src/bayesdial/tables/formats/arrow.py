"""Arrow files, also known as Feather."""

import io

import polars as pl

from bayesdial.tables.columns.saved_index import row_counters
from bayesdial.tables.formats.file_format import FileFormat, FileOptions, damaged
from bayesdial.tables.table import POLARS_ERRORS, Table


def _is_arrow(data: bytes) -> bool:
    return data.startswith(b"ARROW1\0")


def _read(data: bytes, source: str, options: FileOptions) -> Table:
    try:
        frame = pl.read_ipc(io.BytesIO(data))
    except (*POLARS_ERRORS, OSError) as error:
        raise damaged(source, error) from error
    return Table(frame.drop(row_counters(frame.schema)), source, notes=("Arrow",))


FORMAT = FileFormat(suffixes=("arrow", "feather"), recognises=_is_arrow, read=_read)
