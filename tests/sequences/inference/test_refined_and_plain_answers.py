"""The questions that a fitted model answers, with a refinement and without."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from naive_sequences import readings
from polars.testing import assert_frame_equal

import bayesdial as bd
from bayesdial.sequences.inference import by_parts

ANGLES = {"wind": "degrees"}


@pytest.fixture(scope="module", params=["auto", "hc-aic"])
def model(request):
    return bd.CTBNClassifier(request.param, angles=ANGLES).fit(*readings())


@pytest.fixture(scope="module")
def fresh():
    return readings(400, seed=1)


def test_contributions_add_up_to_the_log_odds(model, fresh):
    def chance(labels):
        """By the chain rule, from predictions alone."""
        fault = model.predict_table(one)[f"P(fault={labels['fault']})"][0]
        return fault * model.predict_table(one, {"fault": labels["fault"]})[f"P(site={labels['site']})"][0]

    for index, against in [(0, None), (1, None), (2, {"fault": "no", "site": 1})]:
        one, explanation = fresh[0][index], model.explain(fresh[0], index, against)
        assert list(explanation.best.values()) == model.predict(one)[0].tolist()
        assert explanation.log_odds == pytest.approx(
            np.log(chance(explanation.best) / chance(explanation.against))
        )
        assert explanation.prior + explanation.by_feature()["contribution"].sum() == pytest.approx(
            explanation.log_odds
        )
        ranked = sorted(({"fault": f, "site": s} for f in ("no", "yes") for s in range(3)), key=chance)
        assert explanation.against == (against or ranked[-2])


def test_belief_over_time_is_the_prediction_from_the_rows_so_far(model, fresh, monkeypatch):
    monkeypatch.setattr(by_parts, "_RUNNING_ROWS_AT_ONCE", 50)
    X = fresh[0][:6]
    beliefs, rows = model.predict_proba_over_time(X), X.to_frame()
    for time in (0, 7, 19):
        so_far = model.predict_table(rows.filter(pl.col("t") <= time), finished=time == 19)
        assert_frame_equal(beliefs.filter(time=time).drop("time"), so_far, rel_tol=1e-8)


def test_known_labels_may_differ_by_sequence(model, fresh):
    X = fresh[0][:3]
    free, given = model.predict_proba(X)[1], model.predict_proba(X, {"site": [2, None, 0]})[1]
    np.testing.assert_allclose(given, [[0, 0, 1], free[1], [1, 0, 0]])
    with pytest.raises(bd.DataError, match="never saw"):
        model.predict(X, {"site": 7})


def test_a_saved_model_predicts_identically(model, fresh, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = bd.load(tmp_path / "model.json")
    assert loaded.get_params() == model.get_params()
    assert_frame_equal(loaded.predict_table(fresh[0]), model.predict_table(fresh[0]), check_exact=True)


def test_an_unusual_sequence_has_the_lowest_likelihood(model):
    sampled = model.sample_table(30, random_state=0)
    odd = sampled.with_columns(t=pl.when(pl.col("id") == 7).then(pl.col("t") * 20).otherwise("t"))
    assert model.score_samples(odd).argmin() == 7


def test_an_explanation_tells_what_happened_from_what_did_not(model, fresh):
    level = model.network_.schema.features[0]
    path = [level.states[code] for code in level.encode(fresh[0][0].frame["level"])]
    jumps = model.explain(fresh[0]).contributions.filter(pl.col("to").is_not_null(), feature="level")
    assert jumps.height
    for _, evidence, state, target, _ in jumps.rows():
        assert evidence == ("jump" if (state, target) in pairwise(path) else "no jump")
    with pytest.raises(bd.DataError, match="the prediction itself"):
        model.explain(fresh[0], against=model.explain(fresh[0]).best)
