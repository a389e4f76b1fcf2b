"""What a sequence model found, in sentences."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import xlogy

from bayesdial.report import text
from bayesdial.report.diagram import Diagram
from bayesdial.report.html.blocks import Finding
from bayesdial.report.rates import time_unit

if TYPE_CHECKING:
    from bayesdial.sequences.model import SequenceModel

_MOST_LABELS = 30
# A jump is quoted only if the label's effect on it passes this G statistic a degree of freedom.
_CLEAR = 10


def summary(model: "SequenceModel", diagram: Diagram) -> str:
    labels = f" and {text.counted(len(diagram.labels), 'label')}" * bool(diagram.labels)
    origin = (
        f"learned from {text.counted(model.n_sequences_, 'sequence')}"
        if model._counts
        else "not fitted to data"
    )
    return (
        f"A continuous-time Bayesian network{' classifier' * bool(labels)} of "
        f"{text.counted(len(model.features_), 'feature')}{labels}, with {text.counted(len(diagram.arcs), 'arc')}, {origin}."
    )


def findings(model: "SequenceModel", diagram: Diagram) -> list[Finding]:
    found = [_of_label(model, diagram, label) for label in diagram.labels[:_MOST_LABELS]]
    if len(diagram.labels) > _MOST_LABELS:
        found.append(
            Finding(f"{len(diagram.labels) - _MOST_LABELS:,} more labels", "are not described here.")
        )
    among = [arc for arc in diagram.arcs if arc.subgraph == "feature"]
    if not among:
        return [*found, Finding("Among the features,", "the graph has no arcs.")]
    pairs = text.listed([f"{arc.child} on {arc.parent}" for arc in among[: 3 if found else 6]])
    sentence = f"the {'strongest ' * bool(diagram.measure)}dependences of one's rates on another's state"
    sentence += f" {'are those' if diagram.measure else 'include those'} of {pairs}."
    if len(among) == 1:
        sentence = f"the only arc says that how {among[0].child} changes depends on {among[0].parent}."
    if cyclic := list(dict.fromkeys(arc.child for arc in among if arc.on_cycle)):
        sentence += f" There is feedback: {text.listed(cyclic)} lie on cycles."
    return [*found, Finding("Among the features,", sentence)]


def cautions(model: "SequenceModel", diagram: Diagram) -> list[str]:
    notes = []
    if getattr(model, "refined_", False):
        columns = model._predictor.refinement.linear.columns  # type: ignore[attr-defined]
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


def _of_label(model: "SequenceModel", diagram: Diagram, label: str) -> Finding:
    children = [arc.child for arc in diagram.arcs_from(label) if arc.subgraph == "bridge"]
    if children:
        ranked = f", by falling {diagram.measure.name}" if diagram.measure and len(children) > 1 else ""
        sentences = [f"shows in the behaviour of {text.listed(children)}{ranked}."]
        sentences += [next(filter(None, (_contrast(model, label, child) for child in children[:3])), "")]
    else:
        sentences = ["has no arc to any feature."]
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
    move = f"In training, {feature} went from “{states[source]}” to “{states[target]}”"
    if rates.min() == 0:
        return (
            f"{move} at a rate of {text.number(rates.max(), 2)} per {time_unit(model)} when {label} was {fast}, "
            f"and never when it was {slow}."
        )
    return f"{move} at {text.number(rates.max() / rates.min(), 2)} times the rate when {label} was {fast} as when it was {slow}."
