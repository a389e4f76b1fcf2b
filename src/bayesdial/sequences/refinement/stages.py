"""A fitted refinement: one stage for finished sequences, and several for those that are still running."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesdial.sequences.evidence.interface import Evidence
from bayesdial.sequences.evidence.linear import BaseRates, LinearScore, StateEvidence, TrendEvidence
from bayesdial.sequences.evidence.summaries import column_count
from bayesdial.sequences.evidence.terms import TermEvidence
from bayesdial.sequences.model.network import SequenceNetwork, Term
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.trends.states import TrendStates
from bayesdial.sequences.trends.tracks import TrendTracks
from bayesdial.storage.model_file import finite_array


@dataclass(frozen=True, eq=False)
class Stage:
    """The log-posterior is the weighted sum of the generative terms, plus linear scores.

    Attributes:
        intercepts: The linear score of a sequence whose summaries are all at their means [label state].
        of_states: For some features, the coefficients of their states' summaries.
        of_trends: Likewise, of their trend states' summaries.
    """

    weights: dict[Term, float]
    intercepts: np.ndarray
    of_states: dict[int, LinearScore]
    of_trends: dict[int, LinearScore]

    def evidence(self, network: SequenceNetwork, tracks: TrendTracks) -> list[Evidence]:
        schema, trends = network.schema, {states.node: states for states in tracks.signals}
        return [
            *(TermEvidence(network, term, weight) for term, weight in self.weights.items() if weight != 0),
            BaseRates(self.intercepts, schema.label_sizes),
            *(StateEvidence(schema, node, fitted) for node, fitted in self.of_states.items()),
            *(TrendEvidence(schema, trends[node], fitted, tracks) for node, fitted in self.of_trends.items()),
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "weights": [[*term, weight] for term, weight in self.weights.items()],
            "intercepts": self.intercepts,
            "features": [{"node": node, **fitted.to_dict()} for node, fitted in self.of_states.items()],
            "trends": [{"node": node, **fitted.to_dict()} for node, fitted in self.of_trends.items()],
        }

    @classmethod
    def from_dict(
        cls, data: dict[str, Any], schema: Schema, terms: list[Term], trends: dict[int, TrendStates]
    ) -> Self:
        weights = {Term(kind, node): float(finite_array(weight)) for kind, node, weight in data["weights"]}
        if set(weights) != set(terms):
            raise ValueError("its weights do not fit its graph")
        label_states = sum(schema.label_sizes)

        def coefficients(saved: list[dict[str, Any]], n_columns: dict[int, int]) -> dict[int, LinearScore]:
            return {
                own["node"]: LinearScore.from_dict(own, n_columns[own["node"]], label_states) for own in saved
            }

        of_states = coefficients(
            data["features"], {node: column_count(schema.sizes[node]) for node in schema.feature_nodes}
        )
        of_trends = coefficients(
            data.get("trends", []), {node: int(np.prod(states.shape)) for node, states in trends.items()}
        )
        if any(fitted.usual is None for fitted in of_trends.values()):
            raise KeyError("usual")
        return cls(weights, finite_array(data["intercepts"]).reshape(label_states), of_states, of_trends)


@dataclass(frozen=True, eq=False)
class Refinement:
    """What corrects the network's predictions.

    Attributes:
        finished: The stage for finished sequences.
        running: The stages for running ones, each under the number of rows from which it serves, in rising
            order from 1. None in older model files, which know only finished sequences.
        trends: The trend states of the features that some stage reads them of.
    """

    finished: Stage
    running: dict[int, Stage] | None
    trends: dict[int, TrendStates]

    def to_dict(self) -> dict[str, Any]:
        running = self.running and [{"rows": rows, **own.to_dict()} for rows, own in self.running.items()]
        return self.finished.to_dict() | {
            "running": running,
            "trend_states": [states.to_dict() for states in self.trends.values()],
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any], schema: Schema, terms: list[Term]) -> Self:
        trends = {
            saved["node"]: TrendStates.from_dict(saved, schema.features, sum(schema.label_sizes))
            for saved in data.get("trend_states", [])
        }
        if len({states.grid for states in trends.values()}) > 1:
            raise ValueError("its trend states are not on one grid")
        running = None
        if data.get("running") is not None:
            running = {
                int(own["rows"]): Stage.from_dict(own, schema, terms, trends) for own in data["running"]
            }
            if list(running) != sorted(running) or min(running) != 1:
                raise ValueError("its stages for running sequences are out of order")
        return cls(Stage.from_dict(data, schema, terms, trends), running, trends)
