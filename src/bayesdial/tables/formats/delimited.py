"""Reading CSV and its kin. Polars parses what is regular, and the standard library the rest."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.cells import plain_type
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.formats import scanning
from bayesdial.tables.formats.body import data_rows, typed
from bayesdial.tables.formats.decoding import text_and_encoding
from bayesdial.tables.formats.dialect import SEPARATORS, Dialect, records, sniff
from bayesdial.tables.formats.header import UNNAMED
from bayesdial.tables.limits import MOST_FILLED_IN_CELLS
from bayesdial.tables.table import Table

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
# Above this size numbers are parsed straight from the bytes, which spares holding them as text.
LARGE_FILE_BYTES = 2**20
_SAMPLE_BYTES = 2**15
_SAMPLE_PIECES = 8
_BATCH_CELLS = 2**20
# What is lost when a whole number is parsed.
_RESPELLED = r"^\s*(\+|-?0[0-9])"


def read_delimited(data: bytes, source: str, as_text: bool) -> Table:
    content, encoding = text_and_encoding(data, source)
    data = content.replace("\0", "").removesuffix("\x1a").encode()
    if scanning.has_lone_carriage_return(data):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = _Text(data, sniff(data, source), source)
    numbers = text.number_types() if len(data) > LARGE_FILE_BYTES and not as_text else {}
    cells = text.parse(numbers) if numbers else None
    if cells is None:
        cells = text.parse({})
    frame, kept = data_rows(text.parse_slowly() if cells is None else cells, source, text.line)

    def locate(row: int) -> str:
        return f"{source}, data row {row + 1} ({text.line(row if kept is None else int(kept[row]))})"

    def text_of(name: str) -> pl.Series:
        column = text.scan({}).select(pl.nth(text.names.index(name))).collect().to_series().alias(name)
        return column if kept is None else column.gather(kept)

    separator, title = text.dialect.separator, text.dialect.title_lines
    notes: tuple[str, ...] = (f"{encoding} text", f"separated by {SEPARATORS.get(separator, separator)}")
    notes += (f"header on line {title + 1}",) * bool(title)
    table = Table(frame, source, locate, text_of, notes=notes, decimal_comma=separator != ",")
    if as_text:
        return table
    floats = [nan_as_null(column) for column in frame if column.dtype == pl.Float64]
    integers = frozenset(column.name for column in frame if column.dtype == pl.Int64)
    return typed(replace(table, frame=frame.with_columns(floats), verbatim=integers), text.is_tidy())


class _Text:
    """The bytes of a text table whose dialect is known."""

    def __init__(self, data: bytes, dialect: Dialect, source: str) -> None:
        self.data, self.dialect, self.source = data, dialect, source
        self.names = dialect.names
        self._separator = dialect.separator.encode()
        self._start = 0
        for _ in range(dialect.lines_before_data):
            self._start = self._next_line(self._start)
        self._quoted = self._holds(b'"')

    def _next_line(self, position: int) -> int:
        return self.data.find(b"\n", position) + 1 or len(self.data)

    def _holds(self, piece: bytes) -> bool:
        return self.data.find(piece, self._start) >= 0

    def is_tidy(self) -> bool:
        """Is it certain that no cell has stray spaces, an escape, an accent or empty text?"""
        if any(map(self._holds, {b" ", b"\t", b"'"} - {self._separator})) or not self.data.isascii():
            return False
        return not (self._quoted and scanning.has_doubled_quote(self.data, self._start))

    def scan(self, numbers: dict[int, Any], sample: bytes | None = None) -> pl.LazyFrame:
        return pl.scan_csv(
            self.data if sample is None else sample,
            has_header=False,
            skip_lines=self.dialect.lines_before_data if sample is None else 0,
            separator=self.dialect.separator,
            schema={f"column_{i}": numbers.get(i, pl.String) for i in range(len(self.names))},
        )

    def number_types(self) -> dict[int, Any]:
        """The columns that hold plain numbers in a sample of the lines."""
        # Only with no quotation marks is every line end sure to end a record.
        starts = np.linspace(
            self._start - 1, len(self.data), 1 if self._quoted else _SAMPLE_PIECES, False, dtype=int
        )
        pieces = [
            self.data[self._next_line(start) : self._next_line(start + _SAMPLE_BYTES)] for start in starts
        ]
        try:
            sample = self.scan({}, b"\n".join(pieces)).collect()
        except POLARS_ERRORS:
            return {}
        plain = [plain_type(column) if column.count() else None for column in sample]
        signed = [i for i, column in enumerate(sample) if column.str.starts_with("+").any()]
        types = {i: c.dtype for i, c in enumerate(plain) if c is not None and c.dtype != pl.String}
        types = {i: dtype for i, dtype in types.items() if dtype != pl.Int64 or i not in signed}
        # Beside decimal commas, a point may group thousands.
        if any(column.str.contains(r"^[-+0-9. ]+,[0-9]+$").any() for column in sample):
            return {i: dtype for i, dtype in types.items() if dtype == pl.Int64}
        return types

    def parse(self, numbers: dict[int, Any]) -> pl.DataFrame | None:
        """Parse with polars, or return None where that could go wrong."""
        if self._start == len(self.data):
            return pl.DataFrame(schema=dict.fromkeys(self.names, pl.String))
        if self._quoted and not scanning.quotes_are_regular(self.data, self._start, self._separator[0]):
            return None
        self._check_size()
        try:
            cells = self.scan(numbers).collect()
            integers = [i for i, dtype in numbers.items() if dtype == pl.Int64]
            if integers and scanning.has_padded_number(self.data, self._start, self._separator[0]):
                padded = self.scan({}).select(pl.nth(integers).str.contains(_RESPELLED).any())
                if any(padded.collect(engine="streaming").row(0)):
                    return None
        except POLARS_ERRORS:
            return None
        cells.columns = self.names
        return None if self._has_short_rows(cells) else cells

    def _check_size(self) -> None:
        if len(self.data) * len(self.names) > MOST_FILLED_IN_CELLS and len(self.names) > 100:
            cells = self.data.count(b"\n") * len(self.names)
            if cells - len(self.data) > MOST_FILLED_IN_CELLS // 10:
                raise DataError(
                    f"{self.source} names {len(self.names):,} columns, but most of its lines are far "
                    "shorter or empty. Remove those lines, or the columns that are not used."
                )

    def _has_short_rows(self, cells: pl.DataFrame) -> bool:
        """Polars fills a short row with blanks and says nothing."""
        if not cells.to_series(-1).null_count():
            return False
        inside = sum(
            column.str.count_matches(self.dialect.separator, literal=True).sum()
            for column in cells
            if self._quoted and column.dtype == pl.String
        )
        missing = cells.height * (cells.width - 1) + inside - self.data.count(self._separator, self._start)
        if not missing:
            return False
        empty_lines = 0
        for pair in (b"\n\n", b"\n\r\n"):
            at = self._start - 2
            while (at := self.data.find(pair, at + 1)) >= 0:
                empty_lines += 1
        return bool(missing != empty_lines * (cells.width - 1))

    def _records(self, extra: str = "") -> Iterator[tuple[int, int, list[str]]]:
        text = self.data[self._start :].decode() + extra
        return records(
            text, self.dialect.separator, self.source, self._quoted, self.dialect.lines_before_data
        )

    def parse_slowly(self) -> pl.DataFrame:
        self._check_size()
        schema, rows = dict.fromkeys(self.names, pl.String), self._full_rows()
        batches = [pl.DataFrame(schema=schema)]
        while batch := list(islice(rows, _BATCH_CELLS // len(schema) + 1)):
            batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
        return pl.concat(batches)

    def _full_rows(self) -> Iterator[list[str | None]]:
        width, short = len(self.names), []
        needed = width - self.names[-1].startswith(UNNAMED)
        # If a quotation mark is never closed, it swallows this last line.
        for line, _, record in self._records(("" if self.data.endswith(b"\n") else "\n") + "\0"):
            if record == ["\0"]:
                break
            if record and record[-1].endswith("\0"):
                raise DataError(
                    f"{self.source}, line {line}: a quotation mark is never closed. Close or remove it."
                )
            if any(cell.strip() for cell in record[width:]):
                raise DataError(
                    f"{self.source}, line {line} has {len(record)} cells, but the header has {width}. "
                    f"Put quotation marks around cells that hold {self.dialect.separator!r}, "
                    "or name every column."
                )
            if len(record) < needed and any(cell.strip() for cell in record[1:]):
                short.append(line)
            yield [cell or None for cell in record[:width]] + [None] * (width - len(record))
        if short:
            more = f", as do {len(short) - 1:,} more lines" if len(short) > 1 else ""
            warn(
                f"{self.source}, line {short[0]} has fewer cells than the header's {width}{more}. "
                "The last columns are read as empty there. Check that the file is not cut short."
            )

    def line(self, record: int) -> str:
        """Name the line on which a record starts."""
        line = self.dialect.lines_before_data + record + 1
        if self._quoted:
            line = next(islice(self._records(), record, None), [line])[0]
        return f"line {line}"
