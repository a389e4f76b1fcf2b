"""The poster's two claims on simulated data."""

import polars as pl

from bayesdial.evaluation.experiments.analysis.findings import (
    Chart,
    Check,
    Claim,
    Findings,
    Panel,
    ResultTable,
    shown,
)
from bayesdial.evaluation.experiments.analysis.paired import SIGNIFICANTLY, TIME, mean, tested, values
from bayesdial.evaluation.experiments.designs import DEFAULT
from bayesdial.evaluation.experiments.directional_job import CLUSTERS, GAUSSIAN_ARCS, TRUE_ARCS

_COLUMNS = {
    "right_size": (f"chose {CLUSTERS} clusters", ".0%"),
    "ari": ("ARI", ".3f"),
    "ari_given_clusters": (f"ARI, given {CLUSTERS}", ".3f"),
    "log_likelihood": ("log-likelihood", ".3f"),
    "true_arcs": (f"true arcs, of {len(TRUE_ARCS)}", ".1f"),
    "false_arcs": ("false arcs", ".1f"),
    TIME: ("CPU seconds", ".2f"),
}


def analyse(rows: pl.DataFrame) -> Findings:
    rows = rows.with_columns(right_size=pl.col("clusters_found") == CLUSTERS)
    models = rows["learner"].unique(maintain_order=True).to_list()
    gaussian = [name for name in models if name.startswith("gaussian")]
    means = {name: {measure: mean(values(rows, name, measure)) for measure in _COLUMNS} for name in models}

    def clusters(statement: str, family: str) -> Claim:
        checks = [check for rival in gaussian for check in tested(rows, family, rival, ["ari"])]
        return Claim(statement, SIGNIFICANTLY, checks)

    def arcs(statement: str, family: str, measure: str, total: int) -> Claim:
        found, false = mean(values(rows, family, measure)) / total, means[family]["false_arcs"]
        result = f"found {found:.0%} of the {total} arcs, with {false:.1f} false arcs a data set"
        rule = "At least 90% of the arcs, and at most one false arc a data set"
        return Claim(statement, rule, [Check(result, found >= 0.9 and false <= 1)])

    claims = [
        clusters(
            "The poster's first model (independent) clusters better than Gaussian mixtures.", "independent"
        ),
        arcs(
            "It recovers the Gaussian structure almost completely.",
            "independent",
            "gaussian_arcs",
            len(GAUSSIAN_ARCS),
        ),
        clusters("Our default, which has the more general models, clusters better too.", DEFAULT),
        arcs(
            "Our default also recovers the arcs from angles to numbers.", DEFAULT, "true_arcs", len(TRUE_ARCS)
        ),
    ]
    table = ResultTable(
        "Our mixtures and Gaussian mixtures",
        "Means over data sets. ARI is the adjusted Rand index against the true clusters, and the "
        "log-likelihood is a fresh row's. Arcs count without direction. Gaussian mixtures have full or "
        "diagonal covariances, and take the angles raw or recut at the emptiest place.",
        ["model", *(title for title, _ in _COLUMNS.values())],
        [[name, *(shown(own[m], form) for m, (_, form) in _COLUMNS.items())] for name, own in means.items()],
    )
    series = {
        title: {name: own[measure] for name, own in means.items()}
        for title, measure in [("number chosen by BIC", "ari"), ("number given", "ari_given_clusters")]
    }
    panel = Panel("Agreement with the true clusters", "", "adjusted Rand index", series)
    return Findings(claims, [table], [Chart("clusters", "Means over data sets.", [panel])])
