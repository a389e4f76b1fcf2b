"""How far apart clusters are. Each function returns (clusters, clusters) values and standard errors."""

from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.sampling import draw_cluster
from bayesdial.directional.nodes.interface import QuadraticKind
from bayesdial.runtime.threads import checkpoint


def kullback_leibler(
    network: MixtureNetwork, n_draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Entry [p, q] is KL(p‖q). It is exact if every node is of a `QuadraticKind`."""
    if not _all_quadratic(network):
        ratios = _log_ratios(network, n_draws, rng)
        return np.maximum(ratios.mean(axis=2), 0), ratios.std(axis=2, ddof=1) / np.sqrt(n_draws)
    expected = expected_log_densities(network, implied_moments(network))
    return np.maximum(expected.diagonal()[:, None] - expected, 0), np.zeros(expected.shape)


def bhattacharyya(
    network: MixtureNetwork, n_draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Minus the log of ∫√(pq). It is exact if every kind is quadratic, and only Gaussians have arcs."""
    values, errors = np.zeros((2, network.n_clusters, network.n_clusters))
    pairs = combinations(range(network.n_clusters), 2)
    gaussian, arcs = network.layout.jointly_gaussian, network.structure.arcs
    if _all_quadratic(network) and not arcs[~gaussian].any() and not arcs[:, ~gaussian].any():
        moments, slots = implied_moments(network), network.layout.first_slots[gaussian]
        for p, q in pairs:
            values[p, q] = gaussian_bhattacharyya(moments[p], moments[q], slots)
            for node, kind in _quadratic_nodes(network).items():
                if not kind.jointly_gaussian:
                    values[p, q] += kind.root_bhattacharyya(network.local(node, p), network.local(node, q))
    else:
        # ∫√(pq) is the mean of 1 / cosh((log p - log q) / 2), over equally many draws from p and from q.
        halves = _log_ratios(network, n_draws, rng) / 2
        for p, q in pairs:
            both = np.array([halves[p, q], halves[q, p]])
            log_sech = np.log(2) - np.logaddexp(both, -both)
            values[p, q] = np.log(2 * n_draws) - logsumexp(log_sech)
            errors[p, q] = np.sqrt(np.exp(log_sech + values[p, q]).var(axis=1, ddof=1).sum() / (4 * n_draws))
    return np.maximum(values + values.T, 0), errors + errors.T


def implied_moments(network: MixtureNetwork) -> np.ndarray:
    """Return (clusters, width, width): the mean of F Fᵀ over encoded rows F, for quadratic kinds."""
    # A row is slopes @ row + sources, where each node has a source of its own, independent of the others.
    means = np.zeros((network.n_clusters, network.layout.width))
    means[:, 0] = 1
    covariances = np.zeros(network.coefficients.shape)
    for node, kind in _quadratic_nodes(network).items():
        slots = network.structure.nodes[node].slots
        for k in range(network.n_clusters):
            means[k, slots], covariances[k, slots, slots] = kind.root_moments(network.local(node, k))
    sources = covariances + means[:, :, None] * means[:, None, :]
    slopes = network.coefficients.copy()
    slopes[:, :, 0] = 0
    transfer = np.linalg.inv(np.eye(network.layout.width) - slopes)
    moments: np.ndarray = transfer @ sources @ transfer.swapaxes(1, 2)
    return moments


def expected_log_densities(network: MixtureNetwork, moments: np.ndarray) -> np.ndarray:
    """Entry [p, q] is the mean log density of cluster q, over rows whose mean of F Fᵀ is moments[p]."""
    peaks = sum(
        kind.log_peak(network.precisions[:, node]) for node, kind in _quadratic_nodes(network).items()
    )
    every_node = np.ones(network.layout.n_nodes, dtype=bool)
    expected: np.ndarray = peaks - np.einsum("pab,qab->pq", moments, network.quadratic_form(every_node)) / 2
    return expected


def gaussian_bhattacharyya(first: np.ndarray, second: np.ndarray, slots: np.ndarray) -> float:
    """The distance between two joint Gaussians on these slots, each given by its (width, width) moments."""
    both = np.array([first, second])
    means = both[:, 0, slots]
    covariances = both[:, slots[:, None], slots] - means[:, :, None] * means[:, None, :]
    gap, pooled = means[0] - means[1], covariances.mean(axis=0)
    volumes = np.linalg.slogdet(pooled)[1] / 2 - np.linalg.slogdet(covariances)[1].sum() / 4
    return float(gap @ np.linalg.solve(pooled, gap) / 8 + volumes)


def _quadratic_nodes(network: MixtureNetwork) -> dict[int, QuadraticKind]:
    return {
        node: kind for node, kind in enumerate(network.structure.kinds) if isinstance(kind, QuadraticKind)
    }


def _all_quadratic(network: MixtureNetwork) -> bool:
    return len(_quadratic_nodes(network)) == network.layout.n_nodes


def _log_ratios(network: MixtureNetwork, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Entry [p, q, i] is log p - log q at the i-th draw from p."""
    ratios = np.empty((network.n_clusters, network.n_clusters, n_draws))
    for p in range(network.n_clusters):
        checkpoint()
        densities = network.log_densities(draw_cluster(network, p, n_draws, rng))
        ratios[p] = densities[p] - densities
    return ratios
