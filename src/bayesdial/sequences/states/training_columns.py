"""Decide from training data which columns a model uses, and their states."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.data.container import SequenceData, Sequences
from bayesdial.sequences.states.encoding import (
    AS_STATES,
    ColumnBins,
    few_whole_numbers,
    learn_encoding,
    learn_states,
)
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.states.survey import FeatureSurvey, survey
from bayesdial.tables.columns.angles import AngleUnit, period_of
from bayesdial.tables.origin import Origin
from bayesdial.tables.table import match_name

Bins = ColumnBins | Mapping[str, ColumnBins]


@dataclass(frozen=True, eq=False)
class TrainingColumns:
    """The training values of the features that are kept, and what the user said about cutting them.

    Attributes:
        periods: The full turn of each angle.
        bins: The number of bins or sectors, "states" or cut points, for the columns where that is settled.
        tunable: The other numbers and angles, whose number of bins inner validation may choose.
        whole_numbers: The distinct values of the numbers that were found to be states.
        weights: The weight of each value in `columns`, for the columns whose values have weights.
        origin: The table that the values came from, for errors.
        classes: Values that the labels can take, beside those in `labels`.
    """

    columns: dict[str, pl.Series]
    labels: pl.DataFrame
    periods: dict[str, float]
    bins: dict[str, ColumnBins]
    tunable: list[str]
    whole_numbers: dict[str, pl.Series]
    weights: dict[str, np.ndarray]
    origin: Origin
    classes: pl.DataFrame | None = None

    @classmethod
    def of(
        cls,
        data: SequenceData,
        labels: pl.DataFrame,
        bins: Bins,
        angles: Mapping[str, AngleUnit] | None,
        mentioned: Collection[str],
        seed: int,
        client: Any = None,
        weights: np.ndarray | None = None,
        n_jobs: int | None = 1,
    ) -> Self:
        """Survey the training data. A feature that a setting mentions is kept even if it looks unusable.

        `weights` [sequence] must be positive: leave out a sequence of weight 0, so that it brings no states.
        """
        shared = [name for name in labels.columns if name in data.features]
        if shared:
            raise DataError(f"{shared[0]!r} is both a feature and a label. Leave it out of the features.")
        if isinstance(bins, str) and bins != "auto":
            raise DataError(f'bins is {bins!r}. Give "auto", a number of bins, or a number for each column.')
        periods = {name: period_of(unit, name) for name, unit in _by_feature(angles, data, "angles").items()}
        fixed = _by_feature(bins, data, "bins") if isinstance(bins, Mapping) else {}
        found = survey(data, seed, client, weights, n_jobs)
        columns = _usable_columns(found, named={*periods, *fixed, *mentioned})

        tunable, whole_numbers = [], {}
        for name, column in columns.items():
            if fixed.get(name) == AS_STATES:
                columns[name] = found.distinct.get(name, column)
            if name in fixed:
                continue
            if name not in periods and not column.dtype.is_numeric():
                fixed[name] = AS_STATES
            elif name not in periods and (distinct := few_whole_numbers(column)) is not None:
                fixed[name], whole_numbers[name] = AS_STATES, distinct
            elif isinstance(bins, str | Mapping):
                tunable.append(name)
            else:
                fixed[name] = bins
        _warn_of_sampled_cuts(found, [name for name in columns if name not in periods], fixed)
        origin = data.origin if isinstance(data, Sequences) else Origin()
        return cls(columns, labels, periods, fixed, tunable, whole_numbers, found.weights, origin)

    def schema(self, bins: int | None = None) -> Schema:
        """Cut the tunable numbers into `bins`, and the tunable angles into twice as many sectors."""
        chosen = dict(self.bins)
        if bins:
            chosen |= {name: 2 * bins if name in self.periods else bins for name in self.tunable}
        columns = {name: self.whole_numbers.get(name, column) for name, column in self.columns.items()}
        features = (
            learn_encoding(column, chosen.get(name), self.periods.get(name), self.weights.get(name))
            for name, column in columns.items()
        )
        labels = self.labels if self.classes is None else pl.concat([self.labels, self.classes])
        with self.origin.naming_rows():
            return Schema(tuple(features), tuple(map(learn_states, labels)))


def _warn_of_sampled_cuts(found: FeatureSurvey, names: list[str], fixed: Mapping[str, ColumnBins]) -> None:
    """Quantiles depend on the sample. States, and cuts that were given, do not."""
    cut = [name for name in names if name not in fixed or isinstance(fixed[name], int | np.integer)]
    if found.n_sampled and cut:
        warn(f"The cuts of {', '.join(cut)} come from a seeded sample of {found.n_sampled:,} rows.")


def _usable_columns(found: FeatureSurvey, named: Collection[str]) -> dict[str, pl.Series]:
    """Leave out, with a warning, the unusable features that the user has not named."""
    left_out = {name: why for name, why in found.unusable.items() if name not in named}
    if left_out:
        listed = "; ".join(f"{name!r} ({why})" for name, why in left_out.items())
        warn(f"Left out of the model: {listed}. To keep a column, name it among the features.")
    columns = {name: column for name, column in found.values.items() if name not in left_out}
    if not columns:
        raise DataError("No feature is left to learn from. Give at least one column whose state varies.")
    return columns


def _by_feature(settings: Mapping[str, Any] | None, data: SequenceData, what: str) -> dict[str, Any]:
    """The setting called `what`, with each key spelled as the data spells that feature."""
    if settings is not None and not isinstance(settings, Mapping):
        raise DataError(
            f'{what} is {settings!r}. Give a mapping from columns, such as {{"wind_dir": "degrees"}}.'
        )
    matched = {}
    for wanted, value in (settings or {}).items():
        name = match_name(data.features, wanted, "the data")
        if name is None:
            raise DataError(
                f"{what} names {wanted!r}, which is not a feature. Use: {', '.join(data.features)}."
            )
        matched[name] = value
    return matched
