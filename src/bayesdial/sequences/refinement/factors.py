"""A fitted refinement, and the factors that it gives."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesdial.graphs.elimination import Factor
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.model.network import Term
from bayesdial.sequences.refinement.summaries import column_count, coverage, summaries
from bayesdial.sequences.states.schema import Schema
from bayesdial.storage.model_file import finite_array


@dataclass(frozen=True, eq=False)
class LinearFactors:
    """Log-odds that are linear in the summaries. The last axis holds all labels' states end to end.

    Attributes:
        columns: For each feature that takes part, the numbers of its summaries that are used [column].
        centres: Their training means [column], from which they are measured.
        slopes: Their coefficients [column, label state].
        intercepts: The log-odds of a sequence whose summaries are all at their means [label state].
    """

    columns: dict[int, np.ndarray]
    centres: dict[int, np.ndarray]
    slopes: dict[int, np.ndarray]
    intercepts: np.ndarray

    def centred(self, cases: Cases, node: int) -> np.ndarray:
        """Summaries less their means [case, column]. Unseen states pull them to zero: no evidence."""
        columns = self.columns[node]
        centred: np.ndarray = summaries(cases, node, columns) - self.centres[node]
        centred *= coverage(cases, node, columns)
        return centred

    def logits(self, cases: Cases) -> np.ndarray:
        """Log-odds [case, label state]."""
        logits = np.tile(self.intercepts, (len(cases), 1))
        for node, slopes in self.slopes.items():
            logits += self.centred(cases, node) @ slopes
        return logits


def label_factors(logits: np.ndarray, sizes: list[int]) -> list[Factor]:
    """One factor a label, from logits [case, label state]."""
    tables = np.split(logits.T, np.cumsum(sizes)[:-1])
    return [Factor((label,), table) for label, table in enumerate(tables)]


@dataclass(frozen=True, eq=False)
class Refinement:
    """The log-posterior is the weighted sum of the generative terms, plus the linear factors."""

    weights: dict[Term, float]
    linear: LinearFactors

    def to_dict(self) -> dict[str, Any]:
        linear = self.linear
        return {
            "weights": [[*term, weight] for term, weight in self.weights.items()],
            "features": [
                {
                    "node": node,
                    "columns": columns,
                    "centres": linear.centres[node],
                    "slopes": linear.slopes[node],
                }
                for node, columns in linear.columns.items()
            ],
            "intercepts": linear.intercepts,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any], schema: Schema, terms: list[Term]) -> Self:
        weights = {Term(kind, node): float(finite_array(weight)) for kind, node, weight in data["weights"]}
        states = sum(schema.label_sizes)
        columns, centres, slopes = {}, {}, {}
        for saved in data["features"]:
            node, size = saved["node"], schema.features[saved["node"]].size
            # Indexing refuses a column that the feature does not have.
            columns[node] = np.arange(column_count(size))[np.array(saved["columns"], int)]
            centres[node] = finite_array(saved["centres"]).reshape(len(columns[node]))
            slopes[node] = finite_array(saved["slopes"]).reshape(len(columns[node]), states)
        if set(weights) != set(terms):
            raise ValueError("its weights do not fit its graph")
        return cls(
            weights,
            LinearFactors(columns, centres, slopes, finite_array(data["intercepts"]).reshape(states)),
        )
