"""Learn some nodes' states, parents and counts again, each from the recent sequences that hold for it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from bayesdial.graphs import dag
from bayesdial.graphs.dag import Graph, Parents
from bayesdial.sequences.anomalies.ranges import TrainingRanges
from bayesdial.sequences.counting.training import TrainingSample
from bayesdial.sequences.drift import families
from bayesdial.sequences.drift.detection import Batch
from bayesdial.sequences.drift.levels import FEWEST_SEQUENCES
from bayesdial.sequences.drift.recent import StreamMemory
from bayesdial.sequences.estimators.adapting.rebuilding import rebuilt, settings_for, stream_of
from bayesdial.sequences.estimators.fitting import (
    Fitted,
    SequenceSettings,
    counts_of,
    learned_graph,
    learning_problem,
)
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.states.encoding import DEFAULT_BINS, StateEncoding, learn_encoding, learn_states
from bayesdial.sequences.states.schema import Schema
from bayesdial.tables.table import match_name


def relearned(
    settings: SequenceSettings,
    fitted: Fitted,
    features: Mapping[str, StateEncoding],
    nodes: set[str],
    seed: int,
) -> Fitted:
    """Search again for the parents of `nodes`, once these `features` have been added or given new states.

    A node keeps its counts if its data, its parents and all their states are as they were.
    """
    old, stream = fitted.schema, stream_of(fitted)
    assert fitted.counts is not None
    schema = replace(old, features=tuple(({f.name: f for f in old.features} | dict(features)).values()))
    counted = families.by_name(old, fitted.network.graph, fitted.counts)
    parents = {name: list(counted[name].parents) if name in counted else [] for name in schema.names}
    children = {name for name in schema.names if features.keys() & parents[name]}
    starts = {
        name: stream.start_of([name, *(features.keys() & parents[name])])
        for name in nodes | children | set(features)
    }

    graph = dag.from_names(parents, schema.names)
    for start in sorted(set(starts.values())):
        free = {schema.names.index(name) for name, own in starts.items() if own == start}
        graph = searched(settings, schema, graph, free, stream, start, seed)
    since = dict(stream.since)
    for start in set(starts.values()):
        batch = stream.starting_at(start)
        assert batch.labels is not None
        counts = counts_of(schema, graph, batch.sequences, batch.labels, batch.weights, settings.n_jobs)
        for name, family in families.by_name(schema, graph, counts).items():
            if starts.get(name) != start:
                continue
            has_all_its_data = stream.since.get(name) == start
            if (
                has_all_its_data
                or name in children
                or name in features
                or family.parents != counted[name].parents
            ):
                counted[name] = family
                if start > stream.start_of([name]):
                    since[name] = start

    result = rebuilt(settings, fitted, schema, *families.by_number(schema, counted))
    columns = {name: stream.starting_at(starts[name]).sequences.frame[name] for name in features}
    ranges = TrainingRanges.of(Schema(tuple(features.values())), columns)
    return replace(
        result,
        ranges=TrainingRanges({**result.ranges.ends, **ranges.ends}),
        stream=replace(stream, since=since),
    )


def searched(
    settings: SequenceSettings,
    schema: Schema,
    graph: Graph,
    free: set[int],
    stream: StreamMemory,
    start: int,
    seed: int,
) -> Graph:
    """The `graph`, with the parents of the `free` nodes learned from the sequences from `start` on."""
    batch = in_known_states(schema, stream.starting_at(start))
    if isinstance(settings.structure, Mapping) or batch is None:
        return graph
    assert batch.labels is not None
    settings = settings_for(settings, schema.names)
    task = learning_problem(
        settings, TrainingSample(batch.sequences, seed, batch.weights), schema, batch.labels, None
    )
    if settings.structure is None:
        too_new = Parents(
            node for node, name in enumerate(schema.names) if stream.arrivals.get(name, 0) > start
        )
        allowed, required = list(graph), list(graph)
        for node in free:
            required[node] = task.constraints.required[node]
            allowed[node] = (task.constraints.allowed[node] - too_new) | required[node]
        task.constraints = replace(task.constraints, allowed=tuple(allowed), required=tuple(required))
    found = learned_graph(settings, task)
    return tuple(found[node] if node in free else parents for node, parents in enumerate(graph))


def in_known_states(schema: Schema, batch: Batch) -> Batch | None:
    """The sequences with no state that the schema lacks, or None if they are too few to learn from."""
    encoded = schema.encode(batch.sequences, n_jobs=1)
    is_known = np.ones(len(encoded), bool)
    for node, states in encoded.columns.items():
        is_known &= np.maximum.reduceat(states, encoded.offsets[:-1]) < schema.sizes[node]
    return batch.only(np.flatnonzero(is_known)) if is_known.sum() >= FEWEST_SEQUENCES else None


def new_states(
    settings: SequenceSettings, fitted: FittedCTBN, nodes: set[str], recut: bool
) -> dict[str, StateEncoding]:
    """More states for the `nodes` that need them and, if `recut`, new cuts for those that have changed."""
    stream, found = stream_of(fitted), {}
    for feature in fitted.schema.features:
        if feature.name not in nodes:
            continue
        batch = stream.starting_at(stream.start_of([feature.name]))
        column, own = batch.sequences.frame[feature.name], feature
        if recut and feature.cuts is not None and feature.name in stream.since:
            own = _recut(
                settings, fitted.schema, feature, column, np.repeat(batch.weights, batch.sequences.lengths)
            )
        if (own := _with_all_states(own, column)) != feature:
            found[feature.name] = own
    return found


def _recut(
    settings: SequenceSettings, schema: Schema, feature: StateEncoding, column: pl.Series, weights: np.ndarray
) -> StateEncoding:
    """As many quantile bins as before. The user's own cut points stay. `weights` is [row]."""
    bins = settings.bins
    if isinstance(bins, Mapping):
        bins = bins.get(match_name(list(bins), feature.name, "bins") or "", "auto")
    if isinstance(bins, str):
        bins = usual_bins(schema)
    if not isinstance(bins, int | np.integer) or not np.isfinite(feature.numbers(column)).any():
        return feature
    recut = learn_encoding(column, bins, weights=weights if np.ptp(weights) else None)
    return _with_missing(recut) if None in feature.values else recut


def usual_bins(schema: Schema) -> int:
    """The number of bins that the first fit chose. Ties can have left a feature with fewer."""
    return max([DEFAULT_BINS, *(len(feature.cuts) + 1 for feature in schema.features if feature.cuts)])


def _with_all_states(feature: StateEncoding, column: pl.Series) -> StateEncoding:
    if feature.encode(column).max() < feature.size:
        return feature
    if feature.is_cut:
        return _with_missing(feature)
    both = [pl.Series(feature.name, feature.values).to_frame(), column.unique().to_frame()]
    return learn_states(pl.concat(both, how="vertical_relaxed").to_series())


def _with_missing(feature: StateEncoding) -> StateEncoding:
    return feature if None in feature.values else replace(feature, values=(*feature.values, None))
