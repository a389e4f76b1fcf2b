"""The report of a model of regimes. What it shares with a mixture's comes from there."""

from functools import partial

import numpy as np
import polars as pl
from matplotlib.colors import Normalize

from bayesdial.directional.estimators.regime_model import RegimeModel
from bayesdial.directional.model.posterior import CLEAR_MEMBERSHIP
from bayesdial.directional.regimes.fitted import ReadTracks
from bayesdial.errors import DataError
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.mixtures import chapter as mixtures
from bayesdial.report.mixtures.diagram import mixture_diagram
from bayesdial.report.mixtures.findings import cluster_findings, network_findings
from bayesdial.report.mixtures.selection import plot_bic
from bayesdial.report.page.blocks import (
    Chapter,
    Finding,
    HtmlTable,
    Overview,
    ReportInputs,
    Section,
    facts_table,
    graph_view,
    picture,
    shades,
)
from bayesdial.report.regimes.jumps import plot_regime_jumps
from bayesdial.report.regimes.signals import plot_regimes
from bayesdial.report.style import text

_MOST_TRACKS, _MOST_ROWS = 4, 50_000


def regime_diagram(model: RegimeModel, strength: pl.DataFrame | None = None) -> Diagram:
    return mixture_diagram(model.mixture_, strength)


def regime_overview(model: RegimeModel, diagram: Diagram) -> Overview:
    table = mixtures.notebook_table(model.mixture_, diagram)
    return Overview(_summary(model, diagram), _findings(model, diagram), _cautions(model), table)


def regime_chapter(model: RegimeModel, inputs: ReportInputs) -> Chapter:
    if any(given is not None for given in (inputs.y, inputs.held_out, inputs.evaluation, inputs.strength)):
        raise DataError("y, held_out, evaluation and strength are for sequence models. Leave them out.")
    fitted, mixture, diagram = model.fitted_, model.mixture_, regime_diagram(model)
    read, rows, facts = None, None, _facts(model)
    if inputs.data is not None:
        read = fitted.read(inputs.data)
        rows = fitted.mixture.encoding.frame(read.values)
        about = {
            "source": inputs.source,
            "rows": f"{rows.height:,}",
            "tracks": f"{read.tracks.timeline.n_tracks:,}",
            "log-likelihood a row": f"{fitted.score_samples(read).mean():.3f}",
        }
        rows = rows.sample(min(rows.height, _MOST_ROWS), seed=0)
        facts.append(facts_table("Data in this report", about))
    sections = [
        _over_time(model, read),
        mixtures.profile_section(mixture),
        _jumps(model),
        mixtures.rose_section(mixture, rows),
        mixtures.wind_rose_section(mixture, rows),
        _choice(model),
    ]
    names = list(model.parents_)
    columns = text.listed(names) if len(names) <= 5 else f"{len(names):,} columns"
    return Chapter(
        f"{text.counted(model.n_regimes_, 'regime')} in {columns}",
        _summary(model, diagram),
        _findings(model, diagram),
        _cautions(model),
        graph_view(diagram, partial(mixtures.node_details, mixture, mixture.fitted_.parameters())),
        [section for section in sections if section.pictures or section.tables],
        facts,
    )


def _summary(model: RegimeModel, diagram: Diagram) -> str:
    fitted = model.fitted_
    return (
        f"A hidden chain of {text.counted(model.n_regimes_, 'regime')} over "
        f"{text.counted(model.n_features_in_, 'column')}, with {text.counted(len(diagram.arcs), 'arc')}, "
        f"learned from {fitted.mixture.training.n_rows:,} rows in {text.counted(fitted.n_tracks, 'track')}."
    )


def _findings(model: RegimeModel, diagram: Diagram) -> list[Finding]:
    fitted, mixture = model.fitted_, model.mixture_
    marked, within = cluster_findings(mixture), network_findings(mixture, diagram)
    if model.n_regimes_ == 1:
        return [*marked, *within]
    found = [
        Finding(lead, f"{marks} It lasts {text.number(stay)} {fitted.time_unit_in_words()} on average.")
        for (lead, marks), stay in zip(marked, fitted.mean_stays, strict=False)
    ]
    clear = (
        f"{fitted.mixture.training.clear_share:.0%} of the training rows are in one regime with probability "
        f"{CLEAR_MEMBERSHIP} or more, given their whole track."
    )
    return [*found, Finding("Separation.", clear), *within]


def _cautions(model: RegimeModel) -> list[str]:
    given = [] if model.structure is None else ["The graph was given, not learned."]
    always = (
        "Rows are taken as independent within a regime. A signal that drifts smoothly is therefore cut into "
        "bands, which need not be natural kinds. An arc proves no cause."
    )
    return [*model.fitted_.remarks, *given, always]


def _over_time(model: RegimeModel, read: ReadTracks | None) -> Section:
    ids = []
    if read is not None:
        groups = read.tracks.groups
        ids = groups.ids.filter(np.diff(groups.offsets) > 1).to_list()
    introduction = "The shade is the most probable path of regimes."
    if len(ids) > _MOST_TRACKS:
        introduction += f" These are the first {_MOST_TRACKS} of {len(ids):,} tracks with several rows."
    pictures = [
        picture(f"Regimes of track {own}", plot_regimes, model, read, own) for own in ids[:_MOST_TRACKS]
    ]
    return Section("Regimes over time", introduction, pictures)


def _jumps(model: RegimeModel) -> Section:
    title, fitted, size = "Stays and jumps", model.fitted_, model.n_regimes_
    if size == 1:
        return Section(title, "")
    shares = np.where(np.eye(size, dtype=bool), np.nan, model.rates_ * fitted.mean_stays[:, None])
    rows = [
        [
            f"regime {regime}",
            text.number(stay),
            *("" if np.isnan(own) else f"{own:.0%}" for own in shares[regime]),
        ]
        for regime, stay in enumerate(fitted.mean_stays)
    ]
    table = HtmlTable(
        f"The mean stay in {fitted.time_unit_in_words()}, and which regime comes next",
        ["from", "stay", *(f"to {regime}" for regime in range(size))],
        rows,
        keys=2,
        shades=shades(shares, Normalize(0, 1)),
    )
    introduction = "A rate is the number of jumps to expect in one unit of time spent in a regime."
    return Section(title, introduction, [picture("Jumps between regimes", plot_regime_jumps, model)], [table])


def _choice(model: RegimeModel) -> Section:
    introduction = "BIC weighs the fit to the training rows against the number of parameters."
    if model.fitted_.mixture.scores:
        chooser = "ICL" if model.fitted_.mixture.criterion == "icl" else "The score on held-out rows"
        introduction += f" {chooser}, not BIC, chose this model's number of regimes."
    pictures = [picture("BIC by number of regimes", plot_bic, model)] if len(model.bic_by_k_) > 1 else []
    return Section("Number of regimes", introduction, pictures)


def _facts(model: RegimeModel) -> list[HtmlTable]:
    fitted = model.fitted_
    settings = model.get_params(deep=False) | {"n_jobs": None, "n_regimes": fitted.mixture.sizes_tried}
    if model.structure:
        settings["structure"] = "given"
    facts = {
        "tracks": f"{fitted.n_tracks:,}",
        "typical step": f"{text.number(fitted.typical_step)} ({fitted.time_unit_in_words()})",
        **mixtures.training_facts(model.mixture_),
        "parameters": f"{model.n_parameters_:,}",
    }
    return [facts_table("Settings", settings), facts_table("Training", facts)]
