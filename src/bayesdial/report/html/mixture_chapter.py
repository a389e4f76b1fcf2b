"""The report of a mixture."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from matplotlib.colors import Normalize

from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.errors import DataError
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.html import mixture_findings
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
from bayesdial.report.mixtures.clusters import model_values, plot_pair, plot_rose
from bayesdial.report.mixtures.dials import Dial
from bayesdial.report.mixtures.selection import plot_bic, plot_divergences
from bayesdial.report.style import text

_MOST_ROWS, _MOST_ROSES, _MOST_COLUMNS = 50_000, 6, 60
_KINDS = {
    "gaussian": "A number. In each cluster it is Gaussian, with a mean that is linear in its parents.",
    "mardia-sutton": "A number. In each cluster it is Gaussian, with a mean that is linear in its parents, "
    "which angles enter through their cosine and sine.",
    "von-mises": "An angle. In each cluster it is von Mises, with a mean direction and a concentration.",
    "projected-normal": "An angle. In each cluster it is the direction of a normal point in the plane, "
    "whose mean (mean_cos, mean_sin) is linear in its parents.",
}


def mixture_chapter(mixture: DirectionalMixture, data: Any = None, *, source: str | None = None) -> Chapter:
    """The arguments are those of `write_report`."""
    diagram, names = Diagram.of(mixture), list(mixture.parents_)
    rows, facts = None, _facts(mixture)
    if data is not None:
        values = model_values(mixture, data)
        rows = pl.DataFrame(values, names, orient="row", nan_to_null=True)
        rows = rows.sample(_MOST_ROWS, seed=0) if len(values) > _MOST_ROWS else rows
        sampled = f"a sample of {_MOST_ROWS:,}" if len(values) > _MOST_ROWS else None
        facts.append(
            facts_table(
                "Data in this report", {"source": source, "rows": f"{len(values):,}", "plotted": sampled}
            )
        )
    distances = mixture_findings.departures(mixture)
    telling = [names[node] for node in np.argsort(-mixture.weights_ @ distances**2, kind="stable")]
    parameters = mixture.parameters().filter(pl.col("cluster") < mixture_findings.MOST_CLUSTERS)
    sections = [
        _profiles(mixture, distances, telling),
        _roses(mixture, rows, telling),
        _pairs(mixture, rows, telling),
        _spines(mixture),
        _choice(mixture),
    ]
    columns = text.listed(names) if len(names) <= 5 else f"{len(names):,} columns"
    return Chapter(
        f"{text.counted(mixture.n_clusters_, 'cluster')} in {columns}",
        mixture_findings.summary(mixture, diagram),
        mixture_findings.findings(mixture, diagram),
        mixture_findings.cautions(mixture),
        graph_view(diagram, partial(_details, mixture, parameters)),
        [section for section in sections if section.pictures or section.tables],
        facts,
    )


def profile_table(
    mixture: DirectionalMixture, names: list[str], distances: np.ndarray | None = None
) -> HtmlTable:
    """These columns' means and spreads in each cluster."""
    fitted, clusters = mixture.fitted_, range(min(mixture.n_clusters_, mixture_findings.MOST_CLUSTERS))
    nodes, rows = [fitted.encoding.names.index(name) for name in names], []
    for node in nodes:
        column, means, spreads = fitted.encoding.columns[node], fitted.means[:, node], fitted.spreads[:, node]
        decimals = 1 - int(np.floor(np.log10(np.median(spreads) or 1)))
        form = f"z,.{max(decimals, 0)}f" if abs(decimals) < 7 else ".4g"
        dial = Dial.of(column) if column.period in (24, 180, 360) else None
        cells = [
            f"{dial.written(means[k]) if dial else format(means[k], form)} ± {spreads[k]:{form}}"
            for k in clusters
        ]
        rows.append([text.short(column.name), *cells])
    return HtmlTable(
        "Mean ± standard deviation of the training rows" + ", circular for angles" * bool(mixture.periods_),
        ["column", *(f"cluster {k} ({mixture.weights_[k]:.0%})" for k in clusters)],
        rows,
        shades=None if distances is None else shades(distances.T[nodes], Normalize(0, 1.5)),
        note=f"Shown: {len(names)} of {mixture.n_features_in_:,} columns."
        * (len(names) < mixture.n_features_in_),
    )


def _profiles(mixture: DirectionalMixture, distances: np.ndarray, telling: list[str]) -> Section:
    introduction = "The columns that differ most between clusters come first. "
    introduction += "A darker cell is further from the overall mean."
    table = profile_table(mixture, telling[:_MOST_COLUMNS], distances)
    return Section("The clusters", introduction * (mixture.n_clusters_ > 1), tables=[table])


def _roses(mixture: DirectionalMixture, rows: pl.DataFrame | None, telling: list[str]) -> Section:
    angles = [name for name in telling if name in mixture.periods_]
    introduction = "The fitted density and each cluster's part of it" + ", over the data" * (rows is not None)
    introduction += ". Area is probability."
    introduction += f" These {_MOST_ROSES} of {len(angles)} angles differ most between clusters." * (
        len(angles) > _MOST_ROSES
    )
    roses = [picture(f"Rose of {name}", plot_rose, mixture, name, rows) for name in angles[:_MOST_ROSES]]
    return Section("Angles", introduction, roses)


def _pairs(mixture: DirectionalMixture, rows: pl.DataFrame | None, telling: list[str]) -> Section:
    angles = [name for name in telling if name in mixture.periods_]
    numbers = [name for name in telling if name not in mixture.periods_]
    candidates = [angles[:1] + numbers[:1], angles[:2], numbers[:2], angles[:1] + numbers[1:2]]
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


def _choice(mixture: DirectionalMixture) -> Section:
    pictures = [picture("BIC by number of clusters", plot_bic, mixture)] if len(mixture.bic_by_k_) > 1 else []
    if 1 < mixture.n_clusters_ <= mixture_findings.MOST_CLUSTERS:
        pictures.append(picture("Divergences between clusters", plot_divergences, mixture))
    introduction = "BIC weighs the fit to the training rows against the number of parameters. " * (
        len(mixture.bic_by_k_) > 1
    )
    introduction += "A small divergence means that two clusters are alike." * (mixture.n_clusters_ > 1)
    return Section("Number and separation of the clusters", introduction, pictures)


def _details(mixture: DirectionalMixture, parameters: pl.DataFrame, name: str, cells: int) -> Details:
    by_cluster = parameters.filter(column=name).partition_by("cluster")
    values = np.column_stack([own["value"] for own in by_cluster])
    keys = by_cluster[0]["parameter", "term"].fill_null("").rows()[: max(cells // (len(by_cluster) + 2), 2)]
    table = HtmlTable(
        "Parameters in each cluster",
        ["parameter", "term", *(f"cluster {k}" for k in range(len(by_cluster)))],
        [[*map(text.short, key), *map(text.number, row)] for key, row in zip(keys, values, strict=False)],
        2,
        note=f"Shown: {len(keys)} of {len(values)} rows. bayesdial export gives them all."
        * (len(keys) < len(values)),
    )
    period = f" Its period is {text.number(mixture.periods_[name], 4)}." if name in mixture.periods_ else ""
    return Details(_KINDS[mixture.node_kinds_[name]] + period, [table])


def _facts(mixture: DirectionalMixture) -> list[HtmlTable]:
    training, settings = mixture.fitted_.training, mixture.get_params(deep=False) | {"n_jobs": None}
    settings |= {"structure": mixture.structure and "given", "n_clusters": mixture.fitted_.sizes_tried}
    facts = {
        "rows": f"{training.n_rows:,}",
        "rows with a gap": f"{training.n_incomplete:,}",
        "family": mixture.family_,
        "parameters": f"{mixture.n_parameters_:,}",
        "training log-likelihood a row": f"{training.log_likelihood / training.n_rows:.3f}",
        "BIC": f"{mixture.bic_by_k_[mixture.n_clusters_]:,.1f}",
        "EM iterations": training.n_iter,
    }
    return [facts_table("Settings", settings), facts_table("Training", facts)]
