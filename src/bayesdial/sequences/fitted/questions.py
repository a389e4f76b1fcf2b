"""Put questions about rates and about the future to a fitted model. `ForecastMethods` describes each."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.graphs.elimination import Product
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.requests import FamilyStatistics
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.forecasting import arrival, probabilities, race
from bayesdial.sequences.forecasting.starts import Starts
from bayesdial.sequences.model import sampling
from bayesdial.sequences.model.jumps import as_list
from bayesdial.sequences.model.priors import Prior
from bayesdial.sequences.model.uncertainty import GammaRates, KnownRates, LogNormalRates, RateUncertainty
from bayesdial.sequences.results import intervals


def uncertainty(fitted: FittedCTBN, node: int) -> RateUncertainty:
    """How well the data settles a feature's rates."""
    rates, alpha = fitted.network.rates[node], fitted.training.prior_jumps
    if fitted.counts is None:
        return KnownRates(rates)
    counted = fitted.counts.moves[node]
    if alpha is None:
        return GammaRates.of_shrinkage(rates, counted)
    return GammaRates.of_prior(rates, counted, Prior(alpha)) if alpha else LogNormalRates(rates, counted)


def rates(fitted: FittedCTBN, feature: str, level: float) -> pl.DataFrame:
    node = fitted.feature_node(feature)
    nothing = np.zeros_like(fitted.network.rates[node])
    counted = fitted.counts.moves[node] if fitted.counts else FamilyStatistics(nothing, nothing[..., 0])
    return intervals.rate_intervals(fitted.network, node, counted, uncertainty(fitted, node), level)


def stays(fitted: FittedCTBN, feature: str, level: float) -> pl.DataFrame:
    node = fitted.feature_node(feature)
    return intervals.stays_frame(fitted.network, node, uncertainty(fitted, node), level)


def forecast(
    fitted: FittedCTBN, start: Any, times: Any, features: Any, level: float | None, seed: int
) -> pl.DataFrame:
    names = fitted.features if features is None else as_list(features)
    if not names:
        raise DataError("features is empty. Name at least one, or give None for all.")
    nodes = list(dict.fromkeys(map(fitted.feature_node, names)))
    ahead, starts = probabilities.checked_times(times), _starts(fitted, start)
    return probabilities.forecast(starts, nodes, ahead, level, lambda node: uncertainty(fitted, node), seed)


def time_until(fitted: FittedCTBN, start: Any, target: Any, within: float | None, seed: int) -> pl.DataFrame:
    if within is not None:
        (within,) = probabilities.checked_times([within], "within")
    return arrival.time_until(
        _starts(fitted, start), arrival.checked_target(fitted.schema, target), within, seed
    )


def next_jump(fitted: FittedCTBN, start: Any, seed: int) -> pl.DataFrame:
    return race.next_jump(_starts(fitted, start), seed)


def sample(
    fitted: FittedCTBN, start: Any, count: int, duration: float | None, rng: np.random.Generator
) -> tuple[Sequences, pl.DataFrame]:
    """`count` sequences from each start, and their labels."""
    starts, duration = _starts(fitted, start), fitted.usual_duration if duration is None else duration
    sampling.check_size(count, duration)
    sampling.check_size(count * len(starts), duration)
    copies = starts.take(np.repeat(np.arange(len(starts)), count))
    sequences, labels = sampling.sample_from(fitted.network, copies.draw(rng), duration, rng)
    if count == 1:
        sequences = replace(sequences, id_column=starts.ids)
    elif len(starts) > 1:
        numbers = pl.Series(np.arange(len(copies)) % count).cast(pl.String)
        sequences = replace(sequences, id_column=copies.ids.cast(pl.String) + "/" + numbers)
    return replace(sequences, time_unit=fitted.training.time_unit), labels


def _starts(fitted: FittedCTBN, start: Any) -> Starts:
    """From values by name, a list of such, or sequences in any form that the model reads."""
    given = [{}] if start is None else [start] if isinstance(start, Mapping) else start
    if isinstance(given, list | tuple) and given and all(isinstance(one, Mapping) for one in given):
        return Starts.given(fitted.network, given, fitted.initial_state)
    sequences = fitted.prepare(start).load()
    return Starts.at_ends(fitted.network, sequences, _belief_so_far(fitted, sequences))


def _belief_so_far(fitted: FittedCTBN, sequences: Sequences) -> Product:
    if not isinstance(fitted, FittedClassifier):
        return Product([], [], len(sequences))
    predictor = fitted.predictor
    encoded = fitted.schema.encode(sequences, features=predictor.features)
    return predictor.posterior(Cases(encoded, fitted.schema.sizes))
