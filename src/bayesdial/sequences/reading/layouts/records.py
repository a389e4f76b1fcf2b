"""From records of one variable each to rows of all variables: shared by `events` and `spells`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.reading.layouts.histories import check_size
from bayesdial.sequences.reading.roles import Roles
from bayesdial.tables.columns.cells import type_columns
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.limits import MOST_COLUMNS
from bayesdial.tables.missing_codes import codes_of, column_without_codes
from bayesdial.tables.table import Names, check_names, folded, listing
from bayesdial.tables.timing.grouping import Groups, as_written, first_seen_codes
from bayesdial.tables.timing.keywords import flag


class RecordedValues:
    """A table's values, split by the variable that each belongs to.

    Attributes:
        names: The variables, in order of first appearance.
        codes: The variable at each position of the arrangement.
    """

    def __init__(self, roles: Roles, groups: Groups, variable: str, value: str) -> None:
        self._table, self._groups = roles.table, groups
        written = as_written(self._table, variable).cast(pl.String)
        if written.null_count():
            raise DataError(
                f"{self._table.place(written.is_null().arg_true()[0])}: the variable {variable!r} is empty. "
                "Fill it in, or remove the row."
            )
        codes, names = first_seen_codes(written)
        if len(names) > MOST_COLUMNS:
            raise DataError(
                f"The column {variable!r} of {self._table.source} names {len(names):,} variables, and the "
                f"limit is {MOST_COLUMNS:,}. Check {flag('variable')}, or keep the variables that you need."
            )
        self.names: list[str] = names.to_list()
        check_names(self.names, self._table.source)
        self.codes = groups.arranged(codes)
        self.find = Names(self.names, self._table.source).find
        order = np.argsort(self.codes, kind="stable")
        self._positions = dict(
            zip(self.names, np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=True)
        )
        self._value, self._na = value, roles.options.na
        table = self._table
        # The type of the whole column may not suit each variable; but only the whole shows the decimal mark.
        retype = value not in table.verbatim and not table.decimal_comma
        self._column = groups.arranged(
            table.text_of(value) if table.text_of and retype else table.frame[value]
        )
        warn_of_lookalikes(self.names, f"The variables of {self._table.source}")

    def positions(self, name: str) -> np.ndarray:
        return self._positions[name]

    def values(self, names: Sequence[str]) -> list[pl.Series]:
        """Each variable's values in its own type, which may be text for one and numbers for another."""
        columns = [self._column.gather(self._positions[name]).alias(name) for name in names]
        columns = [column_without_codes(own, codes_of(self._na, own.name, self.names)) for own in columns]
        if self._column.dtype != pl.String:
            return columns
        typed = []
        for column in columns:
            positions = self._positions[column.name]

            def place(row: int, positions: np.ndarray = positions) -> str:
                return self._table.place(self._groups.table_row(positions[row]))

            result = type_columns([column], place, self._table.decimal_comma)
            typed += result.columns
            for doubt in result.doubts.values():
                warn(doubt)
        return typed

    def as_column(self, name: str) -> pl.Series:
        """A variable as a column of the table: its values on its own rows, and null on the others."""
        mine = np.zeros(len(self.codes), bool)
        positions = self._positions[name]
        mine[positions if self._groups.order is None else self._groups.order[positions]] = True
        table = self._table
        column = table.text_of(self._value) if table.text_of else table.frame[self._value]
        return pl.select(pl.when(pl.Series(mine)).then(column).alias(name)).to_series()


@dataclass(frozen=True, eq=False)
class RecordRows:
    """The rows that records fall into.

    Attributes:
        of_record: The row of each record, shape (n_records,).
        times: The time of each row, shape (n_rows,).
        offsets: Where each sequence's rows start, shape (n_sequences + 1,).
    """

    of_record: np.ndarray
    times: np.ndarray
    offsets: np.ndarray

    def latest(self, records: np.ndarray) -> pl.Series:
        """For each row, the latest of `records` (n,) in its sequence, as a position among them, or null."""
        rows = self.of_record[records]
        order = np.argsort(rows, kind="stable")
        latest = np.full(len(self.times), -1)
        np.maximum.at(latest, rows[order], np.arange(len(rows)))
        np.maximum.accumulate(latest, out=latest)
        first_own = np.searchsorted(rows[order], self.offsets[:-1])
        before_first = latest < np.repeat(first_own, np.diff(self.offsets))
        return pl.Series(np.append(order, 0)[latest]).set(pl.Series(before_first), None)


def form_rows(
    owner: np.ndarray, times: np.ndarray, codes: np.ndarray, chronological: np.ndarray
) -> RecordRows:
    """Put records of one time in one row, and a variable's repeat in the next.

    In the sequences marked `chronological` the order of records is the order of events, so what follows a
    repeat joins the new row. Elsewhere a variable's n-th record at a time goes in that time's n-th row.

    Args:
        owner: Each record's sequence, shape (n_records,).
        times: Each record's time, shape (n_records,).
        codes: Each record's variable, shape (n_records,).
        chronological: Shape (n_sequences,).
    """
    by_time = np.lexsort((times, owner))
    owner, times, codes = owner[by_time], times[by_time], codes[by_time]
    # A moment is one time in one sequence.
    starts_moment = np.concatenate([[True], (owner[1:] != owner[:-1]) | (times[1:] != times[:-1])])
    moment, first_records = np.cumsum(starts_moment) - 1, np.flatnonzero(starts_moment)

    n_earlier, previous = _repeats(moment * (codes.max() + 1) + codes)
    in_order = chronological[owner]
    rows_opened = np.cumsum(_opens_row(np.where(in_order, previous, -1)))
    row_in_moment = np.where(in_order, rows_opened - rows_opened[first_records][moment], n_earlier)

    rows_per_moment = np.maximum.reduceat(row_in_moment, first_records) + 1
    first_rows = np.cumsum(rows_per_moment) - rows_per_moment
    of_record = np.empty_like(by_time)
    of_record[by_time] = first_rows[moment] + row_in_moment
    row_owner = np.repeat(owner[first_records], rows_per_moment)
    offsets = np.searchsorted(row_owner, np.arange(len(chronological) + 1))
    return RecordRows(of_record, np.repeat(times[first_records], rows_per_moment), offsets.astype(np.int64))


def _repeats(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of `keys` (n,), how often it came before, and where it last did (-1 for never)."""
    by_key = np.argsort(keys, kind="stable")
    is_repeat = np.concatenate([[False], keys[by_key][1:] == keys[by_key][:-1]])
    index = np.arange(len(keys))
    first_of_key = np.maximum.accumulate(np.where(is_repeat, 0, index))
    n_earlier = np.empty_like(index)
    n_earlier[by_key] = index - first_of_key
    previous = np.full(len(keys), -1)
    previous[by_key[is_repeat]] = by_key[np.flatnonzero(is_repeat) - 1]
    return n_earlier, previous


def _opens_row(previous: np.ndarray) -> np.ndarray:
    """Mark the records that repeat one in the current row. `previous` (n_records,) is as in `_repeats`."""
    opens, row_start = np.zeros(len(previous), bool), 0
    repeats = np.flatnonzero(previous >= 0)
    for record, earlier in zip(repeats.tolist(), previous[repeats].tolist(), strict=True):
        if earlier >= row_start:
            opens[record], row_start = True, record
    return opens


def wanted_variables(roles: Roles, variables: RecordedValues, rows: int) -> dict[str, str | None]:
    """Map each feature to its variable, or to None if it is a column of the table or never occurs."""
    options, table = roles.options, roles.table
    wanted: dict[str, str | None]
    if options.features is None:
        labels = {variables.find(name) for name in options.labels if table.find_column(name) is None}
        wanted = {name: name for name in variables.names if name not in labels}
    else:
        wanted = {name: variables.find(name) for name in options.features}
        absent = [name for name, found in wanted.items() if found is None and not extra_column(roles, name)]
        if absent:
            warn(
                f"{table.source} has no record of {listing(absent)}. "
                f"Its variables are {listing(variables.names)}."
            )
    check_size(rows, len(wanted), table.source, f"Choose fewer variables with {flag('features')}.")
    return wanted


def extra_column(roles: Roles, name: str) -> str | None:
    found = roles.table.find_column(name)
    return None if found in roles.taken else found


def value_in_each_row(values: pl.Series, records: np.ndarray, rows: RecordRows, carry: bool) -> pl.Series:
    """A variable's value in every row, from the `values` of its `records` (n_values,).

    With `carry`, a record with no value changes nothing.
    """
    values = nan_as_null(values)
    if carry and values.null_count():
        values, records = values.drop_nulls(), records[values.is_not_null().to_numpy()]
    if values.is_empty():
        return values.extend_constant(None, len(rows.times))
    return values.gather(rows.latest(records))


def warn_of_lookalikes(names: Sequence[str], what: str) -> None:
    """Point out words that differ only in letter case, width or a final full stop."""
    seen: dict[str, str] = {}
    for name in names:
        key = folded(name).removesuffix(".")
        # Codes such as AA and Aa differ on purpose.
        if len(key) > 2 and seen.setdefault(key, name) != name:
            warn(
                f"{what} include both {listing([seen[key], name]).replace(', ', ' and ', 1)}, which count as "
                "different. If they are the same, spell them alike."
            )
            return
