"""Read a new file with the header and separator that were given for a model's training file."""

import io
import os
from pathlib import Path
from typing import Any

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.inputs import as_table
from bayesdial.errors import DataError, warn, warnings_held
from bayesdial.runtime.atomic import is_stream
from bayesdial.tables.read import read_table
from bayesdial.tables.table import Table


def new_table(encoding: TableEncoding, data: Any, **opening: Any) -> Table:
    """`as_table` for a fitted model. `opening` has keywords of `read_table`, which overrule the model's.

    A file that is not laid out like the training file, such as one that bayesdial wrote, is read as any
    other. An open file and standard input can be read only once, so they must be like the training file.
    """
    if not (encoding.reading or opening) or not _is_file(data):
        return as_table(data)
    remembered = {**encoding.reading, **opening}
    if remembered != opening and _can_be_read_twice(data):
        for keywords in (remembered, opening):
            if table := _read_if_fitting(encoding, data, keywords):
                return table
    # If neither way fits, the messages should be about the remembered one.
    return read_table(data, **remembered)


def _read_if_fitting(encoding: TableEncoding, data: Any, keywords: dict[str, Any]) -> Table | None:
    """Only a reading that fits gives its warnings."""
    try:
        with warnings_held() as doubts:
            table = read_table(data, **keywords)
    except DataError:
        return None
    if not _has_own_header(encoding, table):
        return None
    for topic, message in doubts.items():
        warn(message, topic)
    return table


def _is_file(data: Any) -> bool:
    parts = data if isinstance(data, list | tuple) else [data]
    return all(isinstance(part, str | os.PathLike | io.IOBase) for part in parts)


def _can_be_read_twice(data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return not isinstance(data, io.IOBase)
    return os.fspath(data) != "-" and not is_stream(Path(data))


def _has_own_header(encoding: TableEncoding, table: Table) -> bool:
    """Does it have some of the model's columns, and were their names not taken for a row of data?"""
    found = [name for name in map(table.find_column, encoding.names) if name is not None]
    return bool(found) and all(table.frame[name][0] != name for name in found)
