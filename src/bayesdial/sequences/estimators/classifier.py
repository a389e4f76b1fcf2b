"""The multidimensional continuous-time Bayesian network classifier."""

import os
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from bayesdial.errors import DataError
from bayesdial.graphs.constraints import Arcs
from bayesdial.output import chosen_output, table_output
from bayesdial.runtime.seeds import RandomState
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.estimators.adapting.estimator import AdaptiveModel
from bayesdial.sequences.estimators.fitting import (
    SequenceSettings,
    TrainingSet,
    add_sequences,
    fit_classifier,
)
from bayesdial.sequences.estimators.observation import Covariates, Exact
from bayesdial.sequences.estimators.one_column import ClassesOfOneLabel, ProbabilitiesOfOneLabel
from bayesdial.sequences.estimators.unlabelled import fit_partly_labelled, has_unknown_labels
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.inference.explanation import Explanation
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.decomposition import label_components
from bayesdial.sequences.learning.restrictions import Structure
from bayesdial.sequences.live.monitor import Monitor
from bayesdial.sequences.model.jumps import Absorbing, Jumps
from bayesdial.sequences.model.noise import Noise
from bayesdial.sequences.results.metrics import Assessment
from bayesdial.sequences.states import labels as label_forms
from bayesdial.sequences.states.class_weights import ClassWeight, class_weight_to_plain, weighted_by_class
from bayesdial.sequences.states.pairing import SequenceKeys, is_keyed_by_id
from bayesdial.sequences.states.plausibility import warn_of_wrong_roles
from bayesdial.sequences.states.training_columns import Bins
from bayesdial.tables.columns.angles import AngleUnit


class CTBNClassifier(ClassifierMixin, AdaptiveModel[FittedClassifier]):
    """Predicts one or more labels of each event sequence, and shows what depends on what.

    Args:
        learner: "auto" (the best that we know), a name such as "hc-bic", "hc-bde", "tabu-bic", "ctpc",
            "mb-ctpc" or "hybrid-0", or a learner object.
        structure: None to learn the graph, "naive", or a fixed graph in the form of `parents_`.
        initial_state: Use each sequence's first states as evidence.
        bins: "auto", the number of quantile bins and of sectors, or for each column such a number or a
            list of cut points.
        angles: For each angular column "degrees", "radians" or its period.
        n_jobs: Threads; -1 is every core. The result does not depend on it.
        random_state: Seeds restarts, inner folds and samples. None is the same as 0.
        required_arcs: Pairs (parent, child) that the graph must have.
        forbidden_arcs: Pairs that it must not have.
        max_parents: The most parents of any node.
        max_feature_parents: The most parents of a node that are features.
        label_arcs: Allow arcs between labels.
        max_component: The most labels that arcs and shared children may connect.
        class_weight: How many times a sequence of each class counts: {label: {class: weight}}, or
            "balanced" to give all classes of a label the same total.
        estimate: "bayes", or "ml" for maximum likelihood.
        alpha: Prior jumps, spread over a feature's table.
        tau: Prior time, spread likewise.
        table_alpha: Prior cases, spread over a table of labels or first states.
        jumps: For some features, the only pairs (from, to) that they can jump between.
        absorbing: The states with no way out: "auto" for those that training entered ten times and never
            left, None for none, or a list of states for each feature.
        observed: "exact" if rows are the times of jumps, or "visits" if states are seen only now and then.
        exact: With visits, for some features the absorbing states whose entry times are exact, as of deaths.
        covariates: Columns that are given, and that multiply every rate; see `rate_ratios`.
    """

    kind = "CTBNClassifier"
    _fitted_type = FittedClassifier

    max_feature_parents: int | None
    label_arcs: bool
    max_component: int | None
    class_weight: ClassWeight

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
        max_feature_parents: int | None = None,
        label_arcs: bool = True,
        max_component: int | None = None,
        class_weight: ClassWeight = None,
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self, X: Any, y: Any, groups: Any = None, client: Any = None, *, sample_weight: Any = None
    ) -> Self:
        """Learn from sequences and their labels: a frame, a 2-D array, or one label as a 1-D array.

        X may also be a file or a frame that `read_sequences` reads, and `y` the names of its labels.
        `groups` marks related sequences, which inner validation keeps together. `sample_weight` says how
        many times each sequence counts. Labels, groups and weights that have ids, as an index or a column,
        are paired by id, and others by position. With a Dask `client`, its workers do the counting.

        A label that is None or NaN is unknown. Such sequences are learned from by EM, if that helps.
        """
        return self._fit(X, y, groups, client, sample_weight, classes=None)

    def partial_fit(
        self, X: Any, y: Any, client: Any = None, *, sample_weight: Any = None, classes: Any = None
    ) -> Self:
        """Add sequences to the rates and tables; graph, cuts and refinement stay.

        The first call is `fit`. If its data does not show every class, list them as `classes`, with a list
        for each label if there are several.
        """
        if not self.__sklearn_is_fitted__():
            return self._fit(X, y, None, client, sample_weight, classes)
        data, y = self.fitted_.labelled(X, y)
        labels = label_forms.label_frame(y, SequenceKeys.of(data), self.labels_)
        if classes is not None:
            # This refuses a class that the first call did not bring.
            label_forms.label_states(self.fitted_.schema, label_forms.declared_classes(classes, labels))
        given = self._weighted(self._training_set(data, labels, None, sample_weight), complete=False)
        self._fitted = add_sequences(self._checked_settings(), self.fitted_, given, client)
        return self

    def _fit(self, X: Any, y: Any, groups: Any, client: Any, sample_weight: Any, classes: Any) -> Self:
        settings = self._checked_settings()
        X, y = label_forms.with_labels(X, y)
        data = self._checked_sequences(X)
        keys = SequenceKeys.of(data)
        labels = label_forms.label_frame(y, keys, nulls=True)
        one_label = label_forms.is_one_dimensional(y) or is_keyed_by_id(y, keys)
        if one_label and not getattr(y, "name", None) and "y" in data.features:
            labels = labels.rename({"y": "label"})
        given = self._weighted(self._training_set(data, labels, groups, sample_weight), complete=True)
        if classes is not None:
            given = replace(given, classes=label_forms.declared_classes(classes, labels))
        warn_of_wrong_roles(data, labels)
        fit = fit_partly_labelled if has_unknown_labels(given.labels) else fit_classifier
        self._fitted = replace(fit(settings, given, self._seed, client), one_label=one_label)
        return self

    @property
    def labels_(self) -> list[str]:
        """The labels' names."""
        return self.fitted_.labels

    @property
    def classes_(self) -> Any:
        """Each label's values, in the order of `predict_proba`'s columns."""
        return self._shaped_like_y(self.fitted_.classes, ClassesOfOneLabel)

    @property
    def components_(self) -> list[list[str]]:
        """The groups of labels that arcs or shared children connect."""
        schema, graph = self.network_.schema, self.network_.graph
        return [[schema.names[node] for node in sorted(group)] for group in label_components(schema, graph)]

    @property
    def refined_(self) -> bool:
        """Did inner validation choose the conditional refinement over the plain generative model?"""
        return self.fitted_.refinement is not None

    @property
    @table_output
    def evidence_(self) -> pl.DataFrame:
        """What predictions rest on: label, feature, and that feature's share of the label's evidence.

        A label that is predicted no better than by its frequencies has no rows.
        """
        return self.fitted_.evidence

    @table_output
    def label_table(self, label: str) -> pl.DataFrame:
        """The probability of each value of a label, given its parents."""
        return self.fitted_.label_table(label)

    def predict(self, X: Any, known: Any = None, *, finished: bool = True, client: Any = None) -> np.ndarray:
        """The most probable combination of labels [sequence, label].

        `known` gives some labels, each as one value or as one for each sequence (None where it is unknown).
        `finished=False` says that the sequences are still running, so what they lack may be yet to come.
        With a Dask `client`, its workers read and predict the parts.
        """
        values = self.fitted_.predict(X, known, self.n_jobs, finished=finished, client=client)
        return values[:, 0] if self.fitted_.one_label else values

    def predict_proba(self, X: Any, known: Any = None, *, finished: bool = True, client: Any = None) -> Any:
        """For each label, its marginal probabilities [sequence, class]."""
        return self._shaped_like_y(
            self.fitted_.predict_proba(X, known, self.n_jobs, finished=finished, client=client),
            ProbabilitiesOfOneLabel,
        )

    @table_output
    def predict_table(
        self, X: Any, known: Any = None, *, finished: bool = True, client: Any = None
    ) -> pl.DataFrame:
        """The id, the most probable labels, the probability of that combination, and the marginals."""
        return self.fitted_.predict_table(X, known, self.n_jobs, finished=finished, client=client)

    @table_output
    def predict_proba_over_time(
        self, X: Any, known: Any = None, *, finished: bool = True, client: Any = None
    ) -> pl.DataFrame:
        """`predict_table` after each row, from the sequence up to that row; with a column "time".

        Every row counts as a running sequence, but for the last row of a `finished` one.
        """
        return self.fitted_.predict_proba_over_time(X, known, self.n_jobs, finished=finished, client=client)

    def monitor(
        self,
        *,
        id: str | None = None,
        time: str | None = None,
        window: Any = None,
        stride: Any = None,
        state: str | os.PathLike[str] | None = None,
        na: Any = None,
        day_first: bool | None = None,
        time_zone: str | None = None,
    ) -> Monitor:
        """Follow sequences while their rows arrive, with the model as it is now.

        Args:
            id: The id column, if it is not that of training; likewise `time`.
            window: Cut each sequence into windows of this length, one every `stride`, as `read_sequences`
                does. By default as in training; False for none.
            state: A file from `Monitor.save`, to go on from.
            na: More codes for a missing value than training's. This, `day_first` and `time_zone` are as in
                `read_sequences`.
        """
        reading = {"id": id, "time": time, "na": na, "day_first": day_first, "time_zone": time_zone}
        monitor = Monitor(self.fitted_, window=window, stride=stride, state=state, **reading)
        return monitor.set_output(transform=chosen_output(self))

    def explain(
        self,
        X: Any,
        index: int = 0,
        against: Mapping[str, Any] | None = None,
        *,
        label: str | None = None,
        finished: bool = True,
    ) -> Explanation:
        """Split the log-odds of sequence `index`'s best labels against others, by default the runner-up.

        With `label`, only that label differs, and the others are held at their predictions.
        """
        return self.fitted_.explain(X, index, against, label=label, finished=finished)

    def assess(self, X: Any, y: Any, *, finished: bool = True) -> Assessment:
        """Predict sequences whose labels are known, and measure the predictions."""
        return self.fitted_.assess(X, y, self.n_jobs, finished=finished)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Global accuracy: the share of sequences with every label right."""
        data, y = self.fitted_.labelled(X, y)
        weights = label_forms.sequence_weights(sample_weight, SequenceKeys.of(data), are_counts=False)
        return float(np.average(self.fitted_.all_labels_right(data, y, self.n_jobs), weights=weights))

    def score_samples(self, X: Any, y: Any = None, *, client: Any = None) -> np.ndarray:
        """Each sequence's generative log-likelihood: summed over the labels, or jointly with `y`."""
        return self.fitted_.log_likelihoods(X, y, self.n_jobs, client=client)

    @table_output
    def sample(
        self,
        n_sequences: int = 1,
        duration: float | None = None,
        random_state: RandomState = None,
        *,
        start: Any = None,
        noise: float = 0.0,
        time_noise: float = 0.0,
    ) -> tuple[Sequences, pl.DataFrame]:
        """Draw sequences and labels from the generative part, by default of the mean training length.

        With a `start`, as in `forecast`, draw `n_sequences` from each start. Their clocks begin at 0.
        `noise` is the share of labels and jump targets that are drawn uniformly, and `time_noise` the
        standard deviation of normal noise on each waiting time.
        """
        return self._sample(n_sequences, duration, random_state, start, Noise(noise, time_noise))

    def to_dict(self) -> dict[str, Any]:
        saved = super().to_dict()
        saved["settings"]["class_weight"] = class_weight_to_plain(self.class_weight, self.labels_)
        return saved

    def _weighted(self, given: TrainingSet, complete: bool) -> TrainingSet:
        if self.class_weight is not None and has_unknown_labels(given.labels):
            raise DataError(
                "class_weight needs every sequence's class, and some labels are missing. "
                "Leave out class_weight, or those sequences."
            )
        return replace(
            given, weights=weighted_by_class(self.class_weight, given.labels, given.weights, complete)
        )

    def _checked_settings(self) -> SequenceSettings:
        most = self.max_component
        if most is not None and not (isinstance(most, Integral) and most > 0):
            raise DataError(f"max_component is {most!r}. Give a positive whole number, or None.")
        return replace(
            super()._checked_settings(),
            max_feature_parents=self.max_feature_parents,
            label_arcs=self.label_arcs,
            max_component=self.max_component,
        )

    def _shaped_like_y(
        self, by_label: list[np.ndarray], list_of_one: type[list[np.ndarray]]
    ) -> np.ndarray | list[np.ndarray]:
        """scikit-learn expects one array for a flat column of labels, and else a list of them."""
        if self.fitted_.one_label:
            return by_label[0]
        return list_of_one(by_label) if len(by_label) == 1 else by_label
