"""Write a table as an Excel workbook of one sheet."""

import datetime as dt
import io
import math
import tempfile
from collections.abc import Iterable
from types import ModuleType
from typing import Any, BinaryIO

import polars as pl

from bayesdial.errors import DataError, import_extra

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_575, 16_384, 32_767
_MOST_DIGITS = 15
# Excel has no earlier years, and counts a 29 February 1900 that never was.
_FIRST_DAY = dt.date(1900, 3, 1)
_OPTIONS = {
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "constant_memory": True,
    "use_zip64": True,
}


def import_writer() -> ModuleType:
    return import_extra("xlsxwriter", "formats")


def write_workbook(frames: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    """Write frames with the same columns below one header. Text stays text, never a formula or a link."""
    xlsxwriter = import_writer()
    table = _gathered(frames)
    table = pl.DataFrame([_storable(column) for column in table])
    _check_text_lengths(table)
    # Packed in memory, because a zip file that fails on disk complains again when it is collected.
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch:
        book = xlsxwriter.Workbook(packed, _OPTIONS | {"tmpdir": scratch})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for number, column in enumerate(table):
            shown = _number_format(column)
            width = min(max(len(column.name), len(shown), 10), 40) + 2
            sheet.set_column(number, number, width, book.add_format({"num_format": shown}))
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        for number, row in enumerate(table.iter_rows(), 1):
            sheet.write_row(number, 0, map(_cell, row))
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise OSError(str(error)) from None
    stream.write(packed.getvalue())


def _gathered(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """All rows in one frame. The writer would drop those past Excel's limits without a word."""
    kept, rows = [], 0
    for frame in frames:
        kept.append(frame)
        rows += frame.height
        if rows > MOST_ROWS or frame.width > MOST_COLUMNS:
            excess = f"{MOST_ROWS:,} rows" if rows > MOST_ROWS else f"{MOST_COLUMNS:,} columns"
            raise DataError(
                f"The table has more than the {excess} that fit in an Excel sheet. Write CSV or Parquet."
            )
    return pl.concat(kept, how="vertical_relaxed")


def _check_text_lengths(table: pl.DataFrame) -> None:
    for column in table:
        texts = pl.Series([column.name])
        if column.dtype == pl.String:
            texts = pl.concat([texts, column])
        # Excel counts in UTF-16, where an emoji is two characters.
        lengths = texts.str.len_chars() + texts.str.count_matches(r"[\x{10000}-\x{10FFFF}]")
        if (lengths > MOST_CHARACTERS).any():
            raise DataError(
                f"The column {column.name[:40]!r} has text of more than the {MOST_CHARACTERS:,} characters "
                "that fit in an Excel cell. Write CSV or Parquet."
            )


def _storable(column: pl.Series) -> pl.Series:
    """The column as it is if Excel can hold its values, and else as text."""
    kind = column.dtype
    if kind.is_nested() or kind in (pl.Object, pl.Binary):
        raise DataError(f"The column {column.name!r} holds {kind}, which Excel cannot. Write Parquet.")
    if kind == pl.Float32:
        return column.cast(pl.String).cast(pl.Float64)  # 0.1, and not 0.10000000149
    if kind in (pl.Float64, pl.Boolean):
        return column
    if kind.is_numeric():
        text = column.cast(pl.String)
        return text if (text.str.count_matches("[0-9]") > _MOST_DIGITS).any() else column
    if kind.is_temporal():
        return column if _fits_calendar(column) else column.dt.to_string("iso")
    return column.cast(pl.String)


def _fits_calendar(column: pl.Series) -> bool:
    """Excel's dates have no time zone, and nothing finer than a millisecond."""
    if isinstance(column.dtype, pl.Datetime):
        if column.dtype.time_zone or (column.dt.nanosecond() % 1_000_000 > 0).any():
            return False
    elif column.dtype != pl.Date:
        return False
    return column.cast(pl.Date).is_between(_FIRST_DAY, dt.date.max).all()


def _number_format(column: pl.Series) -> str:
    if column.dtype == pl.Date:
        return "yyyy-mm-dd"
    if column.dtype == pl.Datetime:
        return "yyyy-mm-dd hh:mm:ss.000" if (column.dt.millisecond() > 0).any() else "yyyy-mm-dd hh:mm:ss"
    return "General"


def _cell(value: Any) -> Any:
    """Excel has no NaN and no infinity, so they are spelt as in a CSV file."""
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else str(value)
    return value
