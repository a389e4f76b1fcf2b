"""A model's variables, and sequences encoded under them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.data.container import Sequences, runs_of, weights_at
from bayesdial.sequences.states.covariates import Covariate
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.tables.table import match_name

# Below this many rows, starting threads costs more than it saves.
ROWS_WORTH_THREADS = 200_000
# The state of a label that is not given.
UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class EncodedSequences:
    """Sequences with numbered states.

    Attributes:
        columns: For each encoded feature, its state in every row [row].
        times: Each row's time [row].
        offsets: Sequence i is the rows from `offsets[i]` up to `offsets[i + 1]`.
        labels: Each sequence's label states [sequence, label]; no columns when they are unknown.
        weights: How many times each sequence counts [sequence]; None is once each.
        filled: For the features that were not observed in every row, the rows that the reader filled [row].
        design: The covariates' terms [row, term]; None without covariates.
    """

    columns: Mapping[int, np.ndarray]
    times: np.ndarray
    offsets: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None = None
    filled: Mapping[int, pl.Series] = field(default_factory=dict)
    design: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def weights_or_ones(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def first_states(self, feature: int) -> np.ndarray:
        """The state in which each sequence begins [sequence]."""
        return self.columns[feature].take(self.offsets[:-1])

    def runs(self, rows: int) -> list[tuple[int, int]]:
        """Split the sequences into runs (start, stop) of about so many rows."""
        return runs_of(self.offsets, rows)

    def between(self, start: int, stop: int) -> Self:
        """A run of sequences, without copying rows."""
        rows = slice(self.offsets[start], self.offsets[stop])
        return replace(
            self,
            columns={feature: column[rows] for feature, column in self.columns.items()},
            times=self.times[rows],
            offsets=self.offsets[start : stop + 1] - rows.start,
            labels=self.labels[start:stop],
            weights=weights_at(self.weights, slice(start, stop)),
            filled={feature: column[rows] for feature, column in self.filled.items()},
            design=None if self.design is None else self.design[rows],
        )


@dataclass(frozen=True)
class Schema:
    """The features and then the labels; a node's number is its place in that order.

    Covariates are no nodes: they have neither rates nor parents.
    """

    features: tuple[StateEncoding, ...]
    labels: tuple[StateEncoding, ...] = ()
    covariates: tuple[Covariate, ...] = ()

    @cached_property
    def variables(self) -> tuple[StateEncoding, ...]:
        return self.features + self.labels

    @cached_property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @cached_property
    def sizes(self) -> list[int]:
        """Each variable's number of states."""
        return [variable.size for variable in self.variables]

    @property
    def feature_nodes(self) -> range:
        return range(len(self.features))

    @property
    def label_nodes(self) -> range:
        return range(len(self.features), len(self.variables))

    @property
    def label_sizes(self) -> list[int]:
        return self.sizes[len(self.features) :]

    @property
    def n_terms(self) -> int:
        """The number of columns in the design that the covariates make."""
        return sum(covariate.n_terms for covariate in self.covariates)

    def design(self, values: Mapping[str, Any]) -> np.ndarray:
        """The terms [term] of some covariates' values. Those that are left out are at their baseline."""
        frame = pl.DataFrame({c.name: [values.get(c.name, c.baseline)] for c in self.covariates})
        return np.asarray(self.encode_covariates(frame)[0]) if self.covariates else np.zeros(0)

    def encode_covariates(self, frame: pl.DataFrame) -> np.ndarray:
        """The design [row, term]."""
        return np.hstack([c.encode(find_column(frame, c.name, "covariate")) for c in self.covariates])

    def shape(self, nodes: Iterable[int]) -> tuple[int, ...]:
        """The axes of a table over these nodes, which are always in rising order."""
        return tuple(self.sizes[node] for node in sorted(nodes))

    def configurations(self, nodes: Iterable[int]) -> int:
        """The number of joint states of these nodes."""
        return math.prod(self.sizes[node] for node in nodes)

    def label_scope(self, nodes: Iterable[int]) -> tuple[int, ...]:
        """The labels among these nodes, numbered from the first label."""
        return tuple(node - len(self.features) for node in sorted(nodes) if node >= len(self.features))

    def encode(
        self,
        sequences: Sequences,
        labels: np.ndarray | None = None,
        features: Iterable[int] | None = None,
        n_jobs: int | None = None,
        weights: np.ndarray | None = None,
    ) -> EncodedSequences:
        """Encode some features (by default all), found by name.

        The label states [sequence, label] and the weights [sequence] are passed on as they are.
        """
        nodes = list(self.feature_nodes if features is None else features)
        with sequences.origin.naming_rows():
            columns = map_threads(
                lambda node: self.features[node].encode(
                    find_column(sequences.frame, self.names[node], "feature")
                ),
                nodes,
                n_jobs if len(sequences.times) > ROWS_WORTH_THREADS else 1,
            )
        known = np.zeros((len(sequences), 0), np.intp) if labels is None else labels
        by_node = dict(zip(nodes, columns, strict=True))
        marks = {} if sequences.filled is None else sequences.filled.to_dict()
        spelled = {node: match_name(list(marks), self.names[node], "the data") for node in nodes if marks}
        filled = {node: marks[name] for node, name in spelled.items() if name is not None}
        design = self.encode_covariates(sequences.frame) if self.covariates else None
        return EncodedSequences(by_node, sequences.times, sequences.offsets, known, weights, filled, design)

    def encode_labels(self, labels: pl.DataFrame) -> np.ndarray:
        """Label states [sequence, label]."""
        codes = [label.encode(find_column(labels, label.name, "label")) for label in self.labels]
        return np.array(codes, np.intp).reshape(len(codes), labels.height).T

    def to_dict(self) -> dict[str, Any]:
        return {
            "features": [feature.to_dict() for feature in self.features],
            "labels": [label.to_dict() for label in self.labels],
            "covariates": [covariate.to_dict() for covariate in self.covariates],
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        features = tuple(map(StateEncoding.from_dict, data["features"]))
        covariates = tuple(map(Covariate.from_dict, data.get("covariates", [])))
        labels = tuple(map(StateEncoding.from_dict, data["labels"]))
        for label in labels:
            if None in label.values:
                raise ValueError(f"a state of {label.name!r} has no value")
        return cls(features, labels, covariates)


def find_column(frame: pl.DataFrame, wanted: str, role: str) -> pl.Series:
    """The column that a model needs. Its `role`, such as "feature", is for the message if it is absent."""
    name = match_name(frame.columns, wanted, "the data")
    if name is None:
        raise DataError(
            f"The model needs the {role} {wanted!r}, but the data has only: {', '.join(frame.columns)}. "
            "Add or rename that column."
        )
    return frame[name]
