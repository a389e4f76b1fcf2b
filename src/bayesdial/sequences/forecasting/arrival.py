"""`time_until`: whether and when features first reach some states."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from bayesdial.chains.passage import NEGLIGIBLE, Passage, medians
from bayesdial.errors import DataError, warn
from bayesdial.sequences.forecasting import paths
from bayesdial.sequences.forecasting.joint import JointChain, ancestors, is_small
from bayesdial.sequences.forecasting.starts import Starts
from bayesdial.sequences.model.jumps import by_feature, states_named
from bayesdial.sequences.states.schema import Schema

# For each feature that it names, which states [state] count. All features must be in theirs at once.
Target = dict[int, np.ndarray]


def checked_target(schema: Schema, target: Any) -> Target:
    if not (isinstance(target, Mapping) and target):
        raise DataError(f'target is {target!r}. Give the states to reach, as in {{"state": "dead"}}.')
    return {
        node: np.isin(np.arange(schema.sizes[node]), states_named(schema.features[node], states, "target"))
        for node, states in by_feature(schema, target, "target").items()
    }


def time_until(starts: Starts, target: Target, within: float | None, seed: int) -> pl.DataFrame:
    """id, probability, mean and median; if sampled, also standard_error and mean_standard_error."""
    members = ancestors(starts.network, target)
    if is_small(starts, members):
        columns = _exact(starts, members, target, within)
    else:
        columns = _sampled(starts, members, target, within, np.random.default_rng(seed))
    return pl.DataFrame({"id": starts.ids, **columns}, nan_to_null=True)


def _exact(
    starts: Starts, members: Sequence[int], target: Target, within: float | None
) -> dict[str, np.ndarray]:
    chains = JointChain.each(starts, members)
    is_target = np.all([states[chains[0].states[:, node]] for node, states in target.items()], axis=0)
    passages = [Passage.of(chain.rates(starts.network.rates), is_target) for chain in chains]
    probability, mean, in_doubt = np.zeros((3, len(starts)))
    for chain, passage in zip(chains, passages, strict=True):
        probability += chain.starts @ (passage.chances if within is None else passage.within(within))
        mean += chain.starts @ passage.means
        in_doubt += chain.starts @ (~passage.certain).astype(float)
    return {
        "probability": probability.clip(0.0, 1.0),
        "mean": np.where(in_doubt > NEGLIGIBLE, np.inf, mean),
        "median": medians(passages, [chain.starts for chain in chains]),
    }


def _sampled(
    starts: Starts, members: Sequence[int], target: Target, within: float | None, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    probability, mean, median, mean_error = np.full((4, len(starts)), np.nan)
    given_up = 0.0
    for start, states in enumerate(paths.first_states(starts, rng)):
        times = paths.arrival_times(starts.network, members, states, target, within or 0.0, rng)
        probability[start] = np.mean(np.isfinite(times) if within is None else times <= within)
        given_up = max(given_up, np.isnan(times).mean())
        if np.isinf(times).any():
            mean[start] = math.inf
        else:
            mean[start], mean_error[start] = times.mean(), times.std() / math.sqrt(len(times))
        # A path that was given up arrives after all that did arrive, or never.
        if np.isfinite(times).mean() > 0.5:
            median[start] = np.sort(times)[len(times) // 2]
        elif np.isinf(times).mean() >= 0.5:
            median[start] = math.inf
    if given_up:
        warn(
            f"Up to {given_up:.2%} of a start's sampled paths had not reached the target when sampling "
            "stopped. What depends on them is left empty, and the chance of ever arriving may be that much "
            "higher. The chance within a given time is not affected."
        )
    errors = {"standard_error": paths.standard_error(probability), "mean_standard_error": mean_error}
    return {"probability": probability, "mean": mean, "median": median, **errors}
