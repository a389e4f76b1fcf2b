"""A network's parameters as tidy frames, under the user's own names."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from bayesdial.graphs.dag import Parents, adjacency
from bayesdial.sequences.data.container import as_array
from bayesdial.sequences.model.network import SequenceNetwork, label_parents
from bayesdial.sequences.states.schema import Schema


def distinct_columns(
    users: Iterable[pl.Series], before: Sequence[pl.Series] = (), after: Sequence[pl.Series] = ()
) -> pl.DataFrame:
    """Put our columns around the user's; one of ours whose name is taken gets an underscore."""
    columns = list(users)
    taken = {column.name for column in columns}

    def renamed(column: pl.Series) -> pl.Series:
        name = own = column.name
        while name in taken:
            name += "_"
        taken.add(name)
        return column if name == own else column.alias(name)

    return pl.DataFrame([*map(renamed, before), *columns, *map(renamed, after)])


def jump_cells(rates: np.ndarray) -> tuple[np.ndarray, ...]:
    """The indices of all cells of `rates` [parent states, from, to] that are off the diagonal."""
    is_jump = ~np.eye(rates.shape[-1], dtype=bool)
    return np.nonzero(np.broadcast_to(is_jump, rates.shape))


def rates_frame(network: SequenceNetwork, node: int) -> pl.DataFrame:
    """The parents' states, from, to and rate."""
    rates, own = network.rates[node], network.schema.features[node]
    rows, sources, targets = jump_cells(rates)
    moves = [own.named(sources).alias("from"), own.named(targets).alias("to")]
    parents = parent_states(network.schema, network.graph[node], rows)
    return distinct_columns(parents, after=[*moves, pl.Series("rate", rates[rows, sources, targets])])


def table_frame(network: SequenceNetwork, node: int) -> pl.DataFrame:
    """The label parents' states, the node's first state and its probability."""
    table, schema = network.tables[node], network.schema
    rows, states = np.indices(table.shape).reshape(2, -1)
    parents = parent_states(schema, label_parents(schema, network.graph[node]), rows)
    own = schema.variables[node].named(states)
    return distinct_columns([*parents, own], after=[pl.Series("probability", table.ravel())])


def label_columns(schema: Schema, states: np.ndarray) -> list[pl.Series]:
    """The user's own values, from states [sequence, label]."""
    return [label.named(codes) for label, codes in zip(schema.labels, states.T, strict=True)]


def label_array(schema: Schema, states: np.ndarray) -> np.ndarray:
    """The user's own values [sequence, label]; of type object if the labels' types differ."""
    columns = label_columns(schema, states)
    if len({column.dtype for column in columns}) == 1:
        return np.column_stack([as_array(column) for column in columns])
    return np.array([column.to_list() for column in columns], dtype=object).T


def marginal_name(label: str, state: str) -> str:
    return f"P({label}={state})"


class PredictionColumns:
    """Makes tables of predictions. Keep one to make many small tables quickly."""

    def __init__(self, schema: Schema) -> None:
        self._values = [label.named(np.arange(label.size)) for label in schema.labels]
        marginals = [marginal_name(label.name, state) for label in schema.labels for state in label.states]
        self._chances = ["probability", *marginals]

    def frame(
        self, keys: list[pl.Series], best: np.ndarray, probability: np.ndarray, marginals: list[np.ndarray]
    ) -> pl.DataFrame:
        """The `keys`, the `best` states [case, label], their `probability`, and `marginals` [case, state]."""
        count = len(best)
        # A slice of a series is far quicker to make than a series.
        states = pl.Series(best.T.astype(np.uint32).ravel())
        numbers = pl.Series(np.concatenate([probability[None], *(own.T for own in marginals)]).ravel())
        labels = [values[states.slice(place * count, count)] for place, values in enumerate(self._values)]
        chances = [
            numbers.slice(place * count, count).alias(name) for place, name in enumerate(self._chances)
        ]
        first, *rest = columns = [*keys, *labels, *chances]
        if len({column.name for column in columns}) < len(columns):
            return distinct_columns(labels, keys, chances)
        return first.to_frame().hstack(rest, in_place=True)


def predictions_frame(
    schema: Schema,
    keys: list[pl.Series],
    best: np.ndarray,
    probability: np.ndarray,
    marginals: list[np.ndarray],
) -> pl.DataFrame:
    """`PredictionColumns.frame`, for one table."""
    return PredictionColumns(schema).frame(keys, best, probability, marginals)


def strength_frame(network: SequenceNetwork, shares: np.ndarray) -> pl.DataFrame:
    """The model's arcs and those with a share [parent, child] above zero, strongest first."""
    held = adjacency(network.graph)
    parents, children = np.nonzero(held | (shares > 0))
    names = pl.Series(network.schema.names)
    arcs = {"parent": names.gather(parents), "child": names.gather(children)}
    frame = pl.DataFrame({**arcs, "strength": shares[parents, children], "in_model": held[parents, children]})
    return frame.sort("strength", descending=True, maintain_order=True)


def parent_states(schema: Schema, parents: Parents, rows: np.ndarray) -> list[pl.Series]:
    """A column for each parent, with its state in these `rows` of a table."""
    codes = np.unravel_index(rows, schema.shape(parents)) if parents else ()
    return [schema.variables[parent].named(code) for parent, code in zip(sorted(parents), codes, strict=True)]
