"""The continuous-time Bayesian network, without labels."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl

from bayesdial.graphs.constraints import Arcs
from bayesdial.runtime.seeds import RandomState
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.estimators.adapting.estimator import AdaptiveModel
from bayesdial.sequences.estimators.fitting import add_sequences, fit_network
from bayesdial.sequences.estimators.observation import Covariates, Exact
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.restrictions import Structure
from bayesdial.sequences.model.jumps import Absorbing, Jumps
from bayesdial.sequences.model.noise import Noise
from bayesdial.sequences.states.plausibility import warn_of_wrong_roles
from bayesdial.sequences.states.training_columns import Bins
from bayesdial.tables.columns.angles import AngleUnit


class CTBN(AdaptiveModel[FittedCTBN]):
    """How each feature's rates of change depend on the other features' states.

    The settings and fitted attributes are those of `CTBNClassifier`, less the ones about labels.
    """

    kind = "CTBN"
    _fitted_type = FittedCTBN

    def __init__(
        self,
        learner: str | Learner = "auto",
        structure: Structure = None,
        initial_state: bool = True,
        bins: Bins = "auto",
        angles: Mapping[str, AngleUnit] | None = None,
        n_jobs: int | None = -1,
        random_state: RandomState = None,
        *,
        required_arcs: Arcs | None = None,
        forbidden_arcs: Arcs | None = None,
        max_parents: int | None = None,
        estimate: str = "bayes",
        alpha: float = 1.0,
        tau: float = 0.001,
        table_alpha: float = 1.0,
        jumps: Jumps = None,
        absorbing: Absorbing = "auto",
        observed: str = "exact",
        exact: Exact = None,
        covariates: Covariates = None,
    ) -> None:
        self._keep_settings(locals())

    def fit(
        self, X: Any, y: None = None, client: Any = None, *, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Learn the graph and the rates from sequences, or from a file or frame that `read_sequences` reads.

        `sample_weight` says how many times each sequence counts. `groups` marks related sequences, which
        the calibration of `anomalies` keeps together. With a Dask `client`, its workers do the counting.
        """
        settings, data = self._checked_settings(), self._checked_sequences(X)
        given = self._training_set(data, pl.DataFrame(), groups, sample_weight)
        warn_of_wrong_roles(data, given.labels)
        self._fitted = fit_network(settings, given, self._seed, client)
        return self

    def partial_fit(self, X: Any, y: None = None, client: Any = None, *, sample_weight: Any = None) -> Self:
        """Add sequences to the rates and tables; the graph and the cuts stay. The first call is `fit`."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, client=client, sample_weight=sample_weight)
        given = self._training_set(self.fitted_.prepare(X), pl.DataFrame(), None, sample_weight)
        self._fitted = add_sequences(self._checked_settings(), self.fitted_, given, client)
        return self

    def score_samples(self, X: Any, *, client: Any = None) -> np.ndarray:
        """Each sequence's log-likelihood."""
        return self.fitted_.log_likelihoods(X, n_jobs=self.n_jobs, client=client)

    def score(self, X: Any, y: None = None) -> float:
        """The mean log-likelihood of a sequence."""
        return float(self.score_samples(X).mean())

    def sample(
        self,
        n_sequences: int = 1,
        duration: float | None = None,
        random_state: RandomState = None,
        *,
        start: Any = None,
        noise: float = 0.0,
        time_noise: float = 0.0,
    ) -> Sequences:
        """Draw sequences, by default as long as the mean training sequence.

        With a `start`, as in `forecast`, draw `n_sequences` from each start. Their clocks begin at 0.
        `noise` is the share of jump targets that are drawn uniformly, and `time_noise` the
        standard deviation of normal noise on each waiting time.
        """
        return self._sample(n_sequences, duration, random_state, start, Noise(noise, time_noise))[0]
