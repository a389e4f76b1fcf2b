"""What a sequence model's report shows for one node of the graph: its rates or its probabilities."""

import numpy as np
from matplotlib.colors import Normalize

from bayesdial.report.page.blocks import Details, HtmlTable, shades
from bayesdial.report.sequences.rates import RateGrid, commonest, parent_states, time_unit
from bayesdial.report.style import text
from bayesdial.report.style.heat_map import log_scale
from bayesdial.sequences.fitted import questions
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.model.network import label_parents

_MOST_ROWS, _MOST_COLUMNS = 48, 12


def node_details(fitted: FittedCTBN, name: str, cells: int) -> Details:
    """Describe a feature or a label, in tables of about so many `cells` in all."""
    node = fitted.schema.names.index(name)
    if node in fitted.schema.label_nodes:
        table = _probabilities(fitted, node, "Probability of each value", cells)
        return Details(_description(fitted, node, "label", "value"), [table])
    tables = [_rate_table(fitted, node, 2 * cells // 3)]
    if fitted.initial_state:
        tables.append(_probabilities(fitted, node, "Probability of each first state", cells // 3))
    return Details(_description(fitted, node, "feature", "state"), [table for table in tables if table.rows])


def _description(fitted: FittedCTBN, node: int, role: str, noun: str) -> str:
    """`noun` is the word for a state that is neither a sector nor a bin."""
    variable = fitted.schema.variables[node]
    if variable.period:
        noun = "sector"
    elif variable.is_cut:
        noun = "bin"
    states = text.listed([f"“{text.short(state)}”" for state in variable.states], 5)
    return f"A {role} with {text.counted(variable.size, noun)}: {states}."


def _most_rows(cells: int, columns: int) -> int:
    return int(np.clip(cells // columns, 2, _MOST_ROWS))


def _rate_table(fitted: FittedCTBN, node: int, cells: int) -> HtmlTable:
    """A grid of rates or, if a grid would be both cut short and long or full of gaps, a list."""
    most_rows = _most_rows(cells, _MOST_COLUMNS + len(fitted.network.graph[node]))
    grid = RateGrid.of(fitted, fitted.features[node], None, most_rows, _MOST_COLUMNS)
    if fitted.counts and grid.omitted and grid.rates.size:
        has_many_gaps = grid.prior_only.mean() > 0.2
        if has_many_gaps or len(grid.cases) == most_rows:
            most_rows = _most_rows(cells, 4 + 2 * len(grid.parents))
            return _commonest_jumps(fitted, node, fitted.counts.moves[node].jumps, most_rows)
    notes = []
    if grid.omitted:
        notes.append(f"Shown: {grid.omitted}. bayesdial export gives all rates.")
    if grid.prior_only.any():
        notes.append("In brackets: the data does not settle the rate, which rests on the prior.")
    return HtmlTable(
        f"Jumps per {time_unit(fitted)}",
        [*map(text.short, grid.parents), *(f"{text.short(a)} → {text.short(b)}" for a, b in grid.jumps)],
        [
            [*map(text.short, case), *(grid.written(row, jump) for jump in range(len(grid.jumps)))]
            for row, case in enumerate(grid.cases)
            if grid.jumps
        ],
        keys=len(grid.parents),
        shades=shades(grid.settled, log_scale(grid.settled)),
        note=" ".join(notes),
    )


def _commonest_jumps(fitted: FittedCTBN, node: int, jumps: np.ndarray, most: int) -> HtmlTable:
    """List the rates with the largest training counts, which are `jumps` [parents' states, from, to]."""
    schema, rates, parents = fitted.schema, fitted.network.rates[node], sorted(fitted.network.graph[node])
    names = [text.short(schema.names[parent]) for parent in parents]
    states = [text.short(state) for state in schema.features[node].states]
    seen = np.flatnonzero(jumps)
    largest = seen[np.argsort(-jumps.ravel()[seen], kind="stable")[:most]]
    cases, sources, targets = np.unravel_index(largest, jumps.shape)
    rows = []
    for given, case, source, target in zip(
        parent_states(schema, parents, cases), cases, sources, targets, strict=True
    ):
        when = "; ".join(f"{name} = {text.short(state)}" for name, state in zip(names, given, strict=True))
        rate, count = rates[case, source, target], jumps[case, source, target]
        rows.append(
            [states[source], states[target], when or "always", text.number(rate, 2), text.number(count)]
        )
    n_rates = len(rates) * fitted.network.allowed[node].sum()
    n_unsettled = questions.uncertainty(fitted, node).prior_only.sum()
    of_prior = f" Of them all, {n_unsettled:,} rest on the prior alone." if n_unsettled else ""
    return HtmlTable(
        "The commonest jumps",
        ["from", "to", "when", f"rate per {time_unit(fitted)}", "times seen"],
        rows,
        keys=3,
        note=f"Shown: {len(rows)} of {n_rates:,} rates.{of_prior}",
        wraps=True,
    )


def _probabilities(fitted: FittedCTBN, node: int, caption: str, cells: int) -> HtmlTable:
    """The table of a label, or of a feature's first state, given its parents that are labels."""
    network, schema = fitted.network, fitted.schema
    parents, table = sorted(label_parents(schema, network.graph[node])), network.tables[node]
    seen = fitted.counts.firsts[node] if fitted.counts else table
    # The 1 keeps rows and columns that were never seen, if there is room for them.
    rows = commonest(seen.sum(1) + 1, _most_rows(cells, _MOST_COLUMNS + len(parents)))
    columns = commonest(seen.sum(0) + 1, _MOST_COLUMNS)
    shown, states = table[np.ix_(rows, columns)], schema.variables[node].states
    header = [schema.names[parent] for parent in parents] + [states[column] for column in columns]
    return HtmlTable(
        caption,
        [text.short(name) for name in header],
        [
            [*map(text.short, case), *(f"{chance:.3f}" for chance in chances)]
            for case, chances in zip(parent_states(schema, parents, rows), shown, strict=True)
        ],
        keys=len(parents),
        shades=shades(shown, Normalize(0, 1)),
        note=f"Shown: the commonest {shown.size:,} of {table.size:,} cells."
        if shown.size < table.size
        else "",
    )
