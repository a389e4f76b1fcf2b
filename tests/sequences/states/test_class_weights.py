import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.utils.class_weight import compute_sample_weight

import bayesdial as bd
from bayesdial.sequences.states.class_weights import weighted_by_class

LABELS = pl.DataFrame({"fault": [0, 0, 0, 1], "site": ["a", "b", "b", "b"]})


@pytest.mark.parametrize(
    "setting",
    [{"fault": {1: 5}, "site": {"b": 2}}, [{1: 5}, {"b": 2}], {"fault": {"1": 5}, "site": {"b": 2}}],
)
def test_the_labels_weights_multiply_with_the_sequences_own(setting):
    assert weighted_by_class(setting, LABELS, np.array([3.0, 1, 1, 1])).tolist() == [3, 2, 2, 10]


def test_balanced_is_scikit_learns_scaled_to_the_same_total():
    for labels in (LABELS, LABELS[["fault"]]):
        expected = compute_sample_weight("balanced", labels.to_numpy())
        assert weighted_by_class("balanced", labels, None) == pytest.approx(expected / expected.mean())


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("even", "Give .balanced"),
        ({1: 5}, "weights by label and class"),
        ({"fault": {2: 5}}, "no class of 'fault'.*Use: 0, 1"),
        ({"fault": {1: -1}}, "positive number"),
        ({"colour": {1: 2}}, "'colour'"),
    ],
)
def test_a_bad_setting_is_refused(setting, message):
    with pytest.raises(bd.DataError, match=message):
        weighted_by_class(setting, LABELS, None)


def test_a_class_weight_is_a_sample_weight_in_python_in_a_file_and_as_a_flag(cli, tmp_path):
    table = bd.random_model(3, 2, 1, 2, random_state=0).sample_table(40, 3, 0)
    table.write_parquet(tmp_path / "data.parquet")
    X, y = bd.read_sequences(table, labels=["C1"])
    value = y["C1"][0]
    expected = bd.CTBNClassifier("hc-bic").fit(X, y, sample_weight=np.where(y["C1"] == value, 4, 1))
    bd.CTBNClassifier("hc-bic", class_weight={value: 4}).fit(X, y).save(tmp_path / "python.json")
    flags = "--labels", "C1", "--learner", "hc-bic", "--class-weight", f"C1={value}:4"
    cli("fit", tmp_path / "data.parquet", *flags, "-o", tmp_path / "flag.json")
    for name in ("python.json", "flag.json"):
        assert_frame_equal(bd.load(tmp_path / name).fit(X, y).predict_table(X), expected.predict_table(X))
    with pytest.raises(bd.DataError, match="all the data at once"):
        expected.set_params(class_weight="balanced").partial_fit(X, y)
