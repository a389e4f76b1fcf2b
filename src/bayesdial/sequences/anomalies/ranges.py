"""The range of each numeric feature in training, and how much of new data lies outside it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import warn
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.data.container import Part, SequenceData
from bayesdial.sequences.states.schema import Schema
from bayesdial.tables.table import match_name

# A value counts as outside when it is beyond an end by this share of the range.
_MARGIN = 0.05
_SHARE_WORTH_A_WARNING = 0.1
_FEATURES_SHOWN = 5


@dataclass(frozen=True)
class TrainingRanges:
    """The lowest and highest finite training value of each feature that is cut into bins, by name."""

    ends: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, schema: Schema, columns: Mapping[str, pl.Series]) -> Self:
        binned = [feature for feature in schema.features if feature.cuts is not None]
        found = {feature.name: _finite_ends(feature.numbers(columns[feature.name])) for feature in binned}
        return cls({name: ends for name, ends in found.items() if ends is not None})

    def widened(self, schema: Schema, data: SequenceData) -> Self:
        """The ranges once the model has also learned from this data."""
        ends = dict(self.ends)
        for name, found in self._measured(schema, data, lambda _, numbers: _finite_ends(numbers)):
            ends[name] = _finite_ends(np.append(found or (), ends[name])) or ends[name]
        return type(self)(ends)

    def bounds(self, name: str) -> tuple[float, float]:
        """Beyond these a feature's value is well outside its range. They are infinite if it has none."""
        low, high = self.ends.get(name, (-np.inf, np.inf))
        margin = _MARGIN * ((high - low) or abs(high))
        return low - margin, high + margin

    def shares_outside(self, schema: Schema, data: SequenceData, client: Any = None) -> dict[str, float]:
        """For each of these features that the data has, the share of its values well outside the range."""

        def count(name: str, numbers: np.ndarray) -> tuple[int, int]:
            low, high = self.bounds(name)
            return int(np.sum((numbers < low) | (numbers > high))), int(np.sum(~np.isnan(numbers)))

        outside, present = Counter[str](), Counter[str]()
        for name, (n_outside, n_present) in self._measured(schema, data, count, client):
            outside[name] += n_outside
            present[name] += n_present
        return {name: outside[name] / count for name, count in present.items() if count}

    def warn_if_outside(self, schema: Schema, data: SequenceData, client: Any = None) -> None:
        self.warn_of(self.shares_outside(schema, data, client))

    def warn_of(self, shares: Mapping[str, float]) -> list[str]:
        """Warn of the features whose `shares_outside` are large, and return their names."""
        names = [name for name, share in shares.items() if share >= _SHARE_WORTH_A_WARNING]
        found = [
            f"{shares[name]:.0%} of {name!r} "
            f"(trained on {self.ends[name][0]:.4g} to {self.ends[name][1]:.4g})"
            for name in sorted(names, key=lambda name: -shares[name])
        ]
        if len(found) > _FEATURES_SHOWN:
            found[_FEATURES_SHOWN:] = [f"and {len(found) - _FEATURES_SHOWN} more"]
        if found:
            warn(
                f"Much of the data lies outside the training range: {'; '.join(found)}. Predictions may be "
                "wrong. Check the units and the sensors; `anomalies` finds the sequences."
            )
        return names

    def to_dict(self) -> dict[str, Any]:
        return {name: list(ends) for name, ends in self.ends.items()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], schema: Schema) -> Self:
        ends = {name: (float(low), float(high)) for name, (low, high) in data.items()}
        binned = {feature.name for feature in schema.features if feature.cuts is not None}
        if not (ends.keys() <= binned and all(-np.inf < low <= high < np.inf for low, high in ends.values())):
            raise ValueError("its ranges do not fit its features")
        return cls(ends)

    def _measured(
        self,
        schema: Schema,
        data: SequenceData,
        measure: Callable[[str, np.ndarray], Any],
        client: Any = None,
    ) -> Iterable[tuple[str, Any]]:
        """Part by part, a measure of the values [row] of each feature that has a range and is in the data."""
        columns = {name: match_name(data.features, name, "the data") for name in self.ends}
        features = [feature for feature in schema.features if columns.get(feature.name)]

        def on_part(part: Part) -> list[tuple[str, Any]]:
            frame = part.load().frame
            return [(f.name, measure(f.name, f.numbers(frame[str(columns[f.name])]))) for f in features]

        if features:
            for found in map_parts(on_part, data.parts(), client, "Checking ranges"):
                yield from found


def _finite_ends(numbers: np.ndarray) -> tuple[float, float] | None:
    finite = numbers[np.isfinite(numbers)]
    return (float(finite.min()), float(finite.max())) if finite.size else None
