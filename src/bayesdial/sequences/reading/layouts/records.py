"""From records of one variable each to rows of all variables: shared by `events` and `spells`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.reading.grouping import Groups, as_written, first_seen_codes
from bayesdial.sequences.reading.layouts.histories import check_size
from bayesdial.sequences.reading.request import option
from bayesdial.sequences.reading.roles import Roles
from bayesdial.tables.columns.cells import type_columns
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.limits import MOST_COLUMNS
from bayesdial.tables.table import Names, check_names, folded, listing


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
                f"limit is {MOST_COLUMNS:,}. Check {option('variable')}, or keep the variables that you need."
            )
        self.names: list[str] = names.to_list()
        check_names(self.names, self._table.source)
        self.codes = groups.arranged(codes)
        self.find = Names(self.names, self._table.source).find
        order = np.argsort(self.codes, kind="stable")
        self._positions = dict(
            zip(self.names, np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=True)
        )
        self._value = value
        table = self._table
        # The type of the whole column may not suit each variable; but only the whole shows the decimal mark.
        retype = table.text_of and value not in table.verbatim and not table.decimal_comma
        self._column = groups.arranged(
            table.text_of(value) if table.text_of and retype else table.frame[value]
        )
        warn_of_lookalikes(self.names, f"The variables of {self._table.source}")

    def positions(self, name: str) -> np.ndarray:
        return self._positions[name]

    def values(self, names: Sequence[str]) -> list[pl.Series]:
        """Each variable's values in its own type, which may be text for one and numbers for another."""
        columns = [self._column.gather(self._positions[name]).alias(name) for name in names]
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
        of_record: The row of each record.
    """

    of_record: np.ndarray
    times: np.ndarray
    offsets: np.ndarray

    def latest(self, records: np.ndarray) -> pl.Series:
        """For each row, which of these records last spoke in its sequence; null before the first."""
        rows = self.of_record[records]
        order = np.argsort(rows, kind="stable")
        latest = np.full(len(self.times), -1)
        np.maximum.at(latest, rows[order], np.arange(len(rows)))
        np.maximum.accumulate(latest, out=latest)
        first_own = np.searchsorted(rows[order], self.offsets[:-1])
        unheard = latest < np.repeat(first_own, np.diff(self.offsets))
        return pl.Series(np.append(order, 0)[latest]).set(pl.Series(unheard), None)


def form_rows(owner: np.ndarray, times: np.ndarray, codes: np.ndarray, in_turn: np.ndarray) -> RecordRows:
    """Put records of one time in one row, and a variable's repeat in the next.

    In the sequences marked `in_turn` the order of records is the order of events, so what follows a
    repeat joins the new row. Elsewhere a variable's n-th record at a time goes in that time's n-th row.
    """
    by_time = np.lexsort((times, owner))
    owner, times, codes = owner[by_time], times[by_time], codes[by_time]
    starts = np.concatenate([[True], (owner[1:] != owner[:-1]) | (times[1:] != times[:-1])])
    moment = np.cumsum(starts) - 1
    keys = moment * (codes.max() + 1) + codes
    by_key = np.argsort(keys, kind="stable")
    repeats = np.concatenate([[False], keys[by_key][1:] == keys[by_key][:-1]])
    index = np.arange(len(keys))
    turn = np.empty_like(index)
    turn[by_key] = index - np.maximum.accumulate(np.where(repeats, 0, index))

    previous = np.full(len(keys), -1)
    previous[by_key[repeats]] = by_key[np.flatnonzero(repeats) - 1]
    ordered = in_turn[owner]
    breaks, row_start = np.zeros_like(index), 0
    candidates = np.flatnonzero(ordered & (previous >= 0))
    for record, earlier in zip(candidates.tolist(), previous[candidates].tolist(), strict=True):
        if earlier >= row_start:
            breaks[record], row_start = 1, record
    passed = np.cumsum(breaks)
    firsts = np.flatnonzero(starts)
    turn = np.where(ordered, passed - passed[firsts][moment], turn)

    sizes = np.maximum.reduceat(turn, firsts) + 1
    of_record = np.empty_like(index)
    of_record[by_time] = (np.cumsum(sizes) - sizes)[moment] + turn
    offsets = np.searchsorted(np.repeat(owner[firsts], sizes), np.arange(len(in_turn) + 1))
    return RecordRows(of_record, np.repeat(times[firsts], sizes), offsets.astype(np.int64))


def wanted_variables(roles: Roles, variables: RecordedValues, rows: int) -> dict[str, str | None]:
    """Map each feature to its variable, or to None if it is a column of the table or never occurs."""
    request, table = roles.request, roles.table
    wanted: dict[str, str | None]
    if request.features is None:
        labels = {variables.find(name) for name in request.labels if table.find_column(name) is None}
        wanted = {name: name for name in variables.names if name not in labels}
    else:
        wanted = {name: variables.find(name) for name in request.features}
        absent = [name for name, found in wanted.items() if found is None and not extra_column(roles, name)]
        if absent:
            warn(
                f"{table.source} has no record of {listing(absent)}. "
                f"Its variables are {listing(variables.names)}."
            )
    check_size(rows, len(wanted), table.source, f"Choose fewer variables with {option('features')}.")
    return wanted


def extra_column(roles: Roles, name: str) -> str | None:
    found = roles.table.find_column(name)
    return None if found in roles.taken else found


def held(values: pl.Series, records: np.ndarray, rows: RecordRows, carry: bool) -> pl.Series:
    """A variable's value in every row. With `carry`, a record with no value changes nothing."""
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
