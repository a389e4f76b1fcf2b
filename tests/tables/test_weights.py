import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayesdial as bd
from bayesdial.tables.weights import checked_weights


@pytest.mark.parametrize("form", [list, np.array, pl.Series, pd.Series])
def test_weights_come_in_any_container(form):
    assert checked_weights(form([1, 0, 3]), 3, "row").tolist() == [1.0, 0.0, 3.0]


def test_one_number_weighs_all():
    assert checked_weights(2, 3, "row").tolist() == [2.0, 2.0, 2.0]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], r"shape \(2,\), and there are 3 rows"),
        (np.ones((3, 2)), r"shape \(3, 2\)"),
        ([1, -1, 1], "-1.0 for row number 2"),
        ([1, 1, None], "nan for row number 3"),
        ([np.inf, 1, 1], "inf for row number 1"),
        (["a", "b", "c"], "not all numbers"),
        ([0, 0, 0], "weight is zero"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(bd.DataError, match=message):
        checked_weights(weights, 3, "row")


def test_a_surveys_weights_are_questioned_and_counts_are_not():
    with pytest.warns(bd.DataWarning, match="add up to 2,000, so chance will pass for evidence"):
        checked_weights([1200.25, 799.75], 2, "row")
    with warnings.catch_warnings(action="error"):
        checked_weights([1200, 800], 2, "row")
