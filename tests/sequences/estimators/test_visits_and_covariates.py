"""States seen at visits, and covariates, through the estimators."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm

import bayesdial as bd
from bayesdial.storage.model_file import read_model, write_model

pytestmark = pytest.mark.filterwarnings("ignore:Taken as absorbing")

SAVED = Path(__file__).parents[2] / "saved_models" / "visits-format-2.json"
ILLNESS = np.array([[0, 0.4, 0.05], [0.3, 0, 0.3], [0, 0, 0]])
ILLNESS_JUMPS = {"state": [(0, 1), (0, 2), (1, 0), (1, 2)]}
CAV_JUMPS = {"state": [(1, 2), (1, 4), (2, 1), (2, 3), (2, 4), (3, 2), (3, 4)]}


def path_of(rates, duration, rng):
    """The times and states of one path that starts in state 0."""
    times, states = [0.0], [0]
    while rates[states[-1]].any():
        out = rates[states[-1]]
        now = times[-1] + rng.exponential(1 / out.sum())
        if now > duration:
            break
        times.append(now)
        states.append(int(np.searchsorted(out.cumsum(), rng.random() * out.sum())))
    return np.array(times), np.array(states)


def patients(count, seed=0, gap=1.0, ratio=2.0):
    """Visits with exact deaths, and the paths behind them. Smoking multiplies every rate by `ratio`."""
    rng, visits, paths = np.random.default_rng(seed), [], []
    for patient in range(count):
        smoker = ["no", "yes"][patient % 2]
        times, states = path_of(ILLNESS * ratio ** (patient % 2), 8, rng)
        end = times[-1] if states[-1] == 2 else 8.0
        seen = np.cumsum([0, *rng.uniform(0.5 * gap, 1.5 * gap, int(16 / gap))])
        for rows, moments in ((visits, np.append(seen[seen < end], end)), (paths, np.union1d(times, end))):
            found = states[np.searchsorted(times, moments, "right") - 1]
            rows += [(patient, t, state, smoker) for t, state in zip(moments, found.tolist(), strict=True)]
    return [pl.DataFrame(rows, ["id", "t", "state", "smoker"], orient="row") for rows in (visits, paths)]


def read(table, **keywords):
    return bd.read_sequences(table, id="id", time="t", **keywords)[0]


def fit(X, model=bd.CTBN, y=None, sample_weight=None, **changes):
    usual = {"observed": "visits", "exact": {"state": [2]}, "estimate": "ml", "initial_state": False}
    return model(n_jobs=1, **usual | changes).fit(X, y, sample_weight=sample_weight)


def rates_of(model):
    return model.network_.rates[0][0][model.network_.allowed[0]]


def plain_log_likelihood(table, rates):
    total, generator = 0.0, rates - np.diag(rates.sum(1))
    rows = table.drop_nulls("state").select("id", "t", "state").rows()
    for (one, start, source), (other, end, target) in pairwise(rows):
        if one == other:
            reached = expm(generator * (end - start))[source]
            total += np.log(reached @ rates[:, 2] if target == 2 else reached[target])
    return total


@pytest.fixture(scope="module")
def table():
    return patients(400)[0]


@pytest.fixture(scope="module")
def with_smoker(table):
    return fit(read(table), covariates=["smoker"])


def cav_fit(shared, *covariates):
    X, _ = bd.read_sequences(
        shared / "data/cav/cav.csv", id="PTNUM", time="years", features=["state", *covariates]
    )
    model = fit(X, exact={"state": [4]}, jumps=CAV_JUMPS, covariates=covariates)
    return model, -2 * model.score_samples(X).sum()


def test_cav_gives_the_rates_of_msm(shared):
    model, deviance = cav_fit(shared)
    assert deviance == pytest.approx(3968.798, abs=0.01)
    rates = [0.12787, 0.04250, 0.22512, 0.34261, 0.04021, 0.13062, 0.30648]
    np.testing.assert_allclose(rates_of(model), rates, rtol=0.005)
    errors = model.network_.covariances[0].rate_errors()[0, model.network_.allowed[0]]
    upper = [0.14684, 0.05294, 0.30247, 0.42970, 0.14324, 0.21457, 0.39429]
    np.testing.assert_allclose(rates * np.exp(1.96 * errors), upper, rtol=0.005)


def test_cav_gives_the_ratios_of_msm(shared):
    model, deviance = cav_fit(shared, "sex")
    assert deviance == pytest.approx(3954.777, abs=0.01)
    ratios = model.rate_ratios("state")
    assert ratios.filter(~pl.col("settled")).select("covariate", "value", "from", "to").rows() == [
        ("sex", 1, 2, 4)
    ]
    published = [
        (0.563, 0.333, 0.952),
        (1.129, 0.626, 2.035),
        (1.291, 0.492, 3.388),
        (1.077, 0.519, 2.231),
        (1.097, 0.135, 8.937),
        (2.414, 1.176, 4.952),
    ]
    np.testing.assert_allclose(
        ratios.filter("settled").select("ratio", "lower", "upper"), published, rtol=0.01
    )


def test_the_likelihood_is_that_of_the_matrix_exponential(table, with_smoker):
    network, few = with_smoker.network_, table.filter(pl.col("id") < 20)
    smoking = network.given(network.schema.design({"smoker": "yes"}))
    expected = [
        plain_log_likelihood(own, (smoking if own["smoker"][0] == "yes" else network).rates[0][0])
        for own in few.partition_by("id")
    ]
    np.testing.assert_allclose(with_smoker.score_samples(few), expected, rtol=1e-9)


def test_the_true_ratio_is_inside_the_intervals():
    model = fit(read(patients(3000)[0]), covariates=["smoker"])
    ratios = model.rate_ratios("state", level=0.99)
    assert ratios.select("covariate", "value").unique().rows() == [("smoker", "yes")]
    assert ((ratios["lower"] < 2) & (ratios["upper"] > 2)).all()
    assert model.features_ == ["state"]


@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_dense_visits_approach_the_rates_from_exact_times(seed):
    misses = []
    for gap in (2.0, 0.01):
        visits, paths = (read(own, features=["state"]) for own in patients(60, seed, gap, ratio=1))
        counted = bd.CTBN(estimate="ml", jumps=ILLNESS_JUMPS).fit(paths)
        misses.append(np.abs(fit(visits).network_.rates[0] - counted.network_.rates[0]).max())
    # The visits take random numbers too, so each gap has its own paths.
    assert misses[1] < min(0.01, misses[0])


@pytest.mark.parametrize("layout", ["long", "events"])
def test_a_missing_visit_is_a_longer_gap(table, layout):
    blank = pl.Series(np.random.default_rng(1).random(table.height) < 0.3)
    holes = table.with_columns(pl.when(~blank).then("state").alias("state"))
    kept = holes.drop_nulls()
    holes = holes.filter(pl.col("id").is_in(kept["id"].implode()))
    if layout == "events":
        events = holes.cast({"state": pl.String}).unpivot(index=["id", "t"]).drop_nulls().sort("id", "t")
        X = read(events, variable="variable", value="value")
    else:
        X = read(holes)
    model, expected = fit(X, covariates="smoker"), fit(read(kept), covariates="smoker")
    assert model.states_["state"] == ["0", "1", "2"]
    np.testing.assert_allclose(model.network_.rates[0], expected.network_.rates[0], rtol=1e-5)
    np.testing.assert_allclose(model.score_samples(X[5:50]), expected.score_samples(kept)[5:50], atol=1e-4)


def test_the_state_missing_is_observed_and_a_closing_row_is_not():
    rows = pl.DataFrame({"id": [1, 1, 1], "t": [0, 1, 2], "state": ["a", None, "b"]})
    assert read(rows, end=5).filled["state"].to_list() == [False, True, False, True]
    assert read(rows, end=5, missing="state").filled["state"].to_list() == [False, False, False, True]


def test_an_end_time_changes_no_rate_and_gets_a_warning(table):
    with pytest.warns(bd.DataWarning, match="no visit"):
        closed = fit(read(table, features=["state"], end=20))
    np.testing.assert_allclose(rates_of(closed), rates_of(fit(read(table, features=["state"]))))


def test_a_feature_that_a_sequence_never_shows_gives_no_state_to_pass_through(table):
    unseen = pl.DataFrame({"id": [-1, -1], "t": [0.0, 3.0], "state": [None, None], "smoker": ["no", "no"]})
    model = fit(read(pl.concat([table, unseen], how="vertical_relaxed"), features=["state"]))
    expected = fit(read(table, features=["state"]))
    np.testing.assert_allclose(rates_of(model), rates_of(expected), rtol=1e-5)


def test_a_weight_counts_as_copies(table):
    X, weights = read(table), np.arange(400) % 3
    copies = replace(X[np.repeat(np.arange(400), weights)], id_column=pl.Series("id", range(weights.sum())))
    weighted, copied = fit(X, covariates="smoker", sample_weight=weights), fit(copies, covariates="smoker")
    for column in ("ratio", "upper"):
        np.testing.assert_allclose(*(m.rate_ratios("state")[column] for m in (weighted, copied)), rtol=1e-4)


@pytest.mark.parametrize("estimate", ["ml", "bayes"])
def test_the_unit_of_time_only_scales_the_rates(table, estimate):
    tiny = table.with_columns(pl.col("t") * 1e-7)
    usual, scaled = (fit(read(own), estimate=estimate, covariates="smoker") for own in (table, tiny))
    np.testing.assert_allclose(scaled.network_.rates[0] * 1e-7, usual.network_.rates[0], rtol=1e-3)


def test_with_exact_times_a_category_has_its_own_jumps_over_time():
    paths = patients(200)[1]
    model = bd.CTBN(estimate="ml", covariates=["smoker"]).fit(read(paths))
    no, yes = (
        bd.CTBN(estimate="ml").fit(read(own, features=["state"])) for own in paths.partition_by("smoker")
    )
    ratios = rates_of(yes) / rates_of(no)
    np.testing.assert_allclose(model.rate_ratios("state")["ratio"], ratios, rtol=1e-4)
    apart = no.score_samples(paths.filter(smoker="no"))
    np.testing.assert_allclose(model.score_samples(paths)[::2], apart, atol=1e-4)


def test_a_number_has_a_ratio_for_each_unit_and_holds_its_last_value():
    # Each sequence waits at a dose of 0 and then jumps: after 4 more at that dose, 2 at 10, or 1 at 20.
    rows = [
        row
        for id, (dose, wait) in enumerate([(0, 1.0), (10, 2.0), (20, 1.0)])
        for row in [
            (id, 0.0, "a", 0),
            (id, 1.0, "a", dose),
            (id, 1 + wait / 2, "a", None),
            (id, 1 + wait, "b", 25),
        ]
    ]
    X = read(pl.DataFrame(rows, ["id", "t", "state", "dose"], orient="row"))
    model = bd.CTBN(estimate="ml", covariates=["dose"], jumps={"state": [("a", "b")]}).fit(X)
    ((value, ratio),) = model.rate_ratios("state").select("value", "ratio").rows()
    assert value is None
    assert ratio == pytest.approx(2**0.1, rel=1e-4)


@pytest.mark.parametrize("observed", ["exact", "visits"])
def test_a_constant_column_has_no_rates_and_can_be_a_parent(table, observed):
    model = bd.CTBN(observed=observed).fit(read(table))
    assert not model.network_.rates[1].any()
    assert model.parents_ == {"state": ["smoker"], "smoker": []}


@pytest.fixture(scope="module")
def switches():
    """Visits of b, which follows a, and of c, which follows the label."""
    rng, rows = np.random.default_rng(0), []
    for id in range(120):
        state, now = rng.integers(2, size=3), 0.0
        for moment in np.cumsum(rng.uniform(0.1, 0.5, 30)):
            while True:
                rates = np.array([1.0, 0.5 if state[0] == state[1] else 3.0, [0.5, 2.0][id % 2]])
                now += rng.exponential(1 / rates.sum())
                if now > moment:
                    break
                state[np.searchsorted(rates.cumsum(), rng.random() * rates.sum())] ^= 1
            now = moment
            rows.append((id, moment, *state.tolist(), id % 2))
    table = pl.DataFrame(rows, ["id", "t", "a", "b", "c", "kind"], orient="row")
    return bd.read_sequences(table, id="id", time="t", labels=["kind"])


@pytest.mark.parametrize(
    "learner", ["auto", "hc-bic", "hc-bde", "tabu-bic", "ctpc", "hiton", "hybrid-0", "mb-ctpc"]
)
def test_the_learners_find_the_graph_from_visits(switches, learner):
    parents = bd.CTBNClassifier(learner, observed="visits", n_jobs=1).fit(*switches).parents_
    assert parents == {"a": [], "b": [] if learner == "mb-ctpc" else ["a"], "c": ["kind"], "kind": []}


def test_a_covariate_is_not_mistaken_for_a_parent():
    paths = patients(600, ratio=3)[1]
    # A copy of smoking that is wrong for a tenth of the patients.
    X = read(paths.with_columns(cough=(pl.col("smoker") == "yes") ^ (pl.col("id") % 20 < 2)))
    for learner in ("auto", "hc-bic", "ctpc"):
        assert bd.CTBN(learner, covariates="smoker").fit(X).parents_["state"] == []
    assert bd.CTBN(forbidden_arcs=[("smoker", "state")]).fit(X).parents_["state"] == ["cough"]


def test_a_classifier_weighs_the_likelihoods_of_the_visits(table):
    X, y = bd.read_sequences(table, id="id", time="t", labels=["smoker"])
    model, own = fit(X, bd.CTBNClassifier, y["smoker"], structure="naive"), table.filter(id=3)
    no, yes = (plain_log_likelihood(own, rates) for rates in model.network_.rates[0])
    chance = 1 / (1 + np.exp(no - yes))
    assert model.predict_proba(X)[3, 1] == pytest.approx(chance)
    assert model.predict_proba_over_time(own)["P(smoker=yes)"][-1] == pytest.approx(chance)
    assert model.explain(X, 3).contributions["contribution"].sum() == pytest.approx(abs(yes - no))


def test_evaluate_takes_visits(switches):
    summary = bd.evaluate(*switches, folds=2, observed="visits", n_jobs=1).summary
    assert summary["global_accuracy"][0] > 0.75


def test_visits_that_are_taken_for_jumps_get_a_hint(switches, recwarn):
    bd.CTBN().fit(bd.CTBN(observed="visits").fit(switches[0]).sample(50, random_state=0))
    assert not recwarn.list
    with pytest.warns(bd.DataWarning, match='observed="visits"'):
        bd.CTBN().fit(switches[0])


def test_visits_that_say_nothing_of_each_other_get_a_warning():
    tosses = np.random.default_rng(0).integers(2, size=3000)
    with pytest.warns(bd.DataWarning, match="far apart"):
        bd.CTBN(observed="visits").fit(read(pl.DataFrame({"id": 1, "t": range(3000), "coin": tosses})))


def test_the_commands_fit_visits_and_give_the_ratios(table, with_smoker, cli, tmp_path):
    data, model, ratios = (tmp_path / name for name in ("visits.csv", "model.json", "ratios.csv"))
    table.write_csv(data)
    flags = "--features state --covariates smoker --observed visits --exact state=2 --estimate ml"
    assert "those at smoker = no" in cli("fit", data, *flags.split(), "-o", model).out
    cli("rate-ratios", model, "-o", ratios)
    expected = with_smoker.rate_ratios("state")["ratio"]
    np.testing.assert_allclose(pl.read_csv(ratios)["ratio"], expected, rtol=1e-5)
    exported = with_smoker.parameters().filter(parameter="rate_ratio", given="smoker=yes")
    np.testing.assert_allclose(exported["value"], expected)


def test_a_way_out_of_death_counts_as_the_rarest_jump(with_smoker):
    rows = pl.DataFrame({"id": 1, "t": [0, 1], "state": [2, 0], "smoker": "no"})
    with pytest.warns(bd.DataWarning, match="rarest jump"):
        (found,) = with_smoker.score_samples(rows)
    assert found == pytest.approx(np.log(rates_of(with_smoker).min()))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observed": "panel"}, "observed is 'panel'"),
        ({"observed": "exact"}, 'Give observed="visits" too'),
        ({"exact": [2]}, "states for each feature"),
        ({"exact": {"state": [7]}}, "the state 7"),
        ({"exact": {"state": [1]}}, "No path of allowed jumps .* row"),
        ({"jumps": {"state": [(0, 1), (1, 2)]}}, "from '1' to '0' in row"),
        ({"covariates": ["age"]}, "covariates names 'age'"),
        ({"covariates": ["state", "smoker"]}, "Every column is a covariate"),
    ],
)
def test_settings_that_cannot_work_are_refused(table, changes, message):
    with pytest.raises(bd.DataError, match=message):
        fit(read(table), **changes)


def test_what_needs_counted_jumps_says_so(table, with_smoker, switches):
    refused = [
        lambda: with_smoker.partial_fit(read(table)),
        lambda: bd.CTBNClassifier("hc-cll", observed="visits").fit(*switches),
        lambda: bd.CTBNClassifier("mb-ctpc:erlang", observed="visits").fit(*switches),
        lambda: fit(read(table, window=2)),
    ]
    for call in refused:
        with pytest.raises(bd.DataError, match="cannot work with"):
            call()


def test_two_states_at_one_time_are_refused_by_row():
    rows = pl.DataFrame({"id": 7, "t": [0, 1, 1, 2], "state": [0, 0, 1, 0]})
    with pytest.raises(bd.DataError, match="row 3 of the sequence 7"):
        fit(read(rows), exact=None)


def test_a_saved_model_gives_the_same_answers(table, with_smoker, tmp_path):
    with_smoker.save(tmp_path / "model.json")
    loaded = bd.load(tmp_path / "model.json")
    assert loaded.rate_ratios("state").equals(with_smoker.rate_ratios("state"))
    np.testing.assert_array_equal(loaded.score_samples(table), with_smoker.score_samples(table))


def test_the_kept_file_scores_visits_by_its_own_rates(table):
    network, own = read_model(SAVED)[1]["network"], table.filter(id=1)
    rates = np.array(network["rates"][0][0]) * np.exp(network["effects"][0][0])
    assert bd.load(SAVED).score_samples(own)[0] == pytest.approx(plain_log_likelihood(own, rates))


@pytest.mark.parametrize(("entry", "value"), [("visits", [[1]]), ("effects", []), ("information", [{}])])
def test_a_damaged_entry_is_refused(tmp_path, entry, value):
    kind, saved = read_model(SAVED)
    saved["network"][entry] = value
    write_model(tmp_path / "model.json", kind, saved)
    with pytest.raises(bd.DataError, match="damaged"):
        bd.load(tmp_path / "model.json")
