"""Hidden types of event sequence."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClusterMixin

from bayesdial.em.settings import amount, cluster_counts, from_plain, to_plain, whole_number
from bayesdial.errors import DataError
from bayesdial.graphs.constraints import Arcs
from bayesdial.output import table_output
from bayesdial.runtime.seeds import RandomState
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.estimators.hidden_fitting import (
    DEFAULT_MAX_ITER,
    DEFAULT_TOL,
    TypesSearch,
    fit_types,
)
from bayesdial.sequences.fitted.mixture import FittedTypes
from bayesdial.sequences.inference.explanation import Explanation
from bayesdial.sequences.learning.restrictions import Structure
from bayesdial.sequences.model.jumps import Absorbing, Jumps
from bayesdial.sequences.model.noise import Noise
from bayesdial.sequences.model.priors import Prior
from bayesdial.sequences.states.plausibility import warn_of_wrong_roles
from bayesdial.sequences.states.training_columns import Bins
from bayesdial.tables.columns.angles import AngleUnit

DEFAULT_SIZES = range(1, 7)


class CTBNMixture(ClusterMixin, SequenceModel[FittedTypes]):
    """Finds types of sequence when there are no labels, and the features that tell them apart.

    It is a `CTBNClassifier` whose one label, "cluster", is never seen. Types are numbered from 0, the largest
    first. The settings that are not listed here are the classifier's.

    Args:
        n_clusters: The number of types, or several numbers for BIC to choose from.
        n_init: Starting points for each number.
        tol: EM stops when it has this little log-likelihood to gain for each sequence.
        max_iter: The most iterations in one run of EM.

    Attributes:
        labels_: The type of each training sequence. A model file does not keep it.
    """

    kind = "CTBNMixture"
    _fitted_type = FittedTypes

    n_clusters: int | Iterable[int]
    n_init: int
    tol: float
    max_iter: int

    # The classifier's settings that a mixture has no choice of.
    learner, estimate, observed = "auto", "bayes", "exact"
    alpha, tau, table_alpha = Prior().alpha, Prior().tau, Prior().table_alpha
    exact = covariates = None

    def __init__(
        self,
        n_clusters: int | Iterable[int] = DEFAULT_SIZES,
        *,
        structure: Structure = None,
        initial_state: bool = True,
        bins: Bins = "auto",
        angles: Mapping[str, AngleUnit] | None = None,
        required_arcs: Arcs | None = None,
        forbidden_arcs: Arcs | None = None,
        max_parents: int | None = None,
        jumps: Jumps = None,
        absorbing: Absorbing = "auto",
        n_init: int = 2,
        tol: float = DEFAULT_TOL,
        max_iter: int = DEFAULT_MAX_ITER,
        n_jobs: int | None = -1,
        random_state: RandomState = None,
    ) -> None:
        self._keep_settings(locals())

    def fit(
        self, X: Any, y: None = None, *, sample_weight: Any = None, groups: Any = None, client: Any = None
    ) -> Self:
        """Learn from sequences, or from a file or frame that `read_sequences` reads. `y` is ignored.

        `sample_weight` says how many times each sequence counts. `groups` marks related sequences, which
        the calibration of `anomalies` keeps together. With a Dask `client`, its workers make every pass over
        all the sequences.
        """
        settings, data = self._checked_settings(), self._checked_sequences(X)
        given = self._training_set(data, pl.DataFrame(), groups, sample_weight)
        warn_of_wrong_roles(data, given.labels)
        search = TypesSearch(
            cluster_counts(self.n_clusters, len(given.data), DEFAULT_SIZES, "sequences"),
            whole_number(self.n_init, "n_init", 1),
            amount(self.tol, "tol"),
            whole_number(self.max_iter, "max_iter", 1),
            self._seed,
        )
        self._fitted = fit_types(settings, search, given, client)
        self.labels_ = self.predict(data, client=client)
        return self

    def fit_predict(self, X: Any, y: None = None, **keywords: Any) -> np.ndarray:
        """`fit`, and then `predict` the same sequences."""
        return self.fit(X, **keywords).labels_

    @property
    def n_clusters_(self) -> int:
        """The number of types."""
        return self.fitted_.n_clusters

    @property
    def weights_(self) -> np.ndarray:
        """Each type's share of the sequences."""
        return self.fitted_.weights.copy()

    @property
    def bic_by_k_(self) -> dict[int, float]:
        """The best BIC found for each number of types, and always for one. Lower is better."""
        return dict(self.fitted_.bics)

    @property
    def n_iter_(self) -> int:
        """The iterations of EM behind the chosen fit."""
        return self.fitted_.n_iter

    @property
    def converged_(self) -> bool:
        """Did EM reach its limit within `max_iter`?"""
        return self.fitted_.converged

    @property
    def driven_(self) -> list[str]:
        """The features that the type drives, those that say most about it first."""
        return self.fitted_.driven

    @property
    @table_output
    def evidence_(self) -> pl.DataFrame:
        """What tells the types apart: label, feature, and that feature's share of the evidence."""
        return self.fitted_.evidence

    @table_output
    def time_shares(self) -> pl.DataFrame:
        """Each type's time in the driven features' states: cluster, feature, state, share, overall."""
        return self.fitted_.time_shares()

    @table_output
    def contrasts(self) -> pl.DataFrame:
        """The jumps that mark each type, the most telling first.

        Returns cluster, feature, from, to, the type's jumps, the jumps that it would be expected to make at
        the rates of all types together, its rate, and the ratio of jumps to expected.
        """
        return self.fitted_.contrasts()

    @table_output
    def typical(self, X: Any, n: int = 3) -> pl.DataFrame:
        """The `n` sequences of each type that are nearest to the mean of its members in X.

        Returns cluster, id, the index in X, the probability of the type, and the distance.
        """
        return self.fitted_.typical(X, whole_number(n, "n", 1), self.n_jobs)

    def predict(self, X: Any, *, client: Any = None) -> np.ndarray:
        """Each sequence's most probable type."""
        return np.asarray(self.predict_proba(X, client=client).argmax(axis=1))

    def predict_proba(self, X: Any, *, client: Any = None) -> np.ndarray:
        """Probabilities [sequence, type]. They hold for running sequences as for finished ones."""
        return self.fitted_.memberships(X, self.n_jobs, client=client)

    @table_output
    def predict_table(self, X: Any, *, client: Any = None) -> pl.DataFrame:
        """The id, the most probable type, its probability, and that of every type."""
        return self.fitted_.predict_table(X, None, self.n_jobs, client=client)

    @table_output
    def predict_proba_over_time(self, X: Any, *, client: Any = None) -> pl.DataFrame:
        """`predict_table` after each row, from the sequence up to that row; with a column "time"."""
        return self.fitted_.predict_proba_over_time(X, None, self.n_jobs, client=client)

    def explain(self, X: Any, index: int = 0) -> Explanation:
        """Split the log-odds of sequence `index`'s type against the runner-up."""
        if self.n_clusters_ == 1:
            raise DataError("The model has one type, so there is no choice to explain.")
        return self.fitted_.explain(X, index)

    def score_samples(self, X: Any, *, client: Any = None) -> np.ndarray:
        """Each sequence's log-likelihood, summed over the types."""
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
    ) -> tuple[Sequences, np.ndarray]:
        """Draw sequences and their types, by default of the mean training length.

        With a `start`, as in `forecast`, draw `n_sequences` from each start. Their clocks begin at 0.
        """
        sequences, labels = self._sample(n_sequences, duration, random_state, start, Noise())
        return sequences, labels.to_series().to_numpy()

    def to_dict(self) -> dict[str, Any]:
        saved = super().to_dict()
        saved["settings"]["n_clusters"] = to_plain(self.n_clusters)
        return saved

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        settings = data["settings"]
        model = cls(**settings | {"n_clusters": from_plain(settings["n_clusters"])})
        model._fitted = FittedTypes.from_dict(data)
        return model
