"""Shares of the evidence, running sequences, and going on from where the evidence stopped."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from naive_sequences import readings

import bayesdial as bd
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.inference.posterior import label_marginals
from bayesdial.storage.model_file import read_model, write_model

SAVED = Path(__file__).parents[2] / "saved_models"


def treatments(count, seed):
    """Three cases in four get a drip, always as their sixth event. Nothing before it tells them apart."""
    rng = np.random.default_rng(seed)
    treated, events = rng.random(count) < 0.75, rng.choice(["test", "visit", "scan"], (count, 9))
    events[treated, 5] = "drip"
    table = {"id": np.repeat(range(count), 9), "t": np.tile(range(9), count), "event": events.ravel()}
    return bd.read_sequences(table)[0], treated


def waves(count, seed):
    X, y = readings(count, seed=seed)
    late = np.repeat((y["fault"] == "yes").to_numpy(), X.lengths) * (X.times > 12)
    return replace(X, frame=X.frame.with_columns(pl.col("level") + 3 * late)), y["fault"]


@pytest.fixture(scope="module", params=["states", "trends", "network"])
def fitted(request):
    if request.param == "states":
        return bd.CTBNClassifier().fit(*treatments(300, 0)), treatments(5, 1)[0]
    learner = "auto" if request.param == "trends" else "hc-aic"
    return bd.CTBNClassifier(learner, angles={"wind": "degrees"}).fit(*waves(60, 0)), waves(5, 1)[0]


def rows_of(X, start, stop):
    return bd.read_sequences(
        X.to_frame().group_by("id", maintain_order=True).head(stop).filter(pl.col("t") >= start),
        id="id",
        time="t",
    )[0]


def test_no_early_belief_depends_on_later_rows(fitted):
    model, X = fitted
    beliefs = model.predict_proba_over_time(X)
    for seen in (1, 2, 6, 8):
        alone = model.predict_table(rows_of(X, 0, seen), finished=False)
        np.testing.assert_allclose(beliefs.filter(time=seen - 1)[:, -1], alone[:, -1], atol=1e-9)
    for finished in (True, False):
        last = model.predict_proba_over_time(X, finished=finished).filter(time=X.times[-1])
        np.testing.assert_allclose(last[:, -1], model.predict_proba(X, finished=finished)[:, -1], atol=1e-9)


def test_evidence_goes_on_from_where_it_stopped(fitted):
    model, X = fitted
    predictor, schema, past, found = model.fitted_.predictor, model.network_.schema, None, []
    for start, stop in [(0, 1), (0, 4), (3, 5), (4, 99)]:
        rows = rows_of(X, start, stop)
        cases = Cases(
            schema.encode(rows), schema.sizes, True, finished=stop == 99, frame=rows.frame, past=past
        )
        chances = label_marginals(predictor.posterior(cases))[0][:, -1].reshape(len(X), -1)
        found.append(chances if past is None else chances[:, 1:])
        past = predictor.remember(cases)
    np.testing.assert_allclose(np.hstack(found).ravel(), model.predict_proba_over_time(X)[:, -1], atol=1e-9)


def test_the_explanation_of_a_running_sequence_adds_up(fitted):
    model, X = fitted
    early = rows_of(X, 0, 7)
    explanation, chances = model.explain(early, finished=False), model.predict_proba(early, finished=False)[0]
    total = explanation.prior + explanation.contributions["contribution"].sum()
    assert total == pytest.approx(np.log(chances.max() / chances.min()))
    assert explanation.details["end"].max() <= 6


def test_not_yet_is_not_read_as_never():
    model, (X, treated) = bd.CTBNClassifier().fit(*treatments(300, 0)), treatments(200, 1)
    chances = model.predict_proba_over_time(X)[:, -1].to_numpy().reshape(-1, 9)
    np.testing.assert_allclose(chances[:, :4].mean(axis=0), treatments(300, 0)[1].mean(), atol=0.03)
    assert np.abs(chances[:, 7] - treated).mean() < 0.05
    assert model.predict_proba(rows_of(X, 0, 3))[:, 1].mean() < 0.2
    with pytest.raises(bd.DataError, match="finished is 'no'"):
        model.predict(X, finished="no")


@pytest.mark.parametrize("learner", ["auto", "hc-bic"])
def test_a_feature_with_no_share_can_be_scrambled(learner):
    structure = {"X1": ["X2", "C1"], "C2": ["C1"], "X3": ["X4"]}
    X, y = bd.random_model(4, 3, 3, structure=structure, random_state=0).sample(300, 10, 0)
    model = bd.CTBNClassifier(learner, structure).fit(X, y)
    assert model.evidence_.filter(label="C1")["feature"].to_list() == ["X1", "X2"]
    assert "C3" not in model.evidence_["label"]
    np.testing.assert_allclose(model.evidence_.group_by("label").agg(pl.sum("share"))["share"], 1)
    for feature in X.features:
        scrambled = replace(X, frame=X.frame.with_columns(pl.col(feature).shuffle(0)))
        is_same = model.predict_table(scrambled).equals(model.predict_table(X))
        assert is_same == (feature not in model.evidence_["feature"])


def test_a_saved_model_keeps_its_shares_and_its_early_beliefs(fitted, tmp_path):
    model, X = fitted
    model.save(tmp_path / "model.json")
    loaded = bd.load(tmp_path / "model.json")
    assert loaded.evidence_.equals(model.evidence_) and str(loaded.explain(X)) == str(model.explain(X))
    np.testing.assert_allclose(
        *(own.predict_proba_over_time(X)[:, -1] for own in (loaded, model)), atol=1e-12
    )


def test_an_old_file_warns_that_it_knows_no_running_sequences():
    model = bd.load(SAVED / "classifier-format-1.json")
    with pytest.warns(bd.DataWarning, match="only from finished sequences"):
        running = model.predict_table(SAVED / "sequences.csv", finished=False)
    assert running.equals(model.predict_table(SAVED / "sequences.csv")) and model.evidence_.height


def test_a_saved_file_with_trend_states_gives_the_answers_that_it_gave_when_written():
    model = bd.load(SAVED / "trends-format-2.json")
    rows = pl.DataFrame({"id": 0, "t": [0.0, 1, 2.5, 4, 5], "x": [0.0, 0.7, 0, 1, 0]})
    expected = [0.50099, 1.0, 1.0, 0.997548, 0.999698]
    np.testing.assert_allclose(model.predict_proba_over_time(rows)["P(when=late)"], expected, atol=1e-5)
    assert model.evidence_.rows() == [("when", "x", 1.0)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved["trend_states"][0].update(step=0),
        lambda saved: saved["trend_states"][0].update(points=10**12),
        lambda saved: saved["trend_states"].clear(),
        lambda saved: saved["trends"][0]["columns"].reverse(),
        lambda saved: saved["trends"][0].pop("usual"),
        lambda saved: saved["running"].pop(0),
    ],
)
def test_damaged_trend_states_and_stages_are_refused(damage, tmp_path):
    kind, model = read_model(SAVED / "trends-format-2.json")
    damage(model["refinement"])
    write_model(tmp_path / "model.json", kind, model)
    with pytest.raises(bd.DataError, match="damaged"):
        bd.load(tmp_path / "model.json")
