"""Split one prediction's log-odds into what each feature, state and jump contributed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.counting.pieces import Pieces
from bayesdial.sequences.inference.posterior import Predictor
from bayesdial.sequences.model.network import SequenceNetwork, Term, rates_by_labels, safe_log
from bayesdial.sequences.refinement.factors import Linear
from bayesdial.sequences.refinement.summaries import describe, summaries
from bayesdial.sequences.states.schema import Schema

# A feature, a kind of evidence, a state and, for a jump, its target.
Item = tuple[int, str, int, int | None]
Parts = Iterator[tuple[Item | None, float]]
_PRIOR = None
_SHOWN = 10
_PHRASES = {
    "jump": "jumps {state} → {target}",
    "no jump": "never jumps {state} → {target}",
    "time": "time in {state}",
    "no time": "no time in {state}",
    "visits": "visits to {state}",
    "no visits": "never visits {state}",
    "first state": "starts in {state}",
    "no first state": "does not start in {state}",
    "last state": "ends in {state}",
    "no last state": "does not end in {state}",
}


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why one sequence got the labels `best` and not those `against`.

    Attributes:
        log_odds: log P(best) − log P(against), which is `prior` plus all the contributions.
        prior: The part that does not depend on the sequence.
        contributions: feature, evidence ("jump", "time", "visits", "first state" or "last state"), state,
            to (for a jump) and contribution, largest in size first. Positive ones speak for `best`.
            Evidence that begins with "no" is an absence, which a refined model also weighs.
    """

    id: Any
    best: dict[str, Any]
    against: dict[str, Any]
    log_odds: float
    prior: float
    contributions: pl.DataFrame

    def by_feature(self) -> pl.DataFrame:
        """Each feature's total contribution, largest in size first."""
        totals = self.contributions.group_by("feature", maintain_order=True).agg(pl.sum("contribution"))
        return _largest_first(totals)

    def __str__(self) -> str:
        def spelled(labels: dict[str, Any]) -> str:
            return ", ".join(f"{name}={value}" for name, value in labels.items())

        lines = [
            f"Sequence {self.id}: {spelled(self.best)}",
            f"against {spelled(self.against)}: log-odds {self.log_odds:+.2f}",
            f"  {self.prior:+8.2f}  before seeing the sequence",
        ]
        for feature, evidence, state, target, value in self.contributions.head(_SHOWN).iter_rows():
            lines.append(f"  {value:+8.2f}  {feature}: {spelled_evidence(evidence, state, target)}")
        if len(rest := self.contributions["contribution"][_SHOWN:]):
            lines.append(f"  {rest.sum():+8.2f}  {len(rest)} smaller contributions")
        return "\n".join(lines)


def spelled_evidence(evidence: str, state: str, target: str | None) -> str:
    return _PHRASES[evidence].format(state=state, target=target)


def explain(predictor: Predictor, pieces: Pieces, id: Any, against: np.ndarray | None) -> Explanation:
    """Explain the one sequence in `pieces`. Labels that `against` leaves open take their likeliest states."""
    schema, posterior = predictor.network.schema, predictor.posterior(pieces)
    best = posterior.best()
    if against is not None and (against == best).all():
        raise DataError("The labels to explain against are the prediction itself. Give other values.")
    rival = (posterior if against is None else predictor.posterior(pieces, against)).best_other_than(best)

    totals = defaultdict[Item | None, float](float)
    for term, weight in predictor.weights.items():
        for item, value in (_moves if term.kind == "moves" else _table)(
            predictor.network, term, pieces, best, rival
        ):
            totals[item] += weight * value
    if predictor.refinement:
        for item, value in _linear(predictor.refinement.linear, schema, pieces, best, rival):
            totals[item] += value

    def named(states: np.ndarray) -> dict[str, Any]:
        return {
            label.name: label.values[state] for label, state in zip(schema.labels, states[0], strict=True)
        }

    log_odds = float(posterior.log_weight(best)[0] - posterior.log_weight(rival)[0])
    contributions = _frame(schema, {item: value for item, value in totals.items() if item and value != 0})
    return Explanation(id, named(best), named(rival), log_odds, totals[_PRIOR], contributions)


def _table(
    network: SequenceNetwork, term: Term, pieces: Pieces, best: np.ndarray, rival: np.ndarray
) -> Parts:
    """A label's table, or a feature's first state."""
    factor, node = network.factor(term, pieces), term.node
    item = (
        _PRIOR
        if term.kind == "label"
        else (node, "first state", int(pieces.data.first_states(node)[0]), None)
    )
    yield item, float(factor.at(best)[0] - factor.at(rival)[0])


def _linear(linear: Linear, schema: Schema, pieces: Pieces, best: np.ndarray, rival: np.ndarray) -> Parts:
    """Each summary, by how far it lies from its training mean."""
    pairs = zip(schema.label_sizes, best[0], rival[0], strict=True)
    signs = np.concatenate([np.eye(size)[ours] - np.eye(size)[theirs] for size, ours, theirs in pairs])
    yield _PRIOR, float(linear.intercepts @ signs)
    for node, columns in linear.columns.items():
        values = linear.centred(pieces, node)[0] * (linear.slopes[node] @ signs)
        happened = summaries(pieces, node, columns)[0] > 0
        for column, value, seen in zip(columns.tolist(), values.tolist(), happened, strict=True):
            kind, state, target = describe(column, schema.sizes[node])
            yield (node, kind if seen else f"no {kind}", state, target), value


def _frame(schema: Schema, totals: dict[Item, float]) -> pl.DataFrame:
    states = [feature.states for feature in schema.features]
    rows = [
        (
            schema.names[node],
            evidence,
            states[node][state],
            None if target is None else states[node][target],
            value,
        )
        for (node, evidence, state, target), value in totals.items()
    ]
    columns = pl.Schema(
        {**dict.fromkeys(["feature", "evidence", "state", "to"], pl.String), "contribution": pl.Float64}
    )
    return _largest_first(pl.DataFrame(rows, columns, orient="row"))


def _moves(
    network: SequenceNetwork, term: Term, pieces: Pieces, best: np.ndarray, rival: np.ndarray
) -> Parts:
    """A feature's jumps and stays, each summed over its feature parents' states."""
    node, schema, scope = term.node, network.schema, list(network.scope(term.node))
    size, shape = schema.sizes[node], [schema.label_sizes[label] for label in scope]
    rates = rates_by_labels(schema, network.graph[node], network.rates[node])
    ours, theirs = (
        rates[..., np.ravel_multi_index(tuple(labels[0, scope]), shape)] for labels in (best, rival)
    )
    statistics = pieces.statistics(node, network.feature_parents(node))
    jumps = (
        (statistics.jumps.toarray().reshape(-1, size) * (safe_log(ours) - safe_log(theirs)))
        .reshape(-1, size, size)
        .sum(0)
    )
    stays = (statistics.time.toarray()[0] * (theirs - ours).sum(1)).reshape(-1, size).sum(0)
    for state, target in zip(*np.nonzero(jumps), strict=True):
        yield (node, "jump", int(state), int(target)), float(jumps[state, target])
    for state, value in enumerate(stays.tolist()):
        yield (node, "time", state, None), value


def _largest_first(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.sort(pl.col("contribution").abs(), descending=True, maintain_order=True)
