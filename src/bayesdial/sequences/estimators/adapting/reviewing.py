"""A review: learn again all that the recent sequences now know better than the model does."""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
import polars as pl

from bayesdial.errors import warn, warnings_held
from bayesdial.sequences.anomalies.norms import Norms
from bayesdial.sequences.counting.training import TrainingSample
from bayesdial.sequences.drift.detection import Batch
from bayesdial.sequences.drift.levels import TrainingLevels
from bayesdial.sequences.estimators.adapting.newcomers import newcomers
from bayesdial.sequences.estimators.adapting.rebuilding import log_frequencies, stream_of
from bayesdial.sequences.estimators.adapting.relearning import in_known_states, new_states, relearned
from bayesdial.sequences.estimators.fitting import Fitted, SequenceSettings, refined
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.refinement.carrying import carried_over
from bayesdial.sequences.refinement.fitting import InnerValidation
from bayesdial.sequences.states.schema import Schema
from bayesdial.tables.table import listing

# A refinement from less data must gain this much accuracy, summed over the labels, to replace the old one.
_WORTHWHILE_GAIN = 0.05
# Where neighbouring sequences are related, inner validation holds out so many stretches of them.
_RELATED, _STRETCHES = 0.05, 20


@dataclass(frozen=True, eq=False)
class _SettledStates:
    """Leaves inner validation no choice of bins."""

    settled: Schema
    labels: pl.DataFrame
    tunable: list[str] = field(default_factory=list)

    def schema(self, bins: int | None = None) -> Schema:
        return self.settled


def reviewed(settings: SequenceSettings, fitted: Fitted, seed: int) -> Fitted:
    added, since = newcomers(settings, fitted, seed)
    stream = stream_of(fitted).noting(dict.fromkeys(added, "is new"))
    stream = replace(
        stream,
        since={**stream.since, **{name: max(at, stream.since.get(name, 0)) for name, at in since.items()}},
        refinement_is_stale=stream.refinement_is_stale or bool(added),
    )
    fitted = replace(fitted, stream=stream)
    nodes = _worth_relearning(fitted)

    def with_network(recut: bool) -> Fitted:
        return relearned(settings, fitted, new_states(settings, fitted, nodes, recut) | added, nodes, seed)

    result = with_network(recut=True)
    if isinstance(fitted, FittedClassifier) and isinstance(result, FittedClassifier) and settings.refines:
        renewed = _with_new_refinement(settings, fitted, result, seed)
        if renewed is not None:
            result = cast(Fitted, renewed)
        elif fitted.refinement is not None and result.schema != fitted.schema:
            # The old refinement stays, and it reads the old bins.
            result = with_network(recut=False)
    if result.norms is None or added or nodes.intersection(fitted.features):
        return _with_new_norms(settings, result, seed)
    return result


def _worth_relearning(fitted: FittedCTBN) -> set[str]:
    """The nodes that have changed within memory, and those that have at least half their data in it."""
    stream = stream_of(fitted)
    assert fitted.counts is not None
    return {
        name
        for name, firsts in zip(fitted.schema.names, fitted.counts.firsts, strict=True)
        if stream.since.get(name, -1) >= stream.first or 2 * stream.recent.weights.sum() >= firsts.sum()
    }


def _with_new_refinement(
    settings: SequenceSettings, old: FittedClassifier, new: FittedClassifier, seed: int
) -> FittedClassifier | None:
    """`new`, refined on the sequences since its features last changed; None to keep that of `old`."""
    stream = stream_of(new)
    start = stream.start_of(new.features)
    has_more_data = stream.end - start >= stream.refined[1] - stream.refined[0]
    batch = in_known_states(new.schema, stream.starting_at(start))
    if batch is None or not (has_more_data or stream.refinement_is_stale):
        return None
    assert batch.labels is not None
    labels = pl.DataFrame(
        [label.decode(own) for label, own in zip(new.schema.labels, batch.labels.T, strict=True)]
    )
    sample = TrainingSample(batch.sequences, seed, batch.weights)
    validation = InnerValidation.choose(
        _SettledStates(new.schema, labels), sample, _groups(new, batch), settings.n_jobs
    )
    if old.refinement is not None and not has_more_data:
        unmet = stream.end - max(start, stream.refined[1])
        if _gain(old, validation, batch, unmet, settings.n_jobs) < _WORTHWHILE_GAIN:
            return None
    new = refined(new, validation, batch.sequences, settings.n_jobs)
    refinement = new.refinement
    if refinement is not None:
        _warn_of_absent_classes(new.schema, batch.labels)
        shift = log_frequencies(new) - validation.examples.log_frequencies
        refinement = carried_over(refinement, new.schema, new.network, new.initial_state, shift)
    return replace(
        new,
        refinement=refinement,
        stream=replace(stream, refined=(start, stream.end), refinement_is_stale=False),
    )


def _groups(fitted: FittedCTBN, batch: Batch) -> np.ndarray:
    """The user's groups [sequence] or, if neighbours are known to be related, stretches of the stream."""
    count, n_groups = len(batch.groups), len(np.unique(batch.groups))
    if 1 < n_groups < count:
        return batch.groups
    are_related = fitted.levels is not None and fitted.levels.relatedness(with_labels=True) > _RELATED
    return np.arange(count) * _STRETCHES // count if are_related else np.arange(count)


def _gain(
    old: FittedClassifier, validation: InnerValidation, batch: Batch, count: int, n_jobs: int | None
) -> float:
    """How much more accurate the new regression, held out, is than `old` on the last `count` sequences.

    A label with one class in them is left out, since a model that knows no other would win.
    """
    examples, gain = validation.examples, 0.0
    scores = validation.regressions[validation.leader].held_out + examples.log_frequencies
    by_new = np.split(scores[-count:], np.cumsum(examples.sizes)[:-1], axis=1)
    with warnings_held():
        by_old = old.predict_proba(batch.sequences[-count:], n_jobs=n_jobs)
    for truth, new_scores, old_scores in zip(examples.truth[-count:].T, by_new, by_old, strict=True):
        if np.ptp(truth) > 0:
            gain += np.mean(new_scores.argmax(axis=1) == truth) - np.mean(old_scores.argmax(axis=1) == truth)
    return gain


def _warn_of_absent_classes(schema: Schema, labels: np.ndarray) -> None:
    absent = [
        f"{label.name}={state}"
        for label, own in zip(schema.labels, labels.T, strict=True)
        for code, state in enumerate(label.states)
        if code not in own
    ]
    if absent:
        warn(
            f"The data since the last change has no case of {listing(absent)}, so the model will hardly "
            "predict that. Give adapt some such cases."
        )


def _with_new_norms(settings: SequenceSettings, fitted: Fitted, seed: int) -> Fitted:
    """What `anomalies` and `drift` take to be usual, from the sequences since the features last changed."""
    stream = stream_of(fitted)
    batch = stream.starting_at(stream.start_of(fitted.features))
    assert fitted.counts is not None and batch.labels is not None
    groups = _groups(fitted, batch)
    norms = Norms.learn(
        fitted.network, fitted.counts, batch.sequences, groups, batch.weights, seed, settings.n_jobs
    )
    levels = TrainingLevels.of(fitted.schema, batch.sequences, batch.labels, batch.groups)
    if levels is not None and fitted.levels is not None:
        levels = fitted.levels.succeeded_by(levels)
    return replace(fitted, norms=norms, levels=levels)
