"""Apply a fitted network to sequences one part at a time, so that memory stays bounded."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bayesdial.graphs.elimination import Product
from bayesdial.runtime.threads import map_threads
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.counting.contradictions import contradictions, report_contradictions
from bayesdial.sequences.data.container import Part, SequenceData
from bayesdial.sequences.inference import evidence_size, unseen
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
    client: Any = None,
) -> list[np.ndarray]:
    """Put a question to each sequence's posterior. `known` holds label states [sequence, label]."""
    network, threads = predictor.network, _threads(n_jobs, client)

    def work(whole: Cases, positions: np.ndarray) -> Sequence[np.ndarray]:
        given = None if known is None else known[positions]
        return ask(predictor.posterior(whole.up_to(None, finished), given, threads), positions)

    work_in_turns = _in_turns(work, network, predictor.initial_state, len(data))
    arrays, new = _over_all_parts(
        network.schema, data, predictor.features, work_in_turns, threads, network.possible_changes, client
    )
    unseen.report(new, unseen.NO_EVIDENCE)
    return arrays


def beliefs_by_row(
    predictor: Predictor,
    data: SequenceData,
    known: np.ndarray | None,
    finished: bool,
    n_jobs: int | None,
    client: Any = None,
) -> list[np.ndarray]:
    """Each row's time, then `best_and_marginals` of its sequence up to that row."""
    network, threads = predictor.network, _threads(n_jobs, client)
    evidence_size.check_in_turns(network, predictor.initial_state, int(data.lengths.sum()))
    at_once = evidence_size.cases_at_once(network, predictor.initial_state)

    def work(whole: Cases, positions: np.ndarray) -> list[np.ndarray]:
        def beliefs(bounds: tuple[int, int]) -> list[np.ndarray]:
            run = _between(whole, *bounds)
            owners = np.repeat(positions[slice(*bounds)], np.diff(run.data.offsets))
            return _joined(
                best_and_marginals(
                    predictor.posterior(
                        run.up_to(rows, finished), None if known is None else known[owners[rows]]
                    )
                )
                for rows in np.split(np.arange(len(owners)), range(at_once, len(owners), at_once))
            )

        runs = whole.data.runs(min(_RUNNING_ROWS_AT_ONCE, at_once))
        return [whole.data.times, *_joined(map_threads(beliefs, runs, threads))]

    arrays, new = _over_all_parts(
        network.schema, data, predictor.features, work, threads, network.possible_changes, client, by_row=True
    )
    unseen.report(new, unseen.NO_EVIDENCE)
    return arrays


def log_likelihoods(
    network: SequenceNetwork,
    initial_state: bool,
    data: SequenceData,
    labels: np.ndarray | None,
    n_jobs: int | None,
    client: Any = None,
) -> np.ndarray:
    """Each sequence's log-likelihood, jointly with `labels` [sequence, label] or else summed over them."""
    schema, terms, threads = (
        network.schema,
        network.terms(initial_state, whole=True),
        _threads(n_jobs, client),
    )

    def work(whole: Cases, positions: np.ndarray) -> list[np.ndarray]:
        encoded = whole.data
        factors = map_threads(lambda term: network.factor(term, whole), terms, threads)
        joint = Product(factors, schema.label_sizes, len(encoded))
        seen = joint.log_total() if labels is None else joint.log_weight(labels[positions])
        return [seen + unseen.penalty(network, encoded)]

    work_in_turns = _in_turns(work, network, initial_state, len(data))
    (values,), new = _over_all_parts(
        schema, data, schema.feature_nodes, work_in_turns, threads, network.possible_changes, client
    )
    unseen.report(new, "Each visit counts as the feature's rarest jump")
    return values


def unseen_states(schema: Schema, data: SequenceData, n_jobs: int | None) -> dict[str, list[Any]]:
    """For each feature with values that training never saw, a few of them."""
    return _over_all_parts(schema, data, schema.feature_nodes, lambda whole, positions: [], n_jobs)[1]


def _threads(n_jobs: int | None, client: Any) -> int | None:
    """A Dask worker's threads have a part each."""
    return n_jobs if client is None else 1


def _in_turns(work: Work, network: SequenceNetwork, initial_state: bool, n_sequences: int) -> Work:
    """The same work, on only as many sequences at a time as leave room for their evidence."""
    evidence_size.check_in_turns(network, initial_state, n_sequences)
    at_once = evidence_size.cases_at_once(network, initial_state)

    def in_turns(whole: Cases, positions: np.ndarray) -> Sequence[np.ndarray]:
        runs = pairwise([*range(0, len(positions), at_once), len(positions)])
        return _joined(work(_between(whole, start, stop), positions[start:stop]) for start, stop in runs)

    return in_turns


def _between(whole: Cases, start: int, stop: int) -> Cases:
    """A run of whole sequences, without copying rows."""
    run = whole.data.between(start, stop)
    frame = None if whole.frame is None else whole.frame.slice(whole.data.offsets[start], len(run.times))
    return Cases(run, whole.sizes, frame=frame)


def _joined(results: Iterable[Sequence[np.ndarray]]) -> list[np.ndarray]:
    return [np.concatenate(arrays) for arrays in zip(*results, strict=True)]


def _over_all_parts(
    schema: Schema,
    data: SequenceData,
    features: Iterable[int],
    work: Work,
    n_jobs: int | None,
    possible: Sequence[np.ndarray] = (),
    client: Any = None,
    by_row: bool = False,
) -> tuple[list[np.ndarray], dict[str, list[Any]]]:
    """The work's arrays over all parts, in the order of the sequences; and the unseen states that it met.

    Warns of a change that is not among a feature's `possible` ones [from, to].
    """
    nodes, parts = sorted(features), data.parts()

    def on_part(part: Part) -> tuple[Sequence[np.ndarray], dict[str, list[Any]], list[str]]:
        sequences = part.load()
        encoded = schema.encode(sequences, features=nodes, n_jobs=n_jobs)
        return (
            work(Cases(encoded, schema.sizes, frame=sequences.frame), part.positions),
            unseen.states_in(schema, sequences, encoded),
            contradictions(schema, possible, sequences, encoded),
        )

    results, new, ruled_out = zip(*map_parts(on_part, parts, client, "Applying the model"), strict=True)
    report_contradictions([change for changes in ruled_out for change in changes])
    # Parts on disk may hold their sequences in any order.
    positions = np.concatenate([part.positions for part in parts])
    if by_row:
        positions = np.repeat(positions, data.lengths[positions])
    order = np.argsort(positions, kind="stable")
    return [array[order] for array in _joined(results)], unseen.joined(new)
