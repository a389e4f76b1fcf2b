"""The container of event sequences."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Event sequences, as `read_sequences` returns them. Indexing selects whole sequences.

    A row holds from its time until the next row of its sequence. A sequence with an end time
    has a closing row that repeats its last states.

    Attributes:
        frame: One column per feature, with each sequence's rows together and in time order.
            A null is the state "missing".
        times: Each row's time as float64, finite and never falling within a sequence.
        offsets: Sequence i is the rows from `offsets[i]` up to `offsets[i + 1]`, at least one; int64.
        id_column: Each sequence's id, under the name of the id column.
        time_unit: The unit of `times` when they came from dates or durations.
        reading: The keywords of `read_sequences` that read more data of this layout, as JSON types.
        features_named: The user chose the features, so `fit` leaves none out.
    """

    frame: pl.DataFrame
    times: np.ndarray
    offsets: np.ndarray
    id_column: pl.Series
    time_unit: str | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    features_named: bool = False

    @property
    def features(self) -> list[str]:
        return self.frame.columns

    @property
    def ids(self) -> np.ndarray:
        return self.id_column.to_numpy()

    @property
    def shape(self) -> tuple[int, int]:
        """(sequences, features)."""
        return len(self), self.frame.width

    @property
    def lengths(self) -> np.ndarray:
        """The number of rows in each sequence."""
        return np.diff(self.offsets)

    @property
    def durations(self) -> np.ndarray:
        return self.times[self.offsets[1:] - 1] - self.times[self.offsets[:-1]]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, key: Any) -> Self:
        # scikit-learn indexes with (integer array, Ellipsis).
        chosen = np.atleast_1d(np.arange(len(self))[key if np.size(key) or isinstance(key, tuple) else []])
        lengths = self.lengths[chosen]
        offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
        rows = np.repeat(self.offsets[chosen] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return replace(
            self,
            frame=self.frame[rows],
            times=self.times[rows],
            offsets=offsets,
            id_column=self.id_column.gather(chosen),
        )

    def __repr__(self) -> str:
        return f"Sequences({len(self):,} sequences, {len(self.times):,} rows, features {self.features})"

    def to_frame(self, labels: pl.DataFrame | None = None) -> pl.DataFrame:
        """Return the long table: id, time, the features and, if given, the labels."""
        owner = np.repeat(np.arange(len(self)), self.lengths)
        others = [*self.frame, *(labels[owner] if labels is not None else [])]
        taken = {column.name for column in others}
        keys = [self.id_column.gather(owner), pl.Series(self.reading.get("time") or "t", self.times)]
        return pl.DataFrame(
            [key.alias(f"{key.name}_") if key.name in taken else key for key in keys] + others
        )
