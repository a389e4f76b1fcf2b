import numpy as np
import pandas as pd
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
    assert table["p_value"].is_null().to_list() == [True] * 4
    assert table["lower"].is_null().to_list() == [True, True, False, False]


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


def test_one_dendrite_is_no_evidence_from_either_side():
    units = np.repeat(np.arange(6), 10)
    with pytest.warns(bd.DataWarning, match="all rows of the group are related"):
        result = compared((units == 0).astype(int), np.where(units == 0, "drug", "none"), units)
    assert result["p_value"].null_count() == 4 and result["lower"].null_count() == 2


@pytest.mark.parametrize("given", ["groups", "sample_weight"])
def test_what_only_the_fit_was_told_is_not_dropped_silently(given):
    rows = np.arange(60)
    frame = pl.DataFrame({"x": np.random.default_rng(0).normal(20 * (rows % 2))})
    mixture = bd.DirectionalMixture(n_clusters=2, n_init=1).fit(frame, **{given: 1 + rows // 20})
    with pytest.warns(bd.DataWarning, match="fit was given .* but compare"):
        mixture.compare(frame, by=rows < 30)
    with pytest.warns(bd.DataWarning, match="fit was given .* but stability"):
        mixture.stability(frame, n_refits=1)


def test_pandas_series_are_paired_with_rows_by_their_index():
    rows = np.arange(60)
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(20 * (rows < 40))}, index=rows + 100)
    drug, cell = pd.Series(rows < 40, frame.index), pd.Series(rows // 5, frame.index)
    mixture = bd.DirectionalMixture(n_clusters=2, n_init=1).fit(frame)
    shuffled = mixture.compare(frame.sample(frac=1, random_state=0), by=drug, groups=cell)
    assert shuffled["share"].to_list() == pytest.approx([0, 1, 1, 0], abs=1e-6)
    in_order = mixture.compare(frame, by=drug, groups=cell)
    assert shuffled["p_value"].to_list() == pytest.approx(in_order["p_value"].to_list())


def test_the_levels_of_one_category_are_not_called_types():
    frame = pl.DataFrame({"site": ["a", "b", "c"] * 20, "x": np.random.default_rng(0).normal(size=60)})
    mixture = bd.DirectionalMixture(n_clusters=2, kinds={"site": "category"}, cluster_on=["site"]).fit(frame)
    assert "only sort its levels" in mixture.summary().verdict


@pytest.mark.parametrize(
    ("criterion", "groups", "told"),
    [("bic", "cell", True), ("held-out", "cell", False), ("bic", None, False)],
)
def test_the_summary_says_when_the_criterion_ignored_the_groups(criterion, groups, told):
    rows = np.arange(60)
    frame = pl.DataFrame({"x": np.random.default_rng(0).normal(20 * (rows % 2)), "cell": rows // 6})
    settings = {"columns": ["x"], "criterion": criterion, "groups": groups}
    mixture = bd.DirectionalMixture(n_clusters=[1, 2, 3], n_init=1, **settings).fit(frame)
    assert ("take related rows as independent" in str(mixture.summary())) == told
