"""The index that pandas and Dask save as a column of a file."""

import re

import polars as pl

_UNNAMED_INDEX = re.compile(r"__index_level_[0-9]+__|__null_dask_index__")
# pandas' name for the second index of a table that went through a CSV file twice.
_INDEX_SAVED_AGAIN = re.compile(r"Unnamed: 0(\.[0-9]+)+")


def is_saved_index(name: str) -> bool:
    return bool(_UNNAMED_INDEX.fullmatch(name) or _INDEX_SAVED_AGAIN.fullmatch(name))


def row_counters(schema: pl.Schema) -> list[str]:
    """The columns that only number the rows. An index of times, of names or of two levels may be data."""
    levels = [name for name in schema if _UNNAMED_INDEX.fullmatch(name)]
    is_counter = len(levels) == 1 and schema[levels[0]].is_integer() and len(schema) > 1
    return levels if is_counter else []
