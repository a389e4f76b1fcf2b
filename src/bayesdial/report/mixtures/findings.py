"""What a mixture found, in sentences."""

import numpy as np

from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.directional.model.posterior import CLEAR_MEMBERSHIP
from bayesdial.directional.results.departures import as_points
from bayesdial.directional.results.marginals import level_shares
from bayesdial.directional.results.summary import closest_pair
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.mixtures.dials import Dial
from bayesdial.report.page.blocks import Finding
from bayesdial.report.style import text

MOST_CLUSTERS = 40
_MARKS = 3
# A column marks a cluster if their mean is this many overall standard deviations from the overall one.
_NOTABLE = 0.4
# Below this mean resultant length, an angle has no direction worth naming.
_CONCENTRATED = 0.3


def summary(mixture: DirectionalMixture, diagram: Diagram) -> str:
    angles, categories = len(mixture.periods_), list(diagram.kinds.values()).count("category")
    columns = [
        text.counted(len(diagram.kinds) - angles - categories, "number"),
        text.counted(angles, "angle"),
    ]
    if categories:
        columns.append("1 category" if categories == 1 else f"{categories} categories")
    return (
        f"A mixture of {text.counted(mixture.n_clusters_, 'cluster')} over "
        f"{text.listed(columns)}, with "
        f"{text.counted(len(diagram.arcs), 'arc')}, learned from {mixture.fitted_.training.n_rows:,} rows."
    )


def findings(mixture: DirectionalMixture, diagram: Diagram) -> list[Finding]:
    separation = [Finding("Separation.", _separation(mixture))] if mixture.n_clusters_ > 1 else []
    return [*cluster_findings(mixture), *separation, *network_findings(mixture, diagram)]


def cluster_findings(mixture: DirectionalMixture) -> list[Finding]:
    """What marks each cluster."""
    if mixture.n_clusters_ == 1:
        return [Finding(f"One {mixture.fitted_.noun}", "holds all the rows.")]
    # Other columns differ between clusters only because the defining ones do.
    distances = mixture.fitted_.departures * np.isin(list(mixture.parents_), mixture.cluster_on_)
    return [_of_cluster(mixture, k, own) for k, own in enumerate(distances[:MOST_CLUSTERS])]


def network_findings(mixture: DirectionalMixture, diagram: Diagram) -> list[Finding]:
    """Which columns define the clusters, and what depends on what within one."""
    noun, found = mixture.fitted_.noun, []
    if len(mixture.cluster_on_) < mixture.n_features_in_ and mixture.cluster_on_:
        defining = text.listed(mixture.cluster_on_)
        found.append(
            Finding(f"The {noun}s are defined by", f"{defining}. They share the other columns' model.")
        )
    return [*found, Finding(f"Within a {noun},", _dependences(diagram))]


def cautions(mixture: DirectionalMixture) -> list[str]:
    notes = list(mixture.fitted_.remarks)
    if mixture.n_clusters_ > MOST_CLUSTERS:
        notes.append(f"Only the {MOST_CLUSTERS} largest clusters are described.")
    if mixture.structure is not None:
        notes.append("The graph was given, not learned.")
    notes.append(
        "Clusters describe the data's density, and need not be natural kinds. An arc proves no cause."
    )
    return notes


def _dependences(diagram: Diagram) -> str:
    pairs = [f"{arc.child} with {arc.parent}" for arc in diagram.arcs[:3]]
    if not pairs:
        return "the model has the columns independent."
    return f"the strongest {'arcs link' if len(pairs) > 1 else 'arc links'} {text.listed(pairs)}."


def _separation(mixture: DirectionalMixture) -> str:
    told = mixture.summary()
    first, second = closest_pair(told.overlap)
    overlap = told.overlap[first, second]
    closest = f"Clusters {first} and {second} are most alike, with an overlap of {overlap:.2f}"
    return (
        f"{told.verdict} {told.clear_share:.0%} of the training rows belong to one cluster with probability "
        f"{CLEAR_MEMBERSHIP} or more. "
        f"{closest if overlap >= 0.01 else 'No two clusters overlap by 0.01'} (0 is apart, 1 is equal)."
    )


def _of_cluster(mixture: DirectionalMixture, k: int, distances: np.ndarray) -> Finding:
    """Name the columns in which cluster `k` departs most from the whole, by `distances` [column]."""
    fitted = mixture.fitted_
    marks: list[str] = []
    means, _ = as_points(fitted.encoding, fitted.means, fitted.spreads)
    for node in np.argsort(-distances, kind="stable")[:_MARKS]:
        column, own = fitted.encoding.columns[node], fitted.means[k, node]
        # A large cluster drags the overall mean along, so its first mark is judged against the other rows.
        if distances[node] <= _NOTABLE * (1 if marks else 1 - mixture.weights_[k]):
            break
        if column.levels:
            shares = level_shares(fitted.network, node)
            usual = mixture.weights_ @ shares
            level = int((shares[k] - usual).argmax())
            against = f"{shares[k, level]:.0%} against {usual[level]:.0%} overall"
            marks.append(f"{column.name} {column.levels[level]} ({against})")
        elif column.period is None:
            overall = mixture.weights_ @ fitted.means[:, node]
            digits = _digits_to_tell_apart(own, overall)
            against = f"{text.number(own, digits)} against {text.number(overall, digits)} overall"
            marks.append(f"{'high' if own > overall else 'low'} {column.name} ({against})")
        elif abs(means[k, node]) >= _CONCENTRATED:
            marks.append(f"{column.name} around {Dial.of(column).written(own)}")
        else:
            marks.append(f"a widely spread {column.name}")
    mark = f"is marked by {text.listed(marks)}" if marks else "is near the overall mean in every column"
    return Finding(f"{fitted.noun.capitalize()} {k}", f"({mixture.weights_[k]:.1%} of the rows) {mark}.")


def _digits_to_tell_apart(value: float, other: float) -> int:
    """The significant digits, from 3 to 12, at which the difference between two numbers shows clearly."""
    for digits in range(3, 12):
        if abs(value - other) > abs(other) * 10.0 ** (2 - digits) / 2:
            return digits
    return 12
