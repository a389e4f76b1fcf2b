"""The layout `events`: a row is one variable taking one value."""

import numpy as np
import polars as pl

from bayesdial.sequences.reading.clock import Clock
from bayesdial.sequences.reading.grouping import Groups
from bayesdial.sequences.reading.layouts.histories import Histories
from bayesdial.sequences.reading.layouts.long import arranged_times, runs_backwards
from bayesdial.sequences.reading.layouts.records import (
    RecordedValues,
    extra_column,
    form_rows,
    held,
    wanted_variables,
)
from bayesdial.sequences.reading.roles import Roles


def read_events(roles: Roles, groups: Groups, clock: Clock) -> tuple[Histories, RecordedValues]:
    request, table = roles.request, roles.table
    written = roles.time_column()
    variable = roles.required("variable", request.variable)
    variables = RecordedValues(roles, groups, variable, roles.required("value", request.value))
    times, owner = arranged_times(written, table, groups, clock), groups.owner
    in_turn = np.ones(len(groups.ids), bool)
    in_turn[owner[groups.inner(np.flatnonzero(times[1:] < times[:-1]) + 1)]] = False
    if not in_turn.all() and not request.sort:
        # A log may list one variable after another, but each variable's own time must not fall.
        order = np.argsort(variables.codes, kind="stable")
        before, after = order[:-1], order[1:]
        same = (variables.codes[before] == variables.codes[after]) & (owner[before] == owner[after])
        for fall in np.flatnonzero(same & (times[after] < times[before]))[:1]:
            raise runs_backwards(written, table, groups, after[fall], before[fall])
    rows = form_rows(owner, times, variables.codes, in_turn)

    columns = []
    for name, found in wanted_variables(roles, variables, len(rows.times)).items():
        if found is not None:
            values, records = variables.values([found])[0], variables.positions(found)
        elif column := extra_column(roles, name):
            values, records = groups.arranged(table.frame[column]), np.arange(len(times))
        else:
            values, records = pl.Series(dtype=pl.String), np.arange(0)
        columns.append(held(values, records, rows, request.missing == "carry").alias(name))
    return Histories(pl.DataFrame(columns), rows.times, rows.offsets, groups.ids), variables
