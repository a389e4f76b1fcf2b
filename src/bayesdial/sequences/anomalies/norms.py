"""What is usual in the training sequences, and how far a new one strays from it."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.anomalies.measures import FeatureMeasure, HeldOut, measure, measures_of
from bayesdial.sequences.data.container import Part, SequenceData, Sequences
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.results.frames import distinct_columns
from bayesdial.sequences.states.schema import Schema

FEWEST_SEQUENCES = 10
_FOLDS = 5
# The sample has as many sequences as fit in the cheap number of rows × features, within these bounds.
_LEAST_SAMPLE, _LARGEST_SAMPLE = 120, 1000
_CHEAP_CELLS, _MOST_CELLS = 2**21, 2**26
_MOST_BANDS, _SEQUENCES_A_BAND = 4, 100
# The share of the training sequences that lies beyond each end of what is usual.
_TAIL = 0.01
_DECIMALS = 4


class UsualValues(NamedTuple):
    """The usual values of every measure of every feature, among sequences of like duration.

    Attributes:
        durations: The longest duration in each band of sequences but the last [band - 1].
        usual: The low end, the median and the high end [3, band, column]. NaN where training had no value.
        scores: The scores of training sequences while they were held out, in rising order [sequence].
    """

    durations: np.ndarray
    usual: np.ndarray
    scores: np.ndarray


class Norms:
    """What `anomalies` compares sequences with.

    Measuring the training sample can take as long as a quick learner, and the models of a cross-validation
    never need it. So it waits for the first use, and the sample is then let go.
    """

    def __init__(self, values: UsualValues | Callable[[], UsualValues]) -> None:
        self._values = values

    @property
    def values(self) -> UsualValues:
        values = self._values
        if callable(values):
            values = self._values = values()
        return values

    def __reduce__(self) -> tuple[type[Self], tuple[UsualValues]]:
        """A copy holds no training sequences."""
        return type(self), (self.values,)

    @classmethod
    def learn(
        cls,
        network: SequenceNetwork,
        counts: Counts,
        data: SequenceData,
        groups: np.ndarray,
        weights: np.ndarray | None,
        seed: int,
        n_jobs: int | None,
    ) -> Self | None:
        """Set aside a sample of the training data, or return None if it has too few sequences.

        `groups` and `weights` are [sequence], and the `counts` are those of all the data.
        """
        rng = np.random.default_rng(seed)
        chosen = _sample(data, rng)
        if len(chosen) < FEWEST_SEQUENCES:
            return None
        # Choosing copies the rows, so the caller's later edits cannot reach them.
        sequences = data[chosen].load()
        folds = _deal(groups[chosen], rng)
        # A small sample of much data can leave the counts all at once, which is quicker.
        turns = math.ceil(_FOLDS * len(chosen) / len(data))
        held_out = HeldOut(folds % turns, np.ones(len(chosen)) if weights is None else weights[chosen])
        return cls(partial(_calibrate, network, counts, sequences, folds, held_out, n_jobs))

    def anomalies(
        self, network: SequenceNetwork, counts: Counts, data: SequenceData, reasons: bool, n_jobs: int | None
    ) -> pl.DataFrame:
        """Each sequence's id, score, p-value and strangest feature, and if asked the reason in words."""

        durations, usual_by_band, training_scores = self.values

        def strangest(part: Part) -> tuple[np.ndarray, np.ndarray]:
            sequences = part.load()
            usual = usual_by_band[:, np.searchsorted(durations, sequences.durations)]
            deviations = _deviations(network.schema, measure(network, counts, sequences, n_jobs), usual)
            columns = np.abs(deviations).argmax(axis=1)
            return columns, deviations[np.arange(len(columns)), columns]

        parts = data.parts()
        columns, deviations = np.empty(len(data), np.intp), np.empty(len(data))
        for part, found in zip(parts, map_parts(strangest, parts, None, "Measuring"), strict=True):
            columns[part.positions], deviations[part.positions] = found

        scores = np.abs(deviations).round(_DECIMALS)
        as_strange = len(training_scores) - np.searchsorted(training_scores, scores)
        names, measures = zip(*_columns(network.schema), strict=True)
        result = [
            pl.Series("score", scores),
            pl.Series("p_value", (as_strange + 1) / (len(training_scores) + 1)),
            pl.Series("feature", names).gather(columns),
        ]
        if reasons:
            words = pl.Series("reason", [text for one in measures for text in (one.too_low, one.too_high)])
            result.append(words.gather(2 * columns + (deviations > 0)))
        return distinct_columns([data.id_column], after=result)

    def to_dict(self) -> dict[str, Any]:
        durations, usual, scores = self.values
        with_nulls = np.where(np.isnan(usual), None, usual.astype(object))  # type: ignore[call-overload]
        return {"durations": durations, "usual": with_nulls.tolist(), "scores": scores}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], schema: Schema) -> Self:
        durations, usual, scores = (np.array(data[key], float) for key in ("durations", "usual", "scores"))
        fits = usual.shape == (3, len(durations) + 1, len(_columns(schema))) and not np.isinf(usual).any()
        # Where training had no value, the two ends and the median are all missing.
        fits = fits and bool((np.isnan(usual) == np.isnan(usual[0])).all())
        rising = all(a.ndim == 1 and (np.diff(a, prepend=0) >= 0).all() for a in (durations, scores))
        if not (fits and rising and len(scores)) or (np.diff(usual, axis=0) < 0).any():
            raise ValueError("its norms do not fit its features, or hold impossible numbers")
        return cls(UsualValues(durations, usual, scores))


def _calibrate(
    network: SequenceNetwork,
    counts: Counts,
    sequences: Sequences,
    folds: np.ndarray,
    held_out: HeldOut,
    n_jobs: int | None,
) -> UsualValues:
    """Measure training sequences, and score those of each of the `folds` [sequence] against the others."""
    # With visits the counts are expected ones, from which a sequence's own changes cannot be taken.
    values = measure(network, counts, sequences, n_jobs, held_out if network.visits is None else None)
    durations = _band_ends(sequences.durations)
    bands, n_bands = np.searchsorted(durations, sequences.durations), len(durations) + 1
    scores = np.empty(len(sequences))
    for fold in np.unique(folds):
        held = folds == fold
        usual = _usual(values[~held], bands[~held], n_bands)
        scores[held] = np.abs(_deviations(network.schema, values[held], usual[:, bands[held]])).max(1)
    return UsualValues(durations, _usual(values, bands, n_bands), np.sort(scores.round(_DECIMALS)))


def _columns(schema: Schema) -> list[tuple[str, FeatureMeasure]]:
    """The feature and the measure of each column."""
    return [(feature.name, one) for feature in schema.features for one in measures_of(feature)]


def _sample(data: SequenceData, rng: np.random.Generator) -> np.ndarray:
    """The positions of the sequences to calibrate on, in rising order."""
    shuffled = rng.permutation(len(data))[:_LARGEST_SAMPLE]
    cells = data.lengths[shuffled].cumsum() * len(data.features)
    cheap, most = np.searchsorted(cells, [_CHEAP_CELLS, _MOST_CELLS], "right")
    return np.sort(shuffled[: min(max(cheap, _LEAST_SAMPLE), most)])


def _deal(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A fold for each sequence. Its group [sequence] stays together, unless there is only one."""
    _, numbers = np.unique(groups, return_inverse=True)
    if not numbers.any():
        numbers = np.arange(len(groups))
    folds: np.ndarray = rng.permutation(numbers.max() + 1)[numbers] % _FOLDS
    return folds


def _band_ends(durations: np.ndarray) -> np.ndarray:
    """Cut durations [sequence] into bands of about equal numbers; equal durations stay together."""
    n_bands = min(_MOST_BANDS, len(durations) // _SEQUENCES_A_BAND)
    ends: list[float] = []
    for band in range(1, n_bands):
        # The slack keeps a duration in its band when a change of unit rounds it.
        end = np.quantile(durations, band / n_bands, method="lower") * (1 + 1e-6)
        inside = (durations <= end) & (durations > max(ends, default=-1))
        if min(inside.sum(), (durations > end).sum()) >= _SEQUENCES_A_BAND / 2:
            ends.append(end)
    return np.array(ends)


def _usual(values: np.ndarray, bands: np.ndarray, n_bands: int) -> np.ndarray:
    """The quantiles [3, band, column] of `values` [sequence, column], by the `bands` [sequence]."""
    usual = np.full((3, n_bands, values.shape[1]), np.nan)
    for band in np.unique(bands):
        # NaN sorts last. This is many times quicker than `nanquantile`.
        ordered = np.sort(values[bands == band], axis=0)
        last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
        ranks = np.outer([_TAIL, 0.5, 1 - _TAIL], last).round().astype(np.intp)
        usual[:, band] = np.take_along_axis(ordered, ranks, axis=0)
    return usual


def _deviations(schema: Schema, values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Signed distances [sequence, column] from the median, where 1 is as far as the usual end on that side.

    `values` is [sequence, column], and `usual` is [3, sequence, column].
    """
    low, median, high = usual
    spreads = np.where(values > median, high - median, median - low)
    measures = [one for _, one in _columns(schema)]
    deviations = np.nan_to_num(
        (values - median) / np.maximum(spreads, [one.least_spread for one in measures])
    )
    return np.asarray(np.maximum(deviations, [-np.inf if one.too_low else 0.0 for one in measures]))
