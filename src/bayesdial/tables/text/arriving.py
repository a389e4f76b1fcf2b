"""Read CSV or JSON lines as they arrive, without waiting for more."""

import codecs
import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.columns.cells import cleaned
from bayesdial.tables.table import check_names, folded, listing
from bayesdial.tables.text.separators import find_separator

LONGEST_LINE = 2**20
_BYTES_AT_ONCE = 2**17
_DECIMAL_COMMA = re.compile(r"\s*[+-]?[0-9]+,[0-9]+([eE][+-]?[0-9]+)?\s*")
_PERHAPS_THOUSANDS = re.compile(r"\s*[+-]?[1-9][0-9]{0,2},[0-9]{3}\s*")
_NOT_TEXT = re.compile("[\x00\ufffd\ud800-\udfff]")
_ENCODING_ADVICE = "Name its encoding with --encoding, such as utf-16 or cp1252."

Row = dict[str, Any]


@dataclass(frozen=True)
class Arrivals:
    """The rows that have come since the last look, and the number of each one's line."""

    rows: list[Row]
    lines: list[int]


class ArrivingRows:
    """Yields `Arrivals` from a stream in which each line is a row. Making it waits for the first line.

    Args:
        report: Is told the number and the fault of each line that is left out.
        words: Text that only looks like a number with a decimal comma.

    Attributes:
        columns: The names in the latest header of CSV; None for JSON lines, or if the stream is empty.
    """

    def __init__(
        self,
        stream: io.BufferedIOBase,
        report: Callable[[int, str], None],
        separator: str | None = None,
        encoding: str | None = None,
        words: Collection[str] = (),
    ) -> None:
        self._report, self._words, self._pieces = report, words, _lines(stream, encoding or "utf-8")
        self._first = next(self._pieces, [])
        self.columns: list[str] | None = None
        if self._first and not _looks_like_json(self._first[0][1]):
            _, header = self._first.pop(0)
            if _NOT_TEXT.search(header):
                raise DataError(f"The first line of the input cannot be read as text. {_ENCODING_ADVICE}")
            self._separator = separator or find_separator(header.encode())
            self._has_decimal_commas = self._separator == ";"
            try:
                self._take_header(self._cells(header))
            except DataError as error:
                raise DataError(f"The header cannot be read. {error}") from None
            check_names(self.columns or [], "The input")

    def __iter__(self) -> Iterator[Arrivals]:
        lines: list[tuple[int, str]] | None = self._first
        while lines is not None:
            arrivals = Arrivals([], [])
            for number, line in lines:
                try:
                    arrivals.rows.append(self._row(line))
                    arrivals.lines.append(number)
                except DataError as error:
                    self._report(number, str(error))
            if arrivals.rows:
                yield arrivals
            lines = next(self._pieces, None)

    def _row(self, line: str) -> Row:
        if len(line) > LONGEST_LINE:
            raise DataError(f"It has over {LONGEST_LINE:,} characters. End each row with a line break.")
        if _NOT_TEXT.search(line):
            raise DataError(f"It cannot be read as text. {_ENCODING_ADVICE}")
        if self.columns is None:
            return _json_row(line)
        cells = self._cells(line)
        if self._is_header(cells):
            before = self.columns
            raise DataError(_change_of_header(before, self._take_header(cells)))
        if len(cells) != len(self.columns):
            raise DataError(
                f"It has {len(cells)} cells, and the header has {len(self.columns)}. Make them agree."
            )
        if self._separator != "," and "," in line:
            cells = self._with_points(cells)
        return {name: cell or None for name, cell in zip(self.columns, cells, strict=True)}

    def _cells(self, line: str) -> list[str]:
        """A line stands alone, so that a stray quote cannot swallow the rows after it."""
        if self._separator == " ":
            line = line.strip().replace("\t", " ")
        try:
            return next(csv.reader([line], delimiter=self._separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise DataError(f"It is not one whole row of CSV: {error}. Check its quotes.") from None

    def _is_header(self, cells: list[str]) -> bool:
        """A logger that starts again writes a new header, perhaps with its columns in another order."""
        known = self._plain_names.intersection(map(str.casefold, map(str.strip, cells)))
        return 2 * len(known) > min(len(self._plain_names), len(cells)) and len(known) > 1

    def _take_header(self, cells: list[str]) -> list[str]:
        names = cleaned(pl.Series(cells, dtype=pl.String))
        self.columns = [name or f"column_{place + 1}" for place, name in enumerate(names)]
        self._plain_names = {name.casefold() for name in self.columns}
        return self.columns

    def _with_points(self, cells: list[str]) -> list[str]:
        """Except among semicolons, 1,234 is a decimal only once another number has shown that."""
        numbers = {cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell) and cell not in self._words}
        self._has_decimal_commas |= not all(map(_PERHAPS_THOUSANDS.fullmatch, numbers))
        if not self._has_decimal_commas:
            return cells
        return [cell.replace(",", ".") if cell in numbers else cell for cell in cells]


def _looks_like_json(line: str) -> bool:
    """A stream that is joined late can begin in the middle of a line."""
    line = line.strip()
    return line.startswith("{") or (line.endswith("}") and "{" not in line)


def _change_of_header(before: list[str], after: list[str]) -> str:
    if before == after:
        return "It repeats the header."
    gone = [name for name in before if folded(name) not in map(folded, after)]
    lack = f" It lacks {listing(gone)}, so those cells count as empty." if gone else ""
    return f"It is a new header, by which the next rows are read.{lack}"


def _json_row(line: str) -> Row:
    try:
        row = json.loads(line)
        if "\\u" in line:
            json.dumps(row, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise DataError(
            'It is not one whole JSON object. Write a row as {"id": 1, "t": 0.5, ...}, on one line.'
        )
    return row


def _lines(stream: io.BufferedIOBase, encoding: str) -> Iterator[list[tuple[int, str]]]:
    """The numbered lines that each read completes, but for blank ones. An endless line is cut short."""
    try:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), True)
    except LookupError:
        raise DataError(f"There is no encoding {encoding!r}. Give a name such as utf-8 or cp1252.") from None
    rest, count, has_ended = "", 0, False
    while not has_ended:
        data = stream.read1(_BYTES_AT_ONCE)
        has_ended = not data
        try:
            text = rest + decoder.decode(data, has_ended).replace("\ufeff", "")
        except UnicodeError as error:
            raise DataError(f"The input is not {encoding}: {error}. {_ENCODING_ADVICE}") from None
        *whole, rest = (text + "\n" if has_ended else text).split("\n")
        rest = rest[: LONGEST_LINE + 1]
        lines = [(number, line) for number, line in enumerate(whole, count + 1) if line.strip(" \t,;")]
        count += len(whole)
        if lines:
            yield lines
