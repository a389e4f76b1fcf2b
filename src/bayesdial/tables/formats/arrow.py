"""Arrow files, also known as Feather."""

import io

import polars as pl

from bayesdial.tables.columns import arrow_types
from bayesdial.tables.columns.saved_index import row_counters
from bayesdial.tables.formats.file_format import FileFormat, FileOptions, damaged
from bayesdial.tables.table import POLARS_ERRORS, Table


def _is_arrow(data: bytes) -> bool:
    return data.startswith(b"ARROW1\0")


def _read(data: bytes, source: str, options: FileOptions) -> Table:
    # The file starts with its schema, whose length follows the marks.
    arrow_types.admit_offsets(data[: 16 + int.from_bytes(data[12:16], "little")])
    arrow_types.admit_intervals()
    try:
        frame = arrow_types.offsets_as_text(pl.read_ipc(io.BytesIO(data)).lazy()).collect()
    except (*POLARS_ERRORS, OSError) as error:
        raise damaged(source, error) from error
    unread = [*row_counters(frame.schema), *arrow_types.interval_columns(frame.schema, source)]
    return Table(frame.drop(unread), source, notes=("Arrow",))


FORMAT = FileFormat(suffixes=("arrow", "feather"), recognises=_is_arrow, read=_read)
