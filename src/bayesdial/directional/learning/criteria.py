"""Choose the number of clusters."""

from collections.abc import Mapping

from scipy.special import entr

from bayesdial.directional.learning.em import EMResult
from bayesdial.directional.learning.source import RowSource

CRITERIA = ("bic", "icl", "held-out")


def entropy_charge(source: RowSource, fit: EMResult) -> float:
    """What ICL adds to BIC: twice the entropy of the memberships, estimated from the sample of the rows."""
    sample, network = source.sample, fit.network
    _, memberships = sample.posterior(network, sample.log_densities(network))
    return (
        2 * float(entr(memberships).sum(axis=0) @ sample.weights) * source.total_weight / sample.total_weight
    )


def smallest_within_one_error(scores: Mapping[int, tuple[float, float]]) -> int:
    """`scores` has each size's held-out score, where higher is better, and its standard error."""
    best, error = max(scores.values())
    return min(size for size, (score, _) in scores.items() if score >= best - error)
