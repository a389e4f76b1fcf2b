"""CSV text whose separator is known, parsed into cells by polars."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import polars as pl

from bayesdial.errors import DataError, cause_of
from bayesdial.tables.limits import MOST_FILLED_IN_CELLS, check_columns
from bayesdial.tables.table import POLARS_ERRORS
from bayesdial.tables.text.separators import row_widths

# The type of each column of numbers, by its position. All other columns are text.
NumberTypes = Mapping[int, pl.DataType]

_ROW = re.compile(rb'[^"\n]*(?:"[^"]*"[^"\n]*)*\n?')


@dataclass(frozen=True, eq=False)
class CsvText:
    """The rows of a text file. An empty line is a row too, and a quoted cell may span lines.

    Attributes:
        data: UTF-8 text with proper quotes, whose lines end in LF or CRLF.
        first_line: The line of the file on which `data` starts.
    """

    data: bytes
    separator: str
    source: str
    first_line: int

    @cached_property
    def has_quotes(self) -> bool:
        return b'"' in self.data

    def offset_of(self, row: int) -> int:
        """Where a row starts in `data`, or its end if there are fewer rows."""
        found = next(islice(_ROW.finditer(self.data), row, None), None)
        return len(self.data) if found is None else found.start()

    def line_of(self, row: int) -> int:
        """The line of the file on which a row starts."""
        if not self.has_quotes:
            return self.first_line + row
        return self.first_line + self.data.count(b"\n", 0, self.offset_of(row))

    def scan(self, width: int, first_row: int = 0, numbers: NumberTypes | None = None) -> pl.LazyFrame:
        """The rows from `first_row` on, in `width` columns. Collecting fails if a row is wider."""
        self._check_size(width)
        schema = {str(position): (numbers or {}).get(position, pl.String()) for position in range(width)}
        start, stop = self.offset_of(first_row), self.offset_of(first_row + 1)
        if row_widths(self.data[start:stop], self.separator) == [width]:
            lines_above = self.data.count(b"\n", 0, start)
            return pl.scan_csv(
                self.data, separator=self.separator, schema=schema, has_header=False, skip_lines=lines_above
            )
        # Polars takes the width from the first line, so a short one needs a full line above it.
        full_line = self.separator.join(schema).encode() + b"\n"
        return pl.scan_csv(full_line + self.data[start:], separator=self.separator, schema=schema)

    def cells(self, usual_width: int, first_row: int = 0) -> pl.DataFrame:
        """The rows from `first_row` on as text, in `usual_width` columns, or more if a row needs them."""
        try:
            return self.scan(usual_width, first_row).collect()
        except POLARS_ERRORS:
            widest = max(usual_width, *row_widths(self.data, self.separator))
        try:
            return self.scan(widest, first_row).collect()
        except POLARS_ERRORS as error:
            raise DataError(
                f"Cannot read {self.source} as a table ({cause_of(error)}). Save it again as CSV."
            ) from error

    def _check_size(self, width: int) -> None:
        """Refuse a small file whose short lines would be filled up to a huge table."""
        check_columns(width, self.source)
        if width <= 100 or len(self.data) * width <= MOST_FILLED_IN_CELLS:
            return
        cells = self.data.count(b"\n") * width
        if cells - len(self.data) > MOST_FILLED_IN_CELLS // 10:
            raise DataError(
                f"{self.source} has {width:,} columns, but most of its lines are far shorter or empty. "
                "Remove those lines, or the columns that are not used."
            )
