import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import bayesdial as bd


@pytest.fixture(scope="module")
def data():
    return bd.random_model(3, 3, 2, 3, bridge_density=0.4, random_state=2).sample(90, 1, random_state=0)


@pytest.fixture(scope="module")
def result(data):
    return bd.evaluate(*data, "hc-bic", folds=np.arange(90) % 3)


def test_scores_equal_scikit_learns(result):
    table, pooled = result.predictions["hc-bic"], {"true": [], "predicted": []}
    for truth in result.truth:
        chances = table.select(pl.selectors.starts_with(f"P({truth.name}=")).to_numpy()
        own = result.by_label.filter(learner="hc-bic", label=truth.name)
        assert own["log_loss"].item() == pytest.approx(metrics.log_loss(truth, chances))
        assert own["roc_auc"].item() == pytest.approx(metrics.roc_auc_score(truth.to_dummies(), chances))
        precision, recall, _, support = metrics.precision_recall_fscore_support(
            truth, table[truth.name], zero_division=np.nan
        )
        classes = result.by_class.filter(learner="hc-bic", label=truth.name)
        expected = np.column_stack([support, recall, precision])
        np.testing.assert_allclose(classes["sequences", "recall", "precision"].to_numpy(), expected)
        pooled["true"] += [f"{truth.name}={value}" for value in truth]
        pooled["predicted"] += [f"{truth.name}={value}" for value in table[truth.name]]
    assert result.summary["micro_f1"][0] == pytest.approx(metrics.f1_score(*pooled.values(), average="micro"))


def test_the_baseline_has_the_training_frequencies_and_ranks_nothing(result):
    classes, folds = result.truth["C1"].to_numpy(), np.arange(90) % 3
    chances = [np.mean(classes[folds != fold] == own) for own, fold in zip(classes, folds, strict=True)]
    baseline = result.by_label.filter(learner="majority", label="C1")
    assert baseline["log_loss"].item() == pytest.approx(-np.log(chances).mean())
    assert baseline["roc_auc"].item() == 0.5


def test_a_class_that_a_fold_never_saw_is_never_found(data):
    result = bd.evaluate(data[0], ["rare", *["usual"] * 89], "hc-bic", folds=3)
    rare = result.by_class.filter(pl.col("class") == "rare", learner="hc-bic")
    assert rare["sequences", "recall", "precision"].row(0) == (1, 0.0, None)
    assert result.folds["roc_auc"].null_count() == 4


def test_the_command_shows_each_class(data, cli, tmp_path):
    data[0].to_frame(data[1]).write_parquet(tmp_path / "data.parquet")
    flags = "--labels", "C1", "--learner", "hc-bic", "--folds", 2, "--by-class"
    lines = cli("evaluate", tmp_path / "data.parquet", *flags).out.splitlines()
    first = lines[1 + next(n for n, line in enumerate(lines) if line.startswith("hc-bic, by class"))]
    value, count = data[1]["C1"].value_counts().sort("C1").row(0)
    assert first.split()[:4] == ["C1", "=", str(value), str(count)]
