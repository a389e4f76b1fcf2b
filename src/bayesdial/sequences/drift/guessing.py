"""Guess the labels of a batch from its levels, when any of its sensors may be off.

Sensors that are off together can look like another class, and a sound sensor then seems to be the odd one.
But the classes lie at known places, and an offset moves them all alike. So the batch is fitted by EM as a
normal mixture of the training classes, with shares of its own and one offset for each sensor.
"""

from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple, Self

import numpy as np
from scipy import special

_LARGEST_SAMPLE, _MOST_COMBINATIONS, _MOST_STEPS = 200, 200, 64
_EM_ROUNDS, _MOST_MOVES = 15, 3
# A larger offset must raise the log-likelihood by this much for each sequence, and by this much in all.
_GAIN_A_SEQUENCE, _GAIN_IN_ALL = 0.1, 10.0
_RIDGE = 1e-6


class _OffsetFit(NamedTuple):
    """An offset [axis], and the logarithms of the shares [combination] that go with it."""

    log_likelihood: float
    offset: np.ndarray
    log_shares: np.ndarray


@dataclass(frozen=True, eq=False)
class ClassPlaces:
    """Where the classes lie, on axes along which sequences of the same classes have unit variance.

    Attributes:
        axes: [name, axis].
        combinations: The commonest combinations of classes in training [combination, label].
        centres: Their places [combination, axis].
        steps: From one class of a label to another, the longest first [step, axis].
    """

    axes: np.ndarray
    combinations: np.ndarray
    centres: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, labels: np.ndarray) -> Self:
        """From training's levels [sequence, name] and states [sequence, label]. Labels' effects add up."""
        indicators = [own[:, None] == np.unique(own) for own in labels.T]
        design = np.hstack(indicators).astype(float)
        effects = np.linalg.lstsq(design, values, rcond=None)[0]
        residuals = values - design @ effects
        covariance = residuals.T @ residuals / len(values)
        # With about as many sensors as sequences, most of the covariance is chance.
        covariance += np.diag(covariance.diagonal() * (values.shape[1] / len(values)) ** 2 + _RIDGE)
        axes = np.linalg.inv(np.linalg.cholesky(covariance)).T
        effects = effects @ axes

        _, examples, counts = np.unique(labels, axis=0, return_index=True, return_counts=True)
        examples = examples[np.argsort(-counts, kind="stable")[:_MOST_COMBINATIONS]]
        by_label = np.split(effects, np.cumsum([own.shape[1] for own in indicators])[:-1])
        steps = [one - other for own in by_label for one, other in permutations(own, 2)]
        steps.sort(key=lambda step: -step @ step)
        return cls(axes, labels[examples], design[examples] @ effects, np.array(steps[:_MOST_STEPS]))

    def guess(self, values: np.ndarray) -> np.ndarray:
        """States [sequence, label] for a batch's levels [sequence, name].

        They are drawn, with a fixed seed, since the likeliest would overstate how far the classes differ.
        """
        points = values @ self.axes
        found = self._best_fit(points[:: -(-len(points) // _LARGEST_SAMPLE)])
        scores = self._scores(points - found.offset, found.log_shares)
        drawn = np.argmax(scores + np.random.default_rng(0).gumbel(size=scores.shape), axis=1)
        return np.asarray(self.combinations[drawn])

    def _best_fit(self, points: np.ndarray) -> _OffsetFit:
        """EM can settle with every sequence in a neighbouring class, so it starts again a step away."""
        best = self._fit(points, np.zeros(points.shape[1]))
        clear_gain = max(_GAIN_IN_ALL, _GAIN_A_SEQUENCE * len(points))
        for _ in range(_MOST_MOVES):
            others = [self._fit(points, best.offset + step) for step in self.steps]
            rival = max(others, key=lambda fit: fit.log_likelihood, default=best)
            if rival.log_likelihood < best.log_likelihood + clear_gain:
                break
            best = rival
        return best

    def _fit(self, points: np.ndarray, offset: np.ndarray) -> _OffsetFit:
        log_shares = np.full(len(self.centres), -np.log(len(self.centres)))
        for _ in range(_EM_ROUNDS):
            shares = special.softmax(self._scores(points - offset, log_shares), axis=1).mean(axis=0)
            offset, log_shares = points.mean(axis=0) - shares @ self.centres, np.log(shares.clip(1e-12))
        total = special.logsumexp(self._scores(points - offset, log_shares), axis=1).sum()
        return _OffsetFit(float(total), offset, log_shares)

    def _scores(self, points: np.ndarray, log_shares: np.ndarray) -> np.ndarray:
        """The log-density of each point with each combination [sequence, combination], less a constant."""
        squares = (points**2).sum(axis=1)[:, None] + (self.centres**2).sum(axis=1)
        return np.asarray(log_shares + points @ self.centres.T - squares / 2)
