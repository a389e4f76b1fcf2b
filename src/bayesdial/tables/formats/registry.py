"""The file formats that can be read."""

from bayesdial.tables.formats import (
    arrow,
    delimited,
    excel,
    instruments,
    parquet,
    refused,
    statistical,
    ts,
    xes,
)
from bayesdial.tables.formats.file_format import FileFormat

# The first that recognises a file reads it. Delimited text takes whatever is left, so it stays last.
FORMATS: list[FileFormat] = [
    excel.FORMAT,
    parquet.FORMAT,
    arrow.FORMAT,
    statistical.SPSS_STATA_SAS,
    statistical.R_DATA,
    xes.FORMAT,
    ts.FORMAT,
    instruments.TOA5,
    instruments.XVG,
    refused.FORMAT,
    delimited.FORMAT,
]


def format_of(data: bytes) -> FileFormat:
    return next(file_format for file_format in FORMATS if file_format.recognises(data))


def table_suffixes() -> tuple[str, ...]:
    return tuple(suffix for file_format in FORMATS for suffix in file_format.suffixes)
