"""Reading a sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from typing import Any

import polars as pl

from bayesdial.errors import DataError, cause_of, warn
from bayesdial.tables.formats.body import data_rows
from bayesdial.tables.formats.header import column_names, find_header
from bayesdial.tables.limits import MOST_FILLED_IN_CELLS, unpacking_limit
from bayesdial.tables.table import Names, Table, listing

WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SAMPLE_ROWS = 120


def read_sheet(data: bytes, source: str, sheet: str | None) -> Table:
    """Return a sheet's cells as text, so that they are typed as those of a CSV file are."""
    import fastexcel

    try:
        _check_size(data, source)
        book = fastexcel.read_excel(data)
        name = _choose_sheet(book, source, sheet)
        cells = _cells(book, name)
    except DataError:
        raise
    except BaseException as error:
        # A panic in the parser is no Exception.
        if isinstance(error, KeyboardInterrupt | SystemExit | MemoryError):
            raise
        raise DataError(
            f"{source} is not a workbook that we can read ({cause_of(error)}). "
            "Save it again, with no password."
        ) from error
    first_rows = [[cell or "" for cell in row] for row in cells.head(_SAMPLE_ROWS).rows()]
    at = find_header(first_rows, source)
    body = cells.slice(at + 1)
    body.columns = column_names(first_rows[at], source)
    frame, kept = data_rows(body, source, lambda row: f"sheet row {at + row + 2}")

    def locate(row: int) -> str:
        return f"{source}, data row {row + 1} (sheet row {at + 2 + (row if kept is None else kept[row])})"

    return Table(frame, source, locate, notes=(f"sheet {name!r}", *[f"header on row {at + 1}"] * bool(at)))


def _choose_sheet(book: Any, source: str, wanted: str | None) -> str:
    names: list[str] = book.sheet_names
    if wanted is not None:
        found = Names(names, source).find(wanted)
        if found is None:
            raise DataError(f"{source} has no sheet {wanted!r}. Use one of: {listing(names)}.")
        return found
    if len(names) > 1:
        sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in names]
        # A sheet with a single column is more likely a cover note than the data.
        shown = [sheet for sheet in sheets if sheet.width and sheet.visible == "visible"]
        names = [sheet.name for sheet in [s for s in shown if s.width > 1] or shown or sheets[:1]]
    if len(names) > 1:
        warn(f"{source} has the sheets {listing(names)}. The first is read; choose another with --sheet.")
    return names[0]


def _cells(book: Any, name: str) -> pl.DataFrame:
    texts, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float")
    )
    # The text of a number is rounded to nine decimals.
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(rounded, text))
    return pl.DataFrame(columns)


def _check_size(data: bytes, source: str) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away could exhaust memory."""
    if not data.startswith(WORKBOOK_MARKS[0]):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    limit = unpacking_limit(len(data))
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise DataError(
            f"{source} unpacks to more than the limit of {limit / 2**20:,.0f} MB. Save it as CSV."
        )
    for member in archive.namelist():
        with archive.open(member) as stream:
            extent = re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', stream.read(4096))
        if extent:
            width = sum((letter - 64) * 26**power for power, letter in enumerate(extent[1][::-1]))
            if width * int(extent[2]) > MOST_FILLED_IN_CELLS // 5:
                raise DataError(
                    f"{source} has a sheet that reaches the cell {extent[1].decode()}{int(extent[2])}, past "
                    f"the limit of {MOST_FILLED_IN_CELLS // 5:,} cells. "
                    "Delete stray cells, or save it as CSV."
                )
