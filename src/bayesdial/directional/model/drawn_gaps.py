"""Importance sampling for gaps in nodes of any kind.

A gap with no observed descendant is drawn last, from its own node. Numbers with observed descendants are
*guided*: they are drawn together, from the normal distribution that they would have if every near-Gaussian
node were Gaussian, so that the draws land where even a sharp child wants them. The rest are drawn first.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import ndtri

from bayesdial.directional.model.gap_kernels import NormalGuide, guide_numbers
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.structure import Structure


@cache
def even_normals(width: int, n_draws: int) -> np.ndarray:
    """Return (draws, width) fixed standard normals that are spread more evenly than random ones."""
    from scipy.stats import qmc

    uniforms = qmc.Sobol(width, seed=0).random(n_draws)
    return np.ascontiguousarray(ndtri(np.clip(uniforms, 1e-6, 1 - 1e-6)))


@dataclass(frozen=True, eq=False)
class DrawingOrder:
    """When each gap is drawn. Every mask is (patterns, nodes)."""

    first: np.ndarray
    guided: np.ndarray
    last: np.ndarray
    guiding: np.ndarray  # the near-Gaussian nodes that are guided, or have a guided parent

    @classmethod
    def of(cls, structure: Structure, missing: np.ndarray, wanted: np.ndarray | bool = True) -> Self:
        """Plan for (patterns, nodes) gaps. One that no density needs is left at 0 unless it is `wanted`."""
        near_gaussian = structure.layout.near_gaussian
        needed = missing & (~missing @ structure.ancestry)
        # What is drawn first needs its parents before it.
        first = needed & ~near_gaussian
        first |= missing & (first @ structure.ancestry)
        guided, last = needed & ~first, missing & ~needed
        guiding = near_gaussian & ~last & (guided | guided @ structure.arcs.T)
        return cls(first, guided, last & wanted, guiding)


def draw_gaps(
    network: MixtureNetwork,
    cluster: int,
    order: DrawingOrder,
    patterns: np.ndarray,
    normals: np.ndarray,
    points: np.ndarray,
) -> np.ndarray:
    """Fill the gaps of (points, width) rows, which hold 0 there. Return the draws' (points,) log densities.

    `patterns` is (points,), and `normals` is (points, width).
    """
    structure, log_densities = network.structure, np.zeros(len(points))

    def from_own_nodes(mask: np.ndarray) -> None:
        in_use = np.flatnonzero(mask.any(axis=0)).tolist()
        for index in sorted(in_use, key=structure.order.index):
            node, lacking = structure.nodes[index], np.flatnonzero(mask[patterns, index])
            design = points[np.ix_(lacking, node.design)]
            points[lacking, node.slots], own = structure.kinds[index].fill_gaps(
                network.local(index, cluster), design, normals[lacking, node.slots]
            )
            log_densities[lacking] += own

    from_own_nodes(order.first)
    for index in np.flatnonzero(order.guided.any(axis=0) & (network.layout.n_slots > 1)).tolist():
        slots, lacking = structure.nodes[index].slots, np.flatnonzero(order.guided[patterns, index])
        marks = slice(slots.start + 1, slots.stop)
        points[lacking, marks], own = structure.kinds[index].fill_marks(
            network.local(index, cluster), normals[lacking, marks]
        )
        log_densities[lacking] += own
    if order.guided.any():
        guide_numbers(_guide(network, cluster, order), patterns, normals, points, log_densities)
    from_own_nodes(order.last)
    return log_densities


def _guide(network: MixtureNetwork, cluster: int, order: DrawingOrder) -> NormalGuide:
    layout = network.layout
    means, variances = np.zeros(layout.n_nodes), np.ones(layout.n_nodes)
    for index in np.flatnonzero(order.guiding.any(axis=0)).tolist():
        means[index], variances[index] = layout.kinds[index].noise_moments(network.local(index, cluster))
    # Copies, because numba would compile the kernel again for arrays that are read-only.
    shared = (order.guided, order.guiding, layout.first_slots, layout.n_slots, network.coefficients[cluster])
    guided, guiding, slots, n_slots, coefficients = (np.array(array, order="C") for array in shared)
    return NormalGuide(guided, guiding, slots, n_slots, coefficients, means, 1 / variances)
