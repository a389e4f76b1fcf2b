"""A new kind of node works everywhere once it is registered."""

import numpy as np
import polars as pl
import pytest
from mixture_models import ANGLES, with_gaps
from scipy import integrate, stats
from toy_kinds import LaplaceKind, LogNormalKind

import bayesdial as bd
from bayesdial.directional.nodes.registry import KINDS

TOY_KINDS = {"error": "laplace", "size": "log-normal"}


@pytest.fixture(scope="module", autouse=True)
def registered():
    with pytest.MonkeyPatch.context() as patch:
        for kind in (LaplaceKind(), LogNormalKind()):
            patch.setitem(KINDS, kind.name, kind)
        yield


def two_groups(n=1500):
    """In both clusters, `error` is Laplace about a multiple of log(size)."""
    rng = np.random.default_rng(0)
    truth = (rng.random(n) < 0.35).astype(int)
    size = rng.lognormal(np.array([0, 3])[truth], 0.5)
    error = rng.laplace(np.array([2, -1])[truth] * np.log(size), np.array([0.3, 0.6])[truth])
    wind = np.degrees(rng.vonmises(np.radians([0, 200])[truth], 6)) % 360
    return pl.DataFrame({"wind": wind, "size": size, "error": error}), truth


FRAME, TRUTH = two_groups()


@pytest.fixture(scope="module")
def model(registered):
    return bd.DirectionalMixture(ANGLES, [1, 2, 3], n_init=1, kinds=TOY_KINDS).fit(FRAME)


def parameters_of(model, cluster, column):
    return model.parameters().filter(cluster=cluster, column=column)["value"].to_list()


def test_it_fits_and_finds_its_parents(model):
    assert model.n_clusters_ == 2 and (model.predict(FRAME) == TRUTH).mean() > 0.99
    assert model.node_kinds_ == {"wind": "von-mises"} | TOY_KINDS
    assert model.parents_ == {"wind": [], "size": [], "error": ["size"]}
    assert model.n_parameters_ == 1 + 2 * (2 + 2 + 3)
    assert model.parameters().filter(cluster=0, column="error")["term"][1] == "log(size)"
    assert parameters_of(model, 0, "error") == pytest.approx([0, 2, 0.3], abs=0.06)
    assert parameters_of(model, 1, "error")[1:] == pytest.approx([-1, 0.6], abs=0.12)


def test_it_scores_in_the_users_units(model):
    wind, size, error = FRAME.to_numpy().T
    densities = np.zeros(len(FRAME))
    for cluster, weight in enumerate(model.weights_):
        direction, kappa = parameters_of(model, cluster, "wind")
        log_mean, log_sd = parameters_of(model, cluster, "size")
        intercept, slope, width = parameters_of(model, cluster, "error")
        densities += (
            weight
            * stats.vonmises.pdf(np.radians(wind), kappa, np.radians(direction))
            * stats.lognorm.pdf(size, log_sd, scale=np.exp(log_mean))
            * stats.laplace.pdf(error, intercept + slope * np.log(size), width)
        )
    assert model.score_samples(FRAME) == pytest.approx(np.log(densities))
    assert model.bic(FRAME) == pytest.approx(model.bic_by_k_[2])


def test_it_samples(model):
    _, size, error = model.sample(5000, 0, cluster=0).to_numpy().T
    log_mean, log_sd = parameters_of(model, 0, "size")
    intercept, slope, width = parameters_of(model, 0, "error")
    assert stats.kstest(np.log(size), stats.norm(log_mean, log_sd).cdf).statistic < 0.025
    assert stats.kstest(error - slope * np.log(size), stats.laplace(intercept, width).cdf).statistic < 0.025


def test_it_saves_and_loads(model, tmp_path, monkeypatch):
    model.save(tmp_path / "model.json")
    loaded = bd.load(tmp_path / "model.json")
    assert loaded.kinds == TOY_KINDS and loaded.parameters().equals(model.parameters())
    assert (loaded.score_samples(FRAME) == model.score_samples(FRAME)).all()
    assert str(loaded.summary()) == str(model.summary()) and loaded.sample(5, 0).equals(model.sample(5, 0))
    monkeypatch.delitem(KINDS, "laplace")
    with pytest.raises(bd.DataError, match="unknown kind 'laplace'"):
        bd.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("gap", "grid"), [("error", np.linspace(-12, 12, 4001)), ("size", np.geomspace(0.01, 500, 4001))]
)
def test_its_gaps_and_those_of_its_parents_are_integrated_out(model, gap, grid):
    row = {"wind": 10.0, "size": 1.3, "error": 0.4}
    densities = np.exp(model.score_samples(pl.DataFrame(row | {gap: grid})))
    found = model.score_samples(pl.DataFrame(row | {gap: [np.nan]}))
    assert found[0] == pytest.approx(np.log(integrate.simpson(densities, x=grid)), abs=0.02)


def test_it_fits_a_table_with_gaps():
    holed = with_gaps(FRAME, 0.05)
    model = bd.DirectionalMixture(ANGLES, 2, "cylindrical", n_init=1, kinds=TOY_KINDS).fit(holed)
    assert model.parents_["error"] == ["size"]
    assert parameters_of(model, 0, "error") == pytest.approx([0, 2, 0.3], abs=0.06)
    misses = (model.impute(holed)["error"] - FRAME["error"]).filter(holed["error"].is_null())
    assert misses.abs().median() < 0.5


def test_a_value_that_the_kind_cannot_hold_is_named(model):
    with pytest.raises(bd.DataError, match="row 1: 'size' is -2, which a log-normal column cannot hold"):
        bd.DirectionalMixture(ANGLES, kinds=TOY_KINDS).fit(FRAME.with_columns(size=-2.0))
    with pytest.warns(bd.DataWarning, match="row 1: 'size' is -2.0, but the model has it as above 0"):
        model.predict(FRAME.with_columns(size=-2.0))


def test_the_summary_of_a_transformed_column_is_in_the_users_units(model):
    summary = model.summary()
    for cluster in range(2):
        log_mean, log_sd = parameters_of(model, cluster, "size")
        size = stats.lognorm(log_sd, scale=np.exp(log_mean))
        assert summary.means["size"][cluster] == pytest.approx(size.mean(), rel=1e-3)
        assert summary.spreads["size"][cluster] == pytest.approx(size.std(), rel=5e-3)
