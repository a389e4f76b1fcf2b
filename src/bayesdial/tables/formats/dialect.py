"""How a text table is laid out: its separator, and where its header and its data start."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bayesdial.errors import DataError
from bayesdial.tables.formats.header import column_names, find_header
from bayesdial.tables.limits import MOST_COLUMNS, cell_too_long, check_columns

# In a tie the first wins: text and numbers hold commas more often than tabs or semicolons.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
_SAMPLE_ROWS = 120
_SAMPLE_BYTES = 2**20


@dataclass(frozen=True)
class Dialect:
    separator: str
    names: list[str]
    title_lines: int
    lines_before_data: int


def sniff(data: bytes, source: str) -> Dialect:
    blank = re.match(rb"[\s,;]*\n|", data)
    skipped = blank[0] if blank else b""
    head = _first_lines(data, len(skipped), source)
    declared = re.match(r'"?sep=([^\w"\r\n])"?[,;\t]*\r?\n', head, re.IGNORECASE | re.ASCII)
    if declared and declared[1].isascii():
        head = "\n" + head[declared.end() :]
        separator = declared[1]
    else:
        separator = _separator(head)
    numbered = list(islice(records(head, separator, source, lines_before=skipped.count(b"\n")), _SAMPLE_ROWS))
    rows = [record for _, _, record in numbered]
    at = find_header(rows, source)
    header, below = rows[at], [row for row in rows[at + 1 :] if row]
    if re.match(r"\s*(\[?\s*\{\s*\"|<\?xml|<!doctype|<html|%PDF)", head, re.IGNORECASE):
        raise DataError(f"{source} holds JSON, markup or PDF, not a table. Save it as CSV, Parquet or Excel.")
    if below and all(len(row) == len(header) + 1 for row in below):
        # R leaves the column of row names out of the header.
        has_row_names = any(row[-1].strip() for row in below) and head.lstrip().startswith('"')
        header = ["", *header] if has_row_names else header
    first_line, last_line, _ = numbered[at]
    return Dialect(separator, column_names(header, source), first_line - 1, last_line)


def records(
    text: str, separator: str, source: str, skip_spaces: bool = True, lines_before: int = 0
) -> Iterator[tuple[int, int, list[str]]]:
    """Yield each record with its first and last line. Slow, but lenient with stray quotation marks."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=skip_spaces)
    line = lines_before
    try:
        for record in reader:
            first, line = line + 1, lines_before + reader.line_num
            yield first, line, record
    except csv.Error as error:
        raise cell_too_long(f"{source}, line {line + 1}") from error


def _first_lines(data: bytes, first: int, source: str) -> str:
    end = first
    for count in range(2 * _SAMPLE_ROWS):
        start, end = end, data.find(b"\n", end) + 1 or len(data)
        if end - start > MOST_COLUMNS and data.find(b'"', start, end) < 0:
            widest = max(data.count(separator.encode(), start, end) for separator in "\t;,")
            check_columns(widest + 1, source)
        if end == len(data) or (end > _SAMPLE_BYTES and count > 8):
            break
    return data[first:end].decode()


def _separator(head: str) -> str:
    """The separator that splits the most rows into one and the same number of cells."""
    present = [separator for separator in SEPARATORS if separator in head]
    # One column of numbers with decimal commas has no separator at all.
    if present == [","] and re.fullmatch(r"[^,\n]+(\n-?[0-9]+(,[0-9]+)?\r?)+\s*", head):
        return ";"
    if len(present) < 2:
        return present[0] if present else ","

    def agreement(separator: str) -> tuple[int, int]:
        """In the later rows, which hold no title, and then in all."""
        try:
            widths = [len(record) for _, _, record in records(head, separator, "") if record]
        except DataError:
            return 0, 0
        return _commonest(widths[len(widths) // 2 :]), _commonest(widths)

    return max(present, key=agreement)


def _commonest(widths: list[int]) -> int:
    return max(Counter(width for width in widths if width > 1).values(), default=0)
