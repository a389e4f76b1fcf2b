"""Pick the answers in which a belief has crossed a threshold."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.sequences.results.frames import marginal_name
from bayesdial.sequences.states.schema import Schema
from bayesdial.tables.table import listing, match_name


class Crossings:
    """Remembers, for each sequence, which classes were at or above the threshold in its last answer.

    A new sequence begins with none above. The first answer of one that is `resumed` always counts.

    Args:
        wanted: The classes to follow, each as "label" or "label=value"; by default all.
    """

    def __init__(
        self, schema: Schema, threshold: float, wanted: Sequence[str], resumed: Iterable[str]
    ) -> None:
        if not 0 < threshold < 1:
            raise DataError(f"The threshold is {threshold}. Give a probability between 0 and 1, such as 0.9.")
        every = [marginal_name(label.name, state) for label in schema.labels for state in label.states]
        chosen = [name for item in wanted for name in _marginals(schema, item)] or every
        # The marginals are an answer's last columns. Their names may have had to give way to a label's.
        self._places = [every.index(name) - len(every) for name in dict.fromkeys(chosen)]
        self._threshold, self._above = threshold, dict.fromkeys(resumed, b"unknown")

    def among(self, answers: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
        """The `answers`, for the sequences `keys`, in which a class has risen to it or fallen below it."""
        above = (
            np.column_stack([answers.to_series(place).to_numpy() for place in self._places])
            >= self._threshold
        )
        crossed, none = np.zeros(len(keys), bool), bytes(len(self._places))
        for row, key in enumerate(keys):
            now = above[row].tobytes()
            crossed[row], self._above[key] = now != self._above.get(key, none), now
        return answers.filter(crossed)

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._above.pop(key, None)


def _marginals(schema: Schema, item: str) -> list[str]:
    names = [label.name for label in schema.labels]
    given, _, value = (item, "", "") if item in names else item.partition("=")
    name = match_name(names, given.strip(), "the model")
    if name is None:
        raise DataError(f"The model has no label {given!r}. Use one of: {listing(names)}.")
    label = schema.labels[names.index(name)]
    if not value:
        return [marginal_name(name, state) for state in label.states]
    code = label.code_of(value.strip())
    if code == label.size:
        raise DataError(f"The label {name!r} has no value {value!r}. Use one of: {listing(label.states)}.")
    return [marginal_name(name, label.states[code])]
