"""Split one prediction's log-odds into what each feature, state and jump contributed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.inference.posterior import Predictor
from bayesdial.sequences.model.network import SequenceNetwork, Term, rates_by_labels, safe_log
from bayesdial.sequences.refinement.factors import LinearFactors
from bayesdial.sequences.refinement.summaries import describe_summary, summaries
from bayesdial.sequences.states.schema import Schema


class Observation(NamedTuple):
    """One thing that a feature did. `target` is None unless it is a jump."""

    node: int
    kind: str
    state: int
    target: int | None = None


# Log-odds, each with the observation that gives them, or with None if they hold before any is made.
Contributions = Iterator[tuple[Observation | None, float]]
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
        rest = self.contributions["contribution"][_SHOWN:]
        if len(rest) > 0:
            lines.append(f"  {rest.sum():+8.2f}  {len(rest)} smaller contributions")
        return "\n".join(lines)


def spelled_evidence(evidence: str, state: str, target: str | None) -> str:
    return _PHRASES[evidence].format(state=state, target=target)


def explain(predictor: Predictor, cases: Cases, id: Any, against: np.ndarray | None) -> Explanation:
    """Explain the one sequence in `cases`. Labels that `against` leaves open take their likeliest states."""
    schema, posterior = predictor.network.schema, predictor.posterior(cases)
    best = posterior.best()
    if against is not None and (against == best).all():
        raise DataError("The labels to explain against are the prediction itself. Give other values.")
    among_rivals = posterior if against is None else predictor.posterior(cases, against)
    rival = among_rivals.best_other_than(best)

    totals = defaultdict[Observation | None, float](float)
    for term, weight in predictor.weights.items():
        split = _of_moves if term.kind == "moves" else _of_table
        for observation, value in split(predictor.network, term, cases, best, rival):
            totals[observation] += weight * value
    if predictor.refinement:
        for observation, value in _of_summaries(predictor.refinement.linear, schema, cases, best, rival):
            totals[observation] += value

    def named(states: np.ndarray) -> dict[str, Any]:
        return {
            label.name: label.values[state] for label, state in zip(schema.labels, states[0], strict=True)
        }

    log_odds = float(posterior.log_weight(best)[0] - posterior.log_weight(rival)[0])
    observed = {what: value for what, value in totals.items() if what is not None and value != 0}
    return Explanation(id, named(best), named(rival), log_odds, totals[_PRIOR], _frame(schema, observed))


def _of_table(
    network: SequenceNetwork, term: Term, cases: Cases, best: np.ndarray, rival: np.ndarray
) -> Contributions:
    """A label's table, or a feature's first state. `best` and `rival` are states [1, label]."""
    factor = network.factor(term, cases)
    log_odds = float(factor.at(best)[0] - factor.at(rival)[0])
    if term.kind == "label":
        yield _PRIOR, log_odds
    else:
        first_state = int(cases.data.first_states(term.node)[0])
        yield Observation(term.node, "first state", first_state), log_odds


def _of_moves(
    network: SequenceNetwork, term: Term, cases: Cases, best: np.ndarray, rival: np.ndarray
) -> Contributions:
    """A feature's jumps and stays, each summed over its feature parents' states."""
    node, schema = term.node, network.schema
    size, label_parents = schema.sizes[node], list(network.scope(node))
    rates = rates_by_labels(schema, network.graph[node], network.likelihood_rates(node))

    def rates_given(labels: np.ndarray) -> np.ndarray:
        """Rates [feature parents' states, from, to]."""
        shape = [schema.label_sizes[label] for label in label_parents]
        combination = np.ravel_multi_index(tuple(labels[0, label_parents]), shape)
        return rates[..., combination].reshape(-1, size, size)

    if_best, if_rival = rates_given(best), rates_given(rival)
    statistics = cases.statistics(node, network.feature_parents(node))
    jumps = statistics.jumps.toarray().reshape(-1, size, size)
    time = statistics.time.toarray().reshape(-1, size)
    of_jumps = (jumps * (safe_log(if_best) - safe_log(if_rival))).sum(axis=0)
    of_stays = (time * (if_rival - if_best).sum(axis=2)).sum(axis=0)
    for state, target in zip(*np.nonzero(of_jumps), strict=True):
        yield Observation(node, "jump", int(state), int(target)), float(of_jumps[state, target])
    for state, value in enumerate(of_stays.tolist()):
        yield Observation(node, "time", state), value


def _of_summaries(
    linear: LinearFactors, schema: Schema, cases: Cases, best: np.ndarray, rival: np.ndarray
) -> Contributions:
    """Each summary of the refinement, by how far it lies from its training mean."""
    # Over all labels' states end to end: +1 for a best state, -1 for a rival's, and 0 where they agree.
    pairs = zip(schema.label_sizes, best[0], rival[0], strict=True)
    signs = np.concatenate([np.eye(size)[ours] - np.eye(size)[theirs] for size, ours, theirs in pairs])
    yield _PRIOR, float(linear.intercepts @ signs)
    for node, columns in linear.columns.items():
        values = linear.centred(cases, node)[0] * (linear.slopes[node] @ signs)
        happened = summaries(cases, node, columns)[0] > 0
        for column, value, seen in zip(columns.tolist(), values.tolist(), happened, strict=True):
            kind, state, target = describe_summary(column, schema.sizes[node])
            yield Observation(node, kind if seen else f"no {kind}", state, target), value


def _frame(schema: Schema, totals: dict[Observation, float]) -> pl.DataFrame:
    rows = []
    for (node, kind, state, target), value in totals.items():
        states = schema.features[node].states
        rows.append(
            (schema.names[node], kind, states[state], None if target is None else states[target], value)
        )
    text_columns = dict.fromkeys(["feature", "evidence", "state", "to"], pl.String)
    columns = pl.Schema({**text_columns, "contribution": pl.Float64})
    return _largest_first(pl.DataFrame(rows, columns, orient="row"))


def _largest_first(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.sort(pl.col("contribution").abs(), descending=True, maintain_order=True)
