"""What a model of visits tells its user: of features never seen, of its evidence, and of its baseline."""

import numpy as np
import polars as pl
import pytest
from scipy.linalg import expm

import bayesdial as bd
from bayesdial import report

pytestmark = pytest.mark.filterwarnings("ignore:The visits are far apart")
PATHS = ["a a b b", "a b b a", "b b b a", "a a a b", "b a a a"]


def visits(paths):
    """Yearly visits, of which "-" saw nothing. Patients with an odd number are seen every two years."""
    rows = [
        (patient, visit * (1.0 + patient % 2), None if state == "-" else state, patient % 2, patient % 3)
        for patient, path in enumerate(paths)
        for visit, state in enumerate(path.split())
    ]
    return pl.DataFrame(rows, ["id", "t", "state", "arm", "dose"], orient="row")


def generator(rates):
    """Q [from, to] of the states a and b, from their rows of `rates`."""
    there, back = (rates.filter(**{"from": a, "to": b})["rate"].item() for a, b in ("ab", "ba"))
    return np.array([[-there, there], [back, -back]])


@pytest.fixture(scope="module")
def with_unseen():
    X, _ = bd.read_sequences(visits([*PATHS * 4, "- - -"]), features=["state"])
    return bd.CTBN(observed="visits", estimate="ml").fit(X), X


def test_a_feature_that_no_visit_saw_is_forecast_in_its_real_states(with_unseen):
    net, X = with_unseen
    moves, first = generator(net.rates("state")), np.array([0.6, 0.4])
    # The last patient has been followed for two years already.
    for start, years in (({}, 1), (X[-1], 3)):
        chances = net.forecast(start, times=1)["probability"]
        np.testing.assert_allclose(chances, [*first @ expm(moves * years), 0], atol=1e-9)
    arrival = net.time_until({}, {"state": "b"})
    assert arrival["probability", "mean"].row(0) == pytest.approx((1, 0.6 / moves[0, 1]))


def test_pictures_leave_out_the_stand_in_for_a_feature_never_seen(with_unseen):
    net, X = with_unseen
    assert not any("missing" in words.get_text() for words in report.plot_states(net, "state").axes[0].texts)
    lines = report.plot_forecast(net, "state", X, level=None).axes[0].lines
    assert [line.get_ydata()[0] for line in lines] == pytest.approx([0.6, 0.4, 0.6, 0.4])


def test_a_covariate_that_changes_between_two_sightings_is_reported():
    table = visits([*PATHS * 4, "a - b", "a b -"]).with_columns(dose="t")
    X, _ = bd.read_sequences(table, features=["state", "dose"])
    with pytest.warns(bd.DataWarning, match="In 1 of the 62 gaps between sightings of 'state'"):
        bd.CTBN(observed="visits", covariates=["dose"]).fit(X)


def test_an_explanation_has_a_part_for_each_pair_of_sightings():
    X, y = bd.read_sequences(visits(PATHS * 4), features=["state"], labels=["arm"])
    model = bd.CTBNClassifier(observed="visits", structure={"state": ["arm"]}, initial_state=False).fit(X, y)
    explanation = model.explain(X, 0)
    if_best, if_rival = (
        expm(generator(model.rates("state").filter(**labels)))
        for labels in (explanation.best, explanation.against)
    )
    (stays_in_a, moves), (_, stays_in_b) = np.log(if_best / if_rival)
    assert {row[1:4]: row[4] for row in explanation.contributions.rows()} == pytest.approx(
        {
            ("same state", "a", None): stays_in_a,
            ("change", "a", "b"): moves,
            ("same state", "b", None): stays_in_b,
        }
    )
    assert "state: seen in b after a, once at 2" in str(explanation)


def test_the_commands_and_the_report_say_at_which_covariates_the_rates_hold(cli, tmp_path):
    data, saved, page = (tmp_path / name for name in ("data.csv", "model.json", "report.html"))
    visits(PATHS * 3).drop("arm").write_csv(data)
    settings = ["--observed", "visits", "--covariates", "dose", "--jumps", "state=a:b,b:a"]
    assert "15 sequences, 1 feature," in cli("fit", data, *settings, "-o", saved, "--report", page).out
    for words in (cli("rates", saved).err, cli("stays", saved).err, page.read_text("utf-8")):
        assert "Rates and stays are those at dose = 1;" in words
    assert "a → b, b → a" in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("other", "message"),
    [(1 - pl.col("arm"), "repeat each other: arm, other\\."), (pl.lit(1), "'other' has only one value")],
)
def test_a_covariate_that_can_show_nothing_is_reported(other, message):
    X, _ = bd.read_sequences(
        visits(PATHS * 4).with_columns(other=other), features=["state", "dose", "arm", "other"]
    )
    with pytest.warns(bd.DataWarning, match=message):
        bd.CTBN(covariates=["dose", "arm", "other"]).fit(X)


@pytest.mark.parametrize("observed", ["exact", "visits"])
def test_a_few_deaths_are_reported_since_the_dead_could_return(observed):
    X, _ = bd.read_sequences(visits([*PATHS, *["a b dead"] * 4]), features=["state"])
    with pytest.warns(bd.DataWarning, match="too seldom to be taken as absorbing: 'dead' in 'state'\\."):
        bd.CTBN(observed=observed).fit(X)


def test_a_start_far_from_the_training_data_is_reported():
    net = bd.CTBN(covariates=["dose"]).fit(
        bd.read_sequences(visits(PATHS * 3), features=["state", "dose"])[0]
    )
    with pytest.warns(bd.DataWarning, match=r"'dose' as 20, far from the training data \(mean 1,"):
        net.next_jump([{"state": "a", "dose": 1}, {"state": "a", "dose": 20}])
