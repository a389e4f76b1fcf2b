"""The one type that a column has in a table whose parts store it in several."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.binary import spelled_out
from bayesdial.tables.columns.dates import is_date
from bayesdial.tables.columns.ticks import LARGEST_EXACT_FLOAT, TICKS_A_SECOND, fits_in, largest_size

_TEXT, _NUMBERS, _BOOLEANS = "text", "numbers", "true and false"
_PLAIN_DATES, _ZONED_DATES = "dates with no zone", "dates with a zone"
_DURATIONS, _TIMES_OF_DAY = "durations", "times of day"
_SAMPLE = 1000


class StoredColumn(NamedTuple):
    """A column as one part stores it. Its `values` are read only if the parts' types differ."""

    source: str
    name: str
    dtype: pl.DataType
    values: pl.LazyFrame

    @property
    def kind(self) -> str:
        dtype = self.dtype
        if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Binary):
            return _TEXT
        if dtype.is_numeric():
            return _NUMBERS
        if dtype in (pl.Date, pl.Datetime):
            return _ZONED_DATES if isinstance(dtype, pl.Datetime) and dtype.time_zone else _PLAIN_DATES
        others = {pl.Boolean: _BOOLEANS, pl.Duration: _DURATIONS, pl.Time: _TIMES_OF_DAY}
        return next((kind for known, kind in others.items() if dtype == known), f"{dtype.base_type()} values")

    def is_blank(self) -> bool:
        values = pl.first().fill_nan(None) if self.dtype.is_float() else pl.first()
        return self.dtype == pl.Null or not self.values.select(values.count()).collect().item()

    def extremes(self) -> pl.Series:
        return self.values.select(pl.first().min().append(pl.first().max())).collect().to_series()


def conversions(name: str, stored: Sequence[StoredColumn]) -> list[pl.Expr]:
    """For each part, what gives its column the common name and type."""
    if all(column.dtype == stored[0].dtype for column in stored):
        return [pl.col(column.name).alias(name) for column in stored]
    # Writers give any type to a column with no values.
    blank = [column.is_blank() for column in stored]
    filled = [column for column, is_blank in zip(stored, blank, strict=True) if not is_blank]
    common = _common_type(name, filled) if filled else pl.String()
    converted = []
    for column, is_blank in zip(stored, blank, strict=True):
        values = pl.col(column.name)
        if is_blank:
            values = pl.when(values.is_null()).then(pl.lit(None, common))
        elif column.dtype == pl.Binary and common != pl.Binary:
            values = spelled_out(values)
        elif column.kind == _TEXT and common.is_float():
            values = values.cast(pl.String)
        converted.append(values.cast(common).alias(name))
    return converted


def _common_type(name: str, columns: list[StoredColumn]) -> pl.DataType:
    if all(column.dtype == columns[0].dtype for column in columns):
        return columns[0].dtype
    kinds = {column.kind for column in columns}
    if _TEXT in kinds:
        return _beside_text(name, columns)
    if kinds <= {_NUMBERS, _BOOLEANS}:
        return _common_number(name, columns)
    if len(kinds) > 1:
        raise _clash(name, columns[0], next(column for column in columns if column.kind != columns[0].kind))
    if kinds <= {_PLAIN_DATES, _ZONED_DATES, _DURATIONS}:
        return _common_time(name, columns)
    return _supertype(name, columns)


def _beside_text(name: str, columns: list[StoredColumn]) -> pl.DataType:
    """Text joins whatever it can spell: one part may have kept as text what another has typed."""
    texts = [column for column in columns if column.kind == _TEXT]
    typed = [column for column in columns if column.kind != _TEXT]
    if not typed:
        return pl.String()
    for column in typed:
        if column.kind != typed[0].kind:
            raise _clash(name, typed[0], column)
    unlike = next((text for text in texts if not _spells(text, typed[0].kind)), None)
    are_whole = all(column.dtype.is_integer() for column in typed)
    if unlike and not are_whole:
        raise _clash(name, typed[0], unlike)
    if unlike:
        warn(
            f"The column {name!r} holds whole numbers in {typed[0].source} and words in {unlike.source}, and "
            "is read as text. If the numbers are codes for those words, save the parts alike."
        )
    return pl.Float64() if typed[0].kind == _NUMBERS and not are_whole else pl.String()


def _spells(column: StoredColumn, kind: str) -> bool:
    if column.dtype == pl.Binary:
        return False
    text = pl.first().cast(pl.String).drop_nulls()
    if kind in (_PLAIN_DATES, _ZONED_DATES):
        return is_date(column.values.select(text.head(_SAMPLE)).collect().to_series()).any()
    tests = {
        _NUMBERS: text.cast(pl.Float64, strict=False).is_not_null(),
        _BOOLEANS: text.is_in(["true", "false"]),
        _TIMES_OF_DAY: text.str.contains(":", literal=True),
    }
    return kind in tests and bool(column.values.select(tests[kind].all()).collect().item())


def _common_number(name: str, columns: list[StoredColumn]) -> pl.DataType:
    inexact = next((column for column in columns if column.dtype.is_float()), None)
    long = [column for column in columns if column.dtype in (pl.Int64, pl.UInt64, pl.Int128)]
    if inexact:
        for column in long:
            if largest_size(column.extremes()) > LARGEST_EXACT_FLOAT:
                raise DataError(
                    f"The column {name!r} holds whole numbers in {column.source} that are too long for the "
                    f"floating-point numbers of {inexact.source}. Save it as whole numbers in both."
                )
        return pl.Float64()
    common = _supertype(name, columns)
    if long and (common == pl.Int128 or common.is_float()):
        # Signed and unsigned numbers seldom need more room together than apart.
        fits = all(largest_size(column.extremes()) < 2**63 for column in long)
        return pl.Int64() if fits else pl.Int128()
    return common


def _common_time(name: str, columns: list[StoredColumn]) -> pl.DataType:
    """The finest resolution that any part has."""
    timed = [column.dtype for column in columns if isinstance(column.dtype, pl.Datetime | pl.Duration)]
    unit = max((dtype.time_unit for dtype in timed), key=TICKS_A_SECOND.__getitem__)
    finest = next(column for column in columns if getattr(column.dtype, "time_unit", None) == unit)
    for column in columns:
        if not fits_in(column.extremes(), unit):
            raise DataError(
                f"The column {name!r} has times in {column.source} that are too far off for the resolution "
                f"({unit}) of {finest.source}. Save both in the coarser one."
            )
    if isinstance(timed[0], pl.Duration):
        return pl.Duration(unit)
    zones = list(dict.fromkeys(dtype.time_zone for dtype in timed if isinstance(dtype, pl.Datetime)))
    if len(zones) > 1:
        warn(f"The parts keep {name!r} in the zones {zones[0]} and {zones[1]}. Its times of day are in UTC.")
    return pl.Datetime(unit, "UTC" if len(zones) > 1 else zones[0])


def _supertype(name: str, columns: list[StoredColumn]) -> pl.DataType:
    joined = pl.DataFrame(schema={name: columns[0].dtype})
    for column in columns[1:]:
        try:
            joined = pl.concat([joined, pl.DataFrame(schema={name: column.dtype})], how="vertical_relaxed")
        except pl.exceptions.PolarsError as error:
            raise _clash(name, columns[0], column) from error
    return joined.dtypes[0]


def _clash(name: str, one: StoredColumn, other: StoredColumn) -> DataError:
    return DataError(
        f"The column {name!r} holds {one.kind} ({one.dtype}) in {one.source}, but {other.kind} "
        f"({other.dtype}) in {other.source}. These different types cannot mean the same: save them alike."
    )
