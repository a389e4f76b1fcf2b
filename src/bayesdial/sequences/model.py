"""What `CTBN` and `CTBNClassifier` share: fitting, updating, likelihood, sampling and the model file."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from bayesdial import progress
from bayesdial.errors import DataError
from bayesdial.graphs import dag
from bayesdial.graphs.constraints import Arcs, Constraints
from bayesdial.graphs.dag import Graph
from bayesdial.graphs.elimination import Product
from bayesdial.notebook import DisplayedEstimator
from bayesdial.sequences import readback, restrictions, sampling, unseen
from bayesdial.sequences.container import SequenceData, Sequences
from bayesdial.sequences.labels import group_numbers
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.names import learner_from_plain, learner_to_plain, resolve_learner
from bayesdial.sequences.learning.task import Task
from bayesdial.sequences.network import Counts, Network
from bayesdial.sequences.parameters import parameter_table
from bayesdial.sequences.pieces import Pieces
from bayesdial.sequences.priors import MAXIMUM_LIKELIHOOD, Prior
from bayesdial.sequences.reading import read_sequences
from bayesdial.sequences.restrictions import Structure
from bayesdial.sequences.schema import Coded, Schema
from bayesdial.sequences.shrinkage import shrunk_rates, shrunk_table
from bayesdial.sequences.time_units import in_unit
from bayesdial.sequences.training import Sample, statistics_of
from bayesdial.sequences.variables import Bins, Variables
from bayesdial.storage.model_file import write_model
from bayesdial.tables.angles import AngleUnit
from bayesdial.threads import map_threads

RandomState = int | np.random.RandomState | np.random.Generator | None


def seed_of(random_state: RandomState) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, Integral):
        if random_state < 0:
            raise DataError(f"The seed is {random_state}. Give a whole number from 0.")
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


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
    def _network(self) -> Network:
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
        return read_sequences(source, **self.reading_keywords(**keywords))

    def reading_keywords(self, **keywords: Any) -> dict[str, Any]:
        """The keywords of `read_sequences` for more data like the training data."""
        check_is_fitted(self)
        return {**self.reading_, "features": self.features_, **keywords}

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
        if not (isinstance(n_samples, Integral) and n_samples > 0):
            raise DataError(f"n_samples is {n_samples!r}. Give a positive whole number.")
        data = self._data(X)
        labels, rng = self._known_labels(y, len(data)), np.random.default_rng(seed)
        unseen.refuse(self._in_parts(data, schema.feature_nodes, lambda coded, _: [])[1])
        units = np.arange(len(data)) if groups is None else group_numbers(groups, len(data))
        found = np.zeros((len(schema.names),) * 2)
        for done in range(1, n_samples + 1):
            draws = np.bincount(
                rng.integers(units.max() + 1, size=units.max() + 1), minlength=units.max() + 1
            )
            chosen = np.repeat(np.arange(len(data)), draws[units])
            task = self._task(Sample(data[chosen], seed), schema, labels[chosen])
            for child, parents in enumerate(self._graph(task)):
                found[list(parents), child] += 1
            progress.report("Bootstrap samples", done, n_samples)
        return readback.strength_frame(self._network, found / n_samples)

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
            settings[arcs] = settings[arcs] and sorted(map(list, settings[arcs]))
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
        network = Network.from_dict(data["network"])
        model.adopt(network, data["counts"] and Counts.from_dict(data["counts"], network))
        model.reading_, model.time_unit_ = dict(data["reading"]), data["time_unit"]
        model.n_sequences_, model.n_tests_, model.n_families_ = (
            data["sequences"],
            data["tests"],
            data["families"],
        )
        return model

    def adopt(self, network: Network, counts: Counts | None = None) -> Self:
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
        unseen.report(
            self._in_parts(data, schema.feature_nodes, lambda coded, _: [])[1], "Time in them is not counted"
        )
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

    def _estimated(self, schema: Schema, graph: Graph, counts: Counts) -> Network:
        prior = MAXIMUM_LIKELIHOOD if self.estimate == "ml" else self._prior()
        if self.estimate == "bayes" and resolve_learner(self.learner).shrinks:
            return Network.estimate(schema, graph, counts, shrunk_rates, shrunk_table)
        return Network.estimate(schema, graph, counts, prior.rates, prior.table)

    def _known_labels(self, y: Any, count: int) -> np.ndarray:
        return np.zeros((count, 0), np.intp)

    def _data(self, X: Any) -> SequenceData:
        """Sequences in the model's unit of time; a file or a frame is read as the training data was."""
        check_is_fitted(self)
        data = X if isinstance(X, SequenceData) else self.read(X)[0]
        if not len(data):
            raise DataError("There are no sequences in the data. Give at least one.")
        return in_unit(data, self.time_unit_)

    def _in_parts(
        self,
        data: SequenceData,
        features: Iterable[int],
        work: Callable[[Coded, np.ndarray], Sequence[np.ndarray]],
        by_row: bool = False,
    ) -> tuple[list[np.ndarray], dict[str, list[Any]]]:
        """Join the arrays, by sequence or by row, of `work(part, its positions)`; also return the unseen states."""
        schema, nodes, parts = self._network.schema, sorted(features), data.parts()
        results, new = [], {}
        for part in parts:
            sequences = part.load()
            coded = schema.encode(sequences, features=nodes, n_jobs=self.n_jobs)
            new |= unseen.states_in(schema, sequences, coded)
            results.append(work(coded, part.positions))
            progress.report("Parts", len(results), len(parts))
        positions = np.concatenate([part.positions for part in parts])
        order = np.argsort(
            np.repeat(positions, data.lengths[positions]) if by_row else positions, kind="stable"
        )
        return [np.concatenate(arrays)[order] for arrays in zip(*results, strict=True)], new

    def _log_likelihoods(self, X: Any, y: Any) -> np.ndarray:
        network, data = self._network, self._data(X)
        schema, terms = network.schema, network.terms(self.initial_state, whole=True)
        labels = None if y is None else self._known_labels(y, len(data))

        def likelihoods(coded: Coded, positions: np.ndarray) -> list[np.ndarray]:
            pieces = Pieces(coded, schema.sizes)
            factors = map_threads(lambda term: network.factor(term, pieces), terms, self.n_jobs)
            joint = Product(factors, schema.label_sizes, len(coded))
            seen = joint.log_total() if labels is None else joint.log_weight(labels[positions])
            return [seen + unseen.penalty(network, coded)]

        (values,), new = self._in_parts(data, schema.feature_nodes, likelihoods)
        unseen.report(new, "Each visit counts as the feature's rarest jump")
        return values

    def _sample(
        self, count: int, duration: float | None, random_state: RandomState
    ) -> tuple[Sequences, pl.DataFrame]:
        if duration is None:
            duration = float(self._counts.moves[0].time.sum() / self.n_sequences_) if self._counts else 20.0
        rng = np.random.default_rng(seed_of(random_state))
        sequences, labels = sampling.sample(self._network, count, duration, rng)
        return replace(sequences, time_unit=self.time_unit_), labels
