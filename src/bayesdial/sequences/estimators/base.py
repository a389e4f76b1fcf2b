"""What `CTBN` and `CTBNClassifier` share: fitting, updating, likelihood, sampling and the model file."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import polars as pl
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bayesdial.errors import DataError
from bayesdial.graphs import dag
from bayesdial.graphs.constraints import Arcs, Constraints, listed_arcs
from bayesdial.graphs.dag import Graph
from bayesdial.notebook import DisplayedEstimator
from bayesdial.runtime.seeds import RandomState, seed_of
from bayesdial.sequences.counting.training import Sample, statistics_of
from bayesdial.sequences.data.container import SequenceData, Sequences
from bayesdial.sequences.data.time_units import in_unit
from bayesdial.sequences.inference import partwise, unseen
from bayesdial.sequences.learning import restrictions
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.bootstrap import arc_shares
from bayesdial.sequences.learning.names import learner_from_plain, learner_to_plain, resolve_learner
from bayesdial.sequences.learning.restrictions import Structure
from bayesdial.sequences.learning.task import Task
from bayesdial.sequences.model import sampling
from bayesdial.sequences.model.network import Counts, SequenceNetwork
from bayesdial.sequences.model.priors import MAXIMUM_LIKELIHOOD, Prior
from bayesdial.sequences.model.shrinkage import shrunk_rates, shrunk_table
from bayesdial.sequences.reading import read_sequences
from bayesdial.sequences.results import readback
from bayesdial.sequences.results.parameters import parameter_table
from bayesdial.sequences.states.labels import group_numbers
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.states.variables import Bins, Variables
from bayesdial.storage.model_file import write_model
from bayesdial.tables.columns.angles import AngleUnit

Result = TypeVar("Result")


class SequenceModel(DisplayedEstimator):
    """The base of the two estimators. See them for the settings."""

    kind: ClassVar[str]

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

    def _keep_settings(self, arguments: Mapping[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    @property
    def _network(self) -> SequenceNetwork:
        check_is_fitted(self)
        return self.network_

    @property
    def parents_(self) -> dict[str, list[str]]:
        """The parents of every feature and label."""
        return dag.to_names(self._network.graph, self._network.schema.names)

    @property
    def features_(self) -> list[str]:
        """The features that the model uses."""
        return [feature.name for feature in self._network.schema.features]

    @property
    def states_(self) -> dict[str, list[str]]:
        """The name of each state, bin or sector of every variable."""
        return {variable.name: variable.states for variable in self._network.schema.variables}

    def rates(self, feature: str) -> pl.DataFrame:
        """A feature's jumps per unit of time: a column for each parent, then from, to and rate."""
        return readback.rates_frame(self._network, dag.node_index(self.features_, feature, "The call"))

    def initial_table(self, feature: str) -> pl.DataFrame:
        """The probability of each first state of a feature, given its label parents."""
        return readback.table_frame(self._network, dag.node_index(self.features_, feature, "The call"))

    def parameters(self) -> pl.DataFrame:
        """Return a row for each rate and probability: variable, parameter, given, state, to and value."""
        return parameter_table(self._network)

    def read(self, source: Any, **keywords: Any) -> tuple[Sequences, pl.DataFrame | None]:
        """Call `read_sequences` with the layout and columns of the training data."""
        return self.read_with(partial(read_sequences, source), **keywords)

    def read_with(self, reader: Callable[..., Result], **keywords: Any) -> Result:
        """Call a reader with the training data's keywords or, failing that, with those of `sample_table`."""
        own = {"features": self.features_, **keywords}
        try:
            return reader(**self.reading_ | own)
        except DataError as error:
            simulated = {"layout": "long", "id": "id", "time": "t"}
            if simulated.items() <= self.reading_.items():
                raise
            try:
                return reader(
                    **simulated | {"missing": "state", "time_unit": self.time_unit_ or "plain"} | own
                )
            except DataError:
                raise error from None

    def sample_table(
        self, n_sequences: int = 1, duration: float | None = None, random_state: RandomState = None
    ) -> pl.DataFrame:
        """`sample` as one long table: id, time, features and labels."""
        sequences, labels = self._sample(n_sequences, duration, random_state)
        return sequences.to_frame(labels if labels.width else None)

    def arc_strength(
        self,
        X: SequenceData,
        y: Any = None,
        n_samples: int = 50,
        groups: Any = None,
        random_state: RandomState = 0,
    ) -> pl.DataFrame:
        """Learn the graph again on bootstrap samples of the sequences, or of whole `groups`.

        Returns parent, child, the share of samples with that arc (strength), and whether the model has it.
        """
        schema, seed = self._network.schema, seed_of(random_state)
        data = self._data(X)
        labels = self._known_labels(y, len(data))
        unseen.refuse(partwise.unseen_states(schema, data, self.n_jobs))

        def learn(chosen: np.ndarray) -> Graph:
            return self._graph(self._task(Sample(data[chosen], seed), schema, labels[chosen]))

        shares = arc_shares(learn, group_numbers(groups, len(data)), n_samples, seed)
        return readback.strength_frame(self._network, shares)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all. `bayesdial.load` opens it."""
        write_model(path, self.kind, self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        settings = self.get_params(deep=False) | {"learner": learner_to_plain(self.learner)}
        if not isinstance(self.random_state, Integral):
            settings["random_state"] = None
        if isinstance(self.structure, Mapping):
            settings["structure"] = self.parents_
        for arcs in ("required_arcs", "forbidden_arcs"):
            settings[arcs] = None if settings[arcs] is None else sorted(listed_arcs(settings[arcs]))
        return {
            "settings": settings,
            "network": self._network.to_dict(),
            "counts": self._counts and self._counts.to_dict(),
            "reading": self.reading_,
            "time_unit": self.time_unit_,
            "sequences": self.n_sequences_,
            "tests": self.n_tests_,
            "families": self.n_families_,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        model = cls(**data["settings"] | {"learner": learner_from_plain(data["settings"]["learner"])})
        network = SequenceNetwork.from_dict(data["network"])
        model.adopt(network, data["counts"] and Counts.from_dict(data["counts"], network))
        model.reading_, model.time_unit_ = dict(data["reading"]), data["time_unit"]
        model.n_sequences_, model.n_tests_, model.n_families_ = (
            data["sequences"],
            data["tests"],
            data["families"],
        )
        return model

    def adopt(self, network: SequenceNetwork, counts: Counts | None = None) -> Self:
        """Become the fitted model of a network that was made elsewhere."""
        self.network_, self._counts = network, counts
        self.reading_: dict[str, Any] = {}
        self.time_unit_: str | None = None
        self.n_sequences_ = self.n_tests_ = self.n_families_ = 0
        return self

    @staticmethod
    def _checked_length(X: SequenceData) -> int:
        if not isinstance(X, SequenceData):
            raise DataError(
                f"X is a {type(X).__name__}, not sequences. Pass it through read_sequences first."
            )
        if not len(X):
            raise DataError("There are no sequences to learn from. Give at least one.")
        return len(X)

    def _variables(self, X: SequenceData, labels: pl.DataFrame, client: Any) -> tuple[Variables, Sample]:
        """Check the settings before any long work, and look at the columns."""
        resolve_learner(self.learner)
        self._prior()
        # Without a seed, one fixed seed: fitting twice should give one model.
        seed = seed_of(0 if self.random_state is None else self.random_state)
        mentioned = restrictions.mentioned_names(self.structure, self.required_arcs, self.forbidden_arcs)
        return Variables.of(X, labels, self.bins, self.angles, mentioned, seed, client), Sample(X, seed)

    def _learn(self, sample: Sample, schema: Schema, labels: np.ndarray, client: Any) -> None:
        task = self._task(sample, schema, labels, client)
        graph = self._graph(task)
        families = task.source.families
        counts = Counts.of(task.source, schema, graph)
        self.adopt(self._estimated(schema, graph, counts), counts)
        self.reading_, self.time_unit_ = dict(sample.data.reading), sample.data.time_unit
        self.n_sequences_, self.n_tests_, self.n_families_ = len(sample.data), task.tests, families

    def _update(self, X: SequenceData, y: Any, client: Any) -> Self:
        network, data = self._network, self._data(X)
        if self._counts is None:
            raise DataError("This model was not fitted to data, so it has no counts to update. Use fit.")
        schema, labels = network.schema, self._known_labels(y, len(data))
        roomy = [size + (node in schema.feature_nodes) for node, size in enumerate(schema.sizes)]
        unseen.report(partwise.unseen_states(schema, data, self.n_jobs), "Time in them is not counted")
        source = statistics_of(data, schema, labels, self.n_jobs, client, roomy)
        self._counts += unseen.cropped(Counts.of(source, schema, network.graph), schema, network.graph, roomy)
        self.network_ = self._estimated(schema, network.graph, self._counts)
        self.n_sequences_ += len(data)
        return self

    def _task(self, sample: Sample, schema: Schema, labels: np.ndarray, client: Any = None) -> Task:
        constraints = self._constraints(schema)
        coded = cache(lambda: sample.coded(schema, labels, self.n_jobs))
        source = statistics_of(sample.data, schema, labels, self.n_jobs, client)
        return Task(
            schema, source, labels, coded, constraints, self._prior(), self.initial_state, sample.seed
        )

    def _constraints(self, schema: Schema) -> Constraints:
        return restrictions.constraints_for(schema, self.required_arcs, self.forbidden_arcs, self.max_parents)

    def _graph(self, task: Task) -> Graph:
        if self.structure is not None:
            return restrictions.fixed_graph(task.schema, self.structure, task.constraints)
        task.constraints = restrictions.without_constants(task.schema, task.constraints)
        return resolve_learner(self.learner).learn(task)

    def _prior(self) -> Prior:
        if self.estimate not in ("bayes", "ml"):
            raise DataError(f'estimate is {self.estimate!r}. Give "bayes", or "ml" for maximum likelihood.')
        prior = Prior(self.alpha, self.tau, self.table_alpha)
        prior.check()
        return prior

    def _estimated(self, schema: Schema, graph: Graph, counts: Counts) -> SequenceNetwork:
        prior = MAXIMUM_LIKELIHOOD if self.estimate == "ml" else self._prior()
        if self.estimate == "bayes" and resolve_learner(self.learner).shrinks:
            return SequenceNetwork.estimate(schema, graph, counts, shrunk_rates, shrunk_table)
        return SequenceNetwork.estimate(schema, graph, counts, prior.rates, prior.table)

    def _known_labels(self, y: Any, count: int) -> np.ndarray:
        return np.zeros((count, 0), np.intp)

    def _data(self, X: Any) -> SequenceData:
        """Sequences in the model's unit of time; a file or a frame is read as the training data was."""
        check_is_fitted(self)
        data = X if isinstance(X, SequenceData) else self.read(X)[0]
        if not len(data):
            raise DataError("There are no sequences in the data. Give at least one.")
        return in_unit(data, self.time_unit_)

    def _log_likelihoods(self, X: Any, y: Any) -> np.ndarray:
        data = self._data(X)
        labels = None if y is None else self._known_labels(y, len(data))
        return partwise.log_likelihoods(self._network, self.initial_state, data, labels, self.n_jobs)

    def _sample(
        self, count: int, duration: float | None, random_state: RandomState
    ) -> tuple[Sequences, pl.DataFrame]:
        if duration is None:
            duration = float(self._counts.moves[0].time.sum() / self.n_sequences_) if self._counts else 20.0
        rng = np.random.default_rng(seed_of(random_state))
        sequences, labels = sampling.sample(self._network, count, duration, rng)
        return replace(sequences, time_unit=self.time_unit_), labels
