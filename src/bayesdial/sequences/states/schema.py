"""A model's variables, and sequences encoded under them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.data.container import Sequences, runs_of, weights_at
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
    """

    columns: Mapping[int, np.ndarray]
    times: np.ndarray
    offsets: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None = None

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
        )


@dataclass(frozen=True)
class Schema:
    """The features and then the labels; a node's number is its place in that order."""

    features: tuple[StateEncoding, ...]
    labels: tuple[StateEncoding, ...] = ()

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
        columns = map_threads(
            lambda node: self.features[node].encode(
                find_column(sequences.frame, self.names[node], "feature")
            ),
            nodes,
            n_jobs if len(sequences.times) > ROWS_WORTH_THREADS else 1,
        )
        known = np.zeros((len(sequences), 0), np.intp) if labels is None else labels
        by_node = dict(zip(nodes, columns, strict=True))
        return EncodedSequences(by_node, sequences.times, sequences.offsets, known, weights)

    def encode_labels(self, labels: pl.DataFrame) -> np.ndarray:
        """Label states [sequence, label]."""
        codes = [label.encode(find_column(labels, label.name, "label")) for label in self.labels]
        return np.array(codes, np.intp).reshape(len(codes), labels.height).T

    def to_dict(self) -> dict[str, Any]:
        return {
            "features": [feature.to_dict() for feature in self.features],
            "labels": [label.to_dict() for label in self.labels],
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        features = tuple(map(StateEncoding.from_dict, data["features"]))
        return cls(features, tuple(map(StateEncoding.from_dict, data["labels"])))


def find_column(frame: pl.DataFrame, wanted: str, role: str) -> pl.Series:
    """The column that a model needs. `role` is "feature" or "label", for the message if it is absent."""
    name = match_name(frame.columns, wanted, "the data")
    if name is None:
        raise DataError(
            f"The model needs the {role} {wanted!r}, but the data has only: {', '.join(frame.columns)}. "
            "Add or rename that column."
        )
    return frame[name]
