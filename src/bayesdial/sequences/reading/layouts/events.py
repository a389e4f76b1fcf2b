"""The layout `events`: a row is one variable taking one value."""

import numpy as np
import polars as pl

from bayesdial.sequences.reading.layouts.histories import Histories
from bayesdial.sequences.reading.layouts.long import runs_backwards
from bayesdial.sequences.reading.layouts.records import (
    RecordedValues,
    extra_column,
    form_rows,
    value_in_each_row,
    wanted_variables,
)
from bayesdial.sequences.reading.roles import Roles
from bayesdial.tables.columns.numbers import nan_as_null
from bayesdial.tables.table import first_true
from bayesdial.tables.timing.clock import Clock
from bayesdial.tables.timing.column import arranged_times
from bayesdial.tables.timing.grouping import Groups


def read_events(roles: Roles, groups: Groups, clock: Clock) -> tuple[Histories, RecordedValues]:
    options, table = roles.options, roles.table
    written = roles.time_column()
    variable = roles.required("variable", options.variable)
    variables = RecordedValues(roles, groups, variable, roles.required("value", options.value))
    times, owner = arranged_times(written, table, groups, clock), groups.owner
    # The sequences whose records are listed in time order.
    chronological = np.ones(len(groups.ids), bool)
    chronological[owner[groups.inner(np.flatnonzero(times[1:] < times[:-1]) + 1)]] = False
    if not chronological.all() and not options.sort:
        # A log may list one variable after another, but each variable's own time must not fall.
        order = np.argsort(variables.codes, kind="stable")
        before, after = order[:-1], order[1:]
        same = (variables.codes[before] == variables.codes[after]) & (owner[before] == owner[after])
        fall = first_true(same & (times[after] < times[before]))
        if fall is not None:
            raise runs_backwards(written, table, groups, after[fall], before[fall])
    rows = form_rows(owner, times, variables.codes, chronological)

    columns, filled, carry = [], {}, options.missing == "carry"
    for name, found in wanted_variables(roles, variables, len(rows.times)).items():
        column = extra_column(roles, name) if found is None else None
        if found is not None:
            values, records = variables.values([found])[0], variables.positions(found)
        elif column:
            values, records = groups.arranged(table.frame[column]), np.arange(len(times))
        else:
            values, records = pl.Series(dtype=pl.String), np.arange(0)
        columns.append(value_in_each_row(values, records, rows, carry).alias(name))
        with_value = records[nan_as_null(values).is_not_null().to_numpy()] if carry else records
        filled[name] = pl.Series(np.bincount(rows.of_record[with_value], minlength=len(rows.times)) == 0)
    return Histories(
        pl.DataFrame(columns), rows.times, rows.offsets, groups.ids, pl.DataFrame(filled)
    ), variables
