"""The shortcuts that long tables get in the search over sizes. The true models are known."""

import numpy as np
import polars as pl
import pytest
from mixture_models import ANGLES, encode, random_network, two_winds, with_gaps
from sklearn.metrics import adjusted_rand_score

import bayesdial as bd
from bayesdial.directional.learning import selection
from bayesdial.directional.learning.source import RowsInMemory
from bayesdial.directional.model.missing import imputed
from bayesdial.evaluation.experiments import directional_job

pytestmark = pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")


@pytest.fixture
def grown(monkeypatch):
    """Make every table long and wide, and take the other search away."""
    monkeypatch.setattr(selection, "_FEWEST_ROWS", 0)
    monkeypatch.setattr(selection, "_FEWEST_COLUMNS_TO_GROW", 0)
    monkeypatch.delattr(selection, "search_sizes")


def fitted(frame, angles=None, sizes=range(1, 5), **settings):
    return bd.DirectionalMixture(angles, sizes, n_jobs=1, **settings).fit(frame)


def test_the_simulated_clusters_and_arcs_are_found(grown):
    frame, truth = directional_job.simulate(1500, 0)
    model = fitted(frame, dict.fromkeys(directional_job.ANGLES, "radians"))
    arcs = {frozenset((parent, child)) for child, parents in model.parents_.items() for parent in parents}
    assert arcs == directional_job.TRUE_ARCS and model.family_ == "cylindrical"
    assert list(model.bic_by_k_) == [1, 2, 3, 4]
    assert model.n_clusters_ == 3 and adjusted_rand_score(truth, model.labels_) > 0.95


def test_no_cluster_is_spent_on_an_angle_that_follows_a_number(grown):
    rng = np.random.default_rng(0)
    x = rng.normal(size=800)
    turn = np.arctan2(3 * x + rng.normal(size=800), 2 + rng.normal(size=800))
    model = fitted(pl.DataFrame({"x": x, "turn": turn}), {"turn": "radians"})
    assert model.n_clusters_ == 1 and model.parents_ == {"x": [], "turn": ["x"]}


def test_every_size_is_scored_on_the_rows_with_their_gaps(grown, monkeypatch):
    search, calls = selection._learned_with_gaps_filled, []

    def recorded(learner, *settings):
        calls.append((learner.source, search(learner, *settings)))
        return calls[0][1]

    monkeypatch.setattr(selection, "_learned_with_gaps_filled", recorded)
    frame, truth = two_winds(400)
    model = fitted(with_gaps(frame, 0.1), ANGLES, kinds="gaussian")
    assert model.n_clusters_ == 2 and (model.labels_ == truth).mean() > 0.97
    ((source, fits),) = calls
    assert 0.1 < source.most_missing < 0.15 and list(fits) == [1, 2, 3, 4]
    for fit in fits.values():
        assert fit.expectation.log_likelihood == source.expect(fit.network).log_likelihood


def test_no_cluster_is_kept_for_rows_that_were_filled_badly(monkeypatch):
    def filled_far_off(source, network):
        return RowsInMemory(np.nan_to_num(source._rows(), nan=9) + noise, source.layout)

    frame, _ = two_winds(400)
    frame = frame.with_columns(with_gaps(frame, 0.1)["temp"]).drop("wind")
    noise = np.outer(frame["temp"].is_null() * np.random.default_rng(0).normal(size=400), [0, 0, 0, 1])
    monkeypatch.setattr(selection, "_FEWEST_ROWS", 0)
    monkeypatch.setattr(RowsInMemory, "filled", filled_far_off)
    assert fitted(frame, kinds="gaussian").n_clusters_ == 2


def test_threads_do_not_change_the_model(grown):
    frame = two_winds(200)[0]
    one, two = (bd.DirectionalMixture(ANGLES, range(2, 6), n_jobs=n).fit(frame) for n in (1, 2))
    assert one.bic_by_k_ == two.bic_by_k_ and min(one.bic_by_k_) == 2


@pytest.mark.parametrize(
    "settings", [{"family": "cylindrical"}, {"sizes": [1, 2, 3, 5]}, {"cluster_on": "auto"}], ids=str
)
def test_other_settings_get_fresh_runs_for_every_size(monkeypatch, settings):
    monkeypatch.setattr(selection, "_FEWEST_ROWS", 0)
    monkeypatch.setattr(selection, "_FEWEST_COLUMNS_TO_GROW", 0)
    monkeypatch.delattr(selection, "grown_and_shrunk")
    assert fitted(two_winds(60)[0], ANGLES, n_init=1, max_iter=10, max_parents=0, **settings).n_clusters_ > 1


def test_filled_gaps_follow_the_network_given_the_rest_of_the_row():
    network = random_network("vggg", [[], [0], [0, 1], [2]], seed=2)
    row = encode(network.layout, np.array([[0.3, np.nan, 1.1, 0.4]]))
    whole = encode(network.layout, np.array([[0.3, 0.5, 1.1, 0.4]]))
    source = RowsInMemory(np.repeat(np.vstack([row, whole]), [3000, 1000], axis=0), network.layout)
    filled = source.filled(network)
    assert (source.most_missing, filled.most_missing) == (0.75, 0)
    rows = filled.mean_filled[0]
    assert (rows[3000:] == whole).all()
    assert rows[:3000].mean(axis=0) == pytest.approx(imputed(network, row)[0], abs=0.05)
    moments = RowsInMemory(row, network.layout).expect(network).sums.moments.sum(axis=0)
    assert rows[:3000].T @ rows[:3000] / 3000 == pytest.approx(moments, abs=0.08)
