import itertools

import numpy as np
import pytest
from mixture_models import (
    ANGLES,
    encode,
    network_of,
    plain_log_densities,
    quadrature,
    random_network,
    two_winds,
    with_gaps,
)
from scipy import stats

import bayesdial as bd
from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.model.missing import imputed, observed_log_densities

SHAPES = [
    ("vggg", [[], [0], [0, 1], [2]]),
    ("vgpg", [[], [], [0, 1], [1, 2]]),
    ("vvpg", [[], [], [1], [0, 1]]),
]
GAPS = [list(gaps) for size in (1, 2) for gaps in itertools.combinations(range(4), size)]


def is_drawn(kinds, graph, gaps):
    feeds_angle = any(
        kinds[p] == "g" and p in gaps for j, kind in enumerate(kinds) if kind == "p" for p in graph[j]
    )
    return feeds_angle or sum(kinds[j] != "g" for j in gaps) > 1


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape[0])
@pytest.mark.parametrize("gaps", GAPS, ids=str)
def test_gaps_are_integrated_out(shape, gaps):
    network, row = random_network(*shape, seed=2), np.array([0.3, -0.8, 1.1, 0.4])
    row[gaps] = np.nan
    grid, volume = quadrature(network, row)
    masses, points = np.exp(plain_log_densities(network, grid)) * volume, encode(network.layout, grid)
    shares = network.weights[:, None] * masses / (network.weights @ masses.sum(axis=1))
    encoded, tolerance = encode(network.layout, row[None]), 0.02 if is_drawn(*shape, gaps) else 1e-5

    found = observed_log_densities(network, encoded)[:, 0]
    assert found == pytest.approx(np.log(masses.sum(axis=1)), abs=tolerance)
    assert imputed(network, encoded)[0] == pytest.approx(shares.sum(axis=0) @ points, abs=tolerance)
    moments = RowsInMemory(np.repeat(encoded, 32, axis=0), network.layout).expect(network).sums.moments / 32
    assert moments == pytest.approx(np.einsum("ki,ia,ib->kab", shares, points, points), abs=2 * tolerance)


def test_gaps_with_no_observed_descendant_cost_no_accuracy():
    network = random_network("vgpp", [[], [], [1], [2]])
    found = observed_log_densities(
        network, encode(network.layout, np.array([[0.3, *[np.nan] * 3], [np.nan] * 4]))
    )
    directions = np.arctan2(network.coefficients[:, 2, 0], network.coefficients[:, 1, 0])
    assert found[:, 0] == pytest.approx(stats.vonmises.logpdf(0.3, network.precisions[:, 0], directions))
    assert found[:, 1] == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("precisions", [(1e6, 1e4), (2, 1e4), (100, 1)])
def test_the_grid_resolves_sharp_angles_and_sharp_children(precisions):
    network = random_network("vg", [[], [0]], clusters=1)
    network = network_of(
        network.structure, network.weights, network.coefficients, np.array([precisions], float)
    )
    value = network.coefficients[0, 3, :3] @ [1, *network.coefficients[0, 1:3, 0]]
    grid = np.column_stack([np.linspace(0, 2 * np.pi, 20_000, endpoint=False), np.full(20_000, value)])
    expected = np.log(np.exp(plain_log_densities(network, grid)).mean() * 2 * np.pi)
    assert observed_log_densities(
        network, encode(network.layout, np.array([[np.nan, value]]))
    ) == pytest.approx(expected)


def test_a_row_scores_the_same_wherever_it_stands():
    network = random_network(*SHAPES[1])
    rows = encode(network.layout, np.tile([np.nan, np.nan, 1.0, 0.5], (100, 1)))
    assert np.ptp(observed_log_densities(network, rows), axis=1) == pytest.approx(0, abs=1e-12)


def test_fitting_corrects_for_values_that_are_missing_at_random():
    frame, _ = two_winds(3000)
    values = frame.select("speed", "gust").to_numpy(writable=True)
    complete = values.copy()
    values[values[:, 0] > 19, 1] = np.nan
    summary = bd.DirectionalMixture(n_clusters=1, kinds="gaussian", tol=1e-8).fit(values).summary()
    assert np.nanmean(values[:, 1]) < complete[:, 1].mean() - 3
    assert summary.means["x1"][0] == pytest.approx(complete[:, 1].mean(), abs=0.1)
    assert summary.spreads["x1"][0] == pytest.approx(complete[:, 1].std(), abs=0.1)
    assert (summary.n_rows, summary.n_incomplete) == (3000, np.isnan(values).sum())


def test_gaps_everywhere_leave_clusters_and_arcs_and_are_imputed():
    frame, truth = two_winds()
    holed = with_gaps(frame, 0.15)
    model = bd.DirectionalMixture(ANGLES, [1, 2, 3], n_init=2, random_state=0).fit(holed)
    assert (model.predict(holed) == truth).mean() > 0.97
    assert {frozenset([c, *p]) for c, p in model.parents_.items() if p} == {frozenset(["speed", "gust"])}
    assert model.bic(holed) == pytest.approx(model.bic_by_k_[2], abs=0.01)

    filled = model.impute(holed.with_row_index())
    assert filled.columns == ["index", *frame.columns] and not filled.null_count().sum_horizontal()[0]
    gaps = holed["gust"].is_null()
    assert filled["gust"].filter(~gaps).equals(frame["gust"].filter(~gaps))
    assert (filled["gust"] - frame["gust"]).filter(gaps).abs().median() < 1.2
    turn = np.radians((filled["wind"] - frame["wind"]).filter(holed["wind"].is_null()).to_numpy())
    assert np.cos(turn).mean() > 0.85
    assert model.impute(holed.to_numpy()) == pytest.approx(filled.drop("index").to_numpy())
