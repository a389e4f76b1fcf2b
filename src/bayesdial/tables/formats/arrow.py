"""Arrow files, also known as Feather."""

import io

import polars as pl

from bayesdial.tables.formats.file_format import FileFormat, FileOptions, damaged
from bayesdial.tables.table import POLARS_ERRORS, Table


def _is_arrow(data: bytes) -> bool:
    return data.startswith(b"ARROW1\0")


def _read(data: bytes, source: str, options: FileOptions) -> Table:
    try:
        return Table(pl.read_ipc(io.BytesIO(data)), source, notes=("Arrow",))
    except (*POLARS_ERRORS, OSError) as error:
        raise damaged(source, error) from error


FORMAT = FileFormat(suffixes=("arrow", "feather"), recognises=_is_arrow, read=_read)
