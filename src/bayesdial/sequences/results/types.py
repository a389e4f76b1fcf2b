"""Describe the types of a mixture, whose network has the type as its one label."""

import numpy as np
import polars as pl
from scipy.special import kl_div

from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.evidence.summaries import STATE_KINDS, column_count, summaries
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.results.frames import distinct_columns

# A feature with more states than this is compared without its jumps, which would be too many columns.
_MOST_STATES_WITH_JUMPS = 16
_MOST_MARKS, _NOTABLE_EXCESS = 2, 0.05
_MOST_LABEL_VALUES = 6
_CONTRAST_COLUMNS = {
    "feature": pl.String,
    "from": pl.String,
    "to": pl.String,
    "jumps": pl.Float64,
    "expected": pl.Float64,
    "rate": pl.Float64,
    "ratio": pl.Float64,
}


def driven_nodes(network: SequenceNetwork) -> list[int]:
    return [node for node in network.schema.feature_nodes if network.scope(node)]


def time_shares_frame(network: SequenceNetwork, counts: Counts) -> pl.DataFrame:
    """The share of its time that each type spends in each state of the features that the type drives."""
    schema, rows = network.schema, []
    for node in driven_nodes(network):
        feature = schema.features[node]
        time = counts.moves[node].time.reshape(-1, schema.label_sizes[0], feature.size).sum(axis=0)
        # Sequences that take no time are wholly in their first states.
        time = np.where(time.any(axis=1, keepdims=True), time, network.tables[node])
        shares, overall = time / time.sum(axis=1, keepdims=True), time.sum(axis=0) / time.sum()
        for cluster, state in np.ndindex(shares.shape):
            rows.append(
                (cluster, feature.name, feature.states[state], shares[cluster, state], overall[state])
            )
    columns = {"feature": pl.String, "state": pl.String, "share": pl.Float64, "overall": pl.Float64}
    frame = pl.DataFrame(rows, {schema.names[-1]: pl.Int64, **columns}, orient="row")
    return frame.sort(schema.names[-1], maintain_order=True)


def contrasts_frame(network: SequenceNetwork, counts: Counts) -> pl.DataFrame:
    """Each type's jumps beside those expected at the pooled rates, with the most telling ones first.

    The expectation allows for the time that the type spends under each state of the feature's parents.
    """
    schema, rows = network.schema, []
    for node in driven_nodes(network):
        feature, moves = schema.features[node], counts.moves[node]
        shape = (-1, schema.label_sizes[0], feature.size)
        jumps, time = moves.jumps.reshape(*shape, feature.size), moves.time.reshape(*shape, 1)
        all_time = time.sum(axis=1, keepdims=True)
        expected = (jumps.sum(axis=1, keepdims=True) * time / np.where(all_time > 0, all_time, 1)).sum(axis=0)
        seen, held = (jumps * (all_time > 0)).sum(axis=0), time.sum(axis=0)
        # A ratio of two counts under one means nothing.
        for cluster, source, target in np.argwhere((np.maximum(seen, expected) >= 1) & (expected > 0)):
            own, usual = seen[cluster, source, target], expected[cluster, source, target]
            names = feature.name, feature.states[source], feature.states[target]
            rows.append((cluster, *names, own, usual, own / held[cluster, source, 0], own / usual))
    rows.sort(key=lambda row: (row[0], -kl_div(row[4], row[5])))
    return pl.DataFrame(rows, {schema.names[-1]: pl.Int64, **_CONTRAST_COLUMNS}, orient="row")


def marks(time_shares: pl.DataFrame, contrasts: pl.DataFrame, n_types: int) -> list[list[str]]:
    """For each type, sentences on the states that it favours most and on its most telling jumps."""
    sentences: list[list[str]] = [[] for _ in range(n_types)]
    label, excess = pl.col(time_shares.columns[0]), pl.col("share") - pl.col("overall")
    is_leading = pl.int_range(pl.len()).over(label) < _MOST_MARKS
    favoured = time_shares.filter(excess >= _NOTABLE_EXCESS).sort(
        excess, descending=True, maintain_order=True
    )
    for cluster, feature, state, share, overall in favoured.filter(is_leading).iter_rows():
        sentences[cluster].append(
            f"{feature} is “{state}” {share:.0%} of the time, against {overall:.0%} in all."
        )
    for cluster, feature, source, target, jumps, expected, *_ in contrasts.filter(is_leading).iter_rows():
        sentences[cluster].append(
            f"{feature} goes from “{source}” to “{target}” {jumps:,.0f} times, where the common rates would "
            f"give {expected:,.0f}."
        )
    return sentences


def label_marks(label: pl.Series, clusters: np.ndarray, n_types: int) -> list[str]:
    """For each type, a sentence on its members' values of a label. A label with many values gets none."""
    values = label.drop_nulls().unique().sort()
    if not 2 <= len(values) <= _MOST_LABEL_VALUES:
        return []
    # Of two values, one says it all.
    shown, sentences = values[1:] if len(values) == 2 else values, []
    for cluster in range(n_types):
        own = label.filter(clusters == cluster).drop_nulls()
        if own.is_empty():
            sentences.append(f"{label.name} is known for none of them.")
            continue
        shares = (
            f"“{value}” for {_share(own, value):.0%} ({_share(label, value):.0%} in all)" for value in shown
        )
        sentences.append(f"{label.name} is {', '.join(shares)}.")
    return sentences


def _share(label: pl.Series, value: object) -> float:
    return float((label == value).sum() / label.count())


def typical_frame(
    network: SequenceNetwork, data: SequenceData, memberships: np.ndarray, count: int
) -> pl.DataFrame:
    """The `count` members of each type that are nearest to its mean, given `memberships` [sequence, type]."""
    clusters, distances = memberships.argmax(axis=1), distances_to_types(network, data, memberships)
    order = np.lexsort((distances, clusters))
    ranks = np.arange(len(order)) - np.searchsorted(clusters[order], clusters[order])
    chosen = order[ranks < count]
    before = [pl.Series(network.schema.names[-1], clusters[chosen])]
    after = [
        pl.Series("index", chosen),
        pl.Series("probability", memberships.max(axis=1)[chosen]),
        pl.Series("distance", distances[chosen]),
    ]
    return distinct_columns([data.id_column.gather(chosen)], before, after)


def distances_to_types(network: SequenceNetwork, data: SequenceData, memberships: np.ndarray) -> np.ndarray:
    """How far each sequence [sequence] is from the mean of its likeliest type.

    The surest member of a type is an extreme one, and the likeliest is one that hardly moves. So sequences
    are compared by their summaries: shares of time, visits, first and last states, and jumps.
    """
    schema, clusters, squares = network.schema, memberships.argmax(axis=1), np.zeros(len(data))
    nodes = driven_nodes(network) or list(schema.feature_nodes)
    cases = Cases(schema.encode(data.load(), features=nodes), schema.sizes)
    shares = memberships / np.maximum(memberships.sum(axis=0), 1e-300)
    for node in nodes:
        size = schema.sizes[node]
        width = column_count(size) if size <= _MOST_STATES_WITH_JUMPS else size * len(STATE_KINDS)
        values = summaries(cases, node, np.arange(width))
        squares += ((values - (shares.T @ values)[clusters]) ** 2).sum(axis=1)
    # Equal sequences tie, and round-off must not choose among them.
    return np.asarray(np.sqrt(squares).round(9))
