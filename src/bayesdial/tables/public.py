"""`bayesdial.read_table`: the reader of tables, as users call it."""

from typing import Any

import polars as pl

from bayesdial.errors import warn
from bayesdial.tables import read
from bayesdial.tables.missing_codes import check_code_columns, declared_codes, without_codes
from bayesdial.tables.suspected_codes import question_codes


def read_table(
    source: Any,
    *,
    na: Any = None,
    separator: str | None = None,
    header: str | int = "auto",
    encoding: str | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """Read a table as people and instruments keep it. The format is told from the content.

    Args:
        source: A file, which may be compressed; a folder, glob or list of parts; an open file, or "-"
            for standard input; a frame, a 2-D array or a dict of columns.
        na: Codes for a missing value: a list for all columns, such as `["M", -9999]`, or a dict that gives
            the list of each column. Its key "*" stands for all columns.
        separator: The character between cells, or "tab" or "space". By default it is detected.
        header: The line with the column names, counted from 1. "auto" looks for it, and with "none" the
            columns are called column_1, column_2 and so on.
        encoding: The encoding of text, such as "cp1250". By default UTF-8, UTF-16 or Windows-1252.
        sheet: The sheet of a workbook, or the data frame of an R file; by default the first.

    Raises:
        DataError: With the place, the cause and the remedy.
    """
    codes = declared_codes(na)
    table = read.read_table(source, sheet=sheet, encoding=encoding, separator=separator, header=header)
    check_code_columns(codes, table)
    table = without_codes(table, codes)
    for column in table.frame:
        if not question_codes(column, table.place) and column.name in table.doubts:
            warn(table.doubts[column.name])
    return table.frame
