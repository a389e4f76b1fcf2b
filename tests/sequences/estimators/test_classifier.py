import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_sequences import joint_log_likelihoods, posterior
from polars.testing import assert_frame_equal
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score

import bayesdial as bd

DOORS = pl.DataFrame(
    {
        "id": ["a", "a", "a", "b", "b", "c"],
        "t": [0, 2, 5, 0, 4, 0],
        "door": ["shut", "open", "shut", "open", "shut", "open"],
        "kind": ["home", "home", "home", "shop", "shop", "shop"],
    }
)


@pytest.fixture(scope="module")
def data():
    return bd.random_model(4, 3, 3, bridge_density=0.4, random_state=2).sample(150, 8, 0)


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.booleans())
def test_inference_equals_brute_force(seed, initial_state):
    truth = bd.random_model(
        3, 2, 3, class_density=0.5, bridge_density=0.4, feature_density=0.4, random_state=seed
    )
    X, y = truth.sample(100, 1, seed)
    model = bd.CTBNClassifier("hc-bic", truth.parents_, initial_state).fit(X, y)
    one, rows, labels = X[0], X[0].to_frame(), y.row(0)
    for known in (None, {"C2": labels[1]}):
        chances = posterior(model, rows, known)
        assert chances[tuple(model.predict(one, known)[0])] == pytest.approx(max(chances.values()))
        assert model.predict_table(one, known)["probability"][0] == pytest.approx(max(chances.values()))
        for label, (marginal, classes) in enumerate(
            zip(model.predict_proba(one, known), model.classes_, strict=True)
        ):
            assert marginal[0] == pytest.approx(
                [sum(p for c, p in chances.items() if c[label] == v) for v in classes]
            )
    brier = sum((p - (c == labels)) ** 2 for c, p in posterior(model, rows).items())
    assert model.assess(one, y[0]).brier == pytest.approx([brier])
    logs = joint_log_likelihoods(model, rows)
    assert model.score_samples(one) == pytest.approx([logsumexp(list(logs.values()))])
    assert model.score_samples(one, y[0]) == pytest.approx([logs[labels]])


def test_a_network_scores_and_samples():
    truth = bd.random_model(3, 3, 0, structure={"X1": ["X2"], "X2": ["X1", "X3"]}, random_state=0)
    X = truth.sample(2000, 20, 0)
    assert set(X.durations) == {20}
    assert truth.score_samples(X[0]) == pytest.approx([joint_log_likelihoods(truth, X[0].to_frame())[()]])
    fitted = bd.CTBN("hc-bic", truth.parents_).fit(X)
    for name in fitted.features_:
        np.testing.assert_allclose(fitted.rates(name)["rate"], truth.rates(name)["rate"], atol=0.15)
    assert fitted.sample(2).durations == pytest.approx([20, 20])


def test_sampled_labels_follow_their_tables():
    truth = bd.random_model(1, 2, 2, 3, structure={"C1": ["C2"], "X1": ["C1"]}, random_state=0)
    fitted = bd.CTBNClassifier("hc-bic", truth.parents_).fit(*truth.sample(40_000, 0.1, 0))
    assert_frame_equal(fitted.label_table("C1"), truth.label_table("C1"), abs_tol=0.05)


def test_random_models_follow_the_papers_recipe():
    model = bd.random_model(20, 4, 4, bridge_density=0.0, feature_density=0.9, random_state=0)
    assert max(map(len, model.parents_.values())) == 3
    assert sum(parent[0] == "C" for name in model.features_ for parent in model.parents_[name]) == 1
    exits = model.rates("X1").group_by(pl.exclude("to", "rate")).agg(pl.sum("rate"))["rate"]
    assert 1 < exits.min() < 1.2 and 2.8 < exits.max() < 3


def test_estimates_by_hand_under_the_users_names():
    X, y = bd.read_sequences(DOORS, labels="kind")
    plain = bd.CTBNClassifier("hc-bic", "naive", estimate="ml").fit(X, y)
    assert plain.rates("door").rows() == [
        ("home", "open", "shut", 1 / 3),
        ("home", "shut", "open", 1 / 2),
        ("shop", "open", "shut", 1 / 4),
        ("shop", "shut", "open", 0.0),
    ]
    assert plain.predict(X).ravel().tolist() == ["home", "shop", "shop"]
    bayes = bd.CTBNClassifier("hc-bic", "naive", alpha=8, tau=2, table_alpha=4).fit(X, y)
    assert bayes.rates("door")["rate"].to_list() == pytest.approx([2 / 3.5, 2 / 2.5, 2 / 4.5, 1 / 0.5])
    assert bayes.label_table("kind").rows() == [("home", 3 / 7), ("shop", 4 / 7)]


def test_a_sequence_of_one_row_is_predicted_from_its_first_state():
    X, y = bd.read_sequences(DOORS, labels="kind")
    home, shop = (1.5 / 4) * (0.25 / 1.5), (2.5 / 4) * (2.25 / 2.5)
    table = bd.CTBNClassifier("hc-bic", "naive").fit(X, y).predict_table(X)
    assert table.row(2)[:3] == ("c", "shop", pytest.approx(shop / (home + shop)))


def test_thirty_labels_predict():
    truth = bd.random_model(40, 2, 30, class_density=0.05, bridge_density=0.05, random_state=0)
    X, y = truth.sample(400, 10, 0)
    predicted = bd.CTBNClassifier("hc-bic").fit(X[:300], y[:300]).predict(X[300:])
    commonest = y[:300].to_numpy().mean(0).round()
    assert (predicted == y[300:].to_numpy()).mean() > (commonest == y[300:].to_numpy()).mean() + 0.03


def test_an_unseen_state_warns_once_and_is_no_evidence():
    model = bd.CTBNClassifier("hc-bic", "naive").fit(*bd.read_sequences(DOORS, labels="kind"))
    new = {"id": [1, 1, 1, 2], "t": [0, 3, 9, 0], "door": ["shut", "ajar", "ajar", "gone"]}
    with pytest.warns(bd.DataWarning, match="'ajar', 'gone' in 'door'") as caught:
        (chances,) = model.predict_proba(new)
    assert len(caught) == 1
    only_shut = {"id": [1, 1], "t": [0, 3], "door": ["shut", "shut"]}
    assert chances[0] == pytest.approx(model.predict_proba(only_shut)[0][0])
    assert chances[1] == pytest.approx(model.label_table("kind")["probability"].to_list())
    with pytest.warns(bd.DataWarning, match="rarest jump"):
        assert model.score_samples(new)[0] < model.score_samples(only_shut)[0]


def test_columns_are_matched_by_name(data):
    X, y = data
    model = bd.CTBNClassifier("hc-bic").fit(X, y)
    shuffled = X.to_frame().select("X4", "t", "X2", "X3", "id", pl.col("X1").cast(pl.String).alias("x1"))
    np.testing.assert_array_equal(model.predict_proba(bd.read_sequences(shuffled)[0]), model.predict_proba(X))
    assert model.score(X, y.select(reversed(y.columns))) == model.score(X, y)


def test_times_are_brought_into_the_models_unit():
    table = DOORS.with_columns(t=pl.duration(hours="t"))
    model = bd.CTBNClassifier("hc-bic", "naive").fit(*bd.read_sequences(table, labels="kind"))
    minutes = bd.read_sequences(table, labels="kind", time_unit="minutes")[0]
    assert model.time_unit_ == "hours"
    np.testing.assert_allclose(model.predict_proba(minutes), model.predict_proba(table))


def test_unusable_columns_are_left_out_unless_named():
    table = DOORS.with_columns(site=pl.lit("north"))
    with pytest.warns(bd.DataWarning, match="'site' .it is constant"):
        assert bd.CTBNClassifier().fit(*bd.read_sequences(table, labels="kind")).features_ == ["door"]
    named = bd.read_sequences(table, labels="kind", features=["door", "site"])
    for learner in ("auto", "hc-bde", "mb-ctpc"):
        assert bd.CTBNClassifier(learner).fit(*named).parents_["site"] == []


def test_labels_keep_their_types(data, tmp_path):
    X, y = data
    mixed = y.select(
        day=pl.lit(dt.date(2024, 1, 1)) + pl.duration(days="C1"),
        flag=pl.col("C2") == 1,
        word=pl.format("w{}", "C3"),
    )
    bd.CTBNClassifier("hc-bic").fit(X, mixed.to_pandas()).save(tmp_path / "model.json")
    day, flag, word = bd.load(tmp_path / "model.json").predict(X)[0]
    assert (type(flag), type(word)) == (bool, str) and isinstance(day, dt.date)


def test_one_label_has_scikit_learns_shapes(data):
    X, y = data
    names = np.array(["no", "yes"])[y["C1"].to_numpy()]
    model = bd.CTBNClassifier("hc-bic").fit(X, names)
    assert model.classes_.tolist() == ["no", "yes"] and model.predict_proba(X).shape == (150, 2)
    assert model.score(X, names) == (model.predict(X) == names).mean()
    assert cross_val_score(model, X, names, cv=3, scoring="roc_auc", error_score="raise").mean() > 0.7


@pytest.mark.parametrize("form", [lambda y: y, pl.DataFrame.to_pandas, pl.DataFrame.to_numpy])
def test_scikit_learns_tools(data, form):
    X, y = data[0], form(data[1])
    model = bd.CTBNClassifier(bd.CTPC(), max_parents=2)
    assert clone(model).get_params()["learner__level"] == 1e-5
    by_hand = clone(model).fit(X[50:], y[50:]).score(X[:50], y[:50])
    assert cross_val_score(model, X, y, cv=3, error_score="raise")[0] == by_hand
    grid = {"max_parents": [0, 3], "learner__level": [1e-3]}
    assert GridSearchCV(model, grid, cv=3, error_score="raise").fit(X, y).best_params_["max_parents"] == 3
    assert [p.shape for p in cross_val_predict(model, X, y, cv=3, method="predict_proba")] == [(150, 2)] * 3


def test_unfitted_and_pickled(data):
    with pytest.raises(NotFittedError):
        bd.CTBNClassifier().predict(data[0])
    model = bd.CTBNClassifier("ctpc").fit(*data)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(data[0]), model.predict(data[0]))


def test_partial_fit_equals_one_fit_on_that_graph(data, tmp_path):
    X, y = data
    bd.CTBNClassifier("hc-bic").partial_fit(X[:100], y[:100]).save(tmp_path / "model.json")
    updated = bd.load(tmp_path / "model.json").partial_fit(X[100:], y[100:])
    whole = bd.CTBNClassifier("hc-bic", updated.parents_).fit(X, y)
    assert updated.n_sequences_ == 150
    assert_frame_equal(updated.predict_table(X), whole.predict_table(X), rel_tol=1e-9)


def test_partial_fit_skips_unseen_states_and_refuses_unseen_labels():
    model = bd.CTBNClassifier("hc-bic", "naive", estimate="ml").fit(*bd.read_sequences(DOORS, labels="kind"))
    new = {"id": [1, 1, 1], "t": [0, 6, 9], "door": ["shut", "ajar", "open"]}
    with pytest.warns(bd.DataWarning, match="not counted"):
        model.partial_fit(new, ["home"])
    assert model.rates("door")["rate"].to_list() == [1 / 3, 1 / 8, 1 / 4, 0]
    with pytest.raises(bd.DataError, match="'barn', which the model never saw"):
        model.partial_fit(new, ["barn"])


@pytest.mark.parametrize(
    ("y", "message"),
    [(None, "no labels"), (["a", "b"], "3 sequences but 2"), (["a", None, "a"], "one class")],
)
def test_bad_labels(y, message):
    with pytest.raises(bd.DataError, match=message):
        bd.CTBNClassifier().fit(bd.read_sequences(DOORS, features="door")[0], y)


def test_mixed_label_types_cross_validate_with_a_splitter(data):
    X, y = data
    model, mixed = bd.CTBNClassifier("hc-bic"), y.with_columns(pl.format("w{}", "C1").alias("C1"))
    assert list(cross_val_score(model, X, mixed, cv=KFold(2))) == list(cross_val_score(model, X, y, cv=2))


def test_a_model_of_another_layout_reads_its_own_samples():
    wide = {"who": [1, 2, 3], "jan": list("aab"), "feb": list("abb"), "kind": list("xyy")}
    model = bd.CTBNClassifier("hc-bic").fit(
        *bd.read_sequences(wide, id="who", steps="jan:feb", labels="kind")
    )
    assert model.predict(model.sample_table(5, random_state=0)).shape == (5, 1)
    with pytest.raises(bd.DataError, match="who"):
        model.predict({"id": [1], "t": [0], "other": ["a"]})
