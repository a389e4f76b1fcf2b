"""The layout `wide`: a row is a whole sequence, with time in the columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.data.container import offsets_of
from bayesdial.sequences.reading.layouts.histories import Histories
from bayesdial.sequences.reading.options import name_list
from bayesdial.sequences.reading.roles import Roles
from bayesdial.tables.columns.cells import type_columns
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.table import Names, Table, listing
from bayesdial.tables.timing.grouping import Groups, group_by_id
from bayesdial.tables.timing.keywords import flag


def group_rows(roles: Roles, id_name: str) -> Groups:
    """Each row is a sequence, known by its id or else by its number from 0."""
    table, count = roles.table, roles.table.frame.height
    name = roles.optional("id", roles.options.id, sure=True)
    if name is None:
        return Groups(pl.Series(id_name, np.arange(count)), np.arange(count + 1))
    groups = group_by_id(table, name)
    further_rows = groups.inner(np.arange(count))
    if len(further_rows):
        position = further_rows[0]
        raise DataError(
            f"{table.place(groups.table_row(position))} is a second row of {groups.name_at(position)}, but "
            "in the layout 'wide' a row is a whole sequence. Give each row its own id."
        )
    return groups


def read_wide(roles: Roles, groups: Groups) -> Histories:
    table, options = roles.table, roles.options
    given = options.steps
    if not isinstance(given, Mapping):
        given = {options.state[0] if options.state else "state": given}
    by_name = {str(name): steps for name, steps in given.items()}
    find = Names(by_name, "steps").find
    wanted = {name: find(name) for name in options.features or by_name}
    steps = {name: _step_columns(roles, by_name[found]) for name, found in wanted.items() if found}
    counts = {len(columns) for columns in steps.values()}
    if len(counts) > 1:
        raise DataError(f"The features have {listing(sorted(counts))} steps. Give each the same number.")
    count, sequences = max(counts, default=1), table.frame.height
    roles.resolved["steps"] = steps
    stacked = {name: _stacked(table, columns).alias(name) for name, columns in steps.items()}

    # Empty cells at the end of a row mean that its sequence is shorter.
    filled = np.zeros(count * sequences, bool)
    for column in stacked.values():
        filled |= nan_as_null(column).is_not_null().to_numpy()
    lengths = lengths_without_padding(filled.reshape(count, sequences).T)
    owner, step = np.nonzero(np.arange(count) < lengths[:, None])
    # A stacked column holds step 0 of every sequence, then step 1, and so on.
    columns = [
        stacked[name].gather(step * sequences + owner)
        if found
        else table.frame[table.column_name(name)].gather(owner)
        for name, found in wanted.items()
    ]
    return Histories(pl.DataFrame(columns), step.astype(float), offsets_of(lengths), groups.ids)


def lengths_without_padding(filled: np.ndarray) -> np.ndarray:
    """For each row of a mask (n_sequences, n_steps), the length up to its last true cell; at least 1."""
    return np.where(filled.any(axis=1), filled.shape[1] - filled[:, ::-1].argmax(axis=1), 1)


def _step_columns(roles: Roles, steps: Any) -> list[str]:
    table, columns = roles.table, roles.table.frame.columns
    if steps is None:
        if roles.free() and all(name.isdecimal() for name in roles.free()):
            return roles.free()
        raise DataError(
            f"The layout 'wide' needs the columns of its steps. Give {flag('steps')} as FIRST:LAST."
        )
    names: list[str] = []
    for item in name_list(steps, "steps") or []:
        if table.find_column(item) is not None or ":" not in item:
            names.append(table.column_name(item))
            continue
        # Names such as 08:00 hold colons themselves, so every colon is tried.
        splits = [(item[:at], item[at + 1 :]) for at, letter in enumerate(item) if letter == ":"]
        ends = next((pair for pair in splits if all(map(table.find_column, pair))), splits[0])
        first, last = (columns.index(table.column_name(end)) for end in ends)
        if last < first:
            raise DataError(
                f"In {table.source}, the column {ends[1]!r} comes before {ends[0]!r}. Give "
                f"{flag('steps')} as FIRST:LAST in file order, or list the columns in time order."
            )
        names += columns[first : last + 1]
    busy = [name for name in names if name in roles.taken or name in roles.labels]
    if busy or not names:
        cause = f"include {listing(busy)}, which is the id or a label" if busy else "are empty"
        raise DataError(f"The steps {cause}. Give {flag('steps')} the columns that hold the states.")
    return names


def _stacked(table: Table, names: list[str]) -> pl.Series:
    """The columns end to end, in one type: each alone may hold only some of the states."""
    columns = [table.frame[name] for name in names]
    dtypes = {column.dtype for column in columns}
    if table.text_of is not None and not (dtypes <= {pl.Int64, pl.Float64} and not _any_empty(columns)):
        text = pl.concat([table.text_of(name) for name in names]).alias("steps")
        result = type_columns([text], lambda row: table.place(row % table.frame.height), table.decimal_comma)
        for doubt in result.doubts.values():
            warn(doubt)
        return result.columns[0]
    used = {column.dtype for column in columns if column.count()} or dtypes
    if len(used) == 1:
        common = used.pop()
    elif all(dtype.is_numeric() for dtype in used):
        common = pl.Int64() if all(dtype.is_integer() for dtype in used) else pl.Float64()
    else:
        common = pl.String()
    return pl.concat([nan_as_null(c).cast(common) for c in columns])


def _any_empty(columns: list[pl.Series]) -> bool:
    return any(not column.count() for column in columns)
