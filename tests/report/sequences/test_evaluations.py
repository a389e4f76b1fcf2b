"""An evaluation as a table."""

from pytest import approx

from bayesdial import report


def test_an_evaluation_is_one_long_table(evaluation):
    table = report.evaluation_table(evaluation)
    assert not table.drop("value").is_duplicated().any()
    own, right = (
        table.filter(learner="hc-bic"),
        evaluation.predictions["hc-bic"]["C2"] == evaluation.truth["C2"],
    )
    assert own.filter(label="C2")["metric", "value"].rows() == [("accuracy", approx(right.mean()))]
    assert own.filter(metric="macro_f1")["fold"].to_list() == [None, 0, 1]
