"""What every kind of node promises, checked against scipy's distributions and against quadrature."""

import json
import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import bayesdial as bd
from bayesdial.directional.data.inputs import as_table, read_values
from bayesdial.directional.learning.em import maximise
from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.nodes.kernels import NOT_COMPILED
from bayesdial.directional.nodes.registry import KINDS

ROWS = 400
SEEDS = st.integers(0, 10_000)
# For each case: its setting, its masses or levels, and a grid over the rest of its range.
POSITIVE, SHARES = np.geomspace(1e-12, 1e3, 3001), 100 * special.expit(np.linspace(-25, 25, 3001))
CIRCLE = np.linspace(-np.pi, np.pi, 721)
CASES = {
    "gaussian": ("gaussian", [], np.linspace(-30, 30, 3001)),
    "positive": ("positive", [], POSITIVE),
    "rain": ("positive", [0.0], POSITIVE),
    "bounded": ((0, 100), [], SHARES),
    "saturating": ((0, 100), [0.0, 100.0], SHARES),
    "category": ("category", ["a", "b", "c"], None),
    "von-mises": ("von-mises", [], CIRCLE),
    "projected-normal": ("projected-normal", [], CIRCLE),
}
every_case = pytest.mark.parametrize("case", CASES)


def table(case, seed):
    """A category `site`, then `y` of this case, and `child`, which follows y closely."""
    rng = np.random.default_rng(seed)
    site, group = rng.integers(2, size=(2, ROWS))
    centre = rng.uniform(0.3, 1) * site + rng.uniform(1, 2) * group - 1
    y = seen = centre + rng.normal(0, 0.6, ROWS)
    if CASES[case][0] == "positive":
        y = rng.gamma(shape := rng.uniform(1, 6), np.exp(centre) / shape)
        seen = np.log(y)
    elif CASES[case][0] == (0, 100):
        y = 100 * special.expit(seen)
    elif case == "category":
        seen = np.digitize(seen, [-0.5, 0.5])
        y = np.array(["a", "b", "c"])[seen]
    if case in ("rain", "saturating"):
        at_mass = rng.random(ROWS) < 0.3
        y, seen = np.where(at_mass, rng.choice(CASES[case][1], ROWS), y), np.where(at_mass, -3, seen)
    child = np.exp(seen / 3) * rng.gamma(2500, 1 / 2500, ROWS)
    return pl.DataFrame({"site": np.array(["north", "south"])[site], "y": y, "child": child})


def fitted(case, seed, frame=None, **options):
    setting = CASES[case][0]
    model = bd.DirectionalMixture(
        {"y": "radians"} if CASES[case][2] is CIRCLE else None,
        n_init=1,
        n_jobs=1,
        kinds={"site": "category", "y": setting, "child": "positive"},
        structure={"y": [] if case == "von-mises" else ["site"], "child": ["y"]},
        **{"n_clusters": 2, "max_iter": 8} | options,
    )
    with warnings.catch_warnings(action="ignore"):
        return model.fit(table(case, seed) if frame is None else frame)


def masses_of_y(model, case, **others):
    """Return y's values, and the probability that each stands for together with the other values."""
    _, atoms, grid = CASES[case]

    def densities(values):
        row = {"site": None, "child": None} | others
        return np.exp(
            model.score_samples(
                pl.DataFrame({"y": values}).with_columns(**{k: pl.lit(v) for k, v in row.items()})
            )
        )

    values, masses = np.array(atoms), densities(atoms) if atoms else np.empty(0)
    if grid is not None:
        values, masses = np.append(values, grid), np.append(masses, densities(grid) * np.gradient(grid))
    return values[np.argsort(values)], masses[np.argsort(values)]


def marginal_of_y(model, case):
    parts = [masses_of_y(model, case, site=site) for site in ("north", "south")]
    return parts[0][0], parts[0][1] + parts[1][1]


@every_case
@settings(max_examples=1)
@given(SEEDS)
def test_probabilities_sum_to_one_and_samples_match_them(case, seed):
    model = fitted(case, seed)
    values, masses = marginal_of_y(model, case)
    assert masses.sum() == pytest.approx(1, abs=3e-3)
    drawn = np.sort(model.sample(20_000, seed)["y"].to_numpy().astype(values.dtype))
    assert np.searchsorted(drawn, values, "right") / len(drawn) == pytest.approx(masses.cumsum(), abs=0.02)


@every_case
@settings(max_examples=3)
@given(SEEDS)
def test_em_never_lowers_the_likelihood_and_a_saved_model_scores_the_same(case, seed):
    model, frame = fitted(case, seed, max_iter=1), table(case, seed)
    loaded = bd.DirectionalMixture.from_dict(json.loads(json.dumps(model.to_dict())))
    assert (loaded.score_samples(frame) == model.score_samples(frame)).all()
    assert loaded.sample(5, 0).equals(model.sample(5, 0)) and str(loaded.summary()) == str(model.summary())
    # Whole M-steps, without the loop's own guard against a loss.
    network, source, found = model.fitted_.network, source_of(model, frame), []
    for _ in range(12):
        expectation = source.expect(network)
        found.append(expectation.log_likelihood)
        network = maximise(network, expectation)
    assert (np.diff(found) > -1e-4).all() and found[-1] > found[0]


def source_of(model, frame):
    encoding = model.fitted_.encoding
    return RowsInMemory(encoding.encode(read_values(encoding, as_table(frame))), encoding.layout)


@every_case
def test_gaps_and_conditionals_agree_with_quadrature_under_a_sharp_child(case):
    model, others = fitted(case, 1), {"site": "south", "child": 1.02}
    values, masses = masses_of_y(model, case, **others)
    row = pl.DataFrame(others | {"y": [None]})
    assert model.score_samples(row)[0] == pytest.approx(np.log(masses.sum()), abs=0.01)
    found, shares = model.conditional("y", others, [0.1, 0.9]).row(0), masses / masses.sum()
    if case == "category":
        assert found == pytest.approx(shares, abs=1e-3)
        assert model.impute(row)["y"][0] == values[shares.argmax()]
        return
    mean = np.angle(shares @ np.exp(1j * values)) if CASES[case][2] is CIRCLE else shares @ values
    assert found[0] == pytest.approx(mean, rel=0.01, abs=0.01)
    assert model.impute(row)["y"][0] == pytest.approx(mean, rel=0.01, abs=0.01)
    assert np.interp(found[1:], values, shares.cumsum() - shares / 2) == pytest.approx([0.1, 0.9], abs=0.02)


@pytest.mark.parametrize("case", ["positive", "rain", "saturating", "category"])
def test_several_gaps_in_a_row_and_in_the_training_data(case):
    frame, model = table(case, 2), fitted(case, 2, n_clusters=1)
    total = sum(masses_of_y(model, case, site=site, child=1.02)[1].sum() for site in ("north", "south"))
    row = pl.DataFrame({"site": [None], "y": [None], "child": [1.02]})
    assert model.score_samples(row)[0] == pytest.approx(np.log(total), abs=0.02)
    holed = frame.with_columns(pl.when(pl.int_range(ROWS) % 5 > 0).then("y").alias("y"))
    assert fitted(case, 2, holed, n_clusters=1, max_iter=50).score(frame) > model.score(frame) - 0.03


@pytest.mark.parametrize("case", ["rain", "saturating"])
def test_the_kernel_agrees_with_the_kinds_own_methods(case, monkeypatch):
    frame, model = table(case, 3), fitted(case, 3)
    compiled = source_of(model, frame).expect(model.fitted_.network)
    for name in ("positive", "bounded"):
        monkeypatch.setattr(type(KINDS[name]), "kernel_code", NOT_COMPILED)
    twin = bd.DirectionalMixture.from_dict(model.to_dict())
    plain = source_of(twin, frame).expect(twin.fitted_.network)
    assert compiled.log_likelihood == pytest.approx(plain.log_likelihood, rel=1e-9)
    for name, (sums,) in compiled.sums.by_kind.items():
        assert sums == pytest.approx(plain.sums.by_kind[name][0], rel=1e-4, abs=1e-3)


def test_one_cluster_has_the_textbook_estimates():
    rng = np.random.default_rng(0)
    rain, humid = rng.gamma(0.7, 3, 2000), 100 * special.expit(rng.normal(1, 0.8, 2000))
    rain[:500], humid[-100:] = 0, 100
    load = 5 + np.where(rain > 0, 2 * np.log(rain + (rain == 0)), -7) + rng.normal(0, 0.1, 2000)
    frame = pl.DataFrame({"rain": rain, "humid": humid, "load": load})
    model = bd.DirectionalMixture(n_clusters=1, tol=1e-10).fit(frame)
    assert model.node_kinds_ == {"rain": "positive", "humid": "bounded", "load": "gaussian"}
    assert model.parents_["load"] == ["rain"]
    shape, _, scale = stats.gamma.fit(rain[500:], floc=0)
    logits = special.logit(humid[:-100] / 100)
    found = model.parameters()["value"].to_list()
    assert found[:6] == pytest.approx(
        [np.log(shape * scale), shape, 0.25, logits.mean(), logits.std(), 0.05], rel=1e-4
    )
    assert found[6:] == pytest.approx([5, 2, -7, 0.1], abs=0.02)
    scores = model.score_samples(pl.DataFrame({"rain": [0.0, 2.0], "humid": None, "load": None}))
    assert np.exp(scores) == pytest.approx([0.25, 0.75 * stats.gamma.pdf(2, shape, scale=scale)], rel=1e-3)
    mean_square = 0.75 * integrate.quad(lambda x: x**2 * stats.gamma.pdf(x, shape, scale=scale), 0, np.inf)[0]
    summary = model.summary()
    assert summary.means["rain"][0] == pytest.approx(rain.mean(), rel=5e-3)
    assert summary.spreads["rain"][0] == pytest.approx(np.sqrt(mean_square - rain.mean() ** 2), rel=0.02)
