"""Put what a user holds for each sequence, such as its labels or its weight, in the sequences' order."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.data.container import SequenceData
from bayesdial.tables.frames import to_frame
from bayesdial.tables.table import folded, listing

_BY_POSITION = "To pair them by position, give .reset_index(drop=True)."


@dataclass(frozen=True, eq=False)
class SequenceKeys:
    """What values can be paired with.

    Attributes:
        ids: Each sequence's id, under the name of the id column.
        positions: [sequence]; where each stood when the data was read, before any split.
        numbered: The data had no ids, so `ids` only counts its sequences.
    """

    ids: pl.Series
    positions: np.ndarray
    numbered: bool = False

    @classmethod
    def of(cls, data: SequenceData) -> Self:
        numbered = data.reading.get("layout") in ("panel", "wide") and "id" not in data.reading
        return cls(data.id_column, data.positions, numbered)

    def __len__(self) -> int:
        return len(self.ids)


def in_order(values: Any, keys: SequenceKeys, what: str, complete: bool = True) -> Any:
    """Pair a pandas series or frame, or a dict from ids to values, with the sequences. Drop its index.

    Anything else is in order already. Unless `complete`, a sequence that has no value gets a missing one.
    """
    if is_keyed_by_id(values, keys):
        rows = _checked(_rows_of(keys.ids, pl.Series(list(map(str, values)))), keys, what, complete)
        listed = list(values.values())
        return [None if row is None else listed[row] for row in rows]
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(values, pandas.Series | pandas.DataFrame):
        return values
    index, plain = values.index, values.reset_index(drop=True)
    is_default = isinstance(index, pandas.RangeIndex) and (index.start, index.step) == (0, 1)
    if keys.numbered or (is_default and not _is_id_name(index.name, keys)):
        return plain
    found = _rows_by_index(_level_of_ids(index, keys), keys, what)
    if found is None:
        return plain
    rows = _checked(found, keys, what, complete)
    if rows.null_count():
        plain = plain.astype(object)  # so that a gap does not turn whole numbers into floats
    return plain.reindex(rows.fill_null(-1).to_numpy()).reset_index(drop=True)


def by_id_column(frame: pl.DataFrame, keys: SequenceKeys, what: str, complete: bool = True) -> pl.DataFrame:
    """If a frame has the id column beside others, pair its rows by that column, and drop it."""
    name = next((name for name in frame.columns if _is_id_name(name, keys)), None)
    if name is None or frame.width == 1:
        return frame
    rows = _rows_of(keys.ids, frame[name])
    if rows.null_count() == len(rows):
        warn(f"The column {name!r} of the {what} has none of the sequences' ids, so rows pair by position.")
        return frame.drop(name)
    _check_once_each(frame[name], keys, what)
    return frame.drop(name).select(pl.all().gather(_checked(rows, keys, what, complete)))


def is_keyed_by_id(values: Any, keys: SequenceKeys) -> bool:
    """Is this a dict from several of the sequences' ids to single values?"""
    if not isinstance(values, Mapping) or any(np.ndim(value) for value in values.values()):
        return False
    return _rows_of(keys.ids, pl.Series(list(map(str, values)), dtype=pl.String)).count() > 1


def _is_id_name(name: object, keys: SequenceKeys) -> bool:
    return name is not None and folded(str(name)) == folded(keys.ids.name)


def _level_of_ids(index: Any, keys: SequenceKeys) -> pl.Series:
    """The level of a pandas index that is named like the ids, or else the one that holds most of them."""
    levels = [
        to_frame({"level": index.get_level_values(number).to_series()}).to_series().alias(str(name or ""))
        for number, name in enumerate(index.names)
    ]
    return max(levels, key=lambda level: (_is_id_name(level.name, keys), _rows_of(keys.ids, level).count()))


def _rows_by_index(index: pl.Series, keys: SequenceKeys, what: str) -> pl.Series | None:
    """Each sequence's row in `index`, null if it has none. None means that rows pair by position."""
    if _spelled(index).equals(_spelled(keys.ids)):
        return None
    rows, named = _rows_of(keys.ids, index), _is_id_name(index.name, keys)
    if rows.count() == 0:
        if named:
            warn(f"The index of the {what} has none of the sequences' ids, so rows pair by position.")
        return None
    if index.dtype.is_integer() and not named:
        return rows if _numbers_are_ids(index, rows, keys, what) else None
    _check_once_each(index, keys, what)
    return rows


def _numbers_are_ids(index: pl.Series, rows: pl.Series, keys: SequenceKeys, what: str) -> bool:
    """Whole numbers with no name may be ids, or the row numbers that a split or a filter has left."""
    if len(index) != len(keys) or index.is_duplicated().any():
        return False
    numbers, count = index.to_numpy(), len(keys)
    was_split = not np.array_equal(keys.positions, np.arange(count))
    if was_split and np.array_equal(numbers, keys.positions):
        return False
    remedy = f"If they are ids, name the index {keys.ids.name!r}. {_BY_POSITION}"
    if rows.null_count() == 0 and keys.ids.is_unique().all():
        could_be_shuffled_rows = (numbers.min(), numbers.max()) == (0, count - 1) and not index.is_sorted()
        if could_be_shuffled_rows and not keys.ids.is_sorted():
            warn(f"The index of the {what} could be ids or row numbers, and is taken as ids. {remedy}")
        return True
    # The first row of each sequence in a long table meets a few ids by chance, and rises with the data.
    in_step = np.array_equal(np.argsort(numbers), np.argsort(keys.positions))
    if not in_step or rows.count() > count / 3:
        warn(
            f"The index of the {what} holds {rows.count():,} of the {count:,} sequences' ids. Its numbers "
            f"are taken as row numbers, so rows pair by position. {remedy}"
        )
    return False


def _check_once_each(theirs: pl.Series, keys: SequenceKeys, what: str) -> None:
    if theirs.is_duplicated().any() and not _spelled(theirs).equals(_spelled(keys.ids)):
        raise DataError(
            f"The {what} have more than one row for the id {theirs.filter(theirs.is_duplicated())[0]!r}. "
            f"Give one row for each sequence, as from .groupby({keys.ids.name!r}).first()."
        )


def _checked(rows: pl.Series, keys: SequenceKeys, what: str, complete: bool) -> pl.Series:
    if complete and rows.null_count():
        lacking = keys.ids.filter(rows.is_null()).to_list()
        raise DataError(
            f"The {what} are paired by id, and {len(lacking):,} of the {len(keys):,} sequences have none: "
            f"{listing(lacking, 5)}. Add them. scikit-learn splits by position, so before a split, put the "
            f"{what} in the sequences' order, as with .loc[X.ids]. {_BY_POSITION}"
        )
    return rows


def _rows_of(ids: pl.Series, theirs: pl.Series) -> pl.Series:
    """The row [sequence] of each id among `theirs`, or null. Readers type ids in their own ways, so "007",
    7 and 7.0 meet, unless that would confuse two ids."""
    ours, given = _spelled(ids), _spelled(theirs)
    loose_ours, loose_given = _loosely(ours), _loosely(given)
    if (loose_ours.n_unique(), loose_given.n_unique()) == (ours.n_unique(), given.n_unique()):
        ours, given = loose_ours, loose_given
    row_of = {key: row for row, key in enumerate(given.to_list())}
    return pl.Series([row_of.get(key) for key in ours.to_list()], dtype=pl.Int64)


def _spelled(ids: pl.Series) -> pl.Series:
    return ids.dt.to_string() if ids.dtype == pl.Duration else ids.cast(pl.String)


def _loosely(ids: pl.Series) -> pl.Series:
    """Ids without leading zeros, a fraction of zero, or a time of midnight."""
    ids = ids.str.strip_chars().str.replace(r"^0+([0-9]+)$", "${1}")
    return ids.str.replace(r"\.0+$", "").str.replace(r" 00:00:00$", "")
