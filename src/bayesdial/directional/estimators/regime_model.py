"""The estimator that finds regimes which persist in time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bayesdial.directional.data.columns import ColumnKey, KindSetting
from bayesdial.directional.estimators.base import TableModel
from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.directional.regimes.fitted import FittedRegimes
from bayesdial.directional.regimes.movement import question_modelled_positions
from bayesdial.directional.regimes.source import RowsInTracks
from bayesdial.directional.regimes.summary import RegimeSummary
from bayesdial.directional.regimes.tracks import TrackKeywords, question_unnamed_columns, read_tracks
from bayesdial.directional.regimes.training import held_out_units, training_tracks
from bayesdial.directional.results.scoring import total_log_density
from bayesdial.em.settings import cluster_counts, from_plain, to_plain, whole_number
from bayesdial.errors import DataError, warn
from bayesdial.graphs.constraints import Arcs
from bayesdial.output import table_output
from bayesdial.runtime.seeds import RandomState, generator_of
from bayesdial.tables.columns.angles import AngleUnit
from bayesdial.tables.timing.keywords import checked_times, unit_name

_DEFAULT_SIZES = range(1, 7)
_MOST_REGIMES = 50


class RegimeModel(TableModel):
    """Find regimes that persist in time, in tracks of numbers, angles and categories.

    The regime is hidden, and jumps in continuous time, so rows may be any time apart. Given its regime, a row
    follows a network, as in a cluster of `DirectionalMixture`. Data is any table that the mixture takes, and
    results with a value for each row keep the table's order.

    Args:
        angles: Maps a column's name or position to "degrees", "radians" or a period, such as 24.
        n_regimes: A number of regimes, or several for the `criterion` to choose among.
        id: The column that tells tracks apart. By default there is one track.
        time: The column of the times: numbers, dates or durations. Several are joined, as in "date,time".
            By default a track's rows are one unit apart.
        time_unit: The unit of rates, stays and forecasts, such as "hours". For dates, the default is the
            largest unit, from days down, that fits in a typical step.
        time_zone: The zone of local times, such as "Europe/Madrid".
        day_first: How to read 01/02/2024, if no date shows it.
        criterion: What chooses the number of regimes: "bic", "icl" or "held-out". The last holds out whole
            tracks if there are 20, and otherwise stretches of a twentieth of the rows.
        family: This and the remaining settings are those of `DirectionalMixture`.

    Attributes:
        n_regimes_: The number of regimes.
        weights_: Their shares of the training rows, largest first.
        initial_: Their probabilities at a track's first row.
        rates_: (from, to) the rates of the jumps between them, with zeros on the diagonal.
        time_unit_: The unit of time, or None for plain numbers.
        labels_: The most probable path through the training rows. Files do not keep it.
        parents_: This, `node_kinds_`, `bic_by_k_`, `n_parameters_`, `n_iter_`, `converged_` and the other
            attributes are those of `DirectionalMixture`.
    """

    kind: ClassVar[str] = "RegimeModel"

    def __init__(
        self,
        angles: Mapping[ColumnKey, AngleUnit] | None = None,
        n_regimes: int | Iterable[int] = _DEFAULT_SIZES,
        *,
        id: ColumnKey | None = None,
        time: ColumnKey | None = None,
        time_unit: str | None = None,
        time_zone: str | None = None,
        day_first: bool | None = None,
        criterion: str = "bic",
        family: str = "auto",
        n_init: int = 2,
        n_jobs: int | None = -1,
        random_state: RandomState = None,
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
        rows_per_coefficient: float = 5,
        tol: float = 1e-4,
        max_iter: int = 300,
    ) -> None:
        self.angles = angles
        self.n_regimes = n_regimes
        self.id = id
        self.time = time
        self.time_unit = time_unit
        self.time_zone = time_zone
        self.day_first = day_first
        self.criterion = criterion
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
        self.rows_per_coefficient = rows_per_coefficient
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any = None, *, client: Any = None) -> Self:
        """Learn the regimes, their number, their rates and the graph. `y` is ignored.

        With a Dask `client`, its workers share the tracks of a large table and run the E-steps.
        """
        keywords = TrackKeywords(
            self.id, self.time, unit_name(self.time_unit), self.time_zone, self.day_first
        )
        tracks, seed = read_tracks(X, keywords), self._seed()
        question_unnamed_columns(tracks, X)
        data = training_tracks(tracks, self._column_options(), seed, self.n_jobs, client)
        timeline = tracks.timeline
        if self.columns is None:
            question_modelled_positions([column.name for column in data.encoding.columns])
        sizes = cluster_counts(self.n_regimes, data.source.total_weight, _DEFAULT_SIZES)
        if sizes[-1] > _MOST_REGIMES:
            raise DataError(f"{sizes[-1]} regimes were asked for. Ask for at most {_MOST_REGIMES}.")
        units = held_out_units(timeline) if self.criterion == "held-out" else None
        found = self._best_model(data, sizes, units, seed)
        assert isinstance(data.source, RowsInTracks)
        fitted = FittedRegimes(
            replace(found, network=replace(found.network, chain=None), noun="regime"),
            data.source.chain_for_new_tracks(found.network),
            tracks.keywords,
            timeline.n_tracks,
            float(timeline.steps.sum()),
            timeline.typical_step,
            tracks.first_date,
        )
        self.adopt(fitted)
        path = fitted.chain.best_path(timeline, data.source.log_densities(found.network), self.n_jobs)
        self.labels_ = tracks.in_table_order(path)
        self._warn_of(fitted.mixture)
        if remark := fitted.brief_remark:
            warn(remark)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return the most probable path."""
        return self.fit(X).labels_

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's regime on its track's most probable path, counted from 0."""
        return self.fitted_.predict(X, self.n_jobs)

    def predict_proba(self, X: Any, smooth: bool = True) -> np.ndarray:
        """Return (rows, regimes) probabilities, given each row's whole track.

        With `smooth=False` they are given only that row and the earlier ones, as they would be known live.
        """
        return self.fitted_.predict_proba(X, smooth, self.n_jobs)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each row's log density, given the earlier rows of its track. They add up to the total."""
        return self.fitted_.score_samples(X, self.n_jobs)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log-likelihood for each row."""
        total, n_rows = total_log_density([self.score_samples(X)])
        return total / n_rows

    def bic(self, X: Any) -> float:
        """Return parameters × log(rows) − 2 × log-likelihood. Lower is better."""
        total, n_rows = total_log_density([self.score_samples(X)])
        return self.n_parameters_ * math.log(n_rows) - 2 * total

    def aic(self, X: Any) -> float:
        """Return 2 × parameters − 2 × log-likelihood. Lower is better."""
        return 2 * self.fitted_.n_parameters - 2 * total_log_density([self.score_samples(X)])[0]

    @table_output
    def label(self, X: Any) -> pl.DataFrame:
        """Return the table with `predict` as a column `regime`, which `read_sequences` takes as a feature."""
        return self.fitted_.label(X, self.n_jobs)

    @table_output
    def rates(self) -> pl.DataFrame:
        """Return a row for each jump between regimes: from, to and rate, per unit of time."""
        return self.fitted_.rates()

    @table_output
    def stays(self) -> pl.DataFrame:
        """Return how long a visit to each regime lasts on average: regime and mean."""
        return self.fitted_.stays()

    @table_output
    def forecast(self, X: Any, times: float | Iterable[float]) -> pl.DataFrame:
        """Give the regimes' probabilities at `times` after each track's last row.

        The result has the columns id, time, regime and probability.
        """
        return self.fitted_.forecast(X, checked_times(times), self.n_jobs)

    @table_output
    def sample(
        self,
        n_samples: int = 1,
        random_state: RandomState = None,
        *,
        n_tracks: int = 1,
        times: Iterable[float] | None = None,
        rounded: bool = False,
        labelled: bool = False,
    ) -> pl.DataFrame:
        """Draw `n_tracks` tracks of `n_samples` rows each, a typical training step apart.

        Or give the `times` of a track's rows, as numbers in the model's unit. A model that was fitted on
        dates gives dates, counted from its first. `labelled` adds the true regimes as a column `regime`,
        and `rounded` rounds each column as the training data was. The seed defaults to the model's own.
        """
        fitted, n_tracks = self.fitted_, whole_number(n_tracks, "n_tracks", 1)
        at = None if times is None else np.sort(checked_times(times))
        n_rows = whole_number(n_samples, "The number of rows to draw", 0) if at is None else len(at)
        fitted.mixture.check_sample_size(n_tracks * max(n_rows, 1))
        at = np.arange(n_rows) * fitted.typical_step if at is None else at
        rng = generator_of(self.random_state if random_state is None else random_state)
        return fitted.sample(n_tracks, at, rng, rounded, labelled)

    def for_tracks(self, **keywords: Any) -> Self:
        """Return a copy for tables that are laid out otherwise than the training table.

        It takes `id`, `time`, `time_zone`, `day_first` and `serial_dates`. If the training times were plain
        numbers, `time_unit` says their unit, so that the copy can read dates.
        """
        return copy(self).adopt(self.fitted_.for_tracks(**keywords))

    def summary(self) -> RegimeSummary:
        """Describe the regimes, the arcs and the stays."""
        return self.fitted_.summary()

    @table_output
    def parameters(self) -> pl.DataFrame:
        """Return a row for each parameter: regime, column, kind, parameter, term and value.

        The initial probabilities and the rates have the kind "chain", and no column.
        """
        return self.fitted_.parameters()

    @property
    def mixture_(self) -> DirectionalMixture:
        """The regimes as the clusters of a mixture, which takes each row alone.

        It serves `conditional`, `divergences`, and plots such as `plot_rose`.
        """
        own = self.get_params()
        shared = {name: own[name] for name in DirectionalMixture().get_params() if name in own}
        return DirectionalMixture(n_clusters=self.n_regimes, **shared).adopt(self.fitted_.mixture)

    @property
    def fitted_(self) -> FittedRegimes:
        """The fitted model, as an immutable value."""
        check_is_fitted(self)
        return self._fitted

    def adopt(self, fitted: FittedRegimes) -> Self:
        """Hold a fitted model, and copy its main facts to attributes, as scikit-learn expects."""
        self._fitted = fitted
        self._copy_facts(fitted.mixture)
        self.n_regimes_, self.n_parameters_ = fitted.n_regimes, fitted.n_parameters
        self.initial_, self.rates_ = fitted.chain.initial.copy(), fitted.chain.rates.copy()
        self.time_unit_ = fitted.keywords.unit
        return self

    def to_dict(self) -> dict[str, Any]:
        """Return the fitted model and its settings as plain data."""
        return self.fitted_.to_dict() | {"settings": to_plain(self.get_params())}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild a model from `to_dict`."""
        return cls(**from_plain(data["settings"])).adopt(FittedRegimes.from_dict(data))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags
