"""Put questions about rates and about the future to a fitted model. `ForecastMethods` describes each."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.graphs.elimination import Product
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.contradictions import contradictions, report_contradictions
from bayesdial.sequences.counting.requests import FamilyStatistics
from bayesdial.sequences.data.container import Sequences, offsets_of, owners
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.forecasting import arrival, probabilities, race, start_forms
from bayesdial.sequences.forecasting.starts import Starts
from bayesdial.sequences.inference import unseen
from bayesdial.sequences.model import sampling
from bayesdial.sequences.model.jumps import as_list
from bayesdial.sequences.model.noise import NO_NOISE, Noise
from bayesdial.sequences.model.priors import Prior
from bayesdial.sequences.model.uncertainty import (
    CorrelatedRates,
    GammaRates,
    KnownRates,
    LogNormalRates,
    RateUncertainty,
    tails,
)
from bayesdial.sequences.results import intervals
from bayesdial.tables.timing.keywords import checked_times

_MOST_DESIGNS_AVERAGED = 1_000


def uncertainty(fitted: FittedCTBN, node: int, design: np.ndarray | None = None) -> RateUncertainty:
    """How well the data settles a feature's rates, at the covariates' `design` [term] or baseline."""
    network = fitted.network if design is None else fitted.network.given(design)
    rates, alpha = network.rates[node], fitted.training.prior_jumps
    if fitted.counts is None:
        return KnownRates(rates)
    counted = fitted.counts.moves[node]
    if fitted.network.covariances:
        return CorrelatedRates(rates, counted, fitted.network.covariances[node], design)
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
    if level is not None:
        tails(level)
    nodes, ahead = list(dict.fromkeys(map(fitted.feature_node, names))), checked_times(times)
    spread = partial(uncertainty, fitted)
    return _ask(fitted, start, lambda group: probabilities.forecast(group, nodes, ahead, level, spread, seed))


def mean_forecast(
    fitted: FittedCTBN, start: Any, node: int, times: np.ndarray, level: float | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """A feature's probabilities [time, state] over all starts, and their band [2, time, state] if any."""
    starts = _starts(fitted, start)
    if len(np.unique(starts.designs, axis=0)) > _MOST_DESIGNS_AVERAGED:
        starts = starts.take(np.random.default_rng(0).permutation(len(starts))[:_MOST_DESIGNS_AVERAGED])
    return probabilities.mean_forecast(starts, node, times, level, partial(uncertainty, fitted), seed=0)


def time_until(fitted: FittedCTBN, start: Any, target: Any, within: float | None, seed: int) -> pl.DataFrame:
    if within is not None:
        (within,) = checked_times([within], "within")
    states = arrival.checked_target(fitted.schema, target)
    return _ask(fitted, start, lambda group: arrival.time_until(group, states, within, seed))


def next_jump(fitted: FittedCTBN, start: Any, seed: int) -> pl.DataFrame:
    return _ask(fitted, start, lambda group: race.next_jump(group, seed))


def sample(
    fitted: FittedCTBN,
    start: Any,
    count: int,
    duration: float | None,
    rng: np.random.Generator,
    noise: Noise = NO_NOISE,
) -> tuple[Sequences, pl.DataFrame]:
    """`count` sequences from each start, and their labels."""
    starts, duration = _starts(fitted, start), fitted.usual_duration if duration is None else duration
    sampling.check_size(count, duration)
    sampling.check_size(count * len(starts), duration)
    copies = starts.take(np.repeat(np.arange(len(starts)), count))
    groups = list(copies.by_design())
    parts, labels = zip(
        *(sampling.sample_from(g.network, g.draw(rng), duration, rng, noise) for g in groups), strict=True
    )
    order = np.argsort(np.concatenate([group.ids.to_numpy() for group in groups]))
    sequences = Sequences(
        pl.concat(part.frame for part in parts),
        np.concatenate([part.times for part in parts]),
        offsets_of(np.concatenate([part.lengths for part in parts])),
        copies.ids,
        fitted.training.time_unit,
    )[order]
    held = copies.covariates[owners(sequences.offsets)] if copies.covariates.width else pl.DataFrame()
    sequences = replace(
        sequences, frame=sequences.frame.hstack(held), id_column=_ids(starts, count), selected=None
    )
    return sequences, pl.concat(labels)[order] if fitted.labels else labels[0]


def _ids(starts: Starts, count: int) -> pl.Series:
    """Names for `count` samples from each start: its id, a running number, or "id/number" for both."""
    if count == 1:
        return starts.ids
    start, number = np.divmod(np.arange(len(starts) * count), count)
    if len(starts) == 1:
        return pl.Series("id", number)
    return starts.ids.cast(pl.String).gather(start) + "/" + pl.Series(number).cast(pl.String)


def _ask(fitted: FittedCTBN, start: Any, question: Callable[[Starts], pl.DataFrame]) -> pl.DataFrame:
    """Put a question to each group of starts that share their covariates, and join the answers."""
    starts = _starts(fitted, start)
    answers = pl.concat(map(question, starts.by_design()), how="diagonal").sort("id", maintain_order=True)
    return answers.with_columns(starts.ids.gather(answers["id"]))


def _starts(fitted: FittedCTBN, start: Any) -> Starts:
    """From values by name, a list of such, or sequences in any form that the model reads."""
    given = [{}] if start is None else [start] if isinstance(start, Mapping) else start
    if isinstance(given, list | tuple) and given and all(isinstance(one, Mapping) for one in given):
        return start_forms.from_values(fitted.network, given, fitted.initial_state)
    sequences = fitted.prepare(start).load()
    return start_forms.from_sequences(fitted.network, sequences, _belief_so_far(fitted, sequences))


def _belief_so_far(fitted: FittedCTBN, sequences: Sequences) -> Product:
    if not isinstance(fitted, FittedClassifier):
        return Product([], [], len(sequences))
    predictor = fitted.predictor
    encoded = fitted.schema.encode(sequences, features=predictor.features)
    unseen.report(unseen.states_in(fitted.schema, sequences, encoded), unseen.NO_EVIDENCE)
    report_contradictions(contradictions(fitted.schema, fitted.network.possible_changes, sequences, encoded))
    return predictor.posterior(Cases(encoded, fitted.schema.sizes, finished=False, frame=sequences.frame))
