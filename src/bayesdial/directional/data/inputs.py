"""Read a user's table into floats, and decide what each column is."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bayesdial.directional.data import checks
from bayesdial.directional.data.encoding import Column, TableEncoding
from bayesdial.directional.data.rounding import rounding_step
from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.angles import AngleUnit, angle_values, period_of
from bayesdial.tables.columns.numbers import to_floats
from bayesdial.tables.read import read_table
from bayesdial.tables.table import Table, listing, shown

Key = str | int

MOST_COLUMNS = 500
_FEWEST_ROWS = 3
_LARGEST = 1e150  # its square must still be a float
_FARTHEST = 1e50  # standard deviations, likewise
_ID_NAME = re.compile(r"|unnamed: 0|index|row|(.*[ _.])?id", re.IGNORECASE)


class ColumnOptions(NamedTuple):
    """The estimator's settings that name columns."""

    columns: Sequence[Key] | None
    angles: Mapping[Key, AngleUnit] | None
    rounding: Mapping[Key, float] | None
    calm: Mapping[Key, Key] | None


@dataclass(frozen=True, eq=False)
class Choice:
    """The columns to cluster, and what the user said of them, in the table's own spelling."""

    names: list[str]
    periods: Mapping[str, float]
    steps: Mapping[str, Any]
    speeds: Mapping[str, str]

    def values(self, table: Table) -> np.ndarray:
        return _values(table, self.names, self.names, self.periods, self.speeds)


def is_array(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return all(isinstance(row, list | tuple | np.ndarray | Real) for row in data)
    return isinstance(data, np.ndarray) and not data.dtype.names


def as_table(data: Any) -> Table:
    """Read anything that holds a table. A plain array's columns are called x0, x1 and so on."""
    if hasattr(data, "reset_index"):
        # As in scikit-learn, a pandas index is not a column.
        data = data.reset_index(drop=True)
    table = read_table(data)
    if not is_array(data):
        return table
    names = dict(zip(table.frame.columns, _positional(table.frame.width), strict=True))
    return replace(table, frame=table.frame.rename(names))


def learn_encoding(table: Table, wishes: ColumnOptions) -> tuple[TableEncoding, np.ndarray]:
    """Return what a model must know of each column, and the values (rows, columns)."""
    check_enough_rows(table.source, table.frame.height)
    choice = choose(table, wishes)
    values = choice.values(table)
    return describe(table, choice, values), values


def check_enough_rows(source: str, n_rows: int) -> None:
    if n_rows < _FEWEST_ROWS:
        raise DataError(f"{source} has {n_rows} rows. Give at least {_FEWEST_ROWS}.")


def choose(table: Table, wishes: ColumnOptions) -> Choice:
    columns, angles, rounding, calm = wishes
    units = _by_name(table, angles, "angles", '{"wind_dir": "degrees"}')
    periods = {name: period_of(unit, name) for name, unit in units.items()}
    names = _chosen(table, columns, periods)
    steps = _by_name(table, rounding, "rounding", '{"wind_dir": 10}')
    speeds = _by_name(table, calm, "calm", '{"wind_dir": "wind_speed"}')
    speeds = {name: column_name(table, speed) for name, speed in speeds.items()}
    _check_settings(names, periods, steps, speeds)
    return Choice(names, periods, steps, speeds)


def describe(table: Table, choice: Choice, values: np.ndarray) -> TableEncoding:
    """Check the columns' values, and find their centres, scales and rounding steps."""
    periods, steps, speeds, described = choice.periods, choice.steps, choice.speeds, []
    for name, column in zip(choice.names, values.T, strict=True):
        present, period = column[~np.isnan(column)], periods.get(name)
        checks.check_varies(table, name, present, period)
        step = float(steps[name]) if name in steps else rounding_step(present, period)
        if period is None:
            checks.question_outlier(table, name, column)
            described.append(Column(name, float(present.mean()), float(present.std()), step))
        else:
            signed = bool(present.min() < 0)
            described.append(Column(name, 0.0, period / math.tau, step, period, signed, speeds.get(name)))
            checks.question_unit(name, present, period)
    checks.question_calms(described, values)
    return TableEncoding(tuple(described))


def matching_columns(encoding: TableEncoding, table: Table) -> list[str]:
    """Return the table's names for the model's columns. If either has no names, they go by position."""
    given, wanted = table.frame.columns, encoding.names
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
    periods = {c.name: c.period for c in encoding.columns if c.period is not None}
    speeds = {c.name: c.calm for c in encoding.columns if c.calm is not None}
    spelt = matching_columns(encoding, table)
    values = _values(table, encoding.names, spelt, periods, speeds)
    for row, node in np.argwhere(np.abs(values - encoding.centres) > _FARTHEST * encoding.scales)[
        :1
    ].tolist():
        raise DataError(
            f"{table.place(row)}: {spelt[node]!r} is {values[row, node]:g}, which is too far from the "
            "fitted values to have a density. Correct it, or leave the cell empty."
        )
    return values


def column_name(table: Table, key: Key) -> str:
    """Find a column by its name or by its position."""
    names = table.frame.columns
    if isinstance(key, Integral) and str(key) not in names:
        if not -len(names) <= int(key) < len(names):
            raise DataError(f"{table.source} has no column number {key}. Use 0 to {len(names) - 1}.")
        return names[int(key)]
    return table.column_name(str(key))


def _positional(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def _by_name(table: Table, setting: Mapping[Key, Any] | None, what: str, example: str) -> dict[str, Any]:
    if setting is not None and not isinstance(setting, Mapping):
        raise DataError(f"{what} is {setting!r}. Give a mapping, such as {example}.")
    return {column_name(table, key): value for key, value in (setting or {}).items()}


def _chosen(table: Table, columns: Sequence[Key] | None, angles: Iterable[str]) -> list[str]:
    """The named columns and every angle; with none named, all that hold measurements."""
    if columns is None:
        names = [s.name for s in table.frame if s.name in angles or _holds_measurements(s)]
        if not names:
            raise DataError(f"{table.source} has no column of numbers to cluster. Check the file's layout.")
        if others := [name for name in table.frame.columns if name not in names]:
            warn(
                f"Not clustered, as they hold no measurements: {listing(others, 20)}. "
                "Name the columns to use (--columns) to choose for yourself."
            )
    else:
        listed = [columns] if isinstance(columns, str) else columns
        wanted = {*(column_name(table, key) for key in listed), *angles}
        names = [name for name in table.frame.columns if name in wanted]
    if not 0 < len(names) <= MOST_COLUMNS:
        raise DataError(f"There are {len(names)} columns to cluster. Choose 1 to {MOST_COLUMNS} (--columns).")
    return names


def _holds_measurements(series: pl.Series) -> bool:
    if series.null_count() == len(series):
        return False
    if series.dtype == pl.String:
        # A column of mostly numbers is kept, so that its stray text is reported and not passed over.
        return 2 * to_floats(series).count() >= series.count()
    if series.dtype.is_integer() and _ID_NAME.fullmatch(series.name):
        return False
    return series.dtype.is_numeric()


def _values(
    table: Table, names: list[str], spelt: list[str], periods: Mapping[str, float], speeds: Mapping[str, str]
) -> np.ndarray:
    values = np.empty((table.frame.height, len(names)), order="F")
    for node, (name, own) in enumerate(zip(names, spelt, strict=True)):
        series = table.frame[own]
        values[:, node] = (
            angle_values(series, periods[name], table.place) if name in periods else _numbers(table, series)
        )
        for row in np.flatnonzero(np.abs(values[:, node]) > _LARGEST)[:1].tolist():
            value = values[row, node]
            raise DataError(
                f"{table.place(row)}: {own!r} is {value:g}, which is "
                f"{'infinite' if np.isinf(value) else 'too large'}. Correct it, or leave the cell empty."
            )
        # Text that has come this far was understood, as "calm" among directions is.
        if own in table.doubts and series.dtype != pl.String:
            warn(table.doubts[own])
    for angle, speed in speeds.items():
        values[values[:, names.index(speed)] == 0, names.index(angle)] = np.nan
    return values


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
    for row in (numbers.is_null() & (text != "")).arg_true()[:1]:
        raise DataError(
            f"{table.place(row)}: {series.name!r} is {shown(text[row])}, which is not a number. Correct it, "
            "leave the cell empty, or leave the column out by naming the others (--columns)."
        )
    return numbers.to_numpy()


def _check_settings(
    names: list[str], periods: Mapping[str, float], steps: Mapping[str, Any], speeds: Mapping[str, str]
) -> None:
    for name, step in steps.items():
        if name not in names:
            raise DataError(f"rounding names {name!r}, which is not clustered. Use: {', '.join(names)}.")
        if not isinstance(step, Real) or not 0 <= float(step) < periods.get(name, _LARGEST):
            raise DataError(
                f"The rounding step of {name!r} is {step!r}. Give the gap between its possible values, or 0."
            )
    for angle, speed in speeds.items():
        if angle not in periods or speed not in names or speed in periods:
            raise DataError(
                f"calm pairs {angle!r} with {speed!r}. Give an angle, then a clustered column of speeds."
            )
