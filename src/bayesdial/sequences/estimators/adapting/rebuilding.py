"""Put a fitted model together again around other features, parents or counts."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesdial.graphs.constraints import Arcs, listed_arcs
from bayesdial.graphs.dag import Graph
from bayesdial.sequences.anomalies.ranges import TrainingRanges
from bayesdial.sequences.drift.recent import StreamMemory
from bayesdial.sequences.estimators.fitting import Fitted, SequenceSettings, estimate_network
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.model.network import Counts
from bayesdial.sequences.model.shrinkage import shrunk_table
from bayesdial.sequences.refinement.carrying import carried_over
from bayesdial.sequences.states.schema import Schema
from bayesdial.tables.table import folded


def stream_of(fitted: FittedCTBN) -> StreamMemory:
    assert fitted.stream is not None
    return fitted.stream


def settings_for(settings: SequenceSettings, names: Collection[str]) -> SequenceSettings:
    """The settings, less what they say of any other column, such as one that has gone."""
    present = set(map(folded, names))

    def of_columns(setting: Any) -> Any:
        if not isinstance(setting, Mapping):
            return setting
        return {name: own for name, own in setting.items() if folded(name) in present}

    def of_arcs(arcs: Arcs | None) -> Arcs:
        return [arc for arc in listed_arcs(arcs) if set(map(folded, arc)) <= present]

    return replace(
        settings,
        bins=of_columns(settings.bins),
        angles=of_columns(settings.angles),
        jumps=of_columns(settings.jumps),
        absorbing=of_columns(settings.absorbing),
        required_arcs=of_arcs(settings.required_arcs),
        forbidden_arcs=of_arcs(settings.forbidden_arcs),
    )


def rebuilt(
    settings: SequenceSettings, fitted: Fitted, schema: Schema, graph: Graph, counts: Counts
) -> Fitted:
    """Estimate the network, and keep of the rest of `fitted` what still applies."""
    settings, features = settings_for(settings, schema.names), [feature.name for feature in schema.features]
    counts = counts.only(settings.jump_rules(schema).allowed(counts.moves))
    reading = {**fitted.training.reading}
    if features != fitted.features and "features" in reading:
        reading["features"] = features
    result = replace(
        fitted,
        network=estimate_network(settings, schema, graph, counts),
        counts=counts,
        training=replace(fitted.training, reading=reading, prior_jumps=settings.prior_jumps),
        ranges=TrainingRanges({name: ends for name, ends in fitted.ranges.ends.items() if name in features}),
        levels=fitted.levels and fitted.levels.only(features),
        norms=fitted.norms if features == fitted.features else None,
    )
    if not (isinstance(fitted, FittedClassifier) and isinstance(result, FittedClassifier)):
        return result
    if fitted.refinement is None:
        is_same = (schema, graph) == (fitted.schema, fitted.network.graph)
        return replace(result, shares=fitted.shares if is_same else None)
    shift = log_frequencies(result) - log_frequencies(fitted)
    refinement = carried_over(fitted.refinement, fitted.schema, result.network, fitted.initial_state, shift)
    return replace(result, refinement=refinement, shares=_shares_of(fitted, features))


def log_frequencies(fitted: FittedCTBN) -> np.ndarray:
    """Those of the classes in the model's counts [label state]."""
    assert fitted.counts is not None
    by_label = [fitted.counts.firsts[node].sum(axis=0, keepdims=True) for node in fitted.schema.label_nodes]
    return np.concatenate([np.log(shrunk_table(counts)).ravel() for counts in by_label])


def _shares_of(fitted: FittedClassifier, features: list[str]) -> np.ndarray | None:
    """The shares of the evidence [feature, label] among these features. A new one has none."""
    if fitted.shares is None or features == fitted.features:
        return fitted.shares
    known = dict(zip(fitted.features, fitted.shares, strict=True))
    shares = np.array([known.get(name, np.zeros(len(fitted.labels))) for name in features])
    totals = shares.sum(axis=0)
    return np.asarray(shares / np.where(totals > 0, totals, 1.0))
