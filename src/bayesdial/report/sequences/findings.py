"""What a sequence model found, in sentences."""

import numpy as np
from scipy.special import xlogy

from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.page.blocks import Finding
from bayesdial.report.sequences.rates import time_unit
from bayesdial.report.style import text
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.results.ratios import observation_notes

_MOST_LABELS = 30
# A jump is quoted only if the label's effect on it passes this G statistic a degree of freedom.
_CLEAR = 10
# A class has a rate worth quoting only if so many jumps were seen, or were to be expected, in it.
_FEWEST_JUMPS = 5


def summary(fitted: FittedCTBN, diagram: Diagram) -> str:
    contents = f"of {text.counted(len(fitted.features), 'feature')}"
    if fitted.labels:
        contents = f"classifier {contents} and {text.counted(len(fitted.labels), 'label')}"
    origin = "not fitted to data"
    if fitted.counts:
        origin = f"learned from {text.counted(fitted.training.n_sequences, 'sequence')}"
    arcs = text.counted(len(diagram.arcs), "arc")
    return f"A continuous-time Bayesian network {contents}, with {arcs}, {origin}."


def findings(fitted: FittedCTBN, diagram: Diagram) -> list[Finding]:
    """One for each label, and one on the features."""
    found = [_of_label(fitted, diagram, label) for label in diagram.labels[:_MOST_LABELS]]
    if len(diagram.labels) > _MOST_LABELS:
        found.append(
            Finding(f"{len(diagram.labels) - _MOST_LABELS:,} more labels", "are not described here.")
        )
    return [*found, Finding("Among the features,", among_features(diagram, most=3 if found else 6))]


def cautions(model: SequenceModel, diagram: Diagram) -> list[str]:
    fitted = model.fitted_
    notes = observation_notes(fitted.network)
    if isinstance(fitted, FittedClassifier) and fitted.refinement is not None:
        notes.append(
            "This model predicts with more than its graph. It reweighs the graph's evidence and adds "
            "summaries of the features, so a feature can matter to a label that has no arc to it."
        )
    if model.structure is not None:
        notes.append("The graph was given, not learned: only its parameters come from the data.")
    return [*notes, "An arc is a dependence in the model, which does not prove a cause."]


def among_features(diagram: Diagram, most: int) -> str:
    arcs = [arc for arc in diagram.arcs if arc.subgraph == "feature"]
    if not arcs:
        return "the graph has no arcs."
    first, *others = arcs[:most]
    pairs = [f"{first.child}'s changes depend on {first.parent}"]
    sentence = text.listed(pairs + [f"{arc.child}'s on {arc.parent}" for arc in others])
    if len(arcs) > most:
        sentence += f" ({'the strongest' if diagram.measure else 'some'} of {len(arcs):,} arcs)"
    cyclic = list(dict.fromkeys(arc.child for arc in arcs if arc.on_cycle))
    if cyclic:
        sentence += f". There is feedback: {text.listed(cyclic)} lie on cycles"
    return f"{sentence}."


def _of_label(fitted: FittedCTBN, diagram: Diagram, label: str) -> Finding:
    """Sentences that go on from the label's name."""
    sentences: list[str] = []
    named: list[str] = []
    if label in diagram.unpredicted:
        sentences.append("is predicted no better than by its frequencies.")
    elif label in diagram.evidence:
        sentence, named = _predicted_from(diagram.evidence[label])
        sentences.append(sentence)
    subject = "In the graph it " if sentences else ""
    children = [arc.child for arc in diagram.arcs_from(label) if arc.is_bridge]
    if children:
        if set(children) != set(named):
            order = " (strongest first)" if diagram.measure and len(children) > 1 else ""
            sentences.append(f"{subject}shows in the behaviour of {text.listed(children)}{order}.")
        for child in children[:3]:
            contrast = _contrast(fitted, label, child)
            if contrast:
                sentences.append(contrast)
                break
    else:
        sentences.append(f"{subject}has no arc to any feature.")
    linked = [
        arc.child if arc.parent == label else arc.parent
        for arc in diagram.arcs
        if arc.subgraph == "class" and label in (arc.parent, arc.child)
    ]
    if linked:
        sentences.append(
            f"It is linked to the {'labels' if len(linked) > 1 else 'label'} {text.listed(linked)}."
        )
    return Finding(label, " ".join(sentences))


def _predicted_from(shares: dict[str, float]) -> tuple[str, list[str]]:
    """A sentence on the features with the largest `shares` of the evidence, and their names."""
    leading = [name for name in list(shares)[:3] if shares[name] >= max(shares.values()) / 10]
    first, *others = leading
    parts = [f"{first} ({shares[first]:.0%} of the evidence)"]
    parts += [f"{name} ({shares[name]:.0%})" for name in others]
    verb = "is predicted chiefly" if len(leading) < len(shares) else "is predicted"
    return f"{verb} from {text.listed(parts)}.", leading


def _contrast(fitted: FittedCTBN, label: str, feature: str) -> str | None:
    """Quote the jump whose training rate differs most surely between the label's classes, if any does."""
    if fitted.counts is None:
        return None
    schema = fitted.schema
    node, parent = schema.names.index(feature), schema.names.index(label)
    parents, moves, size = sorted(fitted.network.graph[node]), fitted.counts.moves[node], schema.sizes[node]
    # Pool the other parents, which leaves jumps [class, from, to] and time [class, from, 1].
    others = tuple(axis for axis, other in enumerate(parents) if other != parent)
    jumps = moves.jumps.reshape(*schema.shape(parents), size, size).sum(others)
    time = moves.time.reshape(*schema.shape(parents), size, 1).sum(others)
    # The G statistic [from, to] sets the counts against those that one rate for all classes would give.
    expected = time * jumps.sum(0) / np.where(time.sum(0) > 0, time.sum(0), 1)
    evidence = 2 * xlogy(jumps, jumps / np.where(expected > 0, expected, 1)).sum(0)
    source, target = np.unravel_index(evidence.argmax(), evidence.shape)
    counts, held = jumps[:, source, target], time[:, source, 0]
    enough = np.maximum(counts, expected[:, source, target]) >= _FEWEST_JUMPS
    usable = np.flatnonzero(enough & (held > 0))
    if len(usable) < 2 or evidence[source, target] < _CLEAR * (len(held) - 1):
        return None
    rates = counts[usable] / held[usable]
    states, classes = schema.features[node].states, schema.variables[parent].states
    fast, slow = classes[usable[rates.argmax()]], classes[usable[rates.argmin()]]
    move = f"In training, {feature}'s rate from “{states[source]}” to “{states[target]}” was"
    if rates.min() == 0:
        pace = f"{text.number(rates.max(), 2)} per {time_unit(fitted)}"
        return f"{move} {pace} when {label} was {fast}, and zero when it was {slow}."
    ratio = text.number(rates.max() / rates.min(), 2)
    return f"{move} {ratio} times as high when {label} was {fast} as when it was {slow}."
