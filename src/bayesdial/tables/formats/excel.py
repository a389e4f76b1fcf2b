"""Reading a sheet of an Excel or OpenDocument workbook."""

from typing import TYPE_CHECKING

import polars as pl

from bayesdial.errors import DataError, cause_of, warn
from bayesdial.tables.formats.file_format import FileFormat, FileOptions
from bayesdial.tables.formats.sheet_size import check_workbook_size
from bayesdial.tables.table import Names, Table, listing
from bayesdial.tables.text.body import data_rows
from bayesdial.tables.text.header import ROWS_SEARCHED, header_and_names
from bayesdial.tables.text.merged_cells import merged_rows
from bayesdial.tables.text.sheet_times import open_document_times_as_text, with_durations

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_ZIP_MARK, _OLD_EXCEL_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def _is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP_MARK, _OLD_EXCEL_MARK))


def _read(data: bytes, source: str, options: FileOptions) -> Table:
    """Return a sheet's cells as text, so that they are typed as those of a CSV file are."""
    import fastexcel

    try:
        if data.startswith(_ZIP_MARK):
            check_workbook_size(data, source)
        book = fastexcel.read_excel(open_document_times_as_text(data))
        name = _choose_sheet(book, source, options.sheet)
        cells = with_durations(_cells(book, name), book, name)
        merged = merged_rows(data, book.sheet_names.index(name))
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
    first_rows = [[cell or "" for cell in row] for row in cells.head(ROWS_SEARCHED).rows()]
    given = options.header - 1 if isinstance(options.header, int) else options.header
    header, names = header_and_names(first_rows, source, given)
    body = cells.slice(header + 1)
    body.columns = names

    def sheet_row(row: int) -> str:
        # A sheet counts from 1, and the body starts one row below the header.
        return f"sheet row {header + 2 + row}"

    frame, kept = data_rows(body, source, sheet_row)

    data_sheet_rows = set(range(body.height) if kept is None else kept) if merged else set()
    merged = [row for row in merged if row - header - 2 in data_sheet_rows]
    if merged:
        warn(
            f"{source} has merged cells, from the sheet rows {listing(merged)}. Only the first of each "
            "has the value, and the others are read as empty. If it stands for all, unmerge and fill them."
        )

    def locate(row: int) -> str:
        return f"{source}, data row {row + 1} ({sheet_row(row if kept is None else int(kept[row]))})"

    notes = [f"sheet {name!r}"]
    if header > 0:
        notes.append(f"header on row {header + 1}")
    return Table(frame, source, locate, notes=tuple(notes), untyped=True)


def _choose_sheet(book: "ExcelReader", source: str, wanted: str | None) -> str:
    names: list[str] = book.sheet_names
    if wanted is not None:
        found = Names(names, source).find(wanted)
        if found is None:
            raise DataError(f"{source} has no sheet {wanted!r}. Use one of: {listing(names)}.")
        return found
    if len(names) > 1:
        sheets = [book.load_sheet(name, header_row=None, dtypes="string") for name in names]
        # A sheet with a single column is more likely a cover note than the data.
        visible = [sheet for sheet in sheets if sheet.width and sheet.visible == "visible"]
        tables = [sheet for sheet in visible if sheet.width > 1]
        names = [sheet.name for sheet in tables or visible or sheets[:1]]
    if len(names) > 1:
        warn(f"{source} has the sheets {listing(names)}. The first is read; choose another with --sheet.")
    return names[0]


def _cells(book: "ExcelReader", name: str) -> pl.DataFrame:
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


FORMAT = FileFormat(suffixes=("xlsx", "xlsm", "xlsb", "xls", "ods"), recognises=_is_workbook, read=_read)
