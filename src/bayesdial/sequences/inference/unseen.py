"""States that a model did not meet in training."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesdial.errors import DataError, warn
from bayesdial.graphs.dag import Graph
from bayesdial.sequences.counting.requests import Statistics
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.model.network import Counts, SequenceNetwork, label_parents
from bayesdial.sequences.states.schema import Coded, Schema, find_column

NO_EVIDENCE = "They count as no evidence, and the rest of each sequence decides"
_SHOWN = 3


def states_in(schema: Schema, sequences: Sequences, coded: Coded) -> dict[str, list[Any]]:
    """A few of the unseen values of each feature that has any."""
    found = {}
    for node, codes in coded.columns.items():
        if codes.max() == schema.sizes[node]:
            column = find_column(sequences.frame, schema.names[node], "feature")
            values = column.filter(codes == schema.sizes[node]).unique(maintain_order=True)
            found[schema.names[node]] = values.head(_SHOWN + 1).to_list()
    return found


def report(found: dict[str, list[Any]], consequence: str) -> None:
    if found:
        warn(f"The model never saw these states in training: {_listed(found)}. {consequence}.")


def refuse(found: dict[str, list[Any]]) -> None:
    if found:
        raise DataError(
            f"The model never saw these states: {_listed(found)}. Give the data that it was fitted to."
        )


def penalty(network: SequenceNetwork, coded: Coded) -> np.ndarray:
    """A log-likelihood for each sequence's visits to unseen states, so that they do not come free."""
    total = np.zeros(len(coded))
    for node, codes in coded.columns.items():
        inside, rates = codes == network.schema.sizes[node], network.rates[node]
        if inside.any():
            entered = inside & ~np.roll(inside, 1)
            entered[coded.offsets[:-1]] = inside[coded.offsets[:-1]]
            rarest = rates[rates > 0].min(initial=1.0)
            total += np.add.reduceat(entered.astype(float), coded.offsets[:-1]) * np.log(rarest)
    return total


def cropped(counts: Counts, schema: Schema, graph: Graph, roomy_sizes: Sequence[int]) -> Counts:
    """Cut the unseen states out of tables that were counted with room for them."""

    def crop(table: np.ndarray, parents: frozenset[int], node: int) -> np.ndarray:
        axes = [*sorted(parents), *[node] * (table.ndim - 1)]
        inner = table.reshape([roomy_sizes[v] for v in axes])[tuple(slice(schema.sizes[v]) for v in axes)]
        return inner.reshape(-1, *[schema.sizes[node]] * (table.ndim - 1))

    moves = (
        Statistics(crop(s.jumps, graph[v], v), crop(s.time, graph[v], v)) for v, s in enumerate(counts.moves)
    )
    firsts = (crop(table, label_parents(schema, graph[v]), v) for v, table in enumerate(counts.firsts))
    return Counts(tuple(moves), tuple(firsts))


def _listed(found: dict[str, list[Any]]) -> str:
    def spelled(values: list[Any]) -> str:
        shown = ["a missing value" if value is None else repr(value) for value in values[:_SHOWN]]
        return ", ".join(shown + ["and others"] * (len(values) > _SHOWN))

    return "; ".join(f"{spelled(values)} in {name!r}" for name, values in found.items())
