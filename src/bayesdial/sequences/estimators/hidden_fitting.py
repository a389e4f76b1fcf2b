"""From checked settings and training data to a fitted model, when labels are unknown in part or wholly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from bayesdial.em.sizes import search_sizes, with_best_finished
from bayesdial.errors import DataError, warn
from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.counting.contradictions import refuse_contradictions
from bayesdial.sequences.counting.requests import FirstStates
from bayesdial.sequences.counting.training import TrainingSample, statistics_source
from bayesdial.sequences.data.container import Part, weights_at
from bayesdial.sequences.estimators import fitting
from bayesdial.sequences.estimators.fitting import SequenceSettings, TrainingSet
from bayesdial.sequences.estimators.observation import hint_at_visits
from bayesdial.sequences.fitted.mixture import FittedTypes
from bayesdial.sequences.fitted.training_record import TrainingRecord
from bayesdial.sequences.hidden.label_em import LabelFit
from bayesdial.sequences.hidden.objective import PooledPrior
from bayesdial.sequences.hidden.parts import HiddenPart, LabelExpectation
from bayesdial.sequences.hidden.types_em import TypesEM, places_of, types_schema, with_types
from bayesdial.sequences.learning import restrictions
from bayesdial.sequences.learning.problem import LearningProblem
from bayesdial.sequences.model.network import Counts, SequenceNetwork, label_parents
from bayesdial.sequences.states.schema import Schema

DEFAULT_TOL = 1e-3
DEFAULT_MAX_ITER = 300


@dataclass(frozen=True, eq=False)
class HiddenTraining:
    """Training data for EM. The search works on the `part` that is in memory, and the last E-step on all.

    Attributes:
        known: Label states [sequence, label], or UNKNOWN. None if no label is known.
        client: A Dask client, whose workers make the passes over all the data, or None.
    """

    settings: SequenceSettings
    given: TrainingSet
    known: np.ndarray | None
    part: HiddenPart
    prior: PooledPrior
    client: Any

    @classmethod
    def of(
        cls,
        settings: SequenceSettings,
        given: TrainingSet,
        schema: Schema,
        known: np.ndarray | None,
        chosen: np.ndarray,
        client: Any,
    ) -> "HiddenTraining":
        """`chosen` are the positions of the sequences to hold in memory."""
        data, features = given.data, Schema(schema.features)
        rules = settings.jump_rules(features)
        refuse_contradictions(features, rules.stated, data, client)
        hint_at_visits(features, data)
        no_labels = np.zeros((len(data), 0), np.intp)
        source = statistics_source(data, features, no_labels, settings.n_jobs, client, weights=given.weights)
        pooled = Counts.of(source, features, tuple(Parents() for _ in features.feature_nodes))
        rules.announce(pooled.moves)
        prior = PooledPrior.of(pooled.only(rules.allowed(pooled.moves)), settings.initial_state)
        if len(chosen) < len(data):
            warn(
                f"EM runs on a seeded sample of {len(chosen):,} of the {len(data):,} sequences. "
                "Only its last step, which gives the rates, counts them all."
            )
            data = data[chosen]
        own_labels, own_weights = weights_at(known, chosen), weights_at(given.weights, chosen)
        part = HiddenPart(data.load(), schema, own_labels, own_weights, settings.n_jobs)
        return cls(settings, given, known, part, prior, client)

    def constraints(self, schema: Schema) -> Constraints:
        """The user's rules on arcs, which leave no choice if the graph is given."""
        settings, constraints = self.settings, self.settings.constraints(schema)
        if settings.structure is None:
            return restrictions.without_constants(schema, constraints)
        graph = restrictions.fixed_graph(schema, settings.structure, constraints)
        return Constraints(graph, graph)

    def final_network(
        self, network: SequenceNetwork, settings: SequenceSettings, constraints: Constraints, seed: int
    ) -> tuple[SequenceNetwork, Counts, TrainingRecord]:
        """Give the counts that EM's `network` expects to the learner and the estimates of the `settings`."""
        schema, part = network.schema, self.part
        source = part.beliefs(network, settings.initial_state).source(settings.jump_rules(schema).listed)
        task = _ExpectedProblem(
            schema,
            source,
            np.zeros((len(part.weights), 0), np.intp),
            lambda: part.cases.data,
            constraints,
            settings.prior,
            settings.initial_state,
            seed,
            part.weights,
        )
        graph = fitting.learned_graph(settings, task)
        counts = self._expect_all(network, graph).counts.only(self.prior.allowed)
        data = self.given.data
        record = TrainingRecord(
            reading=dict(data.reading),
            time_unit=data.time_unit,
            n_sequences=len(data),
            total_weight=self.given.total_weight,
            n_families=source.families,
            prior_jumps=settings.prior_jumps,
        )
        return fitting.estimate_network(settings, schema, graph, counts), counts, record

    def _expect_all(self, network: SequenceNetwork, graph: Graph) -> LabelExpectation:
        data, initial_state = self.given.data, self.settings.initial_state
        if len(self.part.weights) == len(data):
            return self.part.expect(network, initial_state, graph)

        parts = [
            _UnlabelledPart(
                part, weights_at(self.known, part.positions), weights_at(self.given.weights, part.positions)
            )
            for part in data.parts()
        ]
        expect = partial(_UnlabelledPart.expect, network=network, initial_state=initial_state, graph=graph)
        return reduce(add, map_parts(expect, parts, self.client, "Counting all sequences"))


@dataclass(frozen=True, eq=False)
class _UnlabelledPart:
    """All that the last E-step needs of one part, here or on another machine."""

    part: Part
    known: np.ndarray | None
    weights: np.ndarray | None

    def expect(self, network: SequenceNetwork, initial_state: bool, graph: Graph) -> LabelExpectation:
        loaded = HiddenPart(self.part.load(), network.schema, self.known, self.weights)
        return loaded.expect(network, initial_state, graph)


class _ExpectedProblem(LearningProblem):
    """A learning problem whose labels, too, are counted by their probabilities."""

    def label_counts(self, nodes: Sequence[int], given: Parents) -> np.ndarray:
        (node,) = nodes
        counts = self.source.get(FirstStates(node, given))
        return counts[counts.any(axis=1)]


@dataclass(frozen=True)
class TypesSearch:
    """How to look for types. `CTBNMixture` says what each setting means."""

    sizes: Sequence[int]
    n_init: int
    tol: float
    max_iter: int
    seed: int


def fit_types(
    settings: SequenceSettings, search: TypesSearch, given: TrainingSet, client: Any = None
) -> FittedTypes:
    sample = TrainingSample(given.data, search.seed, given.weights)
    variables = fitting.training_columns(settings, sample, pl.DataFrame(), client)
    label = "cluster"
    while label in given.data.features:
        label += "_"
    schema = types_schema(variables.schema(), label, 2)
    training = HiddenTraining.of(settings, given, schema, None, sample.positions, client)
    part, prior, constraints = training.part, training.prior, training.constraints(schema)
    if min(search.sizes) > 1 and not _may_drive(constraints, schema):
        raise DataError(
            f"Under these settings no feature may have {label!r} as a parent, so types cannot differ. "
            "Allow such an arc, or give a feature whose state varies."
        )
    # One BLAS thread, so that results do not depend on the machine's cores.
    with threadpool_limits(1):
        places = places_of(part.cases, prior, part.weights)
        em = TypesEM(part, prior, constraints, search.tol, search.max_iter, label, places)
        fits = _fits_by_size(em, search, settings.n_jobs)
        best = min(fits.values(), key=lambda fit: fit.bic)
        if 1 not in fits:
            # One type is always fitted, to show whether there are types at all.
            fits = {1: em.run(1, False, [search.seed]), **fits}
    found = with_types(best.network, np.argsort(-best.shares.round(9), kind="stable"))
    # The learner does not look at first states, so it must keep the type's arcs that BIC found.
    of_type = [
        label_parents(schema, parents) if best.n_clusters > 1 else Parents() for parents in found.graph
    ]
    required = tuple(map(Parents.union, constraints.required, of_type))
    network, counts, record = training.final_network(
        found, settings, replace(constraints, required=required), search.seed
    )
    fitted = FittedTypes(
        network,
        counts,
        settings.initial_state,
        record,
        one_label=True,
        sizes=tuple(search.sizes),
        bics={size: fit.bic for size, fit in fits.items()},
        n_iter=best.n_iter,
        converged=best.converged,
    )
    for doubt in fitted.doubts:
        warn(doubt)
    return fitting.with_norms(fitted, variables, given, search.seed, settings.n_jobs)


def _may_drive(constraints: Constraints, schema: Schema) -> bool:
    label = Parents(schema.label_nodes)
    return any(
        label <= allowed and constraints.within_caps(required | label)
        for allowed, required in zip(constraints.allowed, constraints.required, strict=True)
    )


def _fits_by_size(em: TypesEM, search: TypesSearch, n_jobs: int | None) -> dict[int, LabelFit]:
    """The best fit of each size. Other sizes count only if no run kept one that was asked for."""
    fits = search_sizes(em, search.sizes, search.n_init, search.seed, n_jobs)
    asked = {size: fit for size, fit in fits.items() if size in search.sizes} or fits
    return with_best_finished(em, asked, n_jobs)
