"""Take one batch: add it to the counts, look for changes, and review the model if it is time."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warn
from bayesdial.sequences.counting.contradictions import refuse_contradictions
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.drift import families
from bayesdial.sequences.drift.detection import LEVEL, Batch, drifted
from bayesdial.sequences.drift.levels import FEWEST_SEQUENCES
from bayesdial.sequences.drift.recent import StreamMemory, bare_sequences, latest, repeats
from bayesdial.sequences.estimators.adapting.rebuilding import rebuilt, settings_for, stream_of
from bayesdial.sequences.estimators.adapting.reviewing import reviewed
from bayesdial.sequences.estimators.fitting import Fitted, SequenceSettings, TrainingSet, counts_of
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.inference import by_parts, unseen
from bayesdial.sequences.states.schema import Schema
from bayesdial.tables.table import listing, match_name

# A slow change shows only in several batches together. These are the numbers of batches that are tested.
_LOOKS_BACK = (2, 4, 8)
# The next review comes when the data since the latest change has grown by this share.
_GROWTH = 0.25


def adapted(settings: SequenceSettings, fitted: Fitted, given: TrainingSet, seed: int, memory: int) -> Fitted:
    """The model after one more batch. It keeps at most `memory` sequences."""
    labels = fitted.label_states(given.labels, given.data)
    batch = _to_keep(fitted.schema, given, labels, memory)
    if fitted.stream is not None and (is_repeat := repeats(fitted.stream.recent, batch)).any():
        warn(f"{is_repeat.sum():,} sequences are left out, since adapt has been given them before.")
        # The batch is the last part of what was given.
        rest = np.flatnonzero(np.append(np.ones(len(given.data) - len(is_repeat), bool), ~is_repeat))
        return adapted(settings, fitted, given.only(rest), seed, memory) if len(rest) else fitted
    gone = [name for name in fitted.features if name not in batch.sequences.features]
    fitted = replace(fitted, stream=_extended(fitted, batch, len(given.data), memory))
    if gone:
        fitted = _without(settings, fitted, gone)
    fitted = _with_changes_noted(_with_counts(settings, fitted, given, labels), len(given.data))
    fitted = replace(fitted, ranges=fitted.ranges.widened(fitted.schema, given.data))
    stream = stream_of(fitted)
    if stream.end >= stream.next_review and len(stream.recent.sequences) >= FEWEST_SEQUENCES:
        fitted = _with_next_review(reviewed(settings, fitted, seed))
    unseen.report(
        by_parts.unseen_states(fitted.schema, given.data, settings.n_jobs), "Time in them is not counted"
    )
    return fitted


def with_first_batch(fitted: Fitted, given: TrainingSet, memory: int) -> Fitted:
    """A model that has just been fitted to this data, which it now keeps as the start of its stream."""
    batch = _to_keep(fitted.schema, given, fitted.label_states(given.labels, given.data), memory)
    count, arrivals = (
        len(given.data),
        {name: 0 for name in batch.sequences.features if name not in fitted.features},
    )
    return _with_next_review(
        replace(fitted, stream=StreamMemory(batch, count, (0, count), arrivals=arrivals))
    )


def _to_keep(schema: Schema, given: TrainingSet, labels: np.ndarray, memory: int) -> Batch:
    """As much of the batch as fits in memory, with its usable columns under the model's names."""
    chosen = latest(given.data.lengths, len(given.data.features), memory)
    batch = Batch.of(given.data, labels, given.weights, given.groups, chosen)
    own = batch.sequences
    return replace(batch, sequences=bare_sequences(_columns(schema, own), own.times, own.lengths))


def _columns(schema: Schema, sequences: Sequences) -> pl.DataFrame:
    """The model's features that are there, and then the new columns. A label is never one of those."""
    spelled = {name: match_name(sequences.features, name, "the data") for name in schema.names}
    columns = []
    for feature in schema.features:
        if (name := spelled[feature.name]) is not None:
            column = sequences.frame[name].alias(feature.name)
            if feature.is_cut and not column.dtype.is_numeric():
                with sequences.origin.naming_rows():
                    column = pl.Series(feature.name, feature.numbers(column), nan_to_null=True)
            columns.append(column)
    if not columns:
        raise DataError(
            f"The data has none of the model's features: {listing([f.name for f in schema.features])}. "
            "Rename its columns, or fit a new model."
        )
    columns += [
        column
        for column in sequences.frame
        if column.name not in spelled.values() and not (column.dtype.is_nested() or column.dtype.is_object())
    ]
    # Batches need not agree on their categories.
    return pl.DataFrame([c.cast(pl.String) if c.dtype in (pl.Categorical, pl.Enum) else c for c in columns])


def _extended(fitted: FittedCTBN, batch: Batch, count: int, memory: int) -> StreamMemory:
    if fitted.stream is None:
        arrivals = {name: 0 for name in batch.sequences.features if name not in fitted.features}
        return StreamMemory(batch, count, (-fitted.training.n_sequences, 0), arrivals=arrivals)
    stream = fitted.stream.extended(batch, count).trimmed(memory)
    if stream.arrivals.keys() - fitted.stream.arrivals.keys():
        return replace(stream, next_review=min(stream.next_review, fitted.stream.end + FEWEST_SEQUENCES))
    return stream


def _without(settings: SequenceSettings, fitted: Fitted, gone: list[str]) -> Fitted:
    """Their children keep all their counts, summed over the parents that have gone."""
    warn(f"The data no longer has {listing(gone)}, so the model goes on without.")
    old, stream = fitted.schema, stream_of(fitted)
    assert fitted.counts is not None
    counted = families.by_name(old, fitted.network.graph, fitted.counts)
    schema = replace(old, features=tuple(feature for feature in old.features if feature.name not in gone))
    kept = {name: counted[name].without(old, set(gone)) for name in schema.names}
    stream = replace(
        stream.noting(dict.fromkeys(gone, "has gone")),
        since={name: at for name, at in stream.since.items() if name not in gone},
        next_review=stream.end,
        refinement_is_stale=True,
    )
    return replace(rebuilt(settings, fitted, schema, *families.by_number(schema, kept)), stream=stream)


def _with_counts(
    settings: SequenceSettings, fitted: Fitted, given: TrainingSet, labels: np.ndarray
) -> Fitted:
    schema, graph, training = fitted.schema, fitted.network.graph, fitted.training
    assert fitted.counts is not None
    refuse_contradictions(schema, settings_for(settings, schema.names).jump_rules(schema).stated, given.data)
    counts = fitted.counts + counts_of(schema, graph, given.data, labels, given.weights, settings.n_jobs)
    training = training.with_more(len(given.data), given.total_weight)
    return replace(rebuilt(settings, fitted, schema, graph, counts), training=training)


def _with_changes_noted(fitted: Fitted, count: int) -> Fitted:
    """Test the latest `count` sequences, and longer stretches that end with them, against all earlier data.

    A change is dated to the start of the stretch that shows it most clearly.
    """
    stream, names = stream_of(fitted), fitted.schema.names
    if len(stream.recent.sequences) < FEWEST_SEQUENCES:
        return fitted
    yardstick, length = replace(fitted.yardstick, includes_batch=True), max(count, FEWEST_SEQUENCES)
    earliest = stream.start_of(names)
    levels = {max(stream.end - length, stream.first): LEVEL} | {
        start: LEVEL / len(_LOOKS_BACK)
        for batches in _LOOKS_BACK
        if (start := stream.end - batches * length) >= earliest
    }
    found: dict[str, tuple[float, int, str]] = {}
    for start, level in levels.items():
        findings = yardstick.findings(stream.starting_at(start), level)
        for node in drifted(findings, level):
            name, (p_value, reason) = names[node], findings[node]
            # Small batches can reach back past a node's last change, before which it has no counts.
            if start > stream.since.get(name, -1) and (name not in found or p_value < found[name][0]):
                found[name] = p_value, start, reason
    if not found:
        return fitted
    stream = replace(
        stream.noting({name: reason for name, (_, _, reason) in found.items()}),
        since={**stream.since, **{name: start for name, (_, start, _) in found.items()}},
        next_review=stream.end,
        refinement_is_stale=stream.refinement_is_stale or any(name in found for name in fitted.features),
    )
    return replace(fitted, stream=stream)


def _with_next_review(fitted: Fitted) -> Fitted:
    stream = stream_of(fitted)
    latest_event = max([stream.start_of(fitted.schema.names), *stream.arrivals.values()])
    wait = math.ceil(_GROWTH * (stream.end - latest_event))
    return replace(fitted, stream=replace(stream, next_review=stream.end + wait))
