"""The multidimensional continuous-time Bayesian network classifier."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from bayesdial.errors import DataError, warn
from bayesdial.graphs import dag
from bayesdial.graphs.constraints import Arcs, Constraints
from bayesdial.graphs.dag import Graph
from bayesdial.runtime.seeds import RandomState
from bayesdial.sequences.counting.pieces import Pieces
from bayesdial.sequences.data.container import SequenceData, Sequences, sequence_at
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.inference import partwise, unseen
from bayesdial.sequences.inference.explanation import Explanation, explain
from bayesdial.sequences.inference.posterior import (
    Predictor,
    best_and_marginals,
    brier_scores,
    label_marginals,
)
from bayesdial.sequences.learning import restrictions
from bayesdial.sequences.learning.auto import Auto
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.decomposition import decompose, label_components
from bayesdial.sequences.learning.names import resolve_learner
from bayesdial.sequences.learning.restrictions import Structure
from bayesdial.sequences.learning.task import Task
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.refinement.factors import Refinement
from bayesdial.sequences.refinement.fitting import FEWEST_SEQUENCES, Validation
from bayesdial.sequences.results import readback
from bayesdial.sequences.results.metrics import Assessment, Metrics
from bayesdial.sequences.states import labels as label_forms
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.states.variables import Bins
from bayesdial.tables.columns.angles import AngleUnit


class CTBNClassifier(ClassifierMixin, SequenceModel):
    """Predicts one or more labels of each event sequence, and shows what depends on what.

    Args:
        learner: "auto" (the best that we know), a name such as "hc-bic", "hc-bde", "tabu-bic", "ctpc",
            "mb-ctpc" or "hybrid-0", or a learner object.
        structure: None to learn the graph, "naive", or a fixed graph in the form of `parents_`.
        initial_state: Use each sequence's first states as evidence.
        bins: "auto", the number of quantile bins and of sectors, or such a number for each column.
        angles: For each angular column "degrees", "radians" or its period.
        n_jobs: Threads; -1 is every core. The result does not depend on it.
        random_state: Seeds restarts, inner folds and samples. None is the same as 0.
        required_arcs: Pairs (parent, child) that the graph must have.
        forbidden_arcs: Pairs that it must not have.
        max_parents: The most parents of any node.
        max_feature_parents: The most parents of a node that are features.
        label_arcs: Allow arcs between labels.
        max_component: The most labels that arcs and shared children may connect.
        estimate: "bayes", or "ml" for maximum likelihood.
        alpha: Prior jumps, spread over a feature's table.
        tau: Prior time, spread likewise.
        table_alpha: Prior cases, spread over a table of labels or first states.

    Attributes:
        parents_: Every feature's and label's parents.
        classes_: Each label's values, in the order of `predict_proba`'s columns.
        n_tests_: The independence tests that learning took.
        n_families_: The different parent sets of features that it counted.
    """

    kind = "CTBNClassifier"

    max_feature_parents: int | None
    label_arcs: bool
    max_component: int | None
    _refinement: Refinement | None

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
        estimate: str = "bayes",
        alpha: float = 1.0,
        tau: float = 0.001,
        table_alpha: float = 1.0,
    ) -> None:
        self._keep_settings(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: SequenceData, y: Any, groups: Any = None, client: Any = None) -> Self:
        """Learn from sequences and their labels: a frame, a 2-D array, or one label as a 1-D array.

        `groups` marks related sequences, which inner validation keeps together. With a Dask `client`,
        its workers do the counting.
        """
        if self.max_component is not None and not (
            isinstance(self.max_component, Integral) and self.max_component > 0
        ):
            raise DataError(
                f"max_component is {self.max_component!r}. Give a positive whole number, or None."
            )
        labels = label_forms.label_frame(y, self._checked_length(X))
        if label_forms.is_one_dimensional(y) and not getattr(y, "name", None) and "y" in X.features:
            labels = labels.rename({"y": "label"})
        units = label_forms.group_numbers(groups, len(X))
        variables, sample = self._variables(X, labels, client)
        validation = None
        if (
            isinstance(resolve_learner(self.learner), Auto)
            and self.estimate == "bayes"
            and len(X) >= FEWEST_SEQUENCES
        ):
            if np.ptp(units[sample.positions]) == 0:
                warn("All sequences are in one group, so inner validation ignores the groups.")
                units = np.arange(len(X))
            validation = Validation.choose(variables, sample, units, self.n_jobs)
        schema = validation.schema if validation else variables.schema()
        self._learn(sample, schema, schema.encode_labels(labels), client)
        self._one_label = label_forms.is_one_dimensional(y)
        if validation and self._counts:
            self._refinement = validation.refine(self.network_, self._counts, self.initial_state, self.n_jobs)
        return self

    def partial_fit(self, X: SequenceData, y: Any, client: Any = None) -> Self:
        """Add sequences to the rates and tables; graph, cuts and refinement stay.

        The first call is `fit`, so its data must show every class.
        """
        return self._update(X, y, client) if self.__sklearn_is_fitted__() else self.fit(X, y, client=client)

    @property
    def labels_(self) -> list[str]:
        """The labels' names."""
        return [label.name for label in self._network.schema.labels]

    @property
    def classes_(self) -> Any:
        return self._per_label([pl.Series(label.values).to_numpy() for label in self._network.schema.labels])

    @property
    def components_(self) -> list[list[str]]:
        """The groups of labels that arcs or shared children connect."""
        schema = self._network.schema
        return [
            [schema.names[v] for v in sorted(group)]
            for group in label_components(schema, self.network_.graph)
        ]

    @property
    def refined_(self) -> bool:
        """Did inner validation choose the conditional refinement over the plain generative model?"""
        return self._predictor.refinement is not None

    def label_table(self, label: str) -> pl.DataFrame:
        """The probability of each value of a label, given its parents."""
        node = len(self.features_) + dag.node_index(self.labels_, label, "The call")
        return readback.table_frame(self._network, node)

    def predict(self, X: Any, known: Any = None) -> np.ndarray:
        """The most probable combination of labels [sequence, label].

        `known` gives some labels, each as one value or as one for each sequence (None where it is unknown).
        """
        (best,) = self._predicted(self._data(X), known, lambda posterior, _: [posterior.best()])
        values = readback.label_array(self._network.schema, best)
        return values[:, 0] if self._one_label else values

    def predict_proba(self, X: Any, known: Any = None) -> Any:
        """For each label, its marginal probabilities [sequence, class]."""
        return self._per_label(
            self._predicted(self._data(X), known, lambda posterior, _: label_marginals(posterior))
        )

    def predict_table(self, X: Any, known: Any = None) -> pl.DataFrame:
        """The id, the most probable labels, the probability of that combination, and the marginals."""
        data = self._data(X)
        best, probability, *marginals = self._predicted(
            data, known, lambda posterior, _: best_and_marginals(posterior)
        )
        return readback.predictions_frame(
            self._network.schema, [data.id_column], best, probability, marginals
        )

    def predict_proba_over_time(self, X: Any, known: Any = None) -> pl.DataFrame:
        """`predict_table` after each row, from the sequence up to that row; with a column "time"."""
        data = self._data(X)
        times, best, probability, *marginals = partwise.beliefs_by_row(
            self._predictor, data, self._partly_known(known, len(data)), self.n_jobs
        )
        keys = [
            data.id_column.gather(np.repeat(np.arange(len(data)), data.lengths)),
            pl.Series("time", times),
        ]
        return readback.predictions_frame(self._network.schema, keys, best, probability, marginals)

    def explain(self, X: Any, index: int = 0, against: Mapping[str, Any] | None = None) -> Explanation:
        """Split the log-odds of sequence `index`'s best labels against others, by default the runner-up."""
        sequence, predictor = sequence_at(self._data(X), index), self._predictor
        schema = predictor.network.schema
        coded = schema.encode(sequence, features=predictor.features)
        unseen.report(unseen.states_in(schema, sequence, coded), unseen.NO_EVIDENCE)
        return explain(
            predictor, Pieces(coded, schema.sizes), sequence.id_column[0], self._partly_known(against, 1)
        )

    def assess(self, X: Any, y: Any) -> Assessment:
        """Predict sequences whose labels are known, and measure the predictions."""
        data, schema = self._data(X), self._network.schema
        truth = schema.encode_labels(label_forms.label_frame(y, len(data), self.labels_))
        brier, best, probability, *marginals = self._predicted(
            data,
            None,
            lambda posterior, positions: [
                brier_scores(posterior, truth[positions]),
                *best_and_marginals(posterior),
            ],
        )
        table = readback.predictions_frame(schema, [data.id_column], best, probability, marginals)
        return Assessment(table, brier, Metrics.of(truth, best, brier))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Global accuracy: the share of sequences with every label right."""
        data = self._data(X)
        truth = self._network.schema.encode_labels(label_forms.label_frame(y, len(data), self.labels_))
        (best,) = self._predicted(data, None, lambda posterior, _: [posterior.best()])
        return float(np.average((best == truth).all(1), weights=sample_weight))

    def score_samples(self, X: Any, y: Any = None) -> np.ndarray:
        """Each sequence's generative log-likelihood: summed over the labels, or jointly with `y`."""
        return self._log_likelihoods(X, y)

    def sample(
        self, n_sequences: int = 1, duration: float | None = None, random_state: RandomState = None
    ) -> tuple[Sequences, pl.DataFrame]:
        """Draw sequences and labels from the generative part, by default of the mean training length."""
        return self._sample(n_sequences, duration, random_state)

    def to_dict(self) -> dict[str, Any]:
        refinement = self._predictor.refinement
        return super().to_dict() | {
            "one_label": self._one_label,
            "refinement": refinement and refinement.to_dict(),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        model = super().from_dict(data)
        model._one_label = bool(data["one_label"])
        if data["refinement"] is not None:
            terms = model.network_.terms(model.initial_state)
            model._refinement = Refinement.from_dict(data["refinement"], model.network_.schema, terms)
        return model

    def adopt(self, network: SequenceNetwork, counts: Counts | None = None) -> Self:
        self._one_label = False
        self._refinement = None
        return super().adopt(network, counts)

    @property
    def _predictor(self) -> Predictor:
        return Predictor(self._network, self.initial_state, self._refinement)

    def _constraints(self, schema: Schema) -> Constraints:
        return restrictions.constraints_for(
            schema,
            self.required_arcs,
            self.forbidden_arcs,
            self.max_parents,
            self.max_feature_parents,
            self.label_arcs,
        )

    def _graph(self, task: Task) -> Graph:
        graph = super()._graph(task)
        capped = graph if self.max_component is None else decompose(task, graph, self.max_component)
        if self.structure is not None and capped != graph:
            raise DataError(
                "The given structure connects more labels than max_component. Change one of the two."
            )
        return capped

    def _known_labels(self, y: Any, count: int) -> np.ndarray:
        return label_forms.label_states(self._network.schema, label_forms.label_frame(y, count, self.labels_))

    def _partly_known(self, known: Any, count: int) -> np.ndarray | None:
        if known is None or (isinstance(known, Mapping) and not known):
            return None
        return label_forms.partly_known(
            self._network.schema, label_forms.label_frame(known, count, self.labels_, complete=False)
        )

    def _per_label(self, arrays: list[np.ndarray]) -> Any:
        return arrays[0] if self._one_label else arrays

    def _predicted(self, data: SequenceData, known: Any, ask: partwise.Question) -> list[np.ndarray]:
        return partwise.answers(self._predictor, data, self._partly_known(known, len(data)), ask, self.n_jobs)
