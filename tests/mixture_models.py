"""Small mixtures and tables for tests, and densities worked out the slow way."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.structure import Structure
from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.nodes.parameters import NetworkParameters
from bayesdial.directional.nodes.registry import layout_of

ANGLES = {"wind": "degrees"}
# Shapes for `random_network`: a letter for each node's kind, and each node's parents.
PAIRS = [("gg", [[], [0]]), ("vg", [[], []]), ("vg", [[], [0]]), ("gp", [[], [0]]), ("pp", [[], [0]])]
WIDE = ("vgpgpg", [[], [0], [0, 1], [0, 1, 2], [], [0, 1, 2, 3, 4]])


def plain_layout(*circular):
    """Numbers that need no standardising, and angles in radians about zero."""
    return layout_of(
        [
            Column(f"x{j}", 0, 1, 0, 2 * np.pi if angle else None, signed=angle)
            for j, angle in enumerate(circular)
        ]
    )


def encode(layout, values):
    return TableEncoding(layout.columns).encode(values)


def network_of(structure, weights, coefficients, precisions):
    no_extras = np.empty((*precisions.shape, 0))
    return MixtureNetwork(structure, weights, NetworkParameters(coefficients, precisions, no_extras))


def random_network(kinds, graph, seed=0, clusters=2):
    """`kinds` has a letter a node: g is Gaussian, v von Mises and p projected normal."""
    rng = np.random.default_rng(seed)
    layout = plain_layout(*(kind != "g" for kind in kinds))
    roots = frozenset(j for j, kind in enumerate(kinds) if kind == "p")
    structure = Structure(layout, tuple(map(frozenset, graph)), roots)
    coefficients = np.zeros((clusters, layout.width, layout.width))
    precisions = rng.uniform(0.7, 3, (clusters, len(kinds)))
    for j, (kind, slots) in enumerate(zip(kinds, layout.slots_of, strict=True)):
        design = layout.design(graph[j])
        own = rng.normal(0, 0.7, (clusters, len(slots), len(design)))
        if kind == "v":
            own /= np.linalg.norm(own, axis=1, keepdims=True)
        if kind == "p":
            precisions[:, j] = 1
        coefficients[:, np.array(slots)[:, None], design] = own
    return network_of(structure, rng.dirichlet(np.full(clusters, 10)), coefficients, precisions)


def plain_log_densities(network, values):
    """(clusters, rows), from scipy's distributions and the textbook projected normal."""
    layout, structure = network.layout, network.structure
    rows, out = encode(layout, values), np.zeros((network.n_clusters, len(values)))
    for k in range(network.n_clusters):
        for j, slots in enumerate(layout.slots_of):
            mean, precision = network.coefficients[k, slots] @ rows.T, network.precisions[k, j]
            if not layout.circular[j]:
                out[k] += stats.norm.logpdf(values[:, j], mean[0], precision**-0.5)
            elif structure.labels[j] == "von-mises":
                out[k] += stats.vonmises.logpdf(values[:, j], precision, np.arctan2(mean[1], mean[0]))
            else:
                t = mean[0] * np.cos(values[:, j]) + mean[1] * np.sin(values[:, j])
                ratio = np.exp(stats.norm.logcdf(t) - stats.norm.logpdf(t))
                out[k] += np.log1p(t * ratio) - (mean**2).sum(axis=0) / 2 - np.log(2 * np.pi)
    return out


def quadrature(network, row):
    """Return a grid over the gaps of one row of values, and the volume of a cell."""
    gaps = np.flatnonzero(np.isnan(row))
    circle, line = np.linspace(0, 2 * np.pi, 48, endpoint=False), np.linspace(-14, 14, 141)
    axes = [circle if network.layout.circular[j] else line for j in gaps]
    grid = np.tile(row, (int(np.prod([len(axis) for axis in axes])), 1))
    for j, values in zip(gaps, np.meshgrid(*axes), strict=True):
        grid[:, j] = values.ravel()
    return grid, np.prod([axis[1] - axis[0] for axis in axes])


def two_winds(n=300, seed=0):
    """A north wind that straddles 0° and a warm south-west one; `gust` follows `speed` in both."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(n) < 0.4).astype(int)
    wind = np.degrees(rng.vonmises(np.radians([0, 220])[truth], 8)) % 360
    speed = rng.normal(np.array([20, 10])[truth], 2)
    columns = {"wind": wind, "speed": speed, "gust": 3 + 1.5 * speed + rng.normal(size=n)}
    return pl.DataFrame(columns | {"temp": rng.normal(np.array([5, 15])[truth], 3)}), truth


def with_gaps(frame, share, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame([s.clone().scatter(np.flatnonzero(rng.random(len(s)) < share), None) for s in frame])


def on_grid(network):
    """Return a grid over all of a network's values, the log densities on it, and the volume of a cell."""
    grid, volume = quadrature(network, np.full(network.layout.n_nodes, np.nan))
    return grid, plain_log_densities(network, grid), volume


def assert_same_model(found, expected, tolerance=1e-8):
    assert found.parents_ == expected.parents_ and found.rounding_ == expected.rounding_
    assert_frame_equal(found.parameters(), expected.parameters(), rel_tol=tolerance, abs_tol=tolerance)
    assert found.bic_by_k_ == pytest.approx(expected.bic_by_k_, rel=tolerance / 100)
    assert str(found.summary()) == str(expected.summary())
