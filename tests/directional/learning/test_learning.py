from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mixture_models import ANGLES, encode, random_network, two_winds, with_gaps
from scipy import optimize, stats

import bayesdial as bd
from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.learning import source as sources
from bayesdial.directional.learning.em import EMResult, em_step, estimate, maximise, without_tiny_clusters
from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.learning.starts import starting_moments
from bayesdial.directional.learning.structure_step import SearchSpace, structure_step
from bayesdial.directional.model.sampling import draw
from bayesdial.directional.model.structure import Structure
from bayesdial.em.alternation import climb
from bayesdial.graphs.constraints import Constraints

pytestmark = pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")
GRAPH = [[], [0], [1], [0, 2]]
seeds = st.integers(0, 10_000)


def drawn_rows(network, seed, gaps=False):
    rng = np.random.default_rng(seed)
    values = TableEncoding(network.layout.columns).decode(draw(network, rng.integers(2, size=300), rng))
    if gaps:
        values[::9, 0] = values[::7, 3] = np.nan
    return RowsInMemory(encode(network.layout, values), network.layout)


def mixture(**settings):
    return bd.DirectionalMixture(
        **{"angles": ANGLES, "n_clusters": 2, "n_init": 2, "random_state": 0} | settings
    )


def arcs(model):
    return {(parent, child) for child, parents in model.parents_.items() for parent in parents}


@given(seeds, st.booleans())
def test_no_closed_form_step_lowers_the_likelihood(seed, gaps):
    rows = drawn_rows(random_network("vggg", GRAPH, seed), seed, gaps)
    network, trace = random_network("vggg", GRAPH, seed + 1), []
    for _ in range(12):
        expectation = rows.expect(network)
        trace.append(expectation.log_likelihood)
        network = maximise(network, expectation)
    assert np.diff(trace).min() > -1e-4 and trace[-1] > trace[0] + 10


def run_em(rows, start, tol, max_iter):
    fit = EMResult(*without_tiny_clusters(rows, start), rows.total_weight)
    return climb(lambda fit: em_step(rows, fit), fit, tol, max_iter)


def k_means_start(rows, structure, seed):
    """A start in which both clusters have many rows, so that neither is dropped."""
    return estimate(structure, starting_moments(*rows.mean_filled, 2, np.random.default_rng(seed)))


@settings(max_examples=10)
@given(seeds)
def test_every_iteration_with_projected_normals_gains(seed):
    truth = random_network("pgpg", GRAPH, seed)
    rows = drawn_rows(truth, seed)
    fits = [
        run_em(rows, k_means_start(rows, truth.structure, seed), 0, iterations) for iterations in range(7)
    ]
    assert [fit.network.n_clusters for fit in fits] == [2] * 7
    for before, after in pairwise(fits):
        assert after.expectation.log_likelihood > before.expectation.log_likelihood


@settings(max_examples=10)
@given(seeds, st.booleans())
def test_no_structure_step_worsens_bic(seed, projected):
    truth = random_network("vgpg", GRAPH, seed)
    rows, space = drawn_rows(truth, seed), SearchSpace(Constraints.from_names(list("abcd")), True, 5)
    if not projected:
        space = space.without_wider_kinds(truth.layout)
    no_arcs = Structure(truth.layout, space.constraints.required)
    fits = [run_em(rows, k_means_start(rows, no_arcs, seed), 1e-4, 30)]
    for _ in range(3):
        fits.append(run_em(rows, structure_step(rows, fits[-1], space), 1e-4, 30))
    assert [fit.network.n_clusters for fit in fits] == [2] * 4
    assert np.diff([fit.bic for fit in fits]).max() <= 1e-3


def test_em_reaches_the_maximum_that_a_general_optimiser_finds():
    truth = random_network("gp", [[], [0]], clusters=1)
    rows = draw(truth, np.zeros(300), np.random.default_rng(0))
    fit = run_em(RowsInMemory(rows, truth.layout), random_network("gp", [[], [0]], 1, clusters=1), 1e-12, 50)

    def loss(flat):
        coefficients = truth.coefficients.copy()
        coefficients[0, 2:, :2] = flat.reshape(2, 2)
        return (
            -replace(truth, parameters=truth.parameters._replace(coefficients=coefficients))
            .log_densities(rows)
            .sum()
        )

    assert fit.network.coefficients[0, 2:, :2].ravel() == pytest.approx(
        optimize.minimize(loss, np.zeros(4)).x, abs=1e-4
    )
    assert fit.n_iter < 12


@settings(max_examples=6)
@given(seeds, st.floats(0, 360), st.floats(1e-3, 1e3), st.booleans())
def test_rotations_and_units_leave_the_clustering_alone(seed, turn, factor, gaps):
    frame = with_gaps(two_winds(150, seed)[0].with_columns(pl.col("wind") // 10 * 10), 0.05 if gaps else 0)
    changed = frame.with_columns(wind=(pl.col("wind") + turn) / 15 % 24, speed=pl.col("speed") * factor - 40)
    first, second = mixture(n_clusters=3).fit(frame), mixture(n_clusters=3, angles={"wind": 24}).fit(changed)
    assert second.parents_ == first.parents_
    assert second.predict_proba(changed) == pytest.approx(first.predict_proba(frame), abs=1e-4)
    shift = np.log(factor) * frame["speed"].is_not_null().to_numpy()
    assert second.score_samples(changed) == pytest.approx(first.score_samples(frame) - shift, abs=1e-3)


def test_the_seed_alone_decides_the_model():
    frame = with_gaps(two_winds(150)[0], 0.03)
    first, second, other = (
        mixture(n_clusters=[3, 4], n_jobs=jobs, random_state=seed).fit(frame).to_dict() | {"settings": None}
        for jobs, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert first == second != other


def steered(n, seed=0, extra=0):
    """An angle that turns with a number and with another angle, among `extra` columns of noise."""
    rng = np.random.default_rng(seed)
    x, a = rng.normal(size=n), rng.vonmises(1, 1, n)
    y = np.arctan2(2 * np.sin(a) + 1.5 * x + rng.normal(size=n), 2 * np.cos(a) + rng.normal(size=n))
    return pl.DataFrame({f"n{i}": rng.normal(size=n) for i in range(extra)} | {"x": x, "a": a, "y": y})


@pytest.mark.parametrize("sample_rows", [500, 20_000])
def test_an_angle_finds_its_parents_among_many_even_from_a_sample(monkeypatch, sample_rows):
    monkeypatch.setattr(sources, "SAMPLE_ROWS", sample_rows)
    model = mixture(angles={"a": "radians", "y": "radians"}, n_clusters=1).fit(steered(4000, extra=8))
    assert arcs(model) == {("x", "y"), ("a", "y")}
    assert model.family_ == model.node_kinds_["y"] == "projected-normal"
    assert model.node_kinds_["a"] == "von-mises"
    found = model.parameters().filter(column="y")["value"].to_numpy()
    assert found == pytest.approx([0, 0, 2, 0, 0, 1.5, 0, 2], abs=0.15)


def test_a_fit_that_starts_on_a_sample_ends_on_all_rows(monkeypatch):
    frame, _ = two_winds(3000)
    whole = mixture(n_clusters=[1, 2, 3]).fit(frame)
    monkeypatch.setattr(sources, "SAMPLE_ROWS", 200)
    sampled = mixture(n_clusters=[1, 2, 3]).fit(frame)
    assert sampled.bic_by_k_[2] == pytest.approx(whole.bic_by_k_[2], abs=0.1)
    assert sampled.n_clusters_ == 2


def test_each_family_keeps_to_its_arcs_and_auto_has_the_best_bic():
    frame, angles = steered(600), {"a": "radians", "y": "radians"}
    families = ["independent", "cylindrical", "projected-normal"]
    models = [
        mixture(angles=angles, n_clusters=1, family=family).fit(frame) for family in [*families, "auto"]
    ]
    assert [model.family_ for model in models] == [*families, families[-1]]
    assert not arcs(models[0]) and {child for _, child in arcs(models[1])} == {"x"}
    bics = [model.bic(frame) for model in models]
    assert bics[0] > bics[1] > bics[2] == pytest.approx(bics[3])


def test_an_arc_is_not_rewarded_for_changing_an_angles_shape():
    rng = np.random.default_rng(0)
    east, north, unrelated = rng.normal(size=(3, 20_000))
    model = mixture(angles={0: "radians"}, n_clusters=1).fit(np.c_[np.arctan2(north, east + 2), unrelated])
    assert model.node_kinds_["x0"] == "projected-normal" and not arcs(model)


def test_constraints_on_arcs():
    frame, _ = two_winds()
    assert ("temp", "wind") in arcs(mixture(required_arcs=[("temp", "wind")]).fit(frame))
    assert arcs(mixture(forbidden_arcs=[("speed", "gust")]).fit(frame)) == {("gust", "speed")}
    assert arcs(mixture(forbidden_arcs=[("gust", "speed")]).fit(frame)) == {("speed", "gust")}
    assert not arcs(mixture(max_parents=0).fit(frame))
    fixed = mixture(structure={"temp": ["wind", "gust"]}).fit(frame)
    assert (
        arcs(fixed) == {("wind", "temp"), ("gust", "temp")} and fixed.node_kinds_["temp"] == "mardia-sutton"
    )


@pytest.mark.parametrize("structure", [{}, {"x0": ["x1"]}], ids=["von Mises", "projected normal"])
def test_no_cluster_collapses_onto_a_rounded_value(structure):
    rng = np.random.default_rng(0)
    values = np.c_[rng.integers(12, size=300) * 10, rng.integers(12, size=300)].astype(float)
    values[:150] = 300, 30
    model = mixture(angles={0: "degrees"}, structure=structure, kinds="gaussian").fit(values)
    assert model.rounding_ == pytest.approx({"x0": 10, "x1": 1})
    # The density at the spike, times the size of a cell, is about the spike's probability at most.
    cell = np.radians(10)
    limit = 0.5 * stats.norm.pdf(0, scale=0.5) * stats.norm.pdf(0, scale=cell / 2) * cell
    assert np.exp(model.score_samples(values[:1])[0]) * cell == pytest.approx(limit, rel=0.03)
    unguarded = mixture(
        angles={0: "degrees"}, structure=structure, kinds="gaussian", rounding={0: 0, 1: 0}
    ).fit(values)
    assert unguarded.score_samples(values[:1])[0] > model.score_samples(values[:1])[0] + 5


def test_tiny_clusters_are_dropped_and_that_is_said():
    with pytest.warns(bd.DataWarning, match="fewer than were asked for"):
        model = mixture(n_clusters=8).fit(two_winds(12)[0])
    assert model.n_clusters_ <= 4 and model.weights_.min() * 12 > 2.9
    assert model.weights_.sum() == pytest.approx(1)


def test_more_columns_than_rows_do_not_collapse():
    train, test = np.random.default_rng(0).normal(size=(2, 24, 30))
    truth = stats.norm.logpdf(test).sum(axis=1).mean()
    guarded, free = (mixture(angles=None, n_clusters=1, rows_per_coefficient=n).fit(train) for n in (5, 0))
    assert guarded.score(test) > truth - 20 > free.score(test)
