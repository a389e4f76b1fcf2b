"""The report of a mixture of types of sequence."""

from functools import partial

import numpy as np
import polars as pl

from bayesdial.errors import DataError
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.mixtures.selection import plot_bic
from bayesdial.report.page.blocks import (
    Chapter,
    Finding,
    HtmlTable,
    Overview,
    ReportInputs,
    Section,
    graph_view,
    picture,
)
from bayesdial.report.sequences.chapter import sequence_facts
from bayesdial.report.sequences.diagram import sequence_diagram
from bayesdial.report.sequences.findings import among_features, cautions
from bayesdial.report.sequences.node_tables import node_details
from bayesdial.report.sequences.rates import plot_rates, time_unit
from bayesdial.report.sequences.timeline import plot_timeline
from bayesdial.report.style import text
from bayesdial.report.types.courses import MOST_TYPES, plot_type_sequences, plot_type_shares
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.estimators.mixture import CTBNMixture
from bayesdial.sequences.fitted.mixture import FittedTypes

_MOST_FEATURES, _MOST_JUMPS, _MOST_TIMELINES = 3, 4, 6
_TRACE = 0.01
_CAUTION = (
    "A type is a set of constant rates. Sequences that differ by degrees, or whose rates change with time, "
    "also come out as several types. Fit with other seeds to see how firm they are."
)


def types_overview(model: CTBNMixture, diagram: Diagram) -> Overview:
    fitted = model.fitted_
    sizes = text.counted(fitted.n_clusters, "type"), text.counted(fitted.training.n_sequences, "sequence")
    summary = "A mixture of continuous-time Bayesian networks, with {}, learned from {}.".format(*sizes)
    return Overview(
        summary, _findings(fitted, diagram), [*fitted.doubts, _CAUTION, *cautions(model, diagram)]
    )


def types_chapter(model: CTBNMixture, inputs: ReportInputs) -> Chapter:
    if inputs.y is not None or inputs.evaluation is not None:
        raise DataError("A CTBNMixture has no labels. Leave out y and evaluation.")
    fitted, diagram = model.fitted_, sequence_diagram(model, inputs.strength)
    X = None if inputs.data is None else fitted.prepare(inputs.data)
    overview = types_overview(model, diagram)
    sections = [_differences(model), _number(model)]
    if X is not None:
        sections = [_courses(model, X), sections[0], _typical(model, X), sections[1]]
    return Chapter(
        "Types of sequence",
        overview.summary,
        overview.findings,
        overview.cautions,
        graph_view(diagram, partial(node_details, fitted)),
        [section for section in sections if section.pictures or section.tables],
        sequence_facts(model, X, inputs.source),
    )


def _findings(fitted: FittedTypes, diagram: Diagram) -> list[Finding]:
    if fitted.n_clusters == 1:
        found = [Finding("One type", "describes these sequences.")]
    else:
        found = [
            Finding("The types differ", f"in {text.listed([text.short(name) for name in fitted.driven])}.")
        ]
        for cluster, marks in enumerate(fitted.marks()[:MOST_TYPES]):
            share = f"has {fitted.training_shares[cluster]:.0%} of the sequences."
            found.append(Finding(f"Type {cluster}", " ".join([share, *map(text.spelled, marks)])))
    if len(fitted.features) > 1:
        found.append(Finding("Among the features,", among_features(diagram, most=3)))
    return found


def _courses(model: CTBNMixture, X: SequenceData) -> Section:
    pictures = []
    for feature in model.driven_[:_MOST_FEATURES] or model.features_[:1]:
        pictures.append(picture(f"Shares of {feature} by type", plot_type_shares, model, X, feature))
        pictures.append(picture(f"Sequences of {feature} by type", plot_type_sequences, model, X, feature))
    return Section(
        "The types over time",
        "Each sequence is put with its most probable type. The first picture has the share of them in each "
        "state, and the second the sequences themselves, one bar each. White is past a sequence's end.",
        pictures,
    )


def _differences(model: CTBNMixture) -> Section:
    fitted = model.fitted_
    label = pl.col(fitted.label)
    contrasts = fitted.contrasts().filter(
        pl.int_range(pl.len()).over(label) < _MOST_JUMPS, label < MOST_TYPES
    )
    # Stray probability gives a type a trace of jumps that none of its members makes.
    contrasts = contrasts.with_columns(pl.col("jumps", "rate", "ratio") * (pl.col("jumps") >= _TRACE))
    rows = [
        [str(cluster), *map(text.short, (feature, source, target)), *(text.number(n) for n in numbers)]
        for cluster, feature, source, target, *numbers in contrasts.iter_rows()
    ]
    header = ["type", "feature", "from", "to", "jumps", "expected", f"rate per {time_unit(fitted)}", "ratio"]
    changing = [name for name in fitted.driven if name in contrasts["feature"]]
    return Section(
        "What tells the types apart",
        "Each type's rates, and its most telling jumps beside the number expected at the rates of all types "
        "together. A sequence counts in each type by its probability, so counts need not be whole.",
        [
            picture(f"Rates of {name} by type", plot_rates, model, name, by=fitted.label)
            for name in changing[:_MOST_FEATURES]
        ],
        [HtmlTable("The most telling jumps", header, rows, keys=4)] if rows else [],
    )


def _typical(model: CTBNMixture, X: SequenceData) -> Section:
    typical = model.fitted_.typical(X, 3, model.n_jobs).rows()
    rows = [[str(cluster), text.short(name), text.percent(chance)] for cluster, name, _, chance, _ in typical]
    firsts = np.unique([cluster for cluster, *_ in typical], return_index=True)[1][:_MOST_TIMELINES]
    return Section(
        "Typical sequences",
        "The members that are nearest to each type's mean. Under each is the belief in its type so far.",
        [
            picture(f"A typical sequence of type {typical[row][0]}", plot_timeline, model, X, typical[row][2])
            for row in firsts
        ],
        [
            HtmlTable(
                "The most typical members",
                ["type", "sequence", "probability"],
                rows[: 3 * MOST_TYPES],
                keys=2,
            )
        ],
    )


def _number(model: CTBNMixture) -> Section:
    return Section(
        "How many types",
        "BIC weighs the fit against the number of rates. A clear low point speaks for that many types.",
        [picture("BIC by the number of types", plot_bic, model)] if len(model.bic_by_k_) > 1 else [],
    )
