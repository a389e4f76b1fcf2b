import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import bayesdial as bd
from bayesdial.evaluation.splits import make_splits


@pytest.fixture(scope="module")
def data():
    return bd.random_model(3, 3, 2, 3, bridge_density=0.5, random_state=1).sample(120, 5, 0)


def test_metrics_pool_the_held_out_predictions(data):
    X, y = data
    folds, truth = np.arange(120) % 3, y.to_numpy()
    result = bd.evaluate(X, y, ["hc-aic", bd.CTPC(level=0.01)], folds=folds)
    predicted = cross_val_predict(bd.CTBNClassifier("hc-aic"), X, y, cv=PredefinedSplit(folds))
    row = result.summary.row(0, named=True)
    assert result.summary["learner"].to_list() == ["hc-aic", "CTPC(level=0.01)", "majority"]
    assert row["global_accuracy"] == (predicted == truth).all(1).mean()
    assert row["mean_accuracy"] == (predicted == truth).mean()
    assert row["macro_f1"] == pytest.approx(
        np.mean([f1_score(truth[:, n], predicted[:, n], average="macro") for n in (0, 1)])
    )
    assert row["seconds"] > 0 and result.folds.height == 9
    np.testing.assert_array_equal(result.predictions["hc-aic"].select(y.columns), predicted)


def test_majority_by_hand_and_a_class_that_training_lacks():
    X = bd.read_sequences({"id": range(6), "t": [0] * 6, "x": list("ababab")})[0]
    result = bd.evaluate(X, list("ppqppr"), "hc-bic", folds=[0, 0, 0, 1, 1, 1])
    majority = result.summary.filter(learner="majority").row(0, named=True)
    assert majority["global_accuracy"] == 4 / 6
    assert majority["global_brier"] == pytest.approx((4 * (2 / 9) + 2 * (4 / 9 + 1 / 9 + 1)) / 6)
    assert result.predictions["hc-bic"].select(
        pl.sum_horizontal("^P.*$")
    ).to_series().to_list() == pytest.approx([1] * 6)


@pytest.mark.parametrize("test_size", [None, 0.25])
def test_groups_stay_on_one_side(test_size):
    groups = np.arange(60) // 5
    splits = make_splits(60, 4, test_size, groups, 0)
    assert len(splits) == (1 if test_size else 4)
    for train, test in splits:
        assert len(test) == 15 and len(train) == 45 and not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": 500}, "500 folds of 120"),
        ({"groups": [0] * 120}, "of 1 groups"),
        ({"test_size": 1.5}, "hold out"),
        ({"folds": np.arange(120) % 3, "groups": np.arange(120) // 10}, "split the group"),
    ],
)
def test_impossible_splits(data, settings, message):
    with pytest.raises(bd.DataError, match=message):
        bd.evaluate(*data, "hc-bic", **settings)
