"""A sequence model's graph, and how much each of its arcs matters."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import xlogy

from bayesdial.report.graph.diagram import BOOTSTRAP, Diagram, Measure, Strengths, bootstrap_shares
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.fitted.ctbn import FittedCTBN

GAIN = Measure(
    "log-likelihood gain",
    "the training log-likelihood that the arc adds, in nats a sequence; it is no test of significance, "
    "and it favours parents with many states",
)


def sequence_diagram(model: SequenceModel, strength: pl.DataFrame | None = None) -> Diagram:
    """The arcs' strengths are those of the table `strength`, or else their log-likelihood gains."""
    fitted = model.fitted_
    parents, labels = fitted.parents, set(fitted.labels)
    kinds = {name: "label" if name in labels else "feature" for name in parents}
    if strength is not None:
        diagram = Diagram.of(parents, kinds, BOOTSTRAP, bootstrap_shares(strength, parents))
    else:
        diagram = Diagram.of(parents, kinds, GAIN, likelihood_gains(fitted))
    if not isinstance(fitted, FittedClassifier) or fitted.counts is None:
        return diagram
    shares = fitted.evidence
    evidence = {label: dict(shares.filter(label=label)["feature", "share"].rows()) for label in fitted.labels}
    return replace(diagram, evidence=evidence, refined=fitted.refinement is not None)


def likelihood_gains(fitted: FittedCTBN) -> Strengths:
    """The maximised training log-likelihood that each arc adds, per sequence. Empty with no counts."""
    if fitted.counts is None:
        return {}
    schema, gains = fitted.schema, {}
    for child, members in enumerate(fitted.network.graph):
        parents, size = sorted(members), schema.sizes[child]
        gain = dict.fromkeys(parents, 0.0)
        if child in schema.feature_nodes:
            moves = fitted.counts.moves[child]
            jumps = moves.jumps.reshape(*schema.shape(parents), size, size)
            time = moves.time.reshape(*schema.shape(parents), size, 1)
            for axis, parent in enumerate(parents):
                gain[parent] += _gain(jumps, time, axis)
        if child in schema.label_nodes or fitted.initial_state:
            labels = [parent for parent in parents if parent in schema.label_nodes]
            cases = fitted.counts.firsts[child].reshape(*schema.shape(labels), size)
            for axis, label in enumerate(labels):
                gain[label] += _gain(cases, cases.sum(-1, keepdims=True), axis)
        # After `adapt`, nodes need not have counted the same sequences.
        total_weight = fitted.counts.firsts[child].sum() or 1
        for parent, value in gain.items():
            gains[schema.names[parent], schema.names[child]] = max(value, 0.0) / total_weight
    return gains


def _gain(events: np.ndarray, exposure: np.ndarray, axis: int) -> float:
    """The log-likelihood that is lost by pooling the states of the parent on this `axis`.

    `events` [one axis for each parent, ..., outcome] are counts, and `exposure` [the same, but 1 outcome]
    is the time or the number of cases in which they happened.
    """
    return _log_likelihood(events, exposure) - _log_likelihood(events.sum(axis), exposure.sum(axis))


def _log_likelihood(events: np.ndarray, exposure: np.ndarray) -> float:
    """Σ M·log(M/T): the maximised log-likelihood, but for a term that pooling does not change."""
    return float(xlogy(events, events / np.where(exposure > 0, exposure, 1)).sum())
