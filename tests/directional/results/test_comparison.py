import numpy as np
import polars as pl
import pytest
from scipy import stats

import bayesdial as bd
from bayesdial.directional.results.comparison import compare_shares


def compared(clusters, by, units):
    return compare_shares(np.eye(2)[clusters], pl.Series("by", by), units, 0.95)


def test_independent_rows_give_pearsons_test_and_wilsons_interval():
    clusters = np.repeat([0, 1, 0, 1], [120, 180, 150, 150])
    row = compared(clusters, np.repeat(["a", "b"], 300), np.arange(600)).row(0, named=True)
    assert (row["group"], row["cluster"], row["share"]) == ("a", 0, 0.4)
    assert row["p_value"] == pytest.approx(stats.chi2_contingency([[120, 180], [150, 150]], False).pvalue)
    wilson = stats.binomtest(120, 300).proportion_ci(method="wilson")
    assert (row["lower"], row["upper"]) == pytest.approx(wilson, abs=1e-3)


def test_related_rows_keep_the_error_rates():
    rng, units = np.random.default_rng(0), np.repeat(np.arange(20), 25)
    draws = [(rng.random(500) < rng.beta(2, 2, 20)[units]).astype(int) for _ in range(150)]
    related, naive = (
        pl.concat(compared(clusters, units < 8, own)[0] for clusters in draws)
        for own in (units, np.arange(500))
    )
    assert (naive["p_value"] < 0.05).mean() > 0.3
    assert (related["p_value"] < 0.05).mean() < 0.09
    assert ((related["lower"] < 0.5) & (related["upper"] > 0.5)).mean() > 0.9


def test_a_real_difference_between_related_rows_is_found():
    rng, units = np.random.default_rng(0), np.repeat(np.arange(20), 25)
    clusters = (rng.random(500) < rng.beta(2, 2, 20)[units] / 2 + 0.4 * (units < 10)).astype(int)
    assert compared(clusters, units < 10, units)["p_value"].max() < 0.01


def test_a_group_of_one_unit_gets_no_p_value_and_gaps_are_told():
    with pytest.warns(bd.DataWarning) as caught:
        table = compared(np.array([0, 1, 0, 1, 1]), ["a", "a", "b", "b", None], np.array([0, 0, 1, 2, 3]))
    assert "missing in 1 of 5" in str(caught[0].message)
    assert table["p_value"].is_null().to_list() == [True, True, False, False]


def test_a_mixture_compares_by_name_or_by_values():
    rng = np.random.default_rng(0)
    x = np.repeat([0, 20, 0, 20], [45, 5, 25, 25]) + rng.normal(size=100)
    frame = pl.DataFrame({"x": x, "season": np.repeat(["summer", "winter"], 50)})
    model = bd.DirectionalMixture(n_clusters=2, columns=["x"]).fit(frame)
    table = model.compare(frame, by="season")
    assert table.columns == ["group", "cluster", "share", "lower", "upper", "p_value"]
    assert table["share"].to_list() == pytest.approx([0.9, 0.1, 0.5, 0.5])
    assert table.equals(model.compare(frame, by=frame["season"].to_numpy()))
    with pytest.raises(bd.DataError, match="a value for each row"):
        model.compare(frame, by=[1, 2])
    with pytest.raises(bd.DataError, match="1 distinct"):
        model.compare(frame.head(50), by="season")
