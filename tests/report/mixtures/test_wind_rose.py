import numpy as np
import polars as pl
import pytest

import bayesdial as bd
from bayesdial.directional.nodes.layout import Column
from bayesdial.report.mixtures.wind_rose import sector_counts
from bayesdial.report.style import palette


@pytest.fixture(scope="module")
def mixture():
    rng = np.random.default_rng(0)
    hours = pl.DataFrame(
        {"dir": rng.uniform(0, 360, 200), "speed": rng.gamma(3, 2, 200) * (np.arange(200) > 19)}
    )
    return bd.DirectionalMixture({"dir": "degrees"}, 1, calm={"dir": "speed"}).fit(hours)


def test_petals_are_shares_of_the_rows_round_the_calms(mixture):
    hours = pl.DataFrame({"dir": [359, 1, 90, 0, None], "speed": [1, 7, 7, 0, 3]})
    ax = bd.report.plot_wind_rose(mixture, "dir", "speed", hours, bands=[5], sectors=4).axes[0]
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([25, 0, 0, 0, 25, 25, 0, 0])
    assert "calm\n25.0%" in [label.get_text() for label in ax.texts]


def test_the_model_has_the_calms_of_its_data(mixture):
    ax = bd.report.plot_wind_rose(mixture, "dir", "speed").axes[0]
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(90, abs=1)


def test_rounded_directions_favour_no_sector():
    counts = sector_counts(np.arange(36) * 10.0, np.zeros(36, int), Column("dir", 0, 1, 10, 360), 16, 1)
    assert counts == pytest.approx(np.full((1, 16), 36 / 16))


@pytest.mark.parametrize("given", [{"bands": [5, 2]}, {"bands": "a"}, {"sectors": 1}, {"cluster": 4}])
def test_bad_arguments_are_refused(mixture, given):
    with pytest.raises(bd.DataError, match=next(iter(given))):
        bd.report.plot_wind_rose(mixture, "dir", "speed", **given)


def test_twelve_clusters_have_distinct_colours():
    assert len({palette.category_colour(cluster) for cluster in range(12)}) == 12


def test_a_report_draws_the_data_and_the_model_with_one_key_and_gives_the_calms(mixture, tmp_path):
    gales = pl.DataFrame({"dir": [90.0, 270.0] * 2, "speed": [150.0, 290.0] * 2, "site": list("aabb")})
    page = tmp_path / "wind.html"
    bd.report.write_report(mixture, page, data=gales, comparison=mixture.compare(gales, by="site"))
    html = page.read_text()
    assert html.count(">250 or more<") == 2 and html.count(">40%<") >= 2
    assert "speed = 0" in html and ">10.0%<" in html and "Shares by group, with intervals" in html
