"""How sure a fit of rates is: the observed information of its log-rates and effects, and the inverse."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesdial.chains.regression import Coefficients, RateRegression

# The standard error of a logarithm past which the data does not settle it: a 95% interval then spans
# more than a factor of 350 each way.
UNSETTLED = 3.0
# The information in a direction that the data says nothing about. It keeps the inverse finite.
_LEAST_INFORMATION = 1e-8
_NUDGE = 1e-5


@dataclass(frozen=True, eq=False)
class RateCovariance:
    """The covariance of log-rates and effects, held as its inverse, the information.

    Strata are tied to each other only through the effects, so there is no block between two of them. An axis
    "jump" runs over the true cells of `allowed` [from, to], and "effect" over terms and then jumps.

    Attributes:
        of_rates: [stratum, jump, jump].
        between: [stratum, jump, effect].
        of_effects: [effect, effect].
    """

    allowed: np.ndarray
    of_rates: np.ndarray
    between: np.ndarray
    of_effects: np.ndarray

    @classmethod
    def observed(cls, problem: RateRegression, at: Coefficients) -> Self:
        """Differentiate the exact gradient numerically. One nudge of a jump's rate serves all the groups."""
        rates, design, penalty = problem.group_rates(at), problem.design, problem.penalty
        (strata, jumps), terms = at.rates.shape, len(at.effects)
        of_rates, between = np.zeros((strata, jumps, jumps)), np.zeros((strata, jumps, terms, jumps))
        of_effects = np.zeros((terms, jumps, terms, jumps))
        for jump, nudge in enumerate(np.exp(_NUDGE * np.eye(jumps))):
            curvature = (problem.slopes(rates / nudge)[1] - problem.slopes(rates * nudge)[1]) / (2 * _NUDGE)
            of_rates[..., jump] = problem.by_stratum(curvature)
            for term in range(terms):
                weighted = curvature * design[:, term, None]
                between[:, :, term, jump] = problem.by_stratum(weighted)
                of_effects[:, :, term, jump] = design.T @ weighted
        of_rates += (penalty.time * at.rates)[..., None] * np.eye(jumps)
        count = terms * jumps
        square = of_effects.reshape(count, count) + penalty.precision * np.eye(count)
        return cls(
            problem.allowed, _symmetric(of_rates), between.reshape(strata, jumps, count), _symmetric(square)
        )

    def rate_errors(self, design: np.ndarray | None = None) -> np.ndarray:
        """Standard errors of the log-rates [stratum, from, to], at a `design` row [term] or else at zero."""
        slopes = self._slopes_at(design)
        variances = (self._rate_roots**2).sum(axis=-1) + ((slopes @ self._effect_root) ** 2).sum(axis=-1)
        return self._matrices(np.sqrt(variances))

    def exit_errors(self, rates: np.ndarray, design: np.ndarray | None = None) -> np.ndarray:
        """Standard errors of the logs of the exit rates [stratum, from], for `rates` [stratum, from, to].

        By the delta method, a state's log exit rate moves by each jump's share of it times that jump's move.
        """
        exits = rates.sum(axis=-1, keepdims=True)
        shares = np.divide(rates, exits, out=np.zeros_like(rates), where=exits > 0)[:, self.allowed]
        leaves = np.nonzero(self.allowed)[0] == np.arange(len(self.allowed))[:, None]  # [from, jump]
        roots = np.concatenate([self._rate_roots, self._slopes_at(design) @ self._effect_root], axis=-1)
        return np.asarray(np.linalg.norm((shares[:, None, :] * leaves) @ roots, axis=-1))

    def effect_errors(self) -> np.ndarray:
        """Standard errors of the effects [term, from, to]."""
        return self._matrices(np.sqrt((self._effect_root**2).sum(axis=-1)).reshape(self._effect_shape))

    def draw(self, rng: np.random.Generator, count: int, design: np.ndarray | None = None) -> np.ndarray:
        """Normal shifts of the log-rates [draw, stratum, from, to], at a `design` row [term] or else at zero.

        One seed gives the same parameters for any design. A rate that is not settled varies as if its
        standard error were `UNSETTLED`.
        """
        effects = rng.standard_normal((count, len(self.of_effects))) @ self._effect_root.T
        own = np.einsum(
            "sij,dsj->dsi", self._rate_roots, rng.standard_normal((count, *self.of_rates.shape[:2]))
        )
        shifts = self._matrices(own + np.einsum("sie,de->dsi", self._slopes_at(design), effects))
        return np.asarray(shifts * UNSETTLED / np.maximum(self.rate_errors(design), UNSETTLED))

    def to_dict(self) -> dict[str, Any]:
        return {"rates": self.of_rates, "between": self.between, "effects": self.of_effects}

    @classmethod
    def from_dict(cls, data: dict[str, Any], allowed: np.ndarray, strata: int, terms: int) -> Self:
        jumps = int(allowed.sum())
        blocks = (
            np.array(data["rates"], float).reshape(strata, jumps, jumps),
            np.array(data["between"], float).reshape(strata, jumps, terms * jumps),
            np.array(data["effects"], float).reshape(terms * jumps, terms * jumps),
        )
        if not all(np.isfinite(block).all() for block in blocks):
            raise ValueError("its information holds impossible numbers")
        return cls(allowed, *blocks)

    @property
    def _effect_shape(self) -> tuple[int, int]:
        jumps = self.of_rates.shape[1]
        return len(self.of_effects) // max(1, jumps), jumps

    @cached_property
    def _rate_roots(self) -> np.ndarray:
        """Roots [stratum, jump, jump] of the covariance that the log-rates have if the effects are known."""
        return _root_of_inverse(self.of_rates)

    @cached_property
    def _slopes(self) -> np.ndarray:
        """How far the best log-rates move with each effect [stratum, jump, effect]."""
        return np.asarray(-self._rate_roots @ (self._rate_roots.transpose(0, 2, 1) @ self.between))

    @cached_property
    def _effect_root(self) -> np.ndarray:
        """A root [effect, effect] of the covariance of the effects."""
        return _root_of_inverse(self.of_effects + np.einsum("sje,sjf->ef", self.between, self._slopes))

    def _slopes_at(self, design: np.ndarray | None) -> np.ndarray:
        """`_slopes` for the log-rates at a `design` row [term], which hold the effects themselves too."""
        if design is None or not len(design):
            return self._slopes
        return np.asarray(self._slopes + np.kron(design, np.eye(self._slopes.shape[1])))

    def _matrices(self, values: np.ndarray) -> np.ndarray:
        """Spread [..., jump] into [..., from, to]."""
        matrices = np.zeros((*values.shape[:-1], *self.allowed.shape))
        matrices[..., self.allowed] = values
        return matrices


def _symmetric(matrices: np.ndarray) -> np.ndarray:
    return np.asarray((matrices + np.swapaxes(matrices, -1, -2)) / 2)


def _root_of_inverse(information: np.ndarray) -> np.ndarray:
    """L with L·Lᵀ the inverse of each matrix [..., n, n]."""
    values, vectors = np.linalg.eigh(information)
    return np.asarray(vectors / np.sqrt(np.maximum(values, _LEAST_INFORMATION))[..., None, :])
