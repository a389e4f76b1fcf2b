"""Delimited text: CSV and its kin."""

import re
from dataclasses import dataclass, replace

import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.columns.stacked import count_cells, stacks
from bayesdial.tables.formats.decoding import text_and_encoding
from bayesdial.tables.formats.file_format import FileFormat, FileOptions
from bayesdial.tables.table import Table
from bayesdial.tables.text.body import data_rows, is_blank, text_columns, typed
from bayesdial.tables.text.csv_numbers import cells_with_numbers
from bayesdial.tables.text.csv_text import CsvText
from bayesdial.tables.text.header import ROWS_SEARCHED, UNNAMED, header_and_names
from bayesdial.tables.text.quoting import with_proper_quotes
from bayesdial.tables.text.searching import occurs
from bayesdial.tables.text.separators import SEPARATORS, find_separator, row_widths
from bayesdial.tables.text.spaces import SPACE, is_spaced, single_spaced, uncommented

# A smaller file is parsed once, as text. Of a larger one the first rows are parsed first.
LARGE_FILE_BYTES = 2**20
_HEAD_BYTES = 4096
_BLANK_LINES = re.compile(rb"[\s,;]*\n|")
_SEPARATOR_LINE = re.compile(rb'"?sep=([^\w"\r\n\x80-\xff])"?[,;\t]*\r?\n', re.IGNORECASE)
_FIRST_LINES = re.compile(rb"(?:.*\n?){0,%d}" % (2 * ROWS_SEARCHED))
_JSON_OR_MARKUP = re.compile(rb'\s*(\[?\s*\{\s*"|<\?xml|<!doctype|<html)', re.IGNORECASE)
_CONTROL_CHARACTER = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_LONE_CARRIAGE_RETURN = r"\r(?:[^\n]|$)"


@dataclass(frozen=True)
class _Header:
    row: int
    names: list[str]

    @property
    def first_data_row(self) -> int:
        return self.row + 1


def _read(data: bytes, source: str, options: FileOptions) -> Table:
    text, encoding = plain_text(data, source, options)
    return read_text(text, source, options, f"{encoding} text")


def plain_text(data: bytes, source: str, options: FileOptions) -> tuple[bytes, str]:
    """Return a file's text in UTF-8 with lines that end in LF or CRLF, and the name of its encoding."""
    data, encoding = _as_utf8(data, source, options.encoding)
    return _with_plain_lines(data, source), encoding


def read_text(data: bytes, source: str, options: FileOptions, kind: str) -> Table:
    """Read the table in text that `plain_text` gave. `kind` describes the file in the table's notes."""
    text = _csv_text(data, source, options)
    header, cells = _parse(text, options)

    def line(row: int) -> str:
        return f"line {text.line_of(header.first_data_row + row)}"

    frame, kept = data_rows(_named_columns(cells, text, header), source, line)
    width = cells.width

    def locate(row: int) -> str:
        return f"{source}, data row {row + 1} ({line(row if kept is None else int(kept[row]))})"

    def text_of(name: str) -> pl.Series:
        rows = text.scan(width, header.first_data_row)
        column = rows.select(pl.nth(header.names.index(name))).collect().to_series().alias(name)
        return column if kept is None else column.gather(kept)

    between = "spaces" if text.separator == SPACE else SEPARATORS.get(text.separator, text.separator)
    notes = [kind, f"separated by {between}"]
    if options.header == "none":
        notes.append("no header")
    elif text.line_of(header.row) > 1:
        notes.append(f"header on line {text.line_of(header.row)}")
    decimal_comma = text.separator != ","
    table = Table(
        frame, source, locate, text_of, notes=tuple(notes), decimal_comma=decimal_comma, untyped=True
    )
    if options.as_text:
        return table
    if len(text.data) > LARGE_FILE_BYTES:
        integers = frozenset(column.name for column in frame if column.dtype == pl.Int64)
        table = replace(
            table, frame=pl.DataFrame([nan_as_null(column) for column in frame]), verbatim=integers
        )
    return typed(table, tidy=_is_tidy(frame, text, header))


def _as_utf8(data: bytes, source: str, encoding: str | None) -> tuple[bytes, str]:
    """Return the text in UTF-8, which is all that polars reads, and the name of the file's encoding."""
    text, taken = text_and_encoding(data, source, encoding)
    # Most large files are plain ASCII, and need no copy.
    is_unchanged = taken == "UTF-8" and len(text) == len(data)
    return data if is_unchanged else text.encode(errors="replace"), taken


def _with_plain_lines(data: bytes, source: str) -> bytes:
    """Refuse what is no table. End lines in LF or CRLF, and drop zero bytes and DOS's end-of-file mark."""
    head = data[:_HEAD_BYTES]
    if len(_CONTROL_CHARACTER.findall(head)) > 2 + len(head) / 50:
        raise DataError(
            f"{source} is not a table that we can read. Save it as CSV, Parquet or Excel. If it is text, "
            "name its encoding with --encoding (encoding=), such as utf-16-le."
        )
    if b"\0" in data:
        warn(
            f"{source} holds zero bytes, which are left out. If it is UTF-16 with no byte-order mark, "
            "give --encoding (encoding=) as utf-16-le or utf-16-be. Otherwise check that it is not damaged."
        )
        data = data.replace(b"\0", b"")
    if _JSON_OR_MARKUP.match(data):
        raise DataError(
            f"{source} holds JSON or markup, not a table. Read it with polars.read_json, polars.read_ndjson "
            "or pandas.read_xml, and save it as CSV or Parquet."
        )
    if b"\r" in data and occurs(_LONE_CARRIAGE_RETURN, data):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a")


def _csv_text(data: bytes, source: str, options: FileOptions) -> CsvText:
    """Skip the lines that are blank or above a given header, and settle the separator."""
    if isinstance(options.header, int):
        first_line = options.header
        *above, data = data.split(b"\n", first_line - 1)
        data = uncommented(data) if len(above) == first_line - 1 else b""
    else:
        data, first_line = _below_blank_lines(data, 1)
    separator = options.separator
    # Excel may declare it in a line "sep=;".
    if declared := _SEPARATOR_LINE.match(data):
        separator = separator or declared[1].decode()
        data, first_line = data[declared.end() :], first_line + 1
    if separator is None:
        separator = SPACE if looks_spaced(data) else find_separator(_first_lines(data))
    if separator == SPACE:
        data = single_spaced(data, find_names=options.header == "auto")
        if not isinstance(options.header, int):
            data, first_line = _below_blank_lines(data, first_line)
    return CsvText(with_proper_quotes(data, separator, source, first_line), separator, source, first_line)


def looks_spaced(data: bytes) -> bool:
    return is_spaced(_first_lines(data))


def _first_lines(data: bytes) -> bytes:
    return data[: _end_of(_FIRST_LINES, data, 0)]


def _below_blank_lines(data: bytes, first_line: int) -> tuple[bytes, int]:
    start = _end_of(_BLANK_LINES, data, 0)
    return data[start:], first_line + data.count(b"\n", 0, start)


def _end_of(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    match = pattern.match(data, start)
    return match.end() if match else start


def _parse(text: CsvText, options: FileOptions) -> tuple[_Header, pl.DataFrame]:
    """Return the header and the cells below it, which may fill more columns than it names."""
    top = replace(text, data=text.data[: text.offset_of(ROWS_SEARCHED)])
    widths = row_widths(top.data, text.separator)
    widest = max([1, *widths])
    if len(text.data) <= LARGE_FILE_BYTES:
        all_rows = text.cells(widest)
        header = _find_header(text, all_rows, widths, options)
        return header, all_rows.slice(header.first_data_row)
    header = _find_header(text, top.cells(widest), widths, options)
    width = max([len(header.names), *widths[header.first_data_row :]])
    cells = (
        None if options.as_text else cells_with_numbers(text, width, header.first_data_row, len(header.names))
    )
    return header, text.cells(width, header.first_data_row) if cells is None else cells


def _find_header(text: CsvText, cells: pl.DataFrame, widths: list[int], options: FileOptions) -> _Header:
    """Find the header among the first rows of `cells`, given how many cells each of those rows has."""
    rows = [
        [cell or "" for cell in row[:width]]
        for row, width in zip(cells.head(len(widths)).rows(), widths, strict=False)
    ]
    # The text starts at a header whose line was given.
    position, names = header_and_names(
        rows, text.source, 0 if isinstance(options.header, int) else options.header
    )
    below = [row for row in rows[position + 1 :] if row]
    # R quotes its column names, and leaves out that of the row names.
    one_name_short = all(len(row) == len(names) + 1 for row in below)
    if one_name_short and any(row[-1].strip() for row in below) and re.match(rb'\s*"', text.data):
        names = [f"{UNNAMED}0", *names]
    return _Header(position, names)


def _named_columns(cells: pl.DataFrame, text: CsvText, header: _Header) -> pl.DataFrame:
    """Give the columns their names. Refuse a row that is longer than the header, and warn of a shorter."""
    n_named = len(header.names)
    if cells.width > n_named:
        _refuse_long_rows(cells[:, n_named:], text, header)
        cells = cells[:, :n_named]
    cells.columns = header.names
    if cells.to_series(-1).null_count() and _lacks_separators(cells, text, header):
        _warn_of_short_rows(cells, text, header)
    return cells


def _refuse_long_rows(unnamed: pl.DataFrame, text: CsvText, header: _Header) -> None:
    is_filled = pl.DataFrame([~is_blank(column) for column in unnamed]).max_horizontal()
    if is_filled.any():
        row = header.first_data_row + is_filled.arg_true()[0]
        width = row_widths(text.data, text.separator)[row]
        raise DataError(
            f"{text.source}, line {text.line_of(row)} has {width} cells, "
            f"but the header has {len(header.names)}. Put quotation marks around cells that hold "
            f"{text.separator!r}, name every column, or give the right --separator or --header."
        )


def _lacks_separators(cells: pl.DataFrame, text: CsvText, header: _Header) -> bool:
    """Does the number of separators differ from that of full rows? This is far quicker than their widths."""
    start = text.offset_of(header.first_data_row)
    found = text.data.count(text.separator.encode(), start)
    if text.has_quotes:
        texts = text_columns(cells)
        found -= sum(
            int(stack.cells.str.count_matches(text.separator, literal=True).sum()) for stack in stacks(texts)
        )
    if found == cells.height * (cells.width - 1):
        return False
    empty_lines = len(re.compile(rb"\n(?=\r?\n)").findall(text.data, max(start - 1, 0)))
    return found != (cells.height - empty_lines) * (cells.width - 1)


def _warn_of_short_rows(cells: pl.DataFrame, text: CsvText, header: _Header) -> None:
    if cells.width == 1:
        return
    # A header that ends in a separator has an unnamed last column, which the rows need not have.
    needed = cells.width - 1 if header.names[-1].startswith(UNNAMED) else cells.width
    widths = pl.Series(row_widths(text.data, text.separator)[header.first_data_row :], dtype=pl.Int64)
    short = (widths.head(cells.height) < needed).arg_true()
    # A line with nothing after its first cell is a note, or blank.
    holds_data = pl.DataFrame([~is_blank(column) for column in cells[short, 1:]]).max_horizontal()
    short = short.filter(holds_data)
    # Only the last line can have been cut short. In any other, a blank cell would shift its neighbours.
    if len(short) and text.separator == SPACE and (widths[short[0] + 1 :] > 1).any():
        raise DataError(
            f"{text.source}, line {text.line_of(header.first_data_row + short[0])} has fewer cells than the "
            f"header's {cells.width}, and spaces do not show which is empty. Write a code such as NA in "
            "the empty cells, and declare it with --na (na=)."
        )
    if len(short):
        more = f", as do {len(short) - 1:,} more lines" if len(short) > 1 else ""
        warn(
            f"{text.source}, line {text.line_of(header.first_data_row + short[0])} has fewer cells than the "
            f"header's {cells.width}{more}. The last columns are read as empty there. "
            "Check that the file is not cut short."
        )


def _is_tidy(cells: pl.DataFrame, text: CsvText, header: _Header) -> bool:
    """Is it certain that no cell has stray spaces, an escape, an accent or empty text?"""
    texts = text_columns(cells)
    if not texts:
        return True
    if text.has_quotes and any(count_cells(texts, lambda cells: cells == "")):
        return False
    start = text.offset_of(header.first_data_row)
    signs = {b" ", b"\t", b"'"} - {text.separator.encode()}
    return all(text.data.find(sign, start) < 0 for sign in signs) and text.data.isascii()


FORMAT = FileFormat(suffixes=("csv", "tsv", "tab"), recognises=lambda data: True, read=_read)
