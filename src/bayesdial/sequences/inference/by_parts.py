"""Apply a fitted network to sequences one part at a time, so that memory stays bounded."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from bayesdial.graphs.elimination import Product
from bayesdial.runtime.threads import map_threads
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.contradictions import contradictions, report_contradictions
from bayesdial.sequences.data.container import Part, SequenceData
from bayesdial.sequences.inference import unseen
from bayesdial.sequences.inference.posterior import Predictor, best_and_marginals
from bayesdial.sequences.model.network import SequenceNetwork
from bayesdial.sequences.states.schema import Schema

_RUNNING_ROWS_AT_ONCE = 50_000

# Both take one part, as its whole sequences or as their posterior, and its sequences' positions among all.
# They return arrays with a row for each of those sequences.
Work = Callable[[Cases, np.ndarray], Sequence[np.ndarray]]
Question = Callable[[Product, np.ndarray], Sequence[np.ndarray]]


def answers(
    predictor: Predictor,
    data: SequenceData,
    known: np.ndarray | None,
    ask: Question,
    finished: bool,
    n_jobs: int | None,
) -> list[np.ndarray]:
    """Put a question to each sequence's posterior. `known` holds label states [sequence, label]."""
    schema = predictor.network.schema

    def work(whole: Cases, positions: np.ndarray) -> Sequence[np.ndarray]:
        given = None if known is None else known[positions]
        return ask(predictor.posterior(whole.up_to(None, finished), given, n_jobs), positions)

    arrays, new = _over_all_parts(
        schema, data, predictor.features, work, n_jobs, predictor.network.possible_changes
    )
    unseen.report(new, unseen.NO_EVIDENCE)
    return arrays


def beliefs_by_row(
    predictor: Predictor, data: SequenceData, known: np.ndarray | None, finished: bool, n_jobs: int | None
) -> list[np.ndarray]:
    """Each row's time, then `best_and_marginals` of its sequence up to that row."""
    schema = predictor.network.schema

    def work(whole: Cases, positions: np.ndarray) -> list[np.ndarray]:
        encoded = whole.data

        def beliefs(bounds: tuple[int, int]) -> list[np.ndarray]:
            run = encoded.between(*bounds)
            owners = np.repeat(positions[slice(*bounds)], np.diff(run.offsets))
            frame = (
                None if whole.frame is None else whole.frame.slice(encoded.offsets[bounds[0]], len(run.times))
            )
            cases = Cases(run, schema.sizes, running=True, finished=finished, frame=frame)
            return best_and_marginals(predictor.posterior(cases, None if known is None else known[owners]))

        results = map_threads(beliefs, encoded.runs(_RUNNING_ROWS_AT_ONCE), n_jobs)
        return [encoded.times, *map(np.concatenate, zip(*results, strict=True))]

    arrays, new = _over_all_parts(
        schema, data, predictor.features, work, n_jobs, predictor.network.possible_changes, by_row=True
    )
    unseen.report(new, unseen.NO_EVIDENCE)
    return arrays


def log_likelihoods(
    network: SequenceNetwork,
    initial_state: bool,
    data: SequenceData,
    labels: np.ndarray | None,
    n_jobs: int | None,
) -> np.ndarray:
    """Each sequence's log-likelihood, jointly with `labels` [sequence, label] or else summed over them."""
    schema, terms = network.schema, network.terms(initial_state, whole=True)

    def work(whole: Cases, positions: np.ndarray) -> list[np.ndarray]:
        encoded = whole.data
        factors = map_threads(lambda term: network.factor(term, whole), terms, n_jobs)
        joint = Product(factors, schema.label_sizes, len(encoded))
        seen = joint.log_total() if labels is None else joint.log_weight(labels[positions])
        return [seen + unseen.penalty(network, encoded)]

    (values,), new = _over_all_parts(
        schema, data, schema.feature_nodes, work, n_jobs, network.possible_changes
    )
    unseen.report(new, "Each visit counts as the feature's rarest jump")
    return values


def unseen_states(schema: Schema, data: SequenceData, n_jobs: int | None) -> dict[str, list[Any]]:
    """For each feature with values that training never saw, a few of them."""
    return _over_all_parts(schema, data, schema.feature_nodes, lambda whole, positions: [], n_jobs)[1]


def _over_all_parts(
    schema: Schema,
    data: SequenceData,
    features: Iterable[int],
    work: Work,
    n_jobs: int | None,
    possible: Sequence[np.ndarray] = (),
    by_row: bool = False,
) -> tuple[list[np.ndarray], dict[str, list[Any]]]:
    """The work's arrays over all parts, in the order of the sequences; and the unseen states that it met.

    Warns of a change that is not among a feature's `possible` ones [from, to].
    """
    nodes, parts = sorted(features), data.parts()
    new: dict[str, list[Any]] = {}
    ruled_out: list[str] = []

    def on_part(part: Part) -> Sequence[np.ndarray]:
        sequences = part.load()
        encoded = schema.encode(sequences, features=nodes, n_jobs=n_jobs)
        new.update(unseen.states_in(schema, sequences, encoded))
        ruled_out.extend(contradictions(schema, possible, sequences, encoded))
        return work(Cases(encoded, schema.sizes, frame=sequences.frame), part.positions)

    results = list(map_parts(on_part, parts, None, "Applying the model"))
    report_contradictions(ruled_out)
    # Parts on disk may hold their sequences in any order.
    positions = np.concatenate([part.positions for part in parts])
    if by_row:
        positions = np.repeat(positions, data.lengths[positions])
    order = np.argsort(positions, kind="stable")
    return [np.concatenate(arrays)[order] for arrays in zip(*results, strict=True)], new
