"""Delimited text with a header in its maker's own form: Campbell's TOA5 and GROMACS' .xvg."""

import re
from dataclasses import replace

from bayesdial.errors import DataError
from bayesdial.tables.formats import delimited
from bayesdial.tables.formats.file_format import FileFormat, FileOptions, text_head
from bayesdial.tables.table import Table
from bayesdial.tables.text.header import numbered_name
from bayesdial.tables.text.spaces import SPACE

# The logger's description, the column names, their units, and how each was processed.
_TOA5_HEADER = re.compile(rb'^"?TOA5"?[,;\t].*\n(.*\n).*\n.*(?:\n|\Z)', re.MULTILINE)
_XVG_START = re.compile(
    rb"(?:\s*#.*\n)*\s*@\s*(?:title|subtitle|[xy]axis|type|with|view|legend|s\d+|g\d+|version|target)\b", re.I
)
_XVG_NAME = re.compile(rb'\s*@\s*(?:([xy])axis\s+label|s(\d+)\s+legend|legend\s+string\s+(\d+))\s+"(.*)"')


def _is_toa5(data: bytes) -> bool:
    return bool(re.match(rb'\s*"?TOA5"?[,;\t]', text_head(data)))


def _read_toa5(data: bytes, source: str, options: FileOptions) -> Table:
    text, encoding = delimited.plain_text(data, source, options)
    # A file that was appended to has several headers. Their other lines are emptied, and keep their numbers.
    text, n_headers = _TOA5_HEADER.subn(rb"\n\1\n\n", text)
    if not n_headers:
        raise DataError(f"{source} ends inside its TOA5 header. Collect the data from the logger again.")
    return delimited.read_text(text, source, replace(options, header="auto"), f"TOA5 in {encoding}")


def _is_xvg(data: bytes) -> bool:
    return bool(_XVG_START.match(text_head(data)))


def _read_xvg(data: bytes, source: str, options: FileOptions) -> Table:
    text, encoding = delimited.plain_text(data, source, options)
    lines = text.splitlines()
    rows = [b"" if line.lstrip().startswith((b"#", b"@", b"&")) else line.strip() for line in lines]
    filled = [number for number, row in enumerate(rows) if row]
    if not filled or not filled[0]:
        raise DataError(f"{source} is empty: it has no data rows. Give a table with at least one row.")
    first = filled[0]
    for number in range(first, filled[-1]):
        if lines[number].lstrip().startswith(b"&"):
            raise DataError(
                f"{source}, line {number + 1}: & starts a second set of data, and a table holds one. "
                "Save each set in a file of its own."
            )
    names = _xvg_names(lines[:first], rows[first].split())
    rows[first - 1] = b" ".join(b'"' + name.replace(b'"', b"") + b'"' for name in names)
    options = replace(options, separator=SPACE, header=first)
    return delimited.read_text(b"\n".join(rows), source, options, f"xvg in {encoding}")


def _xvg_names(preamble: list[bytes], first_row: list[bytes]) -> list[bytes]:
    """The first column is named by the x axis, and the others by their legends or, if alone, the y axis."""
    axes: dict[bytes, bytes] = {}
    legends: dict[int, bytes] = {}
    for match in filter(None, map(_XVG_NAME.match, preamble)):
        axis, number, old_number, name = match.groups()
        if axis:
            axes[axis] = name.strip()
        else:
            legends[int((number or old_number)[:9]) + 1] = name.strip()
    n_numbers = sum(bool(re.match(rb"[-+.0-9]", cell)) for cell in first_row)
    if set(legends) != set(range(1, n_numbers)):
        # Some columns are then error bars, and there is no telling which.
        legends = {1: axes.get(b"y", b"")} if n_numbers == 2 else {}
    given = [axes.get(b"x"), *map(legends.get, range(1, len(first_row)))]
    return [
        name if name and given.count(name) == 1 else numbered_name(position).encode()
        for position, name in enumerate(given)
    ]


TOA5 = FileFormat(suffixes=(), recognises=_is_toa5, read=_read_toa5)
XVG = FileFormat(suffixes=(), recognises=_is_xvg, read=_read_xvg)
