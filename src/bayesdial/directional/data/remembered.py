"""Read a new file with the header and separator that were given for a model's training file."""

import io
import os
from pathlib import Path
from typing import Any, NamedTuple

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.inputs import as_table
from bayesdial.errors import DataError, warn_of, warnings_held
from bayesdial.runtime.atomic import is_stream
from bayesdial.tables.read import read_table
from bayesdial.tables.table import Table


class _LayoutAttempt(NamedTuple):
    """A file as one set of keywords reads it."""

    table: Table | None
    columns_found: int  # of the model's
    warnings: dict[str, str]


def new_table(encoding: TableEncoding, data: Any, **opening: Any) -> Table:
    """`as_table` for a fitted model. `opening` has keywords of `read_table`, which overrule the model's.

    A file that is not laid out like the training file, such as one that bayesdial wrote, is read as any
    other. An open file and standard input can be read only once, so they must be like the training file.
    """
    remembered = {**encoding.reading, **opening}
    if not remembered or not _is_file(data):
        return as_table(data)
    if remembered == opening or not _can_be_read_twice(data):
        return read_table(data, **remembered)
    best = _attempt(encoding, data, remembered)
    if best.columns_found < len(encoding.names):
        best = max(best, _attempt(encoding, data, opening), key=lambda attempt: attempt.columns_found)
    if best.table is None:
        return read_table(data, **remembered)  # to raise its error
    warn_of(best.warnings)
    return best.table


def _attempt(encoding: TableEncoding, data: Any, keywords: dict[str, Any]) -> _LayoutAttempt:
    try:
        with warnings_held() as held:
            table = read_table(data, **keywords)
    except DataError:
        return _LayoutAttempt(None, 0, {})
    names = [name for name in map(table.find_column, encoding.names) if name is not None]
    # A first cell that repeats its column's name is a header that was taken for data.
    return _LayoutAttempt(table, sum(table.frame[name][0] != name for name in names), held)


def _is_file(data: Any) -> bool:
    parts = data if isinstance(data, list | tuple) else [data]
    return all(isinstance(part, str | os.PathLike | io.IOBase) for part in parts)


def _can_be_read_twice(data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return not isinstance(data, io.IOBase)
    return os.fspath(data) != "-" and (Path(data).is_dir() or not is_stream(Path(data)))
