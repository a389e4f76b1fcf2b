"""Read the columns of a user's table into floats."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse

from bayesdial.directional.data import checks, levels
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.nodes.layout import Column
from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.angles import angle_values
from bayesdial.tables.columns.numbers import to_floats
from bayesdial.tables.missing_codes import without_codes
from bayesdial.tables.read import read_table
from bayesdial.tables.suspected_codes import code_advice, question_codes
from bayesdial.tables.table import Table, shown

LARGEST = 1e150  # its square must still be a float
_FARTHEST = 1e50  # standard deviations, likewise


def is_array(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return all(isinstance(row, list | tuple | np.ndarray | Real) for row in data)
    if isinstance(data, np.ndarray):
        return not data.dtype.names
    return hasattr(data, "__array__") and not hasattr(data, "columns") and not hasattr(data, "to_frame")


def as_table(data: Any) -> Table:
    """Read anything that holds a table. A plain array's columns are called x0, x1 and so on."""
    if hasattr(data, "reset_index"):
        # As in scikit-learn, a pandas index is not a column.
        data = data.reset_index(drop=True)
    if issparse(data):
        raise DataError("Sparse input is not supported. Give a dense array, as from .toarray().")
    if not is_array(data):
        return _with_pandas_categories(read_table(data), data)
    table = read_table(_checked_array(data))
    names = dict(zip(table.frame.columns, _positional(table.frame.width), strict=True))
    return replace(table, frame=table.frame.rename(names))


def _with_pandas_categories(table: Table, data: Any) -> Table:
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(data, pandas.DataFrame):
        return table
    names = (str(name) for name, dtype in data.dtypes.items() if isinstance(dtype, pandas.CategoricalDtype))
    return replace(table, categorical=frozenset(names))


def _checked_array(data: Any) -> np.ndarray:
    """The messages use scikit-learn's words, which its users search for."""
    array = np.array(data, dtype=object) if isinstance(data, list | tuple) else np.asanyarray(data)
    if array.dtype.kind == "c":
        raise DataError("Complex data not supported. For directions, give np.angle(X) in radians.")
    if array.ndim != 2:
        raise DataError(
            f"The data has the shape {array.shape}. Reshape your data to a table with rows and columns: "
            "for one column, .reshape(-1, 1)."
        )
    if array.shape[1] == 0:
        raise DataError(f"The data has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    return array


def check_width(
    data: Any, encoding: TableEncoding, input_columns: Sequence[str], model: str = "DirectionalMixture"
) -> None:
    """An array has no names to go by, so it must be as wide as the model, or as its training table."""
    if not is_array(data):
        return
    width, names = _checked_array(data).shape[1], encoding.names
    # A model from an older file does not know its training table, which may have been wider.
    if width in (len(names), len(input_columns)) or (not input_columns and width > len(names)):
        return
    raise DataError(
        f"X has {width} features, but {model} is expecting {len(names)} features as input. "
        f"Give these columns, in order: {', '.join(names)}."
    )


def matching_columns(encoding: TableEncoding, table: Table) -> list[str]:
    """Return the table's names for the model's columns. If either has no names, they go by position."""
    given, wanted = table.frame.columns, list(encoding.names)
    if set(wanted) <= set(given):
        return wanted
    if given == _positional(len(given)) or wanted == _positional(len(wanted)):
        if len(given) != len(wanted):
            raise DataError(
                f"{table.source} has {len(given)} columns, but the model has {len(wanted)}. "
                f"Give these, in order: {', '.join(wanted)}."
            )
        return given
    return [table.column_name(name) for name in wanted]


def read_values(encoding: TableEncoding, table: Table) -> np.ndarray:
    """Return the model's columns as (rows, columns) floats, with NaN where a value is missing."""
    spelt = matching_columns(encoding, table)
    values = read_columns(table, encoding.columns, spelt)
    too_far = (np.abs(values - encoding.centres) > _FARTHEST * encoding.scales) & ~encoding.layout.transformed
    if too_far.any():
        row, node = np.argwhere(too_far)[0]
        raise DataError(
            f"{table.place(row)}: {spelt[node]!r} is {values[row, node]:g}, which is too far from the "
            "fitted values to have a density. Correct it, or leave the cell empty."
        )
    return values


def read_new_values(encoding: TableEncoding, table: Table) -> np.ndarray:
    """`read_values` for rows that the fit has not checked, with warnings of codes, units and ranges."""
    values = read_values(encoding, table)
    checks.question_new_units(table.source, encoding.layout, values)
    impossible = encoding.impossible(values)
    for node, name in enumerate(matching_columns(encoding, table)):
        column, rows = encoding.columns[node], np.flatnonzero(impossible[:, node])
        if not column.levels:
            question_codes(pl.Series(name, values[:, node]), table.place)
        if rows.size:
            warn(
                f"{table.place(rows[0])}: {name!r} is {shown(table.frame[name][int(rows[0])])}, but the "
                f"model has it as {column.range_in_words}. Each such value ({len(rows):,} here) counts "
                "as missing, and lowers its row's score."
            )
    return values


def read_columns(table: Table, columns: Sequence[Column], spelt: Sequence[str]) -> np.ndarray:
    """Return these columns as (rows, columns) floats. `spelt` has their names in the table."""
    table = without_codes(
        table, {name: list(own.na) for own, name in zip(columns, spelt, strict=True) if own.na}
    )
    values = np.empty((table.frame.height, len(columns)), order="F")
    for node, (column, name) in enumerate(zip(columns, spelt, strict=True)):
        series = table.frame[name]
        if column.has_text_levels:
            values[:, node] = levels.positions(column, series)
        elif column.period is None:
            values[:, node] = _numbers(table, series)
        else:
            values[:, node] = angle_values(series, column.period, table.place)
        _check_size(table, name, values[:, node])
        # Text that has come this far was understood, as "calm" among directions is.
        if name in table.doubts and series.dtype != pl.String:
            warn(table.doubts[name])
    TableEncoding(tuple(columns)).mark_calms(values)
    return values


def _positional(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def _check_size(table: Table, name: str, values: np.ndarray) -> None:
    too_large = np.abs(values) > LARGEST
    if too_large.any():
        row = int(too_large.argmax())
        raise DataError(
            f"{table.place(row)}: {name!r} is {values[row]:g}, which is "
            f"{'infinite' if np.isinf(values[row]) else 'too large'}. Correct it, or leave the cell empty."
        )


def _numbers(table: Table, series: pl.Series) -> np.ndarray:
    if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
        return series.cast(pl.Float64).to_numpy()
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum):
        raise DataError(
            f"{table.source}: the column {series.name!r} holds values of type {series.dtype}. Convert it to "
            "numbers, declare it an angle if it is a time of day, or leave it out (--columns)."
        )
    text = series.cast(pl.String).str.strip_chars()
    numbers = to_floats(text)
    unreadable = (numbers.is_null() & (text != "")).arg_true()
    if len(unreadable):
        row = unreadable[0]
        raise DataError(
            f"{table.place(row)}: {series.name!r} is {shown(text[row])}, which is not a number. "
            f"{code_advice(series.name, text[row])} Otherwise correct it, or leave the column out by naming "
            "the others (--columns)."
        )
    return numbers.to_numpy()
