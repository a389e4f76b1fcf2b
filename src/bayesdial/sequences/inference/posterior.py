"""The posterior over the labels, as a product of factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from bayesdial.graphs.elimination import IMPOSSIBLE, Factor, Product, Scope, merged
from bayesdial.runtime.threads import map_threads
from bayesdial.sequences.counting.cases import Cases, Memory
from bayesdial.sequences.evidence.interface import Evidence
from bayesdial.sequences.evidence.linear import LinearEvidence, TrendEvidence, label_factors
from bayesdial.sequences.evidence.remembered_trends import RememberedTrends
from bayesdial.sequences.evidence.terms import TermEvidence
from bayesdial.sequences.model.network import SequenceNetwork
from bayesdial.sequences.refinement.stages import Refinement
from bayesdial.sequences.states.schema import ROWS_WORTH_THREADS, UNKNOWN
from bayesdial.sequences.trends.tracks import TrendTracks


@dataclass(frozen=True, eq=False)
class Predictor:
    """Gives the posterior over the labels, from a network and its refinement if it has one."""

    network: SequenceNetwork
    initial_state: bool
    refinement: Refinement | None

    @cached_property
    def stages(self) -> dict[int, list[Evidence]]:
        """The evidence for finished sequences under 0, and for running ones under the rows that it needs.

        The network alone needs no stages for running sequences: its likelihood holds for any beginning.
        """
        network, refinement = self.network, self.refinement
        if refinement is None:
            return {0: [TermEvidence(network, term) for term in network.terms(self.initial_state)]}
        stages = {0: refinement.finished, **(refinement.running or {})}
        read = sorted({node for stage in stages.values() for node in stage.of_trends})
        tracks = TrendTracks(tuple(refinement.trends[node] for node in read))
        return {rows: stage.evidence(network, tracks) for rows, stage in stages.items()}

    @property
    def features(self) -> set[int]:
        """The features that can affect a prediction."""
        return {node for stage in self.stages.values() for piece in stage for node in piece.features}

    def stage_of(self, cases: Cases) -> np.ndarray:
        """Each case's key in `stages` [case]."""
        starts = np.array(list(self.stages))
        rows = np.where(cases.ended, 0, cases.rows_seen) if cases.finished else cases.rows_seen
        return starts[starts.searchsorted(rows, "right") - 1]

    @cached_property
    def _remembering(self) -> list[Evidence]:
        """Stages differ in their weights, and not in what they remember."""
        return list({piece.key: piece for stage in self.stages.values() for piece in stage}.values())

    def remember(self, cases: Cases) -> Memory:
        """All that is needed of the rows so far, as the `past` of cases that go on from the last of them.

        If the cases have a `past` themselves, that is what is brought up to date and returned.
        """
        found = cases.remember()
        for piece in self._remembering:
            found |= piece.remember(cases)
        if not cases.past:
            return Memory(found, np.arange(len(cases.data)))
        for key, values in found.items():
            cases.past[key] = values
        return cases.past

    @cached_property
    def _groups(self) -> dict[int, "_StageGroups"]:
        return {rows: _StageGroups(pieces) for rows, pieces in self.stages.items()}

    def factors(self, cases: Cases, n_jobs: int | None = 1) -> list[Factor]:
        """All the evidence, each case by its own stage."""

        def of_stage(stage: int, own: Cases) -> list[Factor]:
            groups = self._groups[stage]
            linear, others = groups.linear_of_past if own.all_past else groups.linear, groups.others
            by_piece = map_threads(lambda piece: piece.factors(own), others, n_jobs)
            if linear:
                logits = reduce(np.add, map_threads(lambda piece: piece.logits(own), linear, n_jobs))
                by_piece.append(label_factors(logits, self.network.schema.label_sizes))
            return [factor for factors in by_piece for factor in factors]

        stages = self.stage_of(cases)
        if (stages == stages[0]).all():
            return of_stage(stages[0], cases)
        tables: dict[Scope, np.ndarray] = {}
        for stage in np.unique(stages):
            chosen = np.flatnonzero(stages == stage)
            for factor in merged(of_stage(stage, cases.only(chosen))):
                if factor.scope not in tables:
                    tables[factor.scope] = np.zeros((*factor.table.shape[:-1], len(cases)))
                tables[factor.scope][..., chosen] = factor.table
        return [Factor(scope, table) for scope, table in tables.items()]

    def posterior(self, cases: Cases, known: np.ndarray | None = None, n_jobs: int | None = 1) -> Product:
        """`known` holds label states [case, label], or UNKNOWN."""
        sizes = self.network.schema.label_sizes
        factors = self.factors(cases, n_jobs if len(cases.data.times) > ROWS_WORTH_THREADS else 1)
        if known is not None:
            factors += [known_factor(label, sizes[label], states) for label, states in enumerate(known.T)]
        return Product(factors, sizes, len(cases))


class _StageGroups:
    """The pieces of one stage: those whose logits can be added up first, and the others."""

    def __init__(self, pieces: list[Evidence]) -> None:
        self.linear = [piece for piece in pieces if isinstance(piece, LinearEvidence)]
        self.others = [piece for piece in pieces if not isinstance(piece, LinearEvidence)]

    @cached_property
    def linear_of_past(self) -> Sequence[LinearEvidence | RememberedTrends]:
        """Gives the same sum as `linear` for cases that are `all_past`, and sooner."""
        trends = [piece for piece in self.linear if isinstance(piece, TrendEvidence)]
        rest = [piece for piece in self.linear if not isinstance(piece, TrendEvidence)]
        return [*rest, RememberedTrends(trends)] if trends else rest


def known_factor(label: int, size: int, states: np.ndarray) -> Factor:
    """Rule out all but the given `states` [case] of a label, in the cases where it is known."""
    possible = (states == UNKNOWN) | (np.arange(size)[:, None] == states)
    return Factor((label,), np.where(possible, 0.0, IMPOSSIBLE))


def label_marginals(posterior: Product) -> list[np.ndarray]:
    """For each label, probabilities [case, state]."""
    return [table.T for table in posterior.marginals([(label,) for label in range(len(posterior.sizes))])]


def best_and_marginals(posterior: Product) -> list[np.ndarray]:
    """The best states [case, label], their probability, and then each label's marginals."""
    best = posterior.best()
    return [best, np.exp(posterior.log_probability(best)), *label_marginals(posterior)]


def brier_scores(posterior: Product, truth: np.ndarray) -> np.ndarray:
    """Each case's Σ (p(c) − [c is true])² over all combinations c of the labels.

    `truth` holds states [case, label]. One that training lacked has the probability zero.
    """
    seen = truth < np.array(posterior.sizes)
    log_of_truth = posterior.log_probability(np.where(seen, truth, 0))
    probability_of_truth = np.where(seen.all(axis=1), np.exp(log_of_truth), 0.0)
    scores: np.ndarray = posterior.sum_of_squares() - 2 * probability_of_truth + 1
    return scores
