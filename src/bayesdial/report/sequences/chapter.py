"""The report of a sequence model."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
import polars as pl
from matplotlib.colors import Normalize

from bayesdial.errors import DataError, warn
from bayesdial.evaluation.comparison import Evaluation
from bayesdial.report.graph.diagram import Arc, Diagram, bridges_first
from bayesdial.report.page.blocks import (
    Chapter,
    HtmlTable,
    Overview,
    Picture,
    ReportInputs,
    Section,
    facts_table,
    graph_view,
    picture,
    shades,
)
from bayesdial.report.sequences.diagram import sequence_diagram
from bayesdial.report.sequences.evaluations import check_evaluation
from bayesdial.report.sequences.explanation import plot_explanation, plot_signal, stretches
from bayesdial.report.sequences.findings import cautions, findings, summary
from bayesdial.report.sequences.node_tables import node_details
from bayesdial.report.sequences.outlook import outlook
from bayesdial.report.sequences.performance import Performance
from bayesdial.report.sequences.rates import plot_rates
from bayesdial.report.sequences.timeline import plot_timeline
from bayesdial.report.style import text
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.estimators.classifier import CTBNClassifier
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.states.labels import fully_labelled, label_frame
from bayesdial.sequences.states.pairing import SequenceKeys

Result = TypeVar("Result")

_MOST_LABELS, _MOST_FEATURES, _MOST_SIGNALS = 12, 20, 6
_USUAL_HEAT_MAPS, _MOST_HEAT_MAPS = 4, 6


def sequence_overview(model: SequenceModel, diagram: Diagram) -> Overview:
    fitted = model.fitted_
    return Overview(summary(fitted, diagram), findings(fitted, diagram), cautions(model, diagram))


def sequence_chapter(model: SequenceModel, inputs: ReportInputs) -> Chapter:
    fitted, diagram = model.fitted_, sequence_diagram(model, inputs.strength)
    X, y = _sequences_and_labels(fitted, inputs.data, inputs.y)
    if inputs.evaluation is not None:
        _check_labels(inputs.evaluation, fitted.labels)
    sections, performances, caveats = [], [], cautions(model, diagram)
    if isinstance(model, CTBNClassifier):
        sections.append(_evidence(diagram))
        performances = _performances(model, X, y, inputs)
        if not performances:
            caveats.append("Accuracy was not measured: that takes sequences with known labels.")
    sections += [_rates(model, diagram), outlook(model, X)]
    sections += [section for performance in performances for section in performance.sections]
    if X is not None:
        sections.append(_example(model, X, y, inputs.held_out))
    title = (
        f"Predicting {text.listed(fitted.labels, 4)}" if fitted.labels else "How the features change together"
    )
    return Chapter(
        title,
        summary(fitted, diagram),
        findings(fitted, diagram) + [performance.finding for performance in performances],
        caveats,
        graph_view(diagram, partial(node_details, fitted)),
        [section for section in sections if section.pictures or section.tables],
        sequence_facts(model, X, inputs.source),
    )


def read_labelled(fitted: FittedCTBN, read: Callable[[list[str] | None], Result]) -> Result:
    """Call `read` with the model's labels or, if the data does not hold them, without."""
    if not fitted.labels:
        return read(None)
    try:
        return read(fitted.labels)
    except DataError as error:
        unlabelled = read(None)
        warn(f"The report has no accuracy, because the labels could not be read: {error}")
        return unlabelled


def _sequences_and_labels(
    fitted: FittedCTBN, data: Any, y: Any
) -> tuple[SequenceData | None, pl.DataFrame | None]:
    if data is None:
        return None, None
    if y is None and not isinstance(data, SequenceData):
        data, y = read_labelled(fitted, lambda labels: fitted.read(data, labels=labels))
    X, y = fitted.labelled(data, y)
    if y is None or not fitted.labels:
        return X, None
    labels = label_frame(y, SequenceKeys.of(X), fitted.labels, nulls=True)
    rows = fully_labelled(labels)
    if len(rows) == len(X):
        return X, labels
    warn(f"The report measures and shows only the {len(rows):,} sequences whose labels are all known.")
    return (X[rows], labels[rows]) if len(rows) else (X, None)


def _check_labels(evaluation: Evaluation, labels: list[str]) -> None:
    check_evaluation(evaluation)
    if set(evaluation.truth.columns) != set(labels):
        raise DataError(
            f"The evaluation is of the labels {', '.join(evaluation.truth.columns)}, and the model has "
            f"{', '.join(labels) or 'none'}. Give an evaluation of the same labels."
        )


def _performances(
    model: CTBNClassifier, X: SequenceData | None, y: pl.DataFrame | None, inputs: ReportInputs
) -> list[Performance]:
    """Beside an evaluation, the accuracy on the data is worth showing only if that is held out too."""
    performances = []
    if inputs.evaluation is not None:
        performances.append(Performance.evaluated(model, inputs.evaluation))
    if X is not None and y is not None and (inputs.held_out or inputs.evaluation is None):
        performances.append(Performance.measured(model, X, y, inputs.held_out))
    return performances


def _evidence(diagram: Diagram) -> Section:
    by_label = dict(list(diagram.evidence.items())[:_MOST_LABELS])
    used = list(dict.fromkeys(feature for shares in by_label.values() for feature in shares))
    used.sort(key=lambda feature: -max(shares.get(feature, 0) for shares in by_label.values()))
    shown = {name: [shares.get(name, 0.0) for shares in by_label.values()] for name in used[:_MOST_FEATURES]}
    introduction = (
        "Each feature's share of the evidence for a label. It describes the model, right or wrong. Features "
        "that carry the same information share the credit."
    )
    if diagram.unpredicted:
        introduction += f" Predicted no better than by frequencies: {text.listed(diagram.unpredicted)}."
    if not shown:
        return Section("What the predictions rest on", introduction)
    table = HtmlTable(
        "Share of the evidence",
        ["feature", *map(text.short, by_label)],
        [
            [text.short(name), *(f"{share:.0%}" if share else "–" for share in row)]
            for name, row in shown.items()
        ],
        shades=shades(np.array(list(shown.values())), Normalize(0, 0.6)),
        note=f"Shown: {len(shown)} of the {len(used):,} features that count."
        if len(shown) < len(used)
        else "",
    )
    return Section("What the predictions rest on", introduction, tables=[table])


def _rates(model: SequenceModel, diagram: Diagram) -> Section:
    """Each label's strongest arc to a feature and, if those are few, the next strongest arcs."""
    fitted = model.fitted_
    changing = {name for node, name in enumerate(fitted.features) if _changes(fitted, node)}
    arcs = bridges_first([arc for arc in diagram.arcs if arc.child in changing])
    strongest_of_label: dict[str, Arc] = {}
    for arc in arcs:
        if arc.is_bridge:
            strongest_of_label.setdefault(arc.parent, arc)
    leading = list(strongest_of_label.values())
    ranked = leading + [arc for arc in arcs if arc not in leading]
    count = min(max(len(leading), _USUAL_HEAT_MAPS), _MOST_HEAT_MAPS)
    return Section(
        "Rates of change",
        "How fast a feature jumps from one state to another under each state of one parent, averaged over "
        "its other parents. A grey cell, with its rate in brackets, is not settled by the data.",
        [
            picture(f"Rates of {arc.child} by {arc.parent}", plot_rates, model, arc.child, by=arc.parent)
            for arc in ranked[:count]
        ],
    )


def _changes(fitted: FittedCTBN, node: int) -> bool:
    """Did the feature ever jump in training or, with no training, can it?"""
    jumps = fitted.counts.moves[node].jumps if fitted.counts else fitted.network.rates[node]
    return bool(jumps.any())


def _example(model: SequenceModel, X: SequenceData, y: pl.DataFrame | None, held_out: bool | None) -> Section:
    """A sequence of middling length, chosen with no regard to how well it is predicted."""
    index = int(np.argsort(X.lengths, kind="stable")[len(X) // 2])
    pictures = [picture("A sequence over time", plot_timeline, model, X, index)]
    introduction = "A sequence of median length."
    if isinstance(model, CTBNClassifier):
        pictures.append(picture("Why it gets its labels", plot_explanation, model.explain(X, index)))
        introduction += " The belief at each time uses only what came before."
        introduction += " The bars say why the best labels beat the runner-up."
        signals = _signals(model, X, index)
        pictures += signals
        if signals:
            introduction += " Each signal has the stretch marked that spoke most for one label's class."
        if y is not None:
            truth = [f"{name} = {value}" for name, value in y.row(index, named=True).items()]
            introduction += f" In truth, {text.listed(truth, 12)}."
        if held_out is None:
            introduction += " The model may have learned from it."
        elif not held_out:
            introduction += " The model learned from it."
    return Section("One sequence", introduction, pictures)


def _signals(model: CTBNClassifier, X: SequenceData, index: int) -> list[Picture]:
    """For each label whose prediction rests on the course of a number, that number."""
    labels = [label.name for label in model.fitted_.schema.labels if label.size > 1][:_MOST_SIGNALS]
    explanations = {label: model.explain(X, index, label=label) for label in labels}
    return [
        picture(f"The signal behind {label}", plot_signal, explanation)
        for label, explanation in explanations.items()
        if not stretches(explanation).is_empty()
    ]


def sequence_facts(model: SequenceModel, X: SequenceData | None, source: str | None) -> list[HtmlTable]:
    settings = model.get_params(deep=False) | {"n_jobs": None}
    if not isinstance(settings["structure"], str | None):
        settings["structure"] = "given"
    if settings["jumps"]:
        settings["jumps"] = {
            name: ", ".join(f"{source} → {target}" for source, target in pairs)
            for name, pairs in settings["jumps"].items()
        }
    record = model.fitted_.training
    training = {
        "sequences": f"{record.n_sequences:,}",
        "features": model.fitted_.features,
        "unit of time": record.time_unit,
        "independence tests": f"{record.n_tests:,}",
        "families counted": f"{record.n_families:,}",
        **{f"read with {key}": value for key, value in record.reading.items() if key != "features"},
    }
    tables = [facts_table("Settings", settings), facts_table("Training", training)]
    if X is not None:
        sizes = {"source": source, "sequences": f"{len(X):,}", "rows": f"{X.lengths.sum():,}"}
        tables.append(facts_table("Data in this report", sizes))
    return tables
