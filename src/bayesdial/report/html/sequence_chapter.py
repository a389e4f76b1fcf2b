"""The report of a sequence model."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.colors import Normalize

from bayesdial.errors import DataError, warn
from bayesdial.evaluation.comparison import Evaluation
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.html import sequence_findings
from bayesdial.report.html.blocks import (
    Chapter,
    Details,
    HtmlTable,
    Section,
    facts_table,
    graph_view,
    picture,
    shades,
)
from bayesdial.report.html.performance import Performance
from bayesdial.report.sequences.explanation import plot_explanation
from bayesdial.report.sequences.rates import (
    RateGrid,
    commonest,
    commonest_rates,
    parent_states,
    plot_rates,
    time_unit,
)
from bayesdial.report.sequences.results import check_evaluation
from bayesdial.report.sequences.timeline import plot_timeline
from bayesdial.report.style import text
from bayesdial.report.style.heat_map import log_scale
from bayesdial.sequences.data.container import SequenceData
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.estimators.classifier import CTBNClassifier
from bayesdial.sequences.inference.reliance import mean_support, sample_of
from bayesdial.sequences.model.network import label_parents
from bayesdial.sequences.states.labels import label_frame

_MOST_ROWS, _MOST_COLUMNS, _MOST_FEATURES, _MOST_HEAT_MAPS = 48, 12, 20, 6


def sequence_chapter(
    model: SequenceModel,
    data: Any = None,
    y: Any = None,
    *,
    held_out: bool | None = None,
    evaluation: Evaluation | None = None,
    strength: pl.DataFrame | None = None,
    source: str | None = None,
) -> Chapter:
    """The arguments are those of `write_report`."""
    diagram = Diagram.of(model, strength)
    if data is not None and not hasattr(data, "parts") and y is None:
        data, y = read_labelled(model, lambda labels: model.read(data, labels=labels))
    X = None if data is None else model._data(data)
    labels = (
        label_frame(y, len(X), diagram.labels) if X is not None and y is not None and diagram.labels else None
    )
    sections, support = [], None
    if isinstance(model, CTBNClassifier) and X is not None:
        sample = sample_of(X)
        support = mean_support(model, sample)
        sections.append(_reliance(model, support, len(sample)))
    sections.append(_rates(model, diagram))
    findings = sequence_findings.findings(model, diagram, support)
    cautions = sequence_findings.cautions(model, diagram)
    if evaluation is not None:
        check_evaluation(evaluation)
        if set(evaluation.truth.columns) != set(diagram.labels):
            raise DataError(
                f"The evaluation is of the labels {', '.join(evaluation.truth.columns)}, and the model has "
                f"{', '.join(diagram.labels) or 'none'}. Give an evaluation of the same labels."
            )
    if isinstance(model, CTBNClassifier):
        results = [Performance.evaluated(model, evaluation)] if evaluation is not None else []
        if X is not None and labels is not None and (held_out or not results):
            results.append(Performance.measured(model, X, labels, held_out))
        findings += [result.finding for result in results]
        sections += [result.section for result in results]
        cautions += ["Accuracy was not measured: that takes sequences with known labels."] * (not results)
    if X is not None:
        sections.append(_example(model, X, labels, held_out))
    return Chapter(
        f"Predicting {text.listed(diagram.labels, 4)}"
        if diagram.labels
        else "How the features change together",
        sequence_findings.summary(model, diagram),
        findings,
        cautions,
        graph_view(diagram, partial(_details, model)),
        [section for section in sections if section.pictures or section.tables],
        _facts(model, X, source),
    )


def read_labelled(model: SequenceModel, read: Callable[[list[str] | None], Any]) -> Any:
    """Call `read` with the model's labels or, if the data does not hold them, without."""
    labels = getattr(model, "labels_", None)
    try:
        return read(labels)
    except DataError as error:
        if labels is None:
            raise
        unlabelled = read(None)
        warn(f"The report has no accuracy, because the labels could not be read: {error}")
        return unlabelled


def _reliance(model: CTBNClassifier, support: np.ndarray, count: int) -> Section:
    support = support[:, :_MOST_COLUMNS]
    relative = support / np.maximum(support.max(0), 1e-300)
    used = np.flatnonzero(support.any(1))
    nodes = used[np.argsort(-relative[used].max(1), kind="stable")][:_MOST_FEATURES]
    table = HtmlTable(
        "Mean log-odds for the predicted class",
        ["feature", *map(text.short, model.labels_[:_MOST_COLUMNS])],
        [[text.short(model.features_[n]), *(f"{v:z.2f}" if v else "–" for v in support[n])] for n in nodes],
        shades=shades(relative[nodes], Normalize(0, 1)),
        note=f"Shown: {len(nodes)} of the {len(used):,} features that count." * (len(nodes) < len(used)),
    )
    introduction = (
        "The evidence that each feature gives for a label's predicted class against the runner-up, "
        f"averaged over {text.counted(count, 'sequence')}. It describes the model, right or wrong. Features "
        "that carry the same information share the credit."
    )
    return Section("What the predictions rest on", introduction, tables=[table] * bool(len(nodes)))


def _rates(model: SequenceModel, diagram: Diagram) -> Section:
    """Each label's strongest arc to a feature and, if those are few, the next strongest arcs."""
    changing = {name for node, name in enumerate(model.features_) if _changes(model, node)}
    arcs = sorted((a for a in diagram.arcs if a.child in changing), key=lambda arc: arc.subgraph != "bridge")
    firsts = {arc.parent: arc for arc in reversed(arcs) if arc.subgraph == "bridge"}
    chosen = list(dict.fromkeys([*(arc for arc in arcs if firsts.get(arc.parent) == arc), *arcs]))
    pictures = [
        picture(f"Rates of {arc.child} by {arc.parent}", plot_rates, model, arc.child, by=arc.parent)
        for arc in chosen[: min(max(len(firsts), 4), _MOST_HEAT_MAPS)]
    ]
    return Section(
        "Rates of change",
        "How fast a feature jumps from one state to another under each state of one parent, averaged over "
        "its other parents. A grey cell was never seen in training.",
        pictures,
    )


def _changes(model: SequenceModel, node: int) -> bool:
    return bool((model._counts.moves[node].jumps if model._counts else model.network_.rates[node]).any())


def _example(model: SequenceModel, X: SequenceData, y: pl.DataFrame | None, held_out: bool | None) -> Section:
    """A sequence of middling length, chosen with no regard to how well it is predicted."""
    index = int(np.argsort(X.lengths, kind="stable")[len(X) // 2])
    pictures = [picture("A sequence over time", plot_timeline, model, X, index)]
    introduction = "A sequence of median length."
    if isinstance(model, CTBNClassifier):
        pictures.append(picture("Why it gets its labels", plot_explanation, model.explain(X, index)))
        introduction += " The belief at each time uses only what came before."
        introduction += " The bars say why the best labels beat the runner-up."
        if y is not None:
            truth = [f"{name} = {value}" for name, value in y.row(index, named=True).items()]
            introduction += f" In truth, {text.listed(truth, 12)}."
        introduction += {
            True: "",
            False: " The model learned from it.",
            None: " The model may have learned from it.",
        }[held_out]
    return Section("One sequence", introduction, pictures)


def _details(model: SequenceModel, name: str, cells: int) -> Details:
    schema = model.network_.schema
    node = schema.names.index(name)
    variable, is_label = schema.variables[node], node in schema.label_nodes
    kind = "sector" if variable.period else "bin" if variable.is_cut else "value" if is_label else "state"
    description = (
        f"A {'label' if is_label else 'feature'} with {text.counted(variable.size, kind)}: "
        f"{text.listed([f'“{text.short(state)}”' for state in variable.states], 5)}."
    )
    if is_label:
        return Details(description, [_probabilities(model, node, "Probability of each value", cells)])
    tables = [_rate_table(model, name, 2 * cells // 3)]
    if model.initial_state:
        tables.append(_probabilities(model, node, "Probability of each first state", cells // 3))
    return Details(description, [table for table in tables if table.rows])


def _most_rows(cells: int, n_parents: int) -> int:
    return int(np.clip(cells // (_MOST_COLUMNS + n_parents), 2, _MOST_ROWS))


def _rate_table(model: SequenceModel, name: str, cells: int) -> HtmlTable:
    network = model.network_
    most_rows = _most_rows(cells, len(network.graph[network.schema.names.index(name)]))
    grid = RateGrid.of(model, name, None, most_rows, _MOST_COLUMNS)
    if (
        model._counts
        and grid.omitted
        and grid.rates.size
        and (np.isnan(grid.rates).mean() > 0.2 or len(grid.cases) == most_rows)
    ):
        listed = commonest_rates(model, name, min(max(cells // (4 + 2 * len(grid.parents)), 2), _MOST_ROWS))
        rates = network.rates[model.features_.index(name)]
        return HtmlTable(
            "The commonest jumps",
            ["from", "to", "when", f"rate per {time_unit(model)}", "times seen"],
            [
                [a, b, when or "always", text.number(rate, 2), f"{seen:,}"]
                for a, b, when, rate, seen in listed
            ],
            3,
            note=f"Shown: {len(listed)} of {rates.size - rates[..., 0].size:,} rates.",
            wraps=True,
        )
    notes = [f"Shown: {grid.omitted}. bayesdial export gives all rates."] * bool(grid.omitted)
    notes += ["A dash: training never saw that state with those parents' states."] * bool(
        np.isnan(grid.rates).any()
    )
    return HtmlTable(
        f"Jumps per {time_unit(model)}",
        [*map(text.short, grid.parents), *(f"{text.short(a)} → {text.short(b)}" for a, b in grid.jumps)],
        [
            [*map(text.short, case), *("–" if np.isnan(rate) else text.number(rate, 2) for rate in row)]
            for case, row in zip(grid.cases, grid.rates, strict=True)
            if len(row)
        ],
        len(grid.parents),
        shades(grid.rates, log_scale(grid.rates)),
        " ".join(notes),
    )


def _probabilities(model: SequenceModel, node: int, caption: str, cells: int) -> HtmlTable:
    network, schema = model.network_, model.network_.schema
    parents, table = sorted(label_parents(schema, network.graph[node])), network.tables[node]
    seen = model._counts.firsts[node] if model._counts else table
    rows = commonest(seen.sum(1) + 1, _most_rows(cells, len(parents)))
    columns = commonest(seen.sum(0) + 1, _MOST_COLUMNS)
    shown, states = table[np.ix_(rows, columns)], schema.variables[node].states
    return HtmlTable(
        caption,
        [text.short(name) for name in (*(schema.names[p] for p in parents), *(states[c] for c in columns))],
        [
            [*map(text.short, case), *(f"{chance:.3f}" for chance in chances)]
            for case, chances in zip(parent_states(schema, parents, rows), shown, strict=True)
        ],
        len(parents),
        shades(shown, Normalize(0, 1)),
        f"Shown: the commonest {shown.size:,} of {table.size:,} cells." * (shown.size < table.size),
    )


def _facts(model: SequenceModel, X: SequenceData | None, source: str | None) -> list[HtmlTable]:
    settings = model.get_params(deep=False) | {"n_jobs": None}
    if not isinstance(settings["structure"], str | None):
        settings["structure"] = "given"
    training = {
        "sequences": f"{model.n_sequences_:,}",
        "features": model.features_,
        "unit of time": model.time_unit_,
        "independence tests": f"{model.n_tests_:,}",
        "families counted": f"{model.n_families_:,}",
        **{f"read with {key}": value for key, value in model.reading_.items() if key != "features"},
    }
    tables = [facts_table("Settings", settings), facts_table("Training", training)]
    if X is not None:
        sizes = {"source": source, "sequences": f"{len(X):,}", "rows": f"{X.lengths.sum():,}"}
        tables.append(facts_table("Data in this report", sizes))
    return tables
