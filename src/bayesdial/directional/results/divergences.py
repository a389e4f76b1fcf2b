"""How far apart clusters are. Each function returns (clusters, clusters) values and standard errors."""

from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.sampling import draw_cluster
from bayesdial.directional.nodes import von_mises
from bayesdial.runtime.threads import checkpoint


def kullback_leibler(
    network: MixtureNetwork, n_draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Entry [p, q] is KL(p‖q). It is exact unless there is a projected normal."""
    if network.structure.projected.size:
        ratios = _log_ratios(network, n_draws, rng)
        return np.maximum(ratios.mean(axis=2), 0), ratios.std(axis=2, ddof=1) / np.sqrt(n_draws)
    expected = expected_log_densities(network, implied_moments(network))
    return np.maximum(expected.diagonal()[:, None] - expected, 0), np.zeros(expected.shape)


def bhattacharyya(
    network: MixtureNetwork, n_draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Minus the log of ∫√(pq). It is exact when every angle is a von Mises with no child."""
    values, errors = np.zeros((2, network.n_clusters, network.n_clusters))
    pairs = combinations(range(network.n_clusters), 2)
    if network.structure.family == "independent":
        moments, natural = implied_moments(network), _directions(network) * _concentrations(network)
        slots = network.layout.slots[network.layout.linear]
        for p, q in pairs:
            angles = von_mises.bhattacharyya(natural[p], natural[q]).sum()
            values[p, q] = gaussian_bhattacharyya(moments[p], moments[q], slots) + angles
    else:
        halves = _log_ratios(network, n_draws, rng) / 2
        for p, q in pairs:
            both = np.array([halves[p, q], halves[q, p]])
            log_sech = np.log(2) - np.logaddexp(both, -both)
            values[p, q] = np.log(2 * n_draws) - logsumexp(log_sech)
            errors[p, q] = np.sqrt(np.exp(log_sech + values[p, q]).var(axis=1, ddof=1).sum() / (4 * n_draws))
    return np.maximum(values + values.T, 0), errors + errors.T


def implied_moments(network: MixtureNetwork) -> np.ndarray:
    """Return E[F Fᵀ] in each cluster of a network with no projected normal."""
    layout, width = network.layout, network.layout.width
    cosines, numbers = layout.slots[layout.angles], layout.slots[layout.linear]
    directions, kappa = _directions(network), _concentrations(network)
    length = von_mises.resultant_length(kappa)
    first = length * directions
    second = np.where(kappa > 0, 1 - 2 * length / np.maximum(kappa, 1e-300), 0) * directions**2

    # A row is T times independent sources: 1, each angle, and each Gaussian's noise.
    means = np.zeros((network.n_clusters, width))
    means[:, 0], means[:, cosines], means[:, cosines + 1] = 1, first.real, first.imag
    sources = means[:, :, None] * means[:, None, :]
    sources[:, cosines, cosines] = (1 + second.real) / 2
    sources[:, cosines + 1, cosines + 1] = (1 - second.real) / 2
    sources[:, cosines, cosines + 1] = sources[:, cosines + 1, cosines] = second.imag / 2
    sources[:, numbers, numbers] = 1 / network.precisions[:, layout.linear]
    slopes = np.zeros(sources.shape)
    slopes[:, numbers] = network.coefficients[:, numbers]
    transfer = np.linalg.inv(np.eye(width) - slopes)
    return transfer @ sources @ transfer.swapaxes(1, 2)


def expected_log_densities(network: MixtureNetwork, moments: np.ndarray) -> np.ndarray:
    """Entry [p, q] is the mean log density of cluster q, over rows whose E[F Fᵀ] is moments[p]."""
    maps = network.residual_maps
    squares = np.einsum("pab,qab->pq", moments, maps.swapaxes(1, 2) @ maps)
    cosines = (network.layout.resultants(moments[:, 0])[:, None] * _directions(network).conj()).real
    return (
        network.nodes.peaks.sum(axis=1) - squares / 2 + (_concentrations(network) * (cosines - 1)).sum(axis=2)
    )


def gaussian_bhattacharyya(first: np.ndarray, second: np.ndarray, slots: np.ndarray) -> float:
    """The distance between two joint Gaussians on these slots, each given by its E[F Fᵀ]."""
    both = np.array([first, second])
    means = both[:, 0, slots]
    covariances = both[:, slots[:, None], slots] - means[:, :, None] * means[:, None, :]
    gap, pooled = means[0] - means[1], covariances.mean(axis=0)
    volumes = np.linalg.slogdet(pooled)[1] / 2 - np.linalg.slogdet(covariances)[1].sum() / 4
    return float(gap @ np.linalg.solve(pooled, gap) / 8 + volumes)


def _directions(network: MixtureNetwork) -> np.ndarray:
    return network.layout.resultants(network.coefficients[:, :, 0])


def _concentrations(network: MixtureNetwork) -> np.ndarray:
    return network.precisions[:, network.layout.angles]


def _log_ratios(network: MixtureNetwork, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Entry [p, q, i] is log p - log q at the i-th draw from p."""
    ratios = np.empty((network.n_clusters, network.n_clusters, n_draws))
    for p in range(network.n_clusters):
        checkpoint()
        densities = network.log_densities(draw_cluster(network, p, n_draws, rng))
        ratios[p] = densities[p] - densities
    return ratios
