"""What a sequence model found, in sentences."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import xlogy

from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.html.blocks import Finding
from bayesdial.report.sequences.rates import time_unit
from bayesdial.report.style import text

if TYPE_CHECKING:
    from bayesdial.sequences.estimators.base import SequenceModel

_MOST_LABELS = 30
# A jump is quoted only if the label's effect on it passes this G statistic a degree of freedom.
_CLEAR = 10


def summary(model: "SequenceModel", diagram: Diagram) -> str:
    features, arcs = text.counted(len(model.features_), "feature"), text.counted(len(diagram.arcs), "arc")
    what = f"classifier of {features} and {text.counted(len(diagram.labels), 'label')}"
    origin = f"learned from {text.counted(model.n_sequences_, 'sequence')}"
    return (
        f"A continuous-time Bayesian network {what if diagram.labels else f'of {features}'}, with {arcs}, "
        f"{origin if model._counts else 'not fitted to data'}."
    )


def findings(model: "SequenceModel", diagram: Diagram, support: np.ndarray | None = None) -> list[Finding]:
    """`support` is a result of `mean_support`."""
    found = [
        _of_label(model, diagram, label, None if support is None else support[:, number])
        for number, label in enumerate(diagram.labels[:_MOST_LABELS])
    ]
    if len(diagram.labels) > _MOST_LABELS:
        found.append(
            Finding(f"{len(diagram.labels) - _MOST_LABELS:,} more labels", "are not described here.")
        )
    among = [arc for arc in diagram.arcs if arc.subgraph == "feature"]
    if not among:
        return [*found, Finding("Among the features,", "the graph has no arcs.")]
    first, *others = among[: 3 if found else 6]
    pairs = [f"{first.child}'s changes depend on {first.parent}"]
    sentence = text.listed(pairs + [f"{arc.child}'s on {arc.parent}" for arc in others])
    if len(among) > 1 + len(others):
        sentence += f" ({'the strongest' if diagram.measure else 'some'} of {len(among):,} arcs)"
    cyclic = list(dict.fromkeys(arc.child for arc in among if arc.on_cycle))
    feedback = f" There is feedback: {text.listed(cyclic)} lie on cycles." * bool(cyclic)
    return [*found, Finding("Among the features,", f"{sentence}.{feedback}")]


def cautions(model: "SequenceModel", diagram: Diagram) -> list[str]:
    notes = []
    if getattr(model, "refined_", False):
        columns = model._predictor.refinement.linear.columns
        summarised = [model.features_[node] for node, own in columns.items() if len(own)]
        bridged = {arc.child for arc in diagram.arcs if arc.subgraph == "bridge"}
        outside = [name for name in summarised if name not in bridged]
        notes.append(
            "This model predicts with more than its graph. It reweighs the graph's evidence"
            + f" and adds summaries of {text.counted(len(summarised), 'feature')}" * bool(summarised)
            + f", among them {text.listed(outside)}, to which no label has an arc" * bool(outside)
            + ". So a feature can matter to a label that has no arc to it."
        )
    if model.structure is not None:
        notes.append("The graph was given, not learned: only its parameters come from the data.")
    return [*notes, "An arc is a dependence in the model, which does not prove a cause."]


def _of_label(model: "SequenceModel", diagram: Diagram, label: str, support: np.ndarray | None) -> Finding:
    sentences, children = [], [arc.child for arc in diagram.arcs_from(label) if arc.subgraph == "bridge"]
    named = set()
    if support is not None and support.max() > 0:
        shares = np.maximum(support, 0) / np.maximum(support, 0).sum()
        leading = [node for node in np.argsort(-shares)[:3].tolist() if shares[node] >= shares.max() / 10]
        parts = [
            f"{model.features_[n]} ({shares[n]:.0%}{' of the evidence' * (n == leading[0])})" for n in leading
        ]
        chiefly = "chiefly " * (len(leading) < int(np.count_nonzero(shares)))
        sentences.append(f"is predicted {chiefly}from {text.listed(parts)}.")
        named = {model.features_[node] for node in leading}
    subject = "In the graph it " * bool(named)
    if children:
        ranked = " (strongest first)" * bool(diagram.measure and len(children) > 1)
        sentences.append(
            f"{subject}shows in the behaviour of {text.listed(children)}{ranked}." * (named != set(children))
        )
        sentences.append(next(filter(None, (_contrast(model, label, child) for child in children[:3])), ""))
    elif support is None and getattr(model, "refined_", False):
        sentences.append("has no arc to any feature, but its prediction can still use their summaries.")
    else:
        sentences.append(f"{subject}has no arc to any feature.")
    linked = [
        a.child if a.parent == label else a.parent
        for a in diagram.arcs
        if a.subgraph == "class" and label in a[:2]
    ]
    if linked:
        sentences.append(f"It is linked to the label{'s' * (len(linked) > 1)} {text.listed(linked)}.")
    return Finding(label, " ".join(filter(None, sentences)))


def _contrast(model: "SequenceModel", label: str, feature: str) -> str:
    """Quote the jump whose training rate differs most surely between the label's classes."""
    if model._counts is None:
        return ""
    schema = model.network_.schema
    node, parent = schema.names.index(feature), schema.names.index(label)
    parents, moves, size = sorted(model.network_.graph[node]), model._counts.moves[node], schema.sizes[node]
    others = tuple(axis for axis, other in enumerate(parents) if other != parent)
    jumps = moves.jumps.reshape(*schema.shape(parents), size, size).sum(others)
    time = moves.time.reshape(*schema.shape(parents), size, 1).sum(others)
    expected = time * jumps.sum(0) / np.where(time.sum(0) > 0, time.sum(0), 1)
    evidence = 2 * xlogy(jumps, jumps / np.where(expected > 0, expected, 1)).sum(0)
    source, target = np.unravel_index(evidence.argmax(), evidence.shape)
    counts, held = jumps[:, source, target], time[:, source, 0]
    # A class with too little time in the state has no rate worth quoting.
    usable = np.flatnonzero((held > 0) & ((counts >= 5) | (expected[:, source, target] >= 5)))
    if len(usable) < 2 or evidence[source, target] < _CLEAR * (len(held) - 1):
        return ""
    rates = counts[usable] / held[usable]
    states, classes = schema.features[node].states, schema.variables[parent].states
    fast, slow = classes[usable[rates.argmax()]], classes[usable[rates.argmin()]]
    move = f"In training, {feature}'s rate from “{states[source]}” to “{states[target]}” was"
    if rates.min() == 0:
        pace = f"{text.number(rates.max(), 2)} per {time_unit(model)}"
        return f"{move} {pace} when {label} was {fast}, and zero when it was {slow}."
    ratio = text.number(rates.max() / rates.min(), 2)
    return f"{move} {ratio} times as high when {label} was {fast} as when it was {slow}."
