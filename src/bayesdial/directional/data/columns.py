"""Decide which columns of a table to cluster, and what each of them is."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from bayesdial.directional.data import checks, levels
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.data.inputs import LARGEST, read_columns
from bayesdial.directional.data.number_kinds import mean_and_deviation, with_inferred_kind
from bayesdial.directional.data.rounding import detail, grid_origin, rounding_step
from bayesdial.directional.nodes.interface import NodeKind
from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.nodes.registry import KINDS, kind_of
from bayesdial.errors import DataError, warn
from bayesdial.tables.columns.angles import AngleUnit, period_of
from bayesdial.tables.columns.numbers import to_floats
from bayesdial.tables.columns.saved_index import is_saved_index
from bayesdial.tables.missing_codes import EVERY_COLUMN, Codes, codes_of, declared_codes, without_codes
from bayesdial.tables.suspected_codes import question_codes, text_codes
from bayesdial.tables.table import Table, listing

ColumnKey = str | int  # a name or a position
# "gaussian", or for some columns the name of a kind or a pair of bounds.
KindSetting = Mapping[ColumnKey, str | tuple[float, float]] | str | None

MOST_COLUMNS = 500
_ID_NAME = re.compile(r"|unnamed: 0|index|row|(.*[ _.])?id", re.IGNORECASE)
_COUNTER_NAME = re.compile(r"record|rec_?n[or]|row_?(names?|n[or])|level_0|\.\.\.1|_c0", re.IGNORECASE)


class ColumnOptions(NamedTuple):
    """The estimator's settings that name columns."""

    columns: Sequence[ColumnKey] | None
    angles: Mapping[ColumnKey, AngleUnit] | None
    rounding: Mapping[ColumnKey, float] | None
    calm: Mapping[ColumnKey, ColumnKey] | None
    kinds: KindSetting
    na: Any = None
    infer_kinds: bool = True  # of the numbers that `kinds` does not name; otherwise they are Gaussian
    set_aside: tuple[str, ...] = ()  # columns with another job, which are clustered only if they are named


@dataclass(frozen=True, eq=False)
class ChosenColumns:
    """The columns to cluster, and what the user said of them, in the table's own spelling."""

    columns: tuple[Column, ...]  # with no centre, scale or step yet
    given_steps: Mapping[str, float]
    infer_kinds: bool

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def kinds(self) -> list[NodeKind]:
        return [kind_of(column.kind, column.period) for column in self.columns]

    def values(self, table: Table) -> np.ndarray:
        """Return the table's (rows, columns) floats, with NaN where a value is missing."""
        values = read_columns(table, self.columns, self.names)
        for column, kind, own in zip(self.columns, self.kinds, values.T, strict=True):
            outside = np.flatnonzero(~kind.in_range(column, own) & ~np.isnan(own))
            if outside.size:
                bounds = " from {:g} to {:g}".format(*column.bounds) if column.bounds else ""
                raise DataError(
                    f"{table.place(outside[0])}: {column.name!r} is {own[outside[0]]:g}, which a {kind.name} "
                    f"column{bounds} cannot hold. Correct it, leave the cell empty, or give the "
                    "column another kind."
                )
        return values

    @property
    def categories(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "category"]

    def levels_in(self, table: Table) -> dict[str, pl.Series]:
        """Each category's distinct values in a table, or in one piece of it."""
        codes = {column.name: list(column.na) for column in self.columns if column.kind == "category"}
        frame = without_codes(table, {name: own for name, own in codes.items() if own}).frame
        return {name: levels.levels_in(frame[name]) for name in codes}

    def with_levels(self, found: Sequence[Mapping[str, pl.Series]], source: str) -> Self:
        """Give the categories their levels, from `levels_in` every piece of the table."""
        known = {
            name: levels.ordered_levels([own[name] for own in found], source) for name in self.categories
        }
        for name, own in known.items():
            if len(own) < 2:
                state = f"is constant (always {own[0]!r})" if own else "has no values"
                raise DataError(f"{source}: the column {name!r} {state}. Leave it out (--columns).")
        return replace(
            self, columns=tuple(replace(own, levels=known.get(own.name, ())) for own in self.columns)
        )


def choose(table: Table, options: ColumnOptions) -> ChosenColumns:
    """Find the columns that the settings name, and check those settings."""
    units = _by_name(table, options.angles, "angles", '{"wind_dir": "degrees"}')
    periods = {name: period_of(unit, name) for name, unit in units.items()}
    codes = _codes_by_name(table, options.na)
    all_gaussian = isinstance(options.kinds, str) and options.kinds == "gaussian"
    example = '{"rain": "positive", "humid": (0, 100)}, or "gaussian" for all numbers'
    kinds = _by_name(table, None if all_gaussian else options.kinds, "kinds", example)
    cleaned = without_codes(table, codes)
    names = _names_to_cluster(cleaned, options, periods, kinds)
    if options.columns is not None:
        kinds = {
            name: "category" for name in names if name not in periods and _is_category(cleaned, name)
        } | kinds
    steps = _by_name(table, options.rounding, "rounding", '{"wind_dir": 10}')
    speeds = _by_name(table, options.calm, "calm", '{"wind_dir": "wind_speed"}')
    speeds = {name: column_name(table, speed) for name, speed in speeds.items()}
    _check_settings(names, periods, steps, speeds)
    _check_kinds(names, periods, kinds)
    if paired := [speed for speed in speeds.values() if kinds.get(speed) == "category"]:
        raise DataError(
            f"calm takes {paired[0]!r} for a speed, but it is a category. Give a column of numbers."
        )
    columns = tuple(
        _with_kind(Column(name, 0.0, 1.0, 0.0, periods.get(name), calm=speeds.get(name)), kinds.get(name))
        for name in names
    )
    columns = tuple(replace(own, na=tuple(codes_of(codes, own.name, table.frame.columns))) for own in columns)
    return ChosenColumns(columns, steps, options.infer_kinds and not all_gaussian)


def _with_kind(column: Column, kind: Any) -> Column:
    if kind is None or isinstance(kind, str):
        return replace(column, kind=kind)
    low, high = kind
    return replace(column, kind="bounded", bounds=(float(low), float(high)))


def _is_category(table: Table, name: str) -> bool:
    """Whether a column that was named holds text, or is declared to hold categories."""
    series = table.frame[name]
    if series.dtype == pl.String:
        return not _holds_measurements(series)
    return name in table.categorical or series.dtype in (pl.Categorical, pl.Enum)


def _codes_by_name(table: Table, na: Any) -> Codes:
    if isinstance(na, Mapping):
        na = {key if key == EVERY_COLUMN else column_name(table, key): own for key, own in na.items()}
    return declared_codes(na)


def describe(table: Table, chosen: ChosenColumns, values: np.ndarray, weights: np.ndarray) -> TableEncoding:
    """Check (rows, columns) values with (rows,) weights, and find each kind, centre, scale and step."""
    described = [
        column if column.levels else _described(table, chosen, column, own, weights)
        for column, own in zip(chosen.columns, values.T, strict=True)
    ]
    checks.question_calms(described, values)
    return TableEncoding(tuple(described), table.reading)


def _described(
    table: Table, chosen: ChosenColumns, column: Column, own: np.ndarray, weights: np.ndarray
) -> Column:
    """Describe a number or an angle, from its (rows,) values."""
    name, period, is_present = column.name, column.period, ~np.isnan(own)
    present, weights = own[is_present], weights[is_present]
    checks.check_varies(table, name, present, period)
    has_codes = question_codes(pl.Series(name, own), table.place)
    if period is None and not has_codes:
        checks.question_outlier(table, name, own)
        if chosen.infer_kinds and column.kind is None:
            column = with_inferred_kind(column, present, weights)
    elif period is not None and not has_codes:
        checks.question_unit(name, present, period)
    kind = kind_of(column.kind, period)
    column = kind.settled(column, present)
    inside = ~np.isin(present, column.masses)
    checks.question_commonest(name, present[inside], weights[inside])
    step = (
        float(chosen.given_steps[name])
        if name in chosen.given_steps
        else rounding_step(present, period, weights)
    )
    transformed = kind.transform(column, present)
    column = replace(
        kind.scaled(column, *mean_and_deviation(transformed, weights)),
        step=step,
        origin=grid_origin(present, weights, step),
        signed=period is not None and bool(present.min() < 0),
    )
    column = replace(column, detail=detail((transformed - column.centre) / column.scale))
    checks.question_detail(column)
    return column


def column_name(table: Table, key: ColumnKey) -> str:
    """Find a column by its name or by its position."""
    names = table.frame.columns
    if isinstance(key, Integral) and str(key) not in names:
        if not -len(names) <= int(key) < len(names):
            raise DataError(f"{table.source} has no column number {key}. Use 0 to {len(names) - 1}.")
        return names[int(key)]
    return table.column_name(str(key))


def _by_name(table: Table, setting: object, what: str, example: str) -> dict[str, Any]:
    if setting is not None and not isinstance(setting, Mapping):
        raise DataError(f"{what} is {setting!r}. Give a mapping, such as {example}.")
    return {column_name(table, key): value for key, value in (setting or {}).items()}


def _names_to_cluster(
    table: Table, options: ColumnOptions, angles: Iterable[str], kinds: Iterable[str]
) -> list[str]:
    """The named columns and every angle; with none named, all that hold measurements or have a kind."""
    columns = options.columns
    if columns is None:
        offered = [name for name in table.frame.columns if name not in options.set_aside]
        chosen = {*angles, *kinds, *(name for name in offered if _holds_measurements(table.frame[name]))}
        names = [name for name in table.frame.columns if name in chosen]
        if not names:
            raise DataError(f"{table.source} has no column of numbers to cluster. Check the file's layout.")
        others = [name for name in offered if name not in names]
        if others:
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
    if series.null_count() == len(series) or is_saved_index(series.name):
        return False
    if series.dtype == pl.String:
        # A column of mostly numbers is kept, so that its stray text is reported and not passed over.
        return 2 * to_floats(series).count() >= series.count() or _has_numbers_and_codes(series)
    if series.dtype.is_integer() and _ID_NAME.fullmatch(series.name):
        return False
    return series.dtype.is_numeric() and not _counts_records(series)


def _counts_records(series: pl.Series) -> bool:
    """A logger or a library may have numbered the rows, under a name that a measurement could have too."""
    is_named_so = series.dtype.is_integer() and _COUNTER_NAME.fullmatch(series.name)
    return bool(is_named_so) and series.diff().drop_nulls().eq(1).sum() > 0.9 * (len(series) - 1)


def _has_numbers_and_codes(text: pl.Series) -> bool:
    return bool(text_codes(text)) and to_floats(text).count() > 0


def _check_settings(
    names: list[str], periods: Mapping[str, float], steps: Mapping[str, Any], speeds: Mapping[str, str]
) -> None:
    for name, step in steps.items():
        if name not in names:
            raise DataError(f"rounding names {name!r}, which is not clustered. Use: {', '.join(names)}.")
        if not isinstance(step, Real) or not 0 <= float(step) < periods.get(name, LARGEST):
            raise DataError(
                f"The rounding step of {name!r} is {step!r}. Give the gap between its possible values, or 0."
            )
    for angle, speed in speeds.items():
        if angle not in periods or speed not in names or speed in periods:
            raise DataError(
                f"calm pairs {angle!r} with {speed!r}. Give an angle, then a clustered column of speeds."
            )


def _check_kinds(names: list[str], periods: Mapping[str, float], kinds: Mapping[str, Any]) -> None:
    for name, kind in kinds.items():
        if name not in names:
            raise DataError(f"kinds names {name!r}, which is not clustered. Use: {', '.join(names)}.")
        is_angle = name in periods
        suitable = [known for known in KINDS if KINDS[known].circular == is_angle and known != "bounded"]
        if not (kind in suitable if isinstance(kind, str) else _are_bounds(kind) and not is_angle):
            bounds = (
                "" if is_angle else ", or a lower and an upper bound, as in (0, 100) or --kind humid=0:100"
            )
            raise DataError(
                f"{kind!r} is no kind for {name!r}, which is {'an angle' if is_angle else 'no angle'}. "
                f"Use: {', '.join(suitable)}{bounds}."
            )


def _are_bounds(kind: Any) -> bool:
    if not isinstance(kind, tuple | list) or len(kind) != 2 or not all(isinstance(end, Real) for end in kind):
        return False
    return bool(-LARGEST < kind[0] < kind[1] < LARGEST)
