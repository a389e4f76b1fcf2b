"""Tables that are already in memory, as polars frames."""

import contextlib
import datetime as dt
import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.tables.columns.arrow_types import admit_offsets, offsets_as_text
from bayesdial.tables.limits import check_columns
from bayesdial.tables.table import check_names

IN_MEMORY = "the data"


def to_frame(source: Any) -> pl.DataFrame:
    """Take a polars, pandas or pyarrow frame, a 2-D array, a dict of columns or a list of rows."""
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, pl.DataFrame | pl.Series):
        return source if isinstance(source, pl.DataFrame) else source.to_frame(source.name or "0")
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame | pandas.Series):
        return _from_pandas(pandas.DataFrame(source), pandas)
    if isinstance(source, list | tuple) and source and all(isinstance(row, Mapping) for row in source):
        names = dict.fromkeys(name for row in source for name in row)
        source = {name: [row.get(name) for row in source] for name in names}
    if isinstance(source, Mapping):
        return _from_columns(list(source.items()))
    if isinstance(source, np.ndarray | list | tuple):
        return _from_array(source)
    import narwhals as nw

    try:
        frame = nw.from_native(source)
        admit_offsets(str(frame.collect_schema()).encode())
        converted = (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_polars()
        return offsets_as_text(converted.lazy()).collect()
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise DataError(
            f"Cannot read a table from a {type(source).__name__}. Give a path, a frame, "
            "a 2-D array or a dict of columns."
        ) from error


def _from_array(source: Any) -> pl.DataFrame:
    array = source if isinstance(source, np.ndarray) else np.array(source, dtype=object)
    if array.dtype.names:
        return _from_columns([(name, array[name]) for name in array.dtype.names])
    if array.ndim != 2:
        raise DataError(f"The data has the shape {array.shape}. Give a table with rows and columns.")
    check_columns(array.shape[1], IN_MEMORY)
    return _from_columns([(i, array[:, i]) for i in range(array.shape[1])])


def _from_columns(columns: list[tuple[Any, Any]]) -> pl.DataFrame:
    check_names([str(name) for name, _ in columns], IN_MEMORY)
    series = [_series(str(name), values) for name, values in columns]
    for column in series:
        if len(column) != len(series[0]):
            raise DataError(
                f"The column {column.name!r} has {len(column):,} values, but {series[0].name!r} has "
                f"{len(series[0]):,}. Give columns of one length."
            )
    return pl.DataFrame(series)


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(values, pandas.Series):
        return _from_pandas_column(name, values, pandas)
    if isinstance(values, str) or not hasattr(values, "__len__") or getattr(values, "ndim", 1) != 1:
        raise DataError(f"The column {name!r} is not a list of values. Give one value for each row.")
    if isinstance(values, np.ma.MaskedArray):
        values = values.filled(values.dtype.type("NaT")) if values.dtype.kind in "mM" else values.tolist()
    elif _are_numpy_times(values):
        values = np.array(list(values))
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufmM":
        if values.dtype.kind in "mM" and not values.dtype.name.endswith(("[ns]", "[us]", "[ms]")):
            values = _in_polars_ticks(name, values)
        elif values.dtype.kind == "f" and values.itemsize not in (4, 8):
            values = values.astype(float)
        return pl.Series(name, values.astype(values.dtype.newbyteorder("="), copy=False))
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in values]
    cells = [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}
    if any(issubclass(kind, dt.datetime) for kind in kinds) and any(map(_has_bare_offset, cells)):
        # Polars would move them to UTC, and so change their times of day.
        return pl.Series(name, [None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    try:
        if kinds == {int, float}:
            return pl.Series(name, cells, dtype=pl.Float64)
        if len(kinds) < 2:
            column = pl.Series(name, cells)
            if column.dtype != pl.Object:
                return column
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _are_numpy_times(cells: Any) -> bool:
    """Is this a plain list of NumPy's dates, or of its durations? One by one they would lose their unit."""
    kind = type(next(iter(cells), None))
    is_plain = not isinstance(cells, np.ndarray) or cells.dtype == object
    return is_plain and kind in (np.datetime64, np.timedelta64) and all(type(cell) is kind for cell in cells)


def _in_polars_ticks(name: str, times: np.ndarray) -> np.ndarray:
    """NumPy's dates or durations (n,) in a unit of polars that holds them exactly."""
    for unit in ("us", "ns"):
        with contextlib.suppress(OverflowError):
            converted = times.astype(f"{times.dtype.kind}8[{unit}]")
            if np.array_equal(converted.astype(times.dtype), times, equal_nan=True):
                return converted
    raise DataError(
        f"The column {name!r}, of the type {times.dtype}, has times that are finer than a nanosecond or "
        "too far from 1970. Give them as plain numbers, as with .astype('int64')."
    )


def _has_bare_offset(cell: Any) -> bool:
    return isinstance(cell, dt.datetime) and isinstance(cell.tzinfo, dt.timezone) and bool(cell.utcoffset())


def _from_zoned(name: str, column: Any) -> pl.Series:
    """Keep both the moments and the times of day of a pandas column with a time zone."""
    moments = _series(name, column.dt.tz_convert(None).to_numpy())
    zone = getattr(column.dtype.tz, "key", None) or getattr(column.dtype.tz, "zone", None)
    if not zone:
        local = _series(name, column.dt.tz_localize(None).to_numpy())
        offsets = (local - moments).dt.total_minutes().drop_nulls().unique().to_list() or [0]
        hours, minutes = divmod(offsets[0], 60)
        if len(offsets) > 1 or minutes or not -12 <= hours <= 14:
            # Polars has no type for other offsets than whole hours, but text keeps them.
            return pl.Series(name, column.astype(str).tolist(), pl.String, strict=False).set(
                moments.is_null(), None
            )
        # These names have the sign reversed.
        zone = f"Etc/GMT{-hours:+d}" if hours else "UTC"
    return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)


def _from_pandas(frame: Any, pandas: Any) -> pl.DataFrame:
    columns = list(frame.items())
    # An index that means something, such as sktime's (instance, time), is data.
    for level, name in reversed(list(enumerate(frame.index.names))):
        values = frame.index.get_level_values(level)
        if name is None and frame.index.nlevels == 2:
            name = ("id", "time")[level]
        elif name is None and isinstance(values, pandas.DatetimeIndex | pandas.TimedeltaIndex):
            name = "time"
        if name is not None and name not in frame.columns:
            columns.insert(0, (name, values.to_series()))
    return _from_columns(columns)


def _from_pandas_column(name: str, column: Any, pandas: Any) -> pl.Series:
    """Convert by way of NumPy, so that pyarrow need not be installed."""
    dtype = column.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        categories = _series(name, dtype.categories.to_series())
        if categories.dtype == pl.String and categories.is_unique().all():
            categories = categories.cast(pl.Enum(categories))
        return categories.gather(pl.Series(column.cat.codes.to_numpy()).replace(-1, None))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_zoned(name, column)
    if isinstance(dtype, pandas.PeriodDtype):
        return _series(name, column.dt.to_timestamp().to_numpy())
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _series(name, column.to_numpy())
    if hasattr(column.array, "__arrow_array__") and "pyarrow" in sys.modules and dtype.kind != "O":
        admit_offsets(str(dtype).encode())
        converted = pl.Series(name, column.array.__arrow_array__())
        return offsets_as_text(converted.to_frame().lazy()).collect().to_series()
    cells = column.to_numpy(dtype=object, na_value=None)
    if isinstance(dtype, pandas.StringDtype):
        return pl.Series(name, cells.tolist(), dtype=pl.String)
    return _series(name, cells)
