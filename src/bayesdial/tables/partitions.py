"""The columns that partitioned writers keep in folder names such as site=north, and not in the files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

import polars as pl

from bayesdial.tables.table import folded

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)
_NO_VALUE = ("__HIVE_DEFAULT_PARTITION__", "")


def is_partition(folder_name: str) -> bool:
    return "=" in folder_name[1:]


def partition_keys(files: Sequence[Path], top: Path, as_text: bool = False) -> list[list[pl.Series]]:
    """For each file, a column of one value for each key=value folder between `top` and the file."""
    written = [_keys(file.absolute().parent.relative_to(top)) for file in files]
    columns = {}
    for name in dict.fromkeys(name for own in written for name in own):
        text = pl.Series(name, [own.get(name) for own in written], pl.String)
        columns[name] = text if as_text else _typed(text)
    return [[columns[name][row : row + 1] for name in own] for row, own in enumerate(written)]


def with_keys(frame: Frame, keys: Sequence[pl.Series]) -> Frame:
    """Add one file's keys to all its rows, but for those that it holds itself."""
    if not keys:
        return frame
    own = set(map(folded, frame.collect_schema()))
    return frame.with_columns(
        pl.lit(key[0], key.dtype).alias(key.name) for key in keys if folded(key.name) not in own
    )


def _keys(folder: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in folder.parts if is_partition(name))
    return {unquote(key): None if value in _NO_VALUE else unquote(value) for key, value in pairs}


def _typed(text: pl.Series) -> pl.Series:
    """Let polars infer the type, as it does for partitions, unless two values would become one."""
    # Only ISO dates are sure: polars would guess the order of day and month in others.
    are_dates = text.str.contains("^[0-9]{4}-[0-9]{2}-[0-9]{2}").all()
    written = pl.DataFrame({"row": range(len(text)), "value": text}).write_csv().encode()
    try:
        typed = pl.read_csv(written, try_parse_dates=are_dates, infer_schema_length=None)["value"]
    except pl.exceptions.PolarsError:
        return text
    return typed.alias(text.name) if typed.n_unique() == text.n_unique() else text
