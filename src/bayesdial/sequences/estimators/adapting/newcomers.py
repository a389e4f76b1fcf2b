"""Decide which new columns a model takes up."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from bayesdial.errors import DataError, warnings_held
from bayesdial.graphs.dag import Parents
from bayesdial.sequences.drift.detection import Batch
from bayesdial.sequences.drift.levels import FEWEST_SEQUENCES
from bayesdial.sequences.estimators.adapting.rebuilding import settings_for, stream_of
from bayesdial.sequences.estimators.adapting.relearning import searched, usual_bins
from bayesdial.sequences.estimators.fitting import SequenceSettings
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.learning.auto import Auto
from bayesdial.sequences.model.shrinkage import table_evidence
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import Schema
from bayesdial.sequences.states.training_columns import TrainingColumns

# A column is tried again and again as data grows, so its states must favour a label by these odds.
_ODDS = 1000


class Newcomers(NamedTuple):
    """The columns to take up, and the position from which each of them, and each of their children, holds."""

    features: dict[str, StateEncoding]
    since: dict[str, int]


def newcomers(settings: SequenceSettings, fitted: FittedCTBN, seed: int) -> Newcomers:
    """The new columns that bear on a label. A model without labels takes all, and a fixed graph none."""
    stream, found = stream_of(fitted), Newcomers({}, {})
    waiting = {
        name: max(at, stream.first) for name, at in stream.arrivals.items() if name not in fitted.features
    }
    if isinstance(settings.structure, Mapping):
        return found
    for start in sorted(set(waiting.values())):
        batch = stream.starting_at(start)
        names = [name for name, at in waiting.items() if at == start]
        tried = _encodings(settings, fitted.schema, batch, names, seed)
        if not tried:
            continue
        schema = replace(fitted.schema, features=fitted.schema.features + tried)
        # The user's learner may not search at all, as with a naive structure.
        judge = replace(settings, learner=Auto(), structure=None, max_component=None)
        empty = tuple(Parents() for _ in schema.names)
        graph = searched(judge, schema, empty, set(schema.feature_nodes), stream, start, seed)
        told = {node for node in schema.feature_nodes if schema.label_scope(graph[node]) or not schema.labels}
        for node, feature in enumerate(tried, len(fitted.features)):
            children = [schema.names[child] for child in told if node in graph[child]]
            if (
                node in told
                or children
                or (settings.refines and _states_tell_a_label(feature, schema, batch))
            ):
                found.features[feature.name] = feature
                found.since.update(dict.fromkeys([feature.name, *children], start))
    return found


def _encodings(
    settings: SequenceSettings, schema: Schema, batch: Batch, names: list[str], seed: int
) -> tuple[StateEncoding, ...]:
    """The states of those columns that `fit` would use."""
    if len(batch.sequences) < FEWEST_SEQUENCES:
        return ()
    own, sequences = settings_for(settings, names), batch.sequences
    sequences = replace(sequences, frame=sequences.frame[names])
    with warnings_held():
        try:
            columns = TrainingColumns.of(sequences, pl.DataFrame(), own.bins, own.angles, (), seed)
        except DataError:
            # None of them is usable.
            return ()
    return columns.schema(usual_bins(schema)).features


def _states_tell_a_label(feature: StateEncoding, schema: Schema, batch: Batch) -> bool:
    """Do its first, middle or last states depend on a label? Rates miss that, but the refinement reads it."""
    assert batch.labels is not None
    states, offsets = feature.encode(batch.sequences.frame[feature.name]), batch.sequences.offsets
    for rows in (offsets[:-1], (offsets[:-1] + offsets[1:]) // 2, offsets[1:] - 1):
        for classes, size in zip(batch.labels.T, schema.label_sizes, strict=True):
            counts = np.zeros((size, feature.size))
            np.add.at(counts, (classes, states[rows]), batch.weights)
            if table_evidence(counts) - table_evidence(counts.sum(axis=0, keepdims=True)) > math.log(_ODDS):
                return True
    return False
