"""The estimator that clusters tables with angles."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted

from bayesdial.directional.data import inputs
from bayesdial.directional.data.columns import ColumnKey, KindSetting
from bayesdial.directional.data.groups import related_rows, values_for_rows
from bayesdial.directional.data.remembered import new_table
from bayesdial.directional.data.row_weights import in_row_order
from bayesdial.directional.estimators import settings
from bayesdial.directional.estimators.base import TableModel, one_blas_thread
from bayesdial.directional.estimators.filled_tables import as_chosen
from bayesdial.directional.learning import training_data
from bayesdial.directional.learning.resampling import Resampling
from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.results.comparison import compare_shares
from bayesdial.directional.results.fitted import FittedMixture
from bayesdial.directional.results.summary import MixtureSummary
from bayesdial.em.settings import cluster_counts, from_plain, to_plain, whole_number
from bayesdial.errors import DataError, warn
from bayesdial.graphs.constraints import Arcs
from bayesdial.output import chosen_output, table_output
from bayesdial.runtime.seeds import RandomState, generator_of
from bayesdial.tables.columns.angles import AngleUnit
from bayesdial.tables.on_disk.pieces import TableOnDisk, left_on_disk
from bayesdial.tables.table import Table


class DirectionalMixture(TableModel):
    """Cluster rows of numbers and angles, and learn what depends on what within a cluster.

    Data is a pandas, polars or pyarrow frame, a path, or an array, whose columns are called x0, x1 and
    so on. Missing values are integrated out. Results are in the data's own units. A large folder or glob
    of Parquet parts stays on disk, and is read a piece at a time.

    Args:
        angles: Maps a column's name or position to "degrees", "radians" or a period, such as 24.
        n_clusters: A number of clusters, or several for the `criterion` to choose among.
        family: "independent" (arcs between numbers only), "cylindrical" (also from angles to numbers),
            "projected-normal" (any arc), or "auto", which leaves it to BIC.
        n_init: Random starting points for each number of clusters. Splitting and removing clusters adds more.
        n_jobs: Threads; -1 is every core. The result does not depend on it.
        random_state: The seed of the fit, where None means 0. `sample` uses it too, but for None it draws
            new rows each time.
        columns: The columns to cluster, beside the angles. By default all that hold measurements.
            Text that is named here is a category.
        structure: A fixed graph, in the form of `parents_`.
        required_arcs: Pairs (parent, child) that the graph must have.
        forbidden_arcs: Pairs that it must not have.
        max_parents: The most parents that a column may have. By default BIC alone decides.
        rounding: Maps a column to the step between its possible values, or 0. By default it is estimated.
        calm: Maps a direction to a speed column. Where the speed is 0, the direction counts as missing.
        kinds: Maps a column to its kind: "gaussian", "positive", "category" or a pair of bounds such as
            (0, 100); for an angle, "von-mises" or "projected-normal". The other numbers' kinds are inferred.
            With `kinds="gaussian"`, or a family other than "auto", they are Gaussian.
        na: Codes for a missing value, in the training data and in any later: a list for all columns, such
            as `["M", -9999]`, or a dict that gives the list of each column. Its key "*" stands for all.
        cluster_on: The columns that define the clusters; by default all. The others are modelled given them,
            with parameters that all clusters share. "auto" lets BIC decide for each column.
        criterion: What chooses the number of clusters: "bic"; "icl", which also charges for unclear
            memberships; or "held-out", the fewest within one standard error of the best held-out score.
        groups: A column whose value related rows share, such as a dendrite or a week. It is not clustered.
            "held-out", `stability` and `compare` keep such rows together.
        rows_per_coefficient: A column gains a parent only if the smallest cluster has this many rows for
            each of its coefficients.
        tol: EM stops when the log-likelihood per row is estimated to be this close to its limit. In a
            named family, it stops when one iteration gains less.
        max_iter: EM also stops after so many iterations.

    Attributes:
        n_clusters_: The number of clusters.
        weights_: Their weights, largest first.
        parents_: Every column's parents. The cluster is not listed.
        cluster_on_: The columns that have the cluster as a parent.
        node_kinds_: For every column, "gaussian", "mardia-sutton", "positive", "bounded", "category",
            "von-mises" or "projected-normal".
        family_: The narrowest family that holds the model.
        bic_by_k_: The best BIC for each number of clusters; lower is better.
        periods_: Each angle's period.
        rounding_: Each column's rounding step.
        n_parameters_: The number of free parameters.
        n_iter_: The iterations that EM took.
        converged_: Whether it converged.
        n_features_in_: The number of columns, as in scikit-learn.
        feature_names_in_: Their names, likewise.
    """

    kind: ClassVar[str] = "DirectionalMixture"
    _has_independent_rows: ClassVar[bool] = True
    # The training rows' clusters, or the table on disk that they are worked out from when asked for.
    _labels: np.ndarray | TableOnDisk | None = None
    # Whether `fit` was given these, which later calls cannot know row by row.
    _had_groups = _had_weights = False

    def __init__(
        self,
        angles: Mapping[ColumnKey, AngleUnit] | None = None,
        n_clusters: int | Iterable[int] = settings.DEFAULT_SIZES,
        family: str = "auto",
        n_init: int = 2,
        n_jobs: int | None = -1,
        random_state: RandomState = None,
        *,
        columns: Sequence[ColumnKey] | None = None,
        structure: Mapping[str, Iterable[str]] | None = None,
        required_arcs: Arcs | None = None,
        forbidden_arcs: Arcs | None = None,
        max_parents: int | None = None,
        rounding: Mapping[ColumnKey, float] | None = None,
        calm: Mapping[ColumnKey, ColumnKey] | None = None,
        kinds: KindSetting = None,
        na: Any = None,
        cluster_on: Sequence[str] | str | None = None,
        criterion: str = "bic",
        groups: str | None = None,
        rows_per_coefficient: float = 5,
        tol: float = 1e-4,
        max_iter: int = 300,
    ) -> None:
        self.angles = angles
        self.n_clusters = n_clusters
        self.family = family
        self.n_init = n_init
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.columns = columns
        self.structure = structure
        self.required_arcs = required_arcs
        self.forbidden_arcs = forbidden_arcs
        self.max_parents = max_parents
        self.rounding = rounding
        self.calm = calm
        self.kinds = kinds
        self.na = na
        self.cluster_on = cluster_on
        self.criterion = criterion
        self.groups = groups
        self.rows_per_coefficient = rows_per_coefficient
        self.tol = tol
        self.max_iter = max_iter

    def fit(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, client: Any = None, groups: Any = None
    ) -> Self:
        """Learn the clusters, their number and the graph. `y` is ignored.

        `sample_weight` says how many times each row counts: 2 is the row given twice, 0 leaves it out,
        and fractions work too. With a Dask `client`, X is a path of Parquet parts, which its workers read
        and keep. `groups` has a value for each row, and stands in for the setting of that name.
        """
        criterion, seed, options = settings.criterion(self.criterion), self._seed(), self._column_options()
        self._had_groups, self._had_weights = groups is not None, sample_weight is not None
        groups, units = self.groups if groups is None else groups, None
        if parts := left_on_disk(X, client):
            if criterion == "held-out" or groups is not None:
                raise DataError(
                    "The table stays on disk, so it takes no groups or held-out criterion. Use a sample."
                )
            data = training_data.on_disk(parts, sample_weight, options, seed, client, self.n_jobs)
        else:
            table, weights = inputs.as_table(X), in_row_order(sample_weight, X)
            units = related_rows(table, in_row_order(groups, X, "groups"))
            data = training_data.in_memory(
                table, weights, options, seed, groups if isinstance(groups, str) else None
            )
            units = (
                units
                if weights is None
                else np.unique(units[np.asarray(weights) > 0], return_inverse=True)[1]
            )
        sizes = cluster_counts(self.n_clusters, data.source.total_weight, settings.DEFAULT_SIZES)
        self.adopt(self._best_model(data, sizes, units, seed))
        self._labels = data.clusters(self._fitted.network) if data.clusters else parts
        self._warn_of(self._fitted)
        return self

    def fit_predict(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, client: Any = None
    ) -> np.ndarray:
        """Fit, and return each row's cluster."""
        table = left_on_disk(X, client) or inputs.as_table(X)
        return self.fit(table, sample_weight=in_row_order(sample_weight, X), client=client).predict(table)

    def fit_transform(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Any:
        """Fit, and return the data with its gaps filled."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    @property
    def labels_(self) -> np.ndarray:
        """Each training row's cluster; -1 for a row in memory whose weight was 0. Files do not keep it."""
        if self._labels is None:
            raise AttributeError("Only a model that was just fitted has labels_. Use predict.")
        return self._labels if isinstance(self._labels, np.ndarray) else self.predict(self._labels)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable cluster, counted from 0."""
        return self.fitted_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return (rows, clusters) probabilities of membership."""
        return self.fitted_.predict_proba(X)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return the log density of what each row holds: per radian for angles, per unit for the rest."""
        return self.fitted_.score_samples(X)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log density of the rows."""
        return self.fitted_.score(X)

    def bic(self, X: Any) -> float:
        """Return parameters × log(rows) − 2 × log-likelihood. Lower is better."""
        return self.fitted_.bic(X)

    def aic(self, X: Any) -> float:
        """Return 2 × parameters − 2 × log-likelihood. Lower is better."""
        return self.fitted_.aic(X)

    def impute(self, X: Any) -> Any:
        """Return the data with each gap in the model's columns filled, given the rest of its row.

        A number gets its expected value, an angle its mean direction and a category its likeliest level.
        An array gives an array. After `set_output(transform="pandas")`, the result is a pandas frame, with
        the index of X.
        """
        return self._imputed(X, chosen_output(self))

    def transform(self, X: Any) -> Any:
        """`impute`, for a scikit-learn pipeline."""
        return self._imputed(X, chosen_output(self) or get_config()["transform_output"])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns that `transform` gives for the training table: all that it had."""
        names = self.fitted_.input_columns or self.fitted_.encoding.names
        return np.array(names if input_features is None else input_features, dtype=object)

    @table_output
    def sample(
        self,
        n_samples: int = 1,
        random_state: RandomState = None,
        *,
        cluster: int | None = None,
        rounded: bool = False,
    ) -> pl.DataFrame:
        """Draw rows from the mixture, or from one `cluster`. The seed defaults to the model's own.

        With `rounded`, each column is rounded as the training data was. A calm's direction is null.
        """
        count = whole_number(n_samples, "The number of rows to draw", 0)
        rng = generator_of(self.random_state if random_state is None else random_state)
        return self.fitted_.sample(count, rng, cluster, rounded=rounded)

    @table_output
    def conditional(
        self,
        column: str,
        given: Any = None,
        quantiles: Iterable[float] = (0.05, 0.5, 0.95),
        *,
        rounded: bool = True,
    ) -> pl.DataFrame:
        """Describe one column given any others, with a row for each row of `given`.

        `given` maps columns to a value or to a list of values, or is a table. The result has the columns
        `mean`, `q0.05` and so on. An angle has its mean direction, and quantiles counted from the opposite
        side, so that two of them bound an arc. A category has a column of probabilities for each level.
        The quantiles of a rounded column lie on its grid, as those of its data do, unless `rounded` is false.
        """
        return self.fitted_.conditional(column, given, quantiles, rounded)

    def divergences(
        self,
        kind: str = "kl",
        *,
        return_error: bool = False,
        n_draws: int = 20_000,
        random_state: RandomState = 0,
    ) -> Any:
        """Return the (clusters, clusters) matrix of "kl", where [p, q] is KL(p‖q), or "bhattacharyya".

        Where there is no closed form, `n_draws` rows are drawn from each cluster. With `return_error`,
        return the standard errors too; they are 0 for exact values.
        """
        draws = whole_number(n_draws, "n_draws", 2)
        values, errors = self.fitted_.divergences(kind, draws, generator_of(random_state))
        return (values, errors) if return_error else values

    @table_output
    def compare(self, X: Any, by: Any, *, groups: Any = None, level: float = 0.95) -> pl.DataFrame:
        """Say whether the clusters' shares differ between the values of `by`, such as seasons or treatments.

        The result has the columns group, cluster, share, lower, upper and p_value. A share is a mean
        probability of membership. The p-value compares it with that of all other rows, and is not adjusted
        for the number of tests. `by` and `groups` are a column's name, or a value for each row. Give `groups`
        if rows are related, or the intervals and p-values will be too small.
        """
        table = new_table(self.fitted_.encoding, X)
        units = self._units(table, in_row_order(groups, X, "groups"), "compare")
        by = values_for_rows(table, in_row_order(by, X, "by"), "by")
        return compare_shares(self.predict_proba(table), by, units, level)

    @table_output
    def stability(
        self, X: Any, *, groups: Any = None, n_refits: int = 20, random_state: RandomState = 0
    ) -> pl.DataFrame:
        """Refit to random two thirds of the rows, or of their `groups`, and see which clusters come back.

        The result has the columns cluster and jaccard: the mean overlap with the most similar cluster of a
        refit, from 0 to 1. From 0.75 a cluster is stable; under 0.6 it should not be trusted.
        """
        encoding = self.fitted_.encoding
        table = new_table(encoding, X)
        n_refits = whole_number(n_refits, "n_refits", 1)
        units = self._units(table, in_row_order(groups, X, "groups"), "stability")
        rows = RowsInMemory(encoding.encode(inputs.read_values(encoding, table)), encoding.layout)
        learner = self._learner(encoding, rows)
        assert isinstance(learner.source, RowsInMemory)
        resampling = Resampling(learner, learner.source, units, self.n_init, self.n_jobs)
        seed = int(generator_of(random_state).integers(2**63))
        with one_blas_thread():
            overlaps = resampling.stability(self.predict(table), self.n_clusters_, n_refits, seed)
        return pl.DataFrame({"cluster": np.arange(self.n_clusters_), "jaccard": overlaps}, nan_to_null=True)

    def add_warning(self, text: str) -> None:
        """Warn of something that a later check found, and keep it for the summary, report and file."""
        warn(text)
        if text not in self.fitted_.notes:
            self._fitted = replace(self.fitted_, notes=(*self.fitted_.notes, text))

    def summary(self) -> MixtureSummary:
        """Describe the clusters, the arcs and how well the clusters are separated."""
        return self.fitted_.summary()

    @table_output
    def parameters(self) -> pl.DataFrame:
        """Return a row for each parameter: cluster, column, kind, parameter, term and value."""
        return self.fitted_.parameters()

    def to_dict(self) -> dict[str, Any]:
        """Return the fitted model and its settings as plain data."""
        given = self.get_params()
        if self.kinds is None:
            del given["kinds"]  # so that releases with no such setting can open the file
        if self.na is None:
            del given["na"]
        for name, default in {"cluster_on": None, "criterion": "bic", "groups": None}.items():
            if isinstance(given[name], str | None) and given[name] == default:
                del given[name]
        return self.fitted_.to_dict() | {"settings": to_plain(given)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild a model from `to_dict`."""
        model = cls(**from_plain(data["settings"]))
        model.adopt(FittedMixture.from_dict(data))
        return model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.transformer_tags = TransformerTags()
        return tags

    @property
    def fitted_(self) -> FittedMixture:
        """The fitted model, as an immutable value."""
        check_is_fitted(self)
        return self._fitted

    def _units(self, table: Table, groups: Any, method: str) -> np.ndarray:
        """Return (rows,) numbers that related rows share, and warn of what only `fit` was told."""
        groups = self.groups if groups is None else groups
        if groups is None and self._had_groups:
            warn(
                f"fit was given groups, but {method} was not, so rows count as independent. Give them again."
            )
        if self._had_weights:
            warn(f"fit was given weights, but {method} counts each row once. Repeat the rows instead.")
        return related_rows(table, groups)

    def _imputed(self, X: Any, choice: str | None) -> Any:
        filled, names = self.fitted_.impute(X), self.fitted_.encoding.names
        return as_chosen(
            filled, X, names if filled.shape[1] == len(names) else self.fitted_.input_columns, choice
        )

    def adopt(self, fitted: FittedMixture) -> Self:
        """Hold a fitted model, and copy its main facts to attributes, as scikit-learn expects."""
        self._fitted = fitted
        self.n_clusters_ = fitted.network.n_clusters
        self._copy_facts(fitted)
        return self
