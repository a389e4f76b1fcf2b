"""Inner validation, and the refinement that the default learner adds."""

import numpy as np
import polars as pl
import pytest
from naive_sequences import readings

import bayesdial as bd
from bayesdial.sequences.counting import training
from bayesdial.sequences.counting.cases import Cases
from bayesdial.sequences.evidence.summaries import summaries
from bayesdial.sequences.model.network import Term
from bayesdial.sequences.model.priors import Prior
from bayesdial.sequences.refinement.folds import Folds, HeldOutTerm

ANGLES = {"wind": "degrees"}


@pytest.fixture(scope="module")
def fresh():
    return readings(400, seed=1)


def test_markov_data_keeps_the_generative_model_and_nears_the_truth():
    truth = bd.random_model(5, 8, 2, structure={"X1": ["X2", "C1"], "X3": ["X1", "C2"]}, random_state=0)
    train, test = truth.sample(200, 20, 0), truth.sample(1000, 20, 1)
    auto = bd.CTBNClassifier().fit(*train)
    assert not auto.refined_ and auto.parents_["X1"] == ["X2", "C1"]
    assert auto.score(*test) > truth.score(*test) - 0.05
    assert auto.score(*test) > bd.CTBNClassifier("hc-bic").fit(*train).score(*test) + 0.05


def test_other_data_is_refined_into_better_probabilities(fresh):
    auto, plain = (
        bd.CTBNClassifier(name, angles=ANGLES).fit(*readings()) for name in ("auto", "hc-shrinkage")
    )
    assert auto.refined_ and not plain.refined_
    assert auto.assess(*fresh).metrics.global_brier < plain.assess(*fresh).metrics.global_brier - 0.03
    table = auto.predict_table(fresh[0])
    assert table["probability"].mean() == pytest.approx(auto.score(*fresh), abs=0.08)


def test_groups_stop_inner_validation_from_trusting_copies():
    X, y = readings(40)
    noise = np.random.default_rng(0).integers(2, size=len(y))
    copies, unseen = np.repeat(np.arange(40), 5), readings(100, seed=2)[0]
    fooled, wary = (bd.CTBNClassifier(bins=4).fit(X[copies], noise[copies], groups=g) for g in (None, copies))
    assert wary.predict_proba(unseen).max(1).mean() < 0.7 < fooled.predict_proba(unseen).max(1).mean()


def test_bins_grow_finer_only_where_that_pays():
    rng = np.random.default_rng(0)
    level = rng.random(600)
    table = pl.DataFrame({"id": np.arange(600), "t": 0, "level": level})
    X = bd.read_sequences(table)[0]
    sizes = [
        len(bd.CTBNClassifier().fit(X, y).states_["level"])
        for y in (level > np.median(level), level // (1 / 8) % 2)
    ]
    assert sizes[0] == 4 and sizes[1] >= 8


def test_the_result_does_not_depend_on_threads():
    one, two = (bd.CTBNClassifier(angles=ANGLES, n_jobs=n).fit(*readings()).to_dict() for n in (1, 2))
    np.testing.assert_equal(one | {"settings": None}, two | {"settings": None})


def test_a_large_training_set_is_sampled_with_a_warning(monkeypatch, fresh):
    monkeypatch.setattr(training, "SAMPLE_SEQUENCES", 100)
    with pytest.warns(bd.DataWarning, match="sample of 100 of the 150"):
        sampled = bd.CTBNClassifier(angles=ANGLES).fit(*readings())
    assert sampled.n_sequences_ == 150 and sampled.score(*fresh) > 0.6


def test_out_of_fold_terms_equal_fitting_without_the_fold():
    truth = bd.random_model(2, 3, 2, structure={"X1": ["X2", "C1", "C2"], "C1": ["C2"]}, random_state=0)
    X, y = truth.sample(100, 3, 0)
    whole, folds = bd.CTBNClassifier("hc-bic", truth.parents_).fit(X, y), Folds.deal(np.arange(100) // 2, 0)
    schema, held = whole.network_.schema, folds.masks[0]
    assert held.sum() == 20 and (held[::2] == held[1::2]).all()
    rest = bd.CTBNClassifier("hc-bic", truth.parents_).fit(X[~held], y.filter(~held)).network_
    cases = Cases(schema.encode(X, schema.encode_labels(y)), schema.sizes)
    for term in (Term("moves", 0), Term("start", 0), Term("label", 2)):
        found = HeldOutTerm.estimate(
            whole.network_, whole.fitted_.counts, term, cases, folds, Prior().rates, Prior().table
        ).factor(cases)
        expected = np.broadcast_to(rest.factor(term, cases).table, found.table.shape)
        np.testing.assert_allclose(found.table[..., held], expected[..., held], rtol=1e-6)


def test_summaries_by_hand():
    X = bd.read_sequences({"id": [1] * 4, "t": [0, 1, 2, 4], "x": list("abab")})[0]
    schema = bd.CTBN().fit(X).network_.schema
    found = summaries(Cases(schema.encode(X), schema.sizes), 0, np.arange(12))
    np.testing.assert_allclose(found, [[0.75, 0.25, *np.log([3, 3]), 1, 0, 0, 1, *np.log([1, 3, 2, 1])]])


def test_partial_fit_keeps_graph_cuts_and_refinement(fresh):
    model = bd.CTBNClassifier(angles=ANGLES).fit(*readings())
    before, after = model.to_dict(), model.partial_fit(*fresh).to_dict()
    np.testing.assert_equal(before["refinement"], after["refinement"])
    assert all(before["network"][key] == after["network"][key] for key in ("parents", "features"))
    assert after["counts"]["time"][0].sum() == pytest.approx(550 * 19)


def test_a_wholly_unseen_feature_is_no_evidence_for_the_refinement():
    X, y = readings()
    table = X.to_frame(y).with_columns(
        mode=pl.when(pl.col("level") > 0.4).then(pl.lit("high")).otherwise(pl.lit("low"))
    )
    model = bd.CTBNClassifier().fit(*bd.read_sequences(table, labels="fault", features=["mode", "wind"]))
    assert model.refined_ and "mode" in model.explain(table).contributions["feature"]
    with pytest.warns(bd.DataWarning, match="no evidence"):
        assert "mode" not in model.explain(table.with_columns(mode=pl.lit("new"))).contributions["feature"]
