"""How well the data settles a feature's rates, given the graph."""

from dataclasses import dataclass
from numbers import Real
from typing import Protocol, Self

import numpy as np
from scipy.special import gammaincinv, ndtri

from bayesdial.chains.information import UNSETTLED, RateCovariance
from bayesdial.errors import DataError
from bayesdial.sequences.counting.requests import FamilyStatistics
from bayesdial.sequences.model.network import safe_log
from bayesdial.sequences.model.priors import Prior

# What the default learner's prior counts for in an interval. Its fitted strength would count the same data
# twice, since that prior is centred on the data.
_SHRINKAGE_JUMPS = 0.5


class RateUncertainty(Protocol):
    """All arrays are [parent states, from, to], and zero or false for a jump that is not allowed."""

    @property
    def prior_only(self) -> np.ndarray:
        """The rates that the data does not settle."""

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper ends."""

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Plausible rates, with a first axis of draws."""


def tails(level: float) -> tuple[float, float]:
    """The quantiles that bound a central interval."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise DataError(f"level is {level!r}. Give a number between 0 and 1, such as 0.95.")
    return (1 - level) / 2, (1 + level) / 2


@dataclass(frozen=True, eq=False)
class KnownRates:
    """The rates of a network that was made up, and not estimated."""

    rates: np.ndarray

    @property
    def prior_only(self) -> np.ndarray:
        return np.zeros(self.rates.shape, bool)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        tails(level)
        return self.rates, self.rates

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.broadcast_to(self.rates, (count, *self.rates.shape))


@dataclass(frozen=True, eq=False)
class GammaRates:
    """Independent Gamma posteriors with the means `rates`. A shape is the jumps seen plus the prior's."""

    rates: np.ndarray
    counted: FamilyStatistics
    prior_jumps: float

    @classmethod
    def of_prior(cls, rates: np.ndarray, counted: FamilyStatistics, prior: Prior) -> Self:
        return cls(rates, counted, prior.per_cell(counted)[0])

    @classmethod
    def of_shrinkage(cls, rates: np.ndarray, counted: FamilyStatistics) -> Self:
        return cls(rates, counted, _SHRINKAGE_JUMPS)

    @property
    def prior_only(self) -> np.ndarray:
        return never_seen(self.counted)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        shapes = self.counted.jumps + self.prior_jumps
        lower, upper = (gammaincinv(shapes, tail) * self.rates / shapes for tail in tails(level))
        # With next to no jumps a Gamma is so skewed that its mean lies above its upper quantile.
        return np.minimum(lower, self.rates), np.maximum(upper, self.rates)

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        shapes = self.counted.jumps + self.prior_jumps
        return rng.gamma(shapes, self.rates / shapes, (count, *shapes.shape))


@dataclass(frozen=True, eq=False)
class LogNormalRates:
    """Maximum likelihood: after M jumps, the logarithm of a rate has the standard error 1/√M."""

    rates: np.ndarray
    counted: FamilyStatistics

    @property
    def prior_only(self) -> np.ndarray:
        return never_seen(self.counted)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = tails(level)
        lower, upper = (self.rates * np.exp(ndtri(tail) * self._errors) for tail in (low, high))
        # For a jump that was never seen: the rate at which seeing none is as unlikely as the tail.
        with np.errstate(divide="ignore"):
            if_unseen = -np.log(low) / self.counted.time[..., None]
        return lower, np.where(self.counted.has_rate & (self.rates == 0), if_unseen, upper)

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.asarray(self.rates * np.exp(rng.standard_normal((count, *self.rates.shape)) * self._errors))

    @property
    def _errors(self) -> np.ndarray:
        # Weights can make a count tiny, and the floor keeps the exponentials finite.
        return np.asarray(1 / np.sqrt(np.maximum(self.counted.jumps, 0.01)))


@dataclass(frozen=True, eq=False)
class CorrelatedRates:
    """With visits or covariates: log-rates that are jointly normal. `rates` hold at the `design` [term]."""

    rates: np.ndarray
    counted: FamilyStatistics
    covariance: RateCovariance
    design: np.ndarray | None

    @property
    def prior_only(self) -> np.ndarray:
        # Jumps between visits are expected ones, which are never quite zero.
        is_unsettled = (self.counted.jumps < 0.5) | (self.covariance.rate_errors(self.design) > UNSETTLED)
        return np.asarray(is_unsettled & self.counted.has_rate)

    def interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        errors, logs = self.covariance.rate_errors(self.design), safe_log(self.rates)
        with np.errstate(over="ignore"):
            lower, upper = (np.exp(logs + ndtri(tail) * errors) for tail in tails(level))
        return lower * self.counted.has_rate, upper * self.counted.has_rate

    def exit_interval(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The ends for each state's total rate of leaving [parent states, from]."""
        errors, exits = self.covariance.exit_errors(self.rates, self.design), self.rates.sum(axis=-1)
        with np.errstate(over="ignore"):
            lower, upper = (exits * np.exp(ndtri(tail) * errors) for tail in tails(level))
        return lower, upper

    def draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.asarray(self.rates * np.exp(self.covariance.draw(rng, count, self.design)))


def never_seen(counted: FamilyStatistics) -> np.ndarray:
    """The allowed jumps [parent states, from, to] that the data does not show."""
    return np.asarray((counted.jumps == 0) & counted.has_rate)
