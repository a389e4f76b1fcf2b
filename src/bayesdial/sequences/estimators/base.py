"""What the estimators of sequences share: their settings, and the fitted model that they hold."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import polars as pl
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bayesdial.errors import DataError
from bayesdial.graphs.constraints import Arcs, listed_arcs
from bayesdial.notebook import DisplayedEstimator
from bayesdial.output import table_output
from bayesdial.runtime.seeds import RandomState, seed_of
from bayesdial.sequences.data.container import SequenceData, Sequences
from bayesdial.sequences.data.overlap import Overlaps
from bayesdial.sequences.estimators.fitting import Fitted, SequenceSettings, TrainingSet, bootstrap_arcs
from bayesdial.sequences.estimators.forecasts import ForecastMethods
from bayesdial.sequences.estimators.observation import Covariates, Exact, ObservationSettings
from bayesdial.sequences.fitted import questions
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.names import learner_from_plain, learner_to_plain, resolve_learner
from bayesdial.sequences.learning.restrictions import Structure
from bayesdial.sequences.model.jumps import Absorbing, Jumps, plain_states
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.model.noise import Noise
from bayesdial.sequences.model.priors import Prior
from bayesdial.sequences.reading import read_sequences
from bayesdial.sequences.results import frames
from bayesdial.sequences.results.ratios import ratios_frame
from bayesdial.sequences.states.labels import group_numbers, sequence_weights
from bayesdial.sequences.states.pairing import SequenceKeys
from bayesdial.sequences.states.training_columns import Bins
from bayesdial.storage.model_file import write_model
from bayesdial.tables.columns.angles import AngleUnit

Result = TypeVar("Result")


class SequenceModel(ForecastMethods, DisplayedEstimator, Generic[Fitted]):
    """The base of `CTBN`, `CTBNClassifier` and `CTBNMixture`. See them for the settings."""

    kind: ClassVar[str]
    _fitted_type: type[Fitted]
    _fitted: Fitted

    learner: str | Learner
    structure: Structure
    initial_state: bool
    bins: Bins
    angles: Mapping[str, AngleUnit] | None
    n_jobs: int | None
    random_state: RandomState
    required_arcs: Arcs | None
    forbidden_arcs: Arcs | None
    max_parents: int | None
    estimate: str
    alpha: float
    tau: float
    table_alpha: float
    jumps: Jumps
    absorbing: Absorbing
    observed: str
    exact: Exact
    covariates: Covariates

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    @property
    def fitted_(self) -> Fitted:
        """All that was learned, as an immutable value. Fitting again makes a new one."""
        check_is_fitted(self)
        if self._fitted.initial_state == self.initial_state:
            return self._fitted
        # First states are always counted, so this one setting may change after the fit.
        return replace(self._fitted, initial_state=self.initial_state)

    @property
    def network_(self) -> SequenceNetwork:
        """The graph, rates and tables as arrays. `parents_` and `parameters` give them by name."""
        return self.fitted_.network

    @network_.setter
    def network_(self, value: SequenceNetwork) -> None:
        self._fitted = replace(self.fitted_, network=value)

    @property
    def parents_(self) -> dict[str, list[str]]:
        """The parents of every feature and label."""
        return self.fitted_.parents

    @property
    def features_(self) -> list[str]:
        """The features that the model uses."""
        return self.fitted_.features

    @property
    def states_(self) -> dict[str, list[str]]:
        """The name of each state, bin or sector of every variable."""
        return self.fitted_.states

    @property
    def reading_(self) -> dict[str, Any]:
        """The keywords of `read_sequences` that read more data like the training data."""
        return dict(self.fitted_.training.reading)

    @reading_.setter
    def reading_(self, value: dict[str, Any]) -> None:
        self._amend_training(reading=value)

    @property
    def time_unit_(self) -> str | None:
        """The unit of time of the rates, or None if the times were plain numbers."""
        return self.fitted_.training.time_unit

    @time_unit_.setter
    def time_unit_(self, value: str | None) -> None:
        self._amend_training(time_unit=value)

    @property
    def n_sequences_(self) -> int:
        """The number of training sequences."""
        return self.fitted_.training.n_sequences

    @n_sequences_.setter
    def n_sequences_(self, value: int) -> None:
        self._amend_training(n_sequences=value)

    @property
    def n_tests_(self) -> int:
        """The number of independence tests that learning took."""
        return self.fitted_.training.n_tests

    @n_tests_.setter
    def n_tests_(self, value: int) -> None:
        self._amend_training(n_tests=value)

    @property
    def n_families_(self) -> int:
        """The number of different parent sets of features that learning counted."""
        return self.fitted_.training.n_families

    @n_families_.setter
    def n_families_(self, value: int) -> None:
        self._amend_training(n_families=value)

    @table_output
    def rate_ratios(self, feature: str, level: float = 0.95) -> pl.DataFrame:
        """How each covariate multiplies a feature's rates: covariate, value, from, to, ratio, lower, upper.

        A category, named in value, is measured against the first one, and a number by each unit more.
        A last column, settled, is false where the data does not settle the ratio.
        """
        return ratios_frame(self.network_, self.fitted_.feature_node(feature), level)

    @table_output
    def initial_table(self, feature: str) -> pl.DataFrame:
        """The probability of each first state of a feature, given its label parents."""
        return self.fitted_.initial_table(feature)

    @table_output
    def parameters(self) -> pl.DataFrame:
        """Return a row for each rate and probability: variable, parameter, given, state, to and value."""
        return self.fitted_.parameters()

    def read(self, source: Any, **keywords: Any) -> tuple[Sequences, pl.DataFrame | None]:
        """Call `read_sequences` with the layout and columns of the training data."""
        return self.fitted_.read(source, **keywords)

    def read_with(self, reader: Callable[..., Result], **keywords: Any) -> Result:
        """Call a reader with the training data's keywords or, failing that, with those of `sample_table`."""
        return self.fitted_.read_with(reader, **keywords)

    @table_output
    def anomalies(self, X: Any, *, reasons: bool = False) -> pl.DataFrame:
        """How strange each sequence is: its id, score (higher is stranger), p_value and strangest feature.

        The p-value is the share of held-out training sequences that were as strange. With `reasons`, a
        column "reason" says what the feature did.
        """
        return self.fitted_.anomalies(X, reasons, self.n_jobs)

    @table_output
    def sample_table(
        self,
        n_sequences: int = 1,
        duration: float | None = None,
        random_state: RandomState = None,
        *,
        start: Any = None,
        noise: float = 0.0,
        time_noise: float = 0.0,
    ) -> pl.DataFrame:
        """`sample` as one long table: id, time, features and labels."""
        sequences, labels = self._sample(n_sequences, duration, random_state, start, Noise(noise, time_noise))
        return sequences.to_frame(labels if labels.width else None)

    @table_output
    def arc_strength(
        self,
        X: Any,
        y: Any = None,
        n_samples: int = 50,
        groups: Any = None,
        random_state: RandomState = 0,
    ) -> pl.DataFrame:
        """Learn the graph again on bootstrap samples of the sequences, or of whole `groups`.

        Returns parent, child, the share of samples with that arc (strength), and whether the model has it.
        """
        fitted = self.fitted_
        data, y = fitted.labelled(X, y)
        labels, units = fitted.label_states(y, data), group_numbers(groups, SequenceKeys.of(data))
        shares = bootstrap_arcs(
            self._checked_settings(), fitted.schema, data, labels, units, n_samples, seed_of(random_state)
        )
        return frames.strength_frame(fitted.network, shares)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all. `bayesdial.load` opens it."""
        write_model(path, self.kind, self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        settings = self.get_params(deep=False)
        if "learner" in settings:
            settings["learner"] = learner_to_plain(self.learner)
        if not isinstance(self.random_state, Integral):
            settings["random_state"] = None
        if isinstance(self.structure, Mapping):
            settings["structure"] = self.parents_
        for arcs in ("required_arcs", "forbidden_arcs"):
            if settings[arcs] is not None:
                settings[arcs] = sorted(listed_arcs(settings[arcs]))
        for states in settings.keys() & {"jumps", "absorbing", "exact", "covariates"}:
            settings[states] = plain_states(settings[states])
        return {"settings": settings, **self.fitted_.to_dict()}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        settings = data["settings"]
        model = cls(**settings | {"learner": learner_from_plain(settings["learner"])})
        resolve_learner(model.learner)  # refuses settings that no fit could have had
        model._fitted = model._fitted_type.from_dict(data)
        return model

    def adopt(self, network: SequenceNetwork, counts: Counts | None = None) -> Self:
        """Become the fitted model of a network that was made elsewhere."""
        self._fitted = self._fitted_type(network, counts, self.initial_state)
        return self

    def _amend_training(self, **changes: Any) -> None:
        self._fitted = replace(self.fitted_, training=replace(self.fitted_.training, **changes))

    def _keep_settings(self, arguments: Mapping[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    def _checked_settings(self) -> SequenceSettings:
        learner = resolve_learner(self.learner)
        if self.estimate not in ("bayes", "ml"):
            raise DataError(f'estimate is {self.estimate!r}. Give "bayes", or "ml" for maximum likelihood.')
        prior = Prior(self.alpha, self.tau, self.table_alpha)
        prior.check()
        return SequenceSettings(
            learner=learner,
            structure=self.structure,
            initial_state=self.initial_state,
            bins=self.bins,
            angles=self.angles,
            n_jobs=self.n_jobs,
            required_arcs=self.required_arcs,
            forbidden_arcs=self.forbidden_arcs,
            max_parents=self.max_parents,
            maximum_likelihood=self.estimate == "ml",
            prior=prior,
            jumps=self.jumps,
            absorbing=self.absorbing,
            observation=ObservationSettings.checked(self.observed, self.exact, self.covariates),
        )

    @property
    def _seed(self) -> int:
        # Without a seed, one fixed seed: fitting twice should give one model.
        return seed_of(0 if self.random_state is None else self.random_state)

    @staticmethod
    def _checked_sequences(X: Any) -> SequenceData:
        data = X if isinstance(X, SequenceData) else read_sequences(X)[0]
        if len(data) == 0:
            raise DataError("There are no sequences to learn from. Give at least one.")
        return data

    @staticmethod
    def _training_set(
        data: SequenceData, labels: pl.DataFrame, groups: Any, sample_weight: Any
    ) -> TrainingSet:
        keys = SequenceKeys.of(data)
        weights = sequence_weights(sample_weight, keys)
        if groups is None and (overlaps := Overlaps.of(data)) is not None:
            groups = overlaps.blocks()
        name = getattr(groups, "name", None)
        column = name if isinstance(name, str) and name else None
        given = TrainingSet(data, labels, group_numbers(groups, keys), weights, group_column=column)
        return given.without_weightless()

    def _sample(
        self, count: int, duration: float | None, random_state: RandomState, start: Any, noise: Noise
    ) -> tuple[Sequences, pl.DataFrame]:
        rng = np.random.default_rng(seed_of(random_state))
        if start is None:
            return self.fitted_.sample(count, duration, rng, noise)
        return questions.sample(self.fitted_, start, count, duration, rng, noise)
