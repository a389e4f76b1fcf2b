"""Durations and times of day in a spreadsheet, which stores them as it stores dates: in days."""

import io
import re
import zipfile
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from fastexcel import ExcelReader

# What a duration looks like as a date, in a workbook that counts from 1900 or from 1904.
_EARLY_DATE = "^(1899-12-3|19[0-9]{2}-[0-9]{2}-[0-9])[0-9] [0-9]{2}:"
_DAY = 86_400_000  # in milliseconds
_OPEN_DOCUMENT_TIME = re.compile(
    rb'office:value-type="time"([^<>]*?)office:time-value="(-?)PT([0-9]+)H([0-9]{2})M([0-9.]+)S"'
)


def with_durations(texts: pl.DataFrame, book: "ExcelReader", sheet: str) -> pl.DataFrame:
    """Respell as 1680:00:00 the cells of a sheet that came as early dates, and are lengths of time."""
    early = {column.name: column.str.contains(_EARLY_DATE).arg_true() for column in texts}
    first_rows = {name: rows[0] for name, rows in early.items() if len(rows)}
    if not first_rows:
        return texts
    lengths = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="duration").to_polars()
    # Only a cell's format tells 70 days from 10 March 1900, and it shows in the type that is inferred.
    formats = {
        row: book.load_sheet(sheet, header_row=None, skip_rows=row, n_rows=1).to_polars().schema
        for row in set(first_rows.values())
    }
    respelled = []
    for name, row in first_rows.items():
        milliseconds = lengths[name].dt.total_milliseconds()
        are_clock_times = (milliseconds < _DAY).any() and (milliseconds < 366 * _DAY).all()
        if are_clock_times or formats[row].get(name) == pl.Duration:
            respelled.append(_spelled(milliseconds).fill_null(texts[name]).alias(name))
    return texts.with_columns(respelled)


def _spelled(milliseconds: pl.Series) -> pl.Series:
    size, sign = milliseconds.abs(), pl.when(milliseconds < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    fields = ((size // 3_600_000, 2), (size // 60_000 % 60, 2), (size // 1000 % 60, 2), (size % 1000, 3))
    padded = [pl.lit(field.cast(pl.String).str.zfill(width)) for field, width in fields]
    return pl.select(pl.format("{}{}:{}:{}.{}", sign, *padded).str.strip_suffix(".000")).to_series()


def open_document_times_as_text(data: bytes) -> bytes:
    """Rewrite the times of an OpenDocument workbook as text: the parser drops those of a day or more."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return data
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "content.xml" not in archive.namelist():
        return data
    as_text = rb'office:value-type="string"\1office:string-value="\2\3:\4:\5"'
    content, count = _OPEN_DOCUMENT_TIME.subn(as_text, archive.read("content.xml"))
    if not count:
        return data
    rewritten = io.BytesIO()
    with zipfile.ZipFile(rewritten, "w") as copy:
        for member in archive.namelist():
            copy.writestr(member, content if member == "content.xml" else archive.read(member))
    return rewritten.getvalue()
