"""States that a model did not meet in training."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bayesdial.errors import DataError, warn
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.sequences.counting.requests import FamilyStatistics
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.model.network import Counts, SequenceNetwork, label_parents
from bayesdial.sequences.states.schema import EncodedSequences, Schema, find_column

NO_EVIDENCE = "They count as no evidence, and the rest of each sequence decides"
_SHOWN = 3


def states_in(schema: Schema, sequences: Sequences, encoded: EncodedSequences) -> dict[str, list[Any]]:
    """A few of the unseen values of each feature that has any."""
    found = {}
    for node, codes in encoded.columns.items():
        if codes.max() == schema.sizes[node]:
            column = find_column(sequences.frame, schema.names[node], "feature")
            values = column.filter(codes == schema.sizes[node]).unique(maintain_order=True)
            found[schema.names[node]] = values.head(_SHOWN + 1).to_list()
    return found


def joined(by_part: Iterable[dict[str, list[Any]]]) -> dict[str, list[Any]]:
    """What `states_in` found in several parts, with each value once."""
    found: dict[str, list[Any]] = {}
    for own in by_part:
        for name, values in own.items():
            found[name] = list(dict.fromkeys([*found.get(name, []), *values]))
    return found


def report(found: dict[str, list[Any]], consequence: str) -> None:
    if found:
        warn(f"The model never saw these states in training: {_listed(found)}. {consequence}.")


def refuse(found: dict[str, list[Any]]) -> None:
    if found:
        raise DataError(
            f"The model never saw these states: {_listed(found)}. Give the data that it was fitted to."
        )


def penalty(network: SequenceNetwork, encoded: EncodedSequences) -> np.ndarray:
    """A log-likelihood [sequence] for visits to unseen states: each costs the feature's rarest jump."""
    total, first_rows = np.zeros(len(encoded)), encoded.offsets[:-1]
    for node, codes in encoded.columns.items():
        is_unseen = codes == network.schema.sizes[node]
        if not is_unseen.any():
            continue
        enters = is_unseen & ~np.roll(is_unseen, 1)
        enters[first_rows] = is_unseen[first_rows]
        visits = np.add.reduceat(enters.astype(float), first_rows)
        rates = network.rates[node]
        total += visits * np.log(rates[rates > 0].min(initial=1.0))
    return total


def sizes_with_unseen(schema: Schema) -> list[int]:
    """Each variable's number of states, with one more in every feature for whatever training never saw."""
    return [feature.size + 1 for feature in schema.features] + schema.label_sizes


def cropped(counts: Counts, schema: Schema, graph: Graph) -> Counts:
    """Cut the unseen states out of tables that were counted with `sizes_with_unseen`."""
    counted_sizes = sizes_with_unseen(schema)

    def crop(table: np.ndarray, parents: Parents, node: int) -> np.ndarray:
        """`table` is [parent states, state] or [parent states, from, to]."""
        own_axes = [node] * (table.ndim - 1)
        variables = [*sorted(parents), *own_axes]
        by_variable = table.reshape([counted_sizes[variable] for variable in variables])
        seen = by_variable[tuple(slice(schema.sizes[variable]) for variable in variables)]
        return seen.reshape(-1, *(schema.sizes[node] for _ in own_axes))

    moves = [
        FamilyStatistics(crop(counted.jumps, graph[node], node), crop(counted.time, graph[node], node))
        for node, counted in enumerate(counts.moves)
    ]
    firsts = [
        crop(table, label_parents(schema, graph[node]), node) for node, table in enumerate(counts.firsts)
    ]
    return Counts(tuple(moves), tuple(firsts))


def _listed(found: dict[str, list[Any]]) -> str:
    def spelled(values: list[Any]) -> str:
        shown = ["a missing value" if value is None else repr(value) for value in values[:_SHOWN]]
        if len(values) > _SHOWN:
            shown.append("and others")
        return ", ".join(shown)

    return "; ".join(f"{spelled(values)} in {name!r}" for name, values in found.items())
