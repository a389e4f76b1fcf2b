"""A short cut for folders of small CSV files: a run of plain files is parsed as one text.

A file is plain if nothing in it could make the reader warn, drop a row or guess otherwise than for its
neighbours. Its first line holds names and one kind of separator. Every other line has a cell for each name,
and a number or date in one fixed column, so that it is no title, note, row of units or second header.
Any other file is read by itself, and gets every check.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from bayesdial.tables.formats import delimited
from bayesdial.tables.formats.file_format import FileOptions
from bayesdial.tables.formats.registry import format_of
from bayesdial.tables.limits import MOST_CELL_LENGTH
from bayesdial.tables.table import Table
from bayesdial.tables.text.body import TOTAL
from bayesdial.tables.text.header import UNNAMED
from bayesdial.tables.text.searching import escaped
from bayesdial.tables.text.separators import SEPARATORS

# The pattern of a row grows with its cells, and past this it costs more than it saves.
_MOST_COLUMNS = 250
_NAME = re.compile(rf'("?)(?!{UNNAMED})[^\W\d][^"\x00-\x1f]*\1')
_VALUE = r"-?[0-9][0-9.:/ TZeE+{}-]*"
_ROW_OF_TOTALS = rf'(?im)^"?\s*(?:{TOTAL.pattern})\s*"?[,;|\t]'


class File(NamedTuple):
    source: str
    data: bytes


class Run(NamedTuple):
    """Files that follow each other. `separator` is None if they are not plain, and then there is only one."""

    files: list[File]
    separator: str | None = None


def runs_of(files: Sequence[File], options: FileOptions) -> Iterator[Run]:
    """Cut files into runs, in their order."""
    for _, group in groupby(files, lambda file: _first_line(file.data)):
        alike = list(group)
        separator = _separator_of_plain_header(alike[0].data, options) if len(alike) > 1 else None
        plain = _have_plain_rows(alike, separator) if separator else [False] * len(alike)
        for is_plain, pairs in groupby(zip(plain, alike, strict=True), lambda pair: pair[0]):
            run = [file for _, file in pairs]
            yield from [Run(run, separator)] if is_plain else (Run([file]) for file in run)


def read_run(run: Run) -> Table:
    """The cells of plain files, as text. The table's parts go by the files' sources."""
    sources, bodies = [file.source for file in run.files], [_body(file.data) for file in run.files]
    text = b"".join([_first_line(run.files[0].data), *bodies])
    table = delimited.FORMAT.read(text, sources[0], FileOptions(None, "UTF-8", True, run.separator))
    heights = [body.count(b"\n") for body in bodies]
    starts = np.cumsum([0, *heights])

    def locate(row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        own = row - int(starts[part])
        return f"{sources[part]}, data row {own + 1} (line {own + 2})"

    return replace(table, locate=locate, text_of=None, parts=tuple(zip(sources, heights, strict=True)))


def _first_line(data: bytes) -> bytes:
    return data[: data.find(b"\n", 0, MOST_CELL_LENGTH) + 1]


def _body(data: bytes) -> bytes:
    """The lines below the first, with one line end after the last."""
    return data[data.find(b"\n") + 1 :].rstrip(b"\r\n") + b"\n"


def _separator_of_plain_header(data: bytes, options: FileOptions) -> str | None:
    if options.header != "auto" or options.encoding is not None or format_of(data) is not delimited.FORMAT:
        return None
    line = _text(_first_line(data)).removeprefix("\N{BYTE ORDER MARK}").removesuffix("\n").removesuffix("\r")
    present = [separator for separator in SEPARATORS if separator in line]
    if len(present) != 1 or options.separator not in (None, present[0]):
        return None
    first, *others = line.split(present[0])
    has_first_name = _NAME.fullmatch(first) or first in ("", '""')
    return present[0] if has_first_name and all(map(_NAME.fullmatch, others)) else None


def _have_plain_rows(files: Sequence[File], separator: str) -> list[bool]:
    """For files with the same plain header, whether each is plain."""
    bodies = [_text(_body(file.data)) if _may_be_plain(file.data) else "" for file in files]
    header, first_row = _text(_first_line(files[0].data)), next(filter(None, bodies), "").partition("\n")[0]
    names = header.removeprefix("\N{BYTE ORDER MARK}").split(separator)
    number = _VALUE.format("" if separator == "," else ",")
    value, mark = f'(?:{number}|"{number}")', escaped(separator)
    cells = first_row.removesuffix("\r").split(separator)[: len(names)]
    at = next((at for at, cell in enumerate(cells) if re.fullmatch(value, cell)), None)
    # An unnamed first column, such as a saved row index, is dropped from a file in which it is blank.
    if at is None or (at > 0 and not names[0].strip('"')) or len(names) > _MOST_COLUMNS:
        return [False] * len(files)
    cell = rf'(?:"[^"\x00-\x1f]*"|[^"{mark}\x00-\x1f]*)'
    row = rf"(?:{cell}{mark}){{{at}}}{value}(?:{mark}{cell}){{{len(names) - at - 1}}}\r?\n"
    texts = pl.Series(bodies, dtype=pl.String).str
    plain = texts.contains(f"^(?:{row})+$")
    return (plain if at == 0 else plain & ~texts.contains(_ROW_OF_TOTALS)).to_list()


def _may_be_plain(data: bytes) -> bool:
    """Is the file small, with no line that could hold too long a cell, and surely not separated by spaces?"""
    if len(data) > delimited.LARGE_FILE_BYTES:
        return False
    if len(data) > MOST_CELL_LENGTH and max(map(len, data.split(b"\n"))) > MOST_CELL_LENGTH:
        return False
    return b" " not in data or (bool(_text(data)) and not delimited.looks_spaced(data))


def _text(data: bytes) -> str:
    """Empty unless it is UTF-8."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return ""
