"""The report of a mixture. The public sections also serve a model of regimes, in its own word."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.colors import Normalize

from bayesdial.directional.data.levels import as_series
from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.errors import DataError
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.mixtures.clusters import model_values, plot_pair, plot_rose
from bayesdial.report.mixtures.diagram import mixture_diagram
from bayesdial.report.mixtures.dials import Dial
from bayesdial.report.mixtures.findings import MOST_CLUSTERS, cautions, findings, summary
from bayesdial.report.mixtures.selection import plot_bic, plot_divergences
from bayesdial.report.mixtures.trust import comparison_section, stability_section
from bayesdial.report.mixtures.wind_rose import WindRose, count_winds, draw_wind_rose
from bayesdial.report.page.blocks import (
    Chapter,
    Details,
    HtmlTable,
    Overview,
    ReportInputs,
    Section,
    facts_table,
    graph_view,
    picture,
    shades,
)
from bayesdial.report.style import text

_MOST_ROWS, _MOST_ROSES, _MOST_COLUMNS, _NOTEBOOK_COLUMNS = 50_000, 6, 60, 12
_KINDS = {
    "gaussian": "A number. In each {noun} it is Gaussian, with a mean that is linear in its parents.",
    "mardia-sutton": "A number. In each {noun} it is Gaussian, with a mean that is linear in its parents, "
    "which angles enter through their cosine and sine.",
    "positive": "A number that is never negative. In each {noun} it is gamma, and the logarithm of its mean "
    "is linear in its parents. A mass is the probability of exactly 0.",
    "bounded": "A number between two bounds. In each {noun} its logit is Gaussian, with a mean that is "
    "linear in its parents. A mass is the probability of being exactly at a bound.",
    "category": "A category. In each {noun} its levels have probabilities, given the levels of its parents.",
    "von-mises": "An angle. In each {noun} it is von Mises, with a mean direction and a concentration.",
    "projected-normal": "An angle. In each {noun} it is the direction of a normal point in the plane, "
    "whose mean (mean_cos, mean_sin) is linear in its parents.",
}


def mixture_overview(mixture: DirectionalMixture, diagram: Diagram) -> Overview:
    table = notebook_table(mixture, diagram)
    return Overview(summary(mixture, diagram), findings(mixture, diagram), cautions(mixture), table)


def notebook_table(mixture: DirectionalMixture, diagram: Diagram) -> HtmlTable:
    return _profile_table(mixture, list(diagram.kinds)[:_NOTEBOOK_COLUMNS])


def mixture_chapter(mixture: DirectionalMixture, inputs: ReportInputs) -> Chapter:
    if any(given is not None for given in (inputs.y, inputs.held_out, inputs.evaluation, inputs.strength)):
        raise DataError("y, held_out, evaluation and strength are for sequence models. Leave them out.")
    diagram, names = mixture_diagram(mixture), list(mixture.parents_)
    rows, facts = None, _facts(mixture)
    if inputs.data is not None:
        rows = mixture.fitted_.encoding.frame(model_values(mixture, inputs.data))
        about = {"source": inputs.source, "rows": f"{rows.height:,}"}
        if rows.height > _MOST_ROWS:
            rows = rows.sample(_MOST_ROWS, seed=0)
            about["plotted"] = f"a sample of {_MOST_ROWS:,}"
        facts.append(facts_table("Data in this report", about))
    parameters = mixture.fitted_.parameters().filter(pl.col("cluster") < MOST_CLUSTERS)
    spines = [_spines(mixture), _real_spines(mixture, inputs.data)]
    sections = [
        profile_section(mixture),
        rose_section(mixture, rows),
        wind_rose_section(mixture, rows),
        _pairs(mixture, rows, mixture.fitted_.ranked_columns),
        _choice(mixture),
        stability_section(inputs.stability, mixture.n_clusters_),
        comparison_section(inputs.comparison, mixture.n_clusters_),
    ]
    columns = text.listed(names) if len(names) <= 5 else f"{len(names):,} columns"
    return Chapter(
        f"{text.counted(mixture.n_clusters_, 'cluster')} in {columns}",
        summary(mixture, diagram),
        findings(mixture, diagram),
        cautions(mixture),
        graph_view(diagram, partial(node_details, mixture, parameters)),
        [section for section in sections if section.pictures or section.tables],
        facts,
        tuple(section for section in spines if section.pictures or section.tables),
    )


def _profile_table(
    mixture: DirectionalMixture, names: list[str], distances: np.ndarray | None = None
) -> HtmlTable:
    """These columns' means and spreads in each cluster, shaded by `distances` [cluster, column]."""
    fitted, clusters = mixture.fitted_, range(min(mixture.n_clusters_, MOST_CLUSTERS))
    nodes, rows = [fitted.encoding.names.index(name) for name in names], []
    for node in nodes:
        column, means, spreads = fitted.encoding.columns[node], fitted.means[:, node], fitted.spreads[:, node]
        if column.levels:
            commonest = as_series(column, means)
            cells = [f"{text.short(str(commonest[k]))} ({1 - spreads[k]:.0%})" for k in clusters]
            rows.append([text.short(column.name), *cells])
            continue
        decimals = 1 - int(np.floor(np.log10(np.median(spreads) or 1)))  # two digits of a usual spread
        form = f"z,.{max(decimals, 0)}f" if abs(decimals) < 7 else ".4g"
        dial = Dial.of(column) if column.period in (24, 180, 360) else None
        cells = [
            f"{dial.written(means[k]) if dial else format(means[k], form)} ± {spreads[k]:{form}}"
            for k in clusters
        ]
        rows.append([text.short(column.name), *cells])
    caption = "Mean ± standard deviation"
    if mixture.periods_:
        caption += ", circular for angles"
    if any(fitted.encoding.columns[node].levels for node in nodes):
        caption += "; a category's commonest level and its share"
    n_columns = len(fitted.encoding.names)
    return HtmlTable(
        caption,
        ["column", *(f"{fitted.noun} {k} ({mixture.weights_[k]:.0%})" for k in clusters)],
        rows,
        shades=None if distances is None else shades(distances.T[nodes], Normalize(0, 1.5)),
        note=f"Shown: {len(names)} of {n_columns:,} columns." if len(names) < n_columns else "",
    )


def profile_section(mixture: DirectionalMixture) -> Section:
    fitted = mixture.fitted_
    introduction = f"The columns that differ most between {fitted.noun}s come first. "
    introduction += "A darker cell is further from the overall mean."
    table = _profile_table(mixture, fitted.ranked_columns[:_MOST_COLUMNS], fitted.departures)
    tables = [own for own in (table, _mass_table(mixture)) if own.rows]
    return Section(f"The {fitted.noun}s", introduction if mixture.n_clusters_ > 1 else "", tables=tables)


def _mass_table(mixture: DirectionalMixture) -> HtmlTable:
    """How often each cluster has calms, dry hours and the like, which a mean hides."""
    rows = [
        [f"{text.short(name)} = {mass:g}", *(f"{share:.1%}" for share in shares[:MOST_CLUSTERS])]
        for name, masses in mixture.fitted_.masses.items()
        if name in mixture.cluster_on_  # any other column has one mass for all clusters
        for mass, shares in masses.items()
    ]
    header = [
        "value",
        *(f"{mixture.fitted_.noun} {k}" for k in range(min(mixture.n_clusters_, MOST_CLUSTERS))),
    ]
    note = f"Shown: {_MOST_COLUMNS} of {len(rows):,} values." if len(rows) > _MOST_COLUMNS else ""
    return HtmlTable("The share of rows at exactly these values", header, rows[:_MOST_COLUMNS], note=note)


def rose_section(mixture: DirectionalMixture, rows: pl.DataFrame | None) -> Section:
    noun = mixture.fitted_.noun
    angles = [name for name in mixture.fitted_.ranked_columns if name in mixture.periods_]
    introduction = f"The fitted density and each {noun}'s part of it"
    if rows is not None:
        introduction += ", over the data"
    introduction += ". Area is probability."
    if len(angles) > _MOST_ROSES:
        introduction += f" These {_MOST_ROSES} of {len(angles)} angles differ most between {noun}s."
    roses = [picture(f"Rose of {name}", plot_rose, mixture, name, rows) for name in angles[:_MOST_ROSES]]
    return Section("Angles", introduction, roses)


def wind_rose_section(mixture: DirectionalMixture, rows: pl.DataFrame | None) -> Section:
    """For each direction that `calm` pairs with a speed, the data's rose beside the model's."""
    pictures = []
    for column in mixture.fitted_.encoding.columns:
        if column.calm is None:
            continue
        roses: list[WindRose] = []
        for data in (rows, None) if rows is not None else (None,):
            with suppress(DataError):  # These rows have no wind to draw.
                bands = roses[0].limits if roses else None
                roses.append(count_winds(mixture, column.name, column.calm, data, bands))
        longest = max((rose.petals.max() for rose in roses), default=0)
        pictures += [picture(f"Wind rose of {rose.title}", draw_wind_rose, rose, longest) for rose in roses]
    return Section("Wind roses", "The share of rows from each direction, by speed.", pictures)


def _pairs(mixture: DirectionalMixture, rows: pl.DataFrame | None, telling: list[str]) -> Section:
    if len(mixture.cluster_on_) > 1:
        telling = [name for name in telling if name in mixture.cluster_on_]
    angles = [name for name in telling if name in mixture.periods_]
    numbers = [name for name in telling if name not in mixture.periods_]
    candidates = [angles[:1] + numbers[:1], angles[:2], numbers[:2], angles[:1] + numbers[1:2]]
    candidates += [numbers[:1] + numbers[2:3], numbers[1:3]]
    pairs = [
        pair for pair in candidates if len(pair) == 2 and (rows is None or rows[pair].drop_nulls().height)
    ]
    return Section(
        "Columns in pairs",
        "The columns that differ most between clusters. A numbered ring is a cluster's mean. Rounded values "
        "are spread over their step, and the two ends of an angle's axis are the same direction.",
        [picture(f"{y} against {x}", plot_pair, mixture, x, y, rows) for x, y in pairs[:3]],
    )


def _spines(mixture: DirectionalMixture) -> Section:
    from bayesdial.report.mixtures.meshes import plot_typical_spines

    try:
        pictures = [picture("Each cluster's typical spine", plot_typical_spines, mixture)]
    except DataError:
        pictures = []  # The columns are not those from which a spine can be rebuilt.
    return Section("Typical spines", "The spine that each cluster's mean features describe.", pictures)


def _real_spines(mixture: DirectionalMixture, data: Any) -> Section:
    from bayesdial.morphology.study import nearest_spines
    from bayesdial.report.mixtures.meshes import plot_nearest_spines

    title, introduction = (
        "Real spines",
        "The spines nearest to each cluster's centre, rebuilt from their features.",
    )
    if data is None:
        return Section(title, introduction)
    try:
        drawn = picture("The real spines nearest to each centre", plot_nearest_spines, mixture, data)
    except DataError:
        return Section(title, introduction)  # The columns are not those from which a spine can be rebuilt.
    rows = [
        [str(cluster), file or f"row {row + 1}", f"{distance:.2f}"]
        for cluster, row, file, distance in nearest_spines(mixture, data).rows()
    ]
    table = HtmlTable(
        "Distance in the cluster's standard deviations", ["cluster", "spine", "distance"], rows, keys=2
    )
    return Section(title, introduction, [drawn], [table])


def _choice(mixture: DirectionalMixture) -> Section:
    pictures, introduction = [], ""
    if len(mixture.bic_by_k_) > 1:
        pictures.append(picture("BIC by number of clusters", plot_bic, mixture))
        introduction += "BIC weighs the fit to the training rows against the number of parameters. "
    if mixture.fitted_.scores:
        chooser = "ICL" if mixture.fitted_.criterion == "icl" else "The score on held-out rows"
        introduction += f"{chooser}, not BIC, chose this model's number of clusters. "
    if mixture.n_clusters_ > 1:
        introduction += "A small divergence means that two clusters are alike."
    if 1 < mixture.n_clusters_ <= MOST_CLUSTERS:
        pictures.append(picture("Divergences between clusters", plot_divergences, mixture))
    return Section("Number and separation of the clusters", introduction, pictures)


def node_details(mixture: DirectionalMixture, parameters: pl.DataFrame, name: str, cells: int) -> Details:
    noun, by_cluster = mixture.fitted_.noun, parameters.filter(column=name).partition_by("cluster")
    values = np.column_stack([own["value"] for own in by_cluster])
    most_rows = max(cells // (len(by_cluster) + 2), 2)
    keys = by_cluster[0]["parameter", "term"].fill_null("").rows()[:most_rows]
    note = ""
    if len(keys) < len(values):
        note = f"Shown: {len(keys)} of {len(values)} rows. bayesdial export gives them all."
    table = HtmlTable(
        f"Parameters in each {noun}",
        ["parameter", "term", *(f"{noun} {k}" for k in range(len(by_cluster)))],
        [[*map(text.short, key), *map(text.number, row)] for key, row in zip(keys, values, strict=False)],
        keys=2,
        note=note,
    )
    extent = f" Its period is {text.number(mixture.periods_[name], 4)}." if name in mixture.periods_ else ""
    kind, column = (
        mixture.node_kinds_[name],
        mixture.fitted_.encoding.columns[list(mixture.parents_).index(name)],
    )
    if column.bounds:
        extent = f" It is {column.range_in_words}."
    about = _KINDS[kind].format(noun=noun) if kind in _KINDS else f"A node of the kind {kind}."
    return Details(about + extent, [table])


def _facts(mixture: DirectionalMixture) -> list[HtmlTable]:
    settings = mixture.get_params(deep=False) | {"n_jobs": None}
    settings["n_clusters"] = mixture.fitted_.sizes_tried
    if mixture.structure:
        settings["structure"] = "given"
    return [facts_table("Settings", settings), facts_table("Training", training_facts(mixture))]


def training_facts(mixture: DirectionalMixture) -> dict[str, object]:
    training = mixture.fitted_.training
    return {
        "rows": f"{training.n_rows:,}",
        "rows with a gap": f"{training.n_incomplete:,}",
        "family": mixture.family_,
        "parameters": f"{mixture.n_parameters_:,}",
        "training log-likelihood a row": f"{training.log_likelihood / training.n_rows:.3f}",
        "BIC": f"{mixture.bic_by_k_[mixture.n_clusters_]:,.1f}",
        "EM iterations": training.n_iter,
    }
