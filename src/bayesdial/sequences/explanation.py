"""Split one prediction's log-odds into what each feature, state and jump contributed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bayesdial.sequences.network import Network, Term, rates_by_labels, safe_log
from bayesdial.sequences.pieces import Pieces
from bayesdial.sequences.posterior import Predictor
from bayesdial.sequences.refinement.summaries import describe

# A feature, a kind of evidence, a state and, for a jump, its target.
Item = tuple[int, str, int, int | None]
_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why one sequence got the labels `best` and not those `against`.

    Attributes:
        log_odds: log P(best) − log P(against), which is `prior` plus all the contributions.
        prior: The part that does not depend on the sequence.
        contributions: feature, evidence ("jump", "time", "visits", "first state" or "last state"), state,
            to (for a jump) and contribution, largest in size first. Positive ones speak for `best`.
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
            what = f"jumps ({state}) -> ({target})" if evidence == "jump" else f"{evidence} ({state})"
            lines.append(f"  {value:+8.2f}  {feature}: {what}")
        if len(rest := self.contributions["contribution"][_SHOWN:]):
            lines.append(f"  {rest.sum():+8.2f}  {len(rest)} smaller contributions")
        return "\n".join(lines)


def explain(predictor: Predictor, pieces: Pieces, id: Any, against: np.ndarray | None) -> Explanation:
    """Explain the one sequence in `pieces`. Labels that `against` leaves open take their likeliest states."""
    schema, posterior = predictor.network.schema, predictor.posterior(pieces)
    best = posterior.best()
    rival = (
        posterior.best_other_than(best) if against is None else predictor.posterior(pieces, against).best()
    )

    prior, parts = 0.0, defaultdict[Item, float](float)
    for term, weight in predictor.weights.items():
        if term.kind == "moves":
            for item, value in _moves(predictor.network, term, pieces, best[0], rival[0]):
                parts[item] += weight * value
            continue
        factor = predictor.network.factor(term, pieces)
        value = weight * float(factor.at(best)[0] - factor.at(rival)[0])
        if term.kind == "label":
            prior += value
        else:
            parts[term.node, "first state", int(pieces.data.first_states(term.node)[0]), None] += value
    if predictor.refinement:
        linear = predictor.refinement.linear
        signs = np.concatenate(
            [
                np.eye(size)[a] - np.eye(size)[b]
                for size, a, b in zip(schema.label_sizes, *best, *rival, strict=True)
            ]
        )
        prior += float(linear.intercepts @ signs)
        for node, columns in linear.columns.items():
            for column, value in zip(
                columns, linear.centred(pieces, node)[0] * (linear.slopes[node] @ signs), strict=True
            ):
                parts[node, *describe(int(column), schema.sizes[node])] += float(value)

    states = [feature.states for feature in schema.features]
    rows = [
        (
            schema.names[node],
            evidence,
            states[node][state],
            None if target is None else states[node][target],
            value,
        )
        for (node, evidence, state, target), value in parts.items()
        if value != 0
    ]
    columns = pl.Schema(
        {**dict.fromkeys(["feature", "evidence", "state", "to"], pl.String), "contribution": pl.Float64}
    )
    named = [
        {label.name: label.values[code] for label, code in zip(schema.labels, codes[0], strict=True)}
        for codes in (best, rival)
    ]
    log_odds = float(posterior.log_weight(best)[0] - posterior.log_weight(rival)[0])
    return Explanation(
        id, named[0], named[1], log_odds, prior, _largest_first(pl.DataFrame(rows, columns, orient="row"))
    )


def _moves(
    network: Network, term: Term, pieces: Pieces, best: np.ndarray, rival: np.ndarray
) -> Iterator[tuple[Item, float]]:
    """A feature's jumps and stays, each summed over its feature parents' states."""
    node, schema, scope = term.node, network.schema, list(network.scope(term.node))
    size, shape = schema.sizes[node], [schema.label_sizes[label] for label in scope]
    rates = rates_by_labels(schema, network.graph[node], network.rates[node])
    ours, theirs = (rates[..., np.ravel_multi_index(tuple(labels[scope]), shape)] for labels in (best, rival))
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
