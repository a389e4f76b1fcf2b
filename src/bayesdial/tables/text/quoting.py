"""Quotation marks as people type them, rewritten as polars needs them.

Polars refuses an inch mark as in 5", keeps the marks of a quoted cell that follows a space, and has no
option for either. So such cells are quoted properly before it parses them.
"""

import re

from bayesdial.errors import DataError
from bayesdial.tables.text.searching import escaped, fills_every_block

# A quoted cell's content, in which a quotation mark is doubled.
_CONTENT = r'[^"]*(?:""[^"]*)*'


def with_proper_quotes(data: bytes, separator: str, source: str, first_line: int) -> bytes:
    """Return CSV text in which every quotation mark opens a cell, closes one or is doubled inside one."""
    if b'"' not in data:
        return data
    border = escaped(separator) + r"\n"
    proper_cell = rf'(?:"{_CONTENT}"|[^"{border}]*)'
    # A block that is cut inside a cell fails this test too, which costs only time.
    if fills_every_block(rf"{proper_cell}(?:(?:[{border}]|\r\n){proper_cell})*", data):
        return data

    def requoted(cell: re.Match[bytes]) -> bytes:
        if cell["quoted"] is None and cell["bare"].lstrip(b" ").startswith(b'"'):
            line = first_line + data.count(b"\n", 0, cell.start())
            raise DataError(f"{source}, line {line}: a quotation mark is never closed. Close or remove it.")
        return b'"' + (cell["quoted"] or b"") + cell["bare"].replace(b'"', b'""') + b'"'

    quoted_part = rf' *"(?P<quoted>{_CONTENT})"(?!")'
    cell_with_mark = rf'(?<![^{border}])(?=[^"{border}]*")(?:{quoted_part})?(?P<bare>[^\r{border}]*)'
    return re.sub(cell_with_mark.encode(), requoted, data)


def without_quoted_text(data: bytes, separator: str) -> bytes:
    """Return CSV text with each quoted cell emptied, so that separators and line ends can be counted."""
    if b'"' not in data:
        return data
    return re.sub(rf'(?<![^{escaped(separator)}\n]) *"{_CONTENT}"'.encode(), b'""', data)
