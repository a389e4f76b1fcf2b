"""Each feature's share of the evidence for each label.

A feature's *support* for a label is the mean log-odds that it gives the true class over a class drawn by the
frequencies, with the other labels at their true classes. Supports add up over features, as log-odds do.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

from bayesdial.graphs.elimination import Factor
from bayesdial.sequences.model.network import SequenceNetwork, Term
from bayesdial.sequences.states.schema import Schema

# A feature that can move a label at all keeps about this share, so that one without a share has no effect.
_LEAST_SHARE = 1e-4


def term_support(
    network: SequenceNetwork, factors: Mapping[Term, Factor], truth: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The support [node, label] that each feature, and each other label, gives through the network's terms.

    `truth` holds the states [case, label] of cases that count with `weights` [case].
    """
    schema = network.schema
    support = np.zeros((len(schema.variables), len(schema.labels)))
    for term, factor in factors.items():
        for label in factor.scope:
            mates = [schema.label_nodes[mate] for mate in factor.scope if mate != label]
            givers = mates if term.kind == "label" else [term.node]
            support[givers, label] += factor_support(factor, label, truth, weights) / max(1, len(givers))
    return support


def factor_support(factor: Factor, label: int, truth: np.ndarray, weights: np.ndarray) -> float:
    """One factor's support for one label of its scope."""
    frequencies = np.bincount(truth[:, label], weights) / weights.sum()
    log_odds, other = factor.at(truth), truth.copy()
    for state in np.flatnonzero(frequencies):
        other[:, label] = state
        log_odds = log_odds - frequencies[state] * factor.at(other)
    return float(np.average(log_odds, weights=weights))


def evidence_shares(
    network: SequenceNetwork,
    terms: Sequence[Term],
    support: np.ndarray,
    skilled: np.ndarray,
    reads: np.ndarray,
) -> np.ndarray:
    """Shares [feature, label], from `support` [node, label]. Those of a label add up to 1, or are all 0.

    `skilled` [label] says which labels beat their frequencies, and `reads` [feature, label] which features
    bear on them directly, apart from the `terms`.
    """
    schema, reads = network.schema, reads.copy()
    n_features, linked = len(schema.features), np.eye(len(schema.labels), dtype=bool)
    for term in terms:
        scope = schema.label_scope({*network.graph[term.node], term.node})
        linked[np.ix_(scope, scope)] = True
        for feature in network.features_in([term]):
            reads[feature, list(scope)] = True
    component = connected_components(linked)[1]
    moves = reads @ (component[:, None] == component)
    # A feature that serves only unskilled labels still moves them, and that must show.
    skilled = skilled | moves[~moves[:, skilled].any(axis=1)].any(axis=0)

    direct, between = np.split(support.clip(min=0), [n_features])
    total = direct
    for _ in schema.labels:
        # A label passes its features' support on to those that depend on it, but no more than it has.
        passed = np.minimum(between, total.sum(axis=0)[:, None])
        total = direct + _normalised(total) @ passed
    return _normalised(np.maximum(_normalised(total * moves), _LEAST_SHARE) * moves * skilled)


def shares_frame(schema: Schema, shares: np.ndarray) -> pl.DataFrame:
    """The label, feature and share, for `shares` [feature, label] above zero; each label's largest first."""
    labels, features = np.nonzero(shares.T)
    order = np.lexsort((-shares[features, labels], labels))
    labels, features, names = labels[order], features[order], pl.Series(schema.names)
    return pl.DataFrame(
        {
            "label": names.gather(labels + len(schema.features)),
            "feature": names.gather(features),
            "share": shares[features, labels],
        }
    )


def _normalised(values: np.ndarray) -> np.ndarray:
    """Each column divided by its sum, unless that is zero."""
    sums = values.sum(axis=0)
    return np.asarray(values / np.where(sums > 0, sums, 1.0))
