import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import bayesdial as bd
from bayesdial import morphology


@pytest.fixture(scope="module")
def features():
    table = morphology.spine_features(morphology.example_spines(12), segments=3)
    return table.with_columns(kind=pl.col("file").str.split("_").list.first())


@pytest.fixture(scope="module")
def mixture(features):
    return bd.DirectionalMixture(n_clusters=3, max_parents=1, **morphology.spine_settings(features)).fit(
        features
    )


def test_a_few_measures_find_the_kinds(features, mixture):
    assert sorted(mixture.cluster_on_) == ["head_width", "length", "neck_width"]
    assert "angle_to_z" not in mixture.parents_
    assert adjusted_rand_score(features["kind"], mixture.labels_) == 1


def test_no_sampled_size_or_polar_angle_is_impossible(mixture):
    drawn = mixture.sample(5000, 0).drop(mixture.periods_)
    assert drawn.to_numpy().min() >= 0
    assert drawn.select(pl.selectors.contains("polar")).to_numpy().max() <= np.pi


def test_an_older_table_is_clustered_on_all_columns_with_a_note(features):
    older = features.drop("head_width", "neck_width", "neck_length", "head_volume")
    with pytest.warns(bd.DataWarning, match="no usable head_width or neck_width"):
        settings = morphology.spine_settings(older)
    assert settings == morphology.spine_settings(features, all_columns=True)
    assert settings["cluster_on"] is None


def test_the_angle_to_z_is_warned_of_when_it_explains_the_clusters(features, mixture):
    own = bd.DirectionalMixture.from_dict(mixture.to_dict())
    assert morphology.check_angle_to_z(own, features.with_columns(angle_to_z=np.arange(36) % 2)) < 1e-9
    # The kinds' means are 0, 1 and 2, with a variance of 2/3, and within a kind the variance is 1/4.
    leaning = features.with_columns(angle_to_z=np.arange(36) // 12 + np.arange(36) % 2)
    with pytest.warns(bd.DataWarning, match="explain 73%"):
        assert morphology.check_angle_to_z(own, leaning) == pytest.approx(8 / 11)
    assert "explain 73%" in str(bd.DirectionalMixture.from_dict(own.to_dict()).summary())


def test_a_spine_put_at_a_centre_is_the_nearest(features, mixture):
    thin = features.filter(kind="thin")
    middle = thin[0].with_columns(
        file=pl.lit("middle"), **{name: thin[name].mean() for name in mixture.cluster_on_}
    )
    nearest = morphology.nearest_spines(mixture, pl.concat([features, middle]), 2)
    assert nearest["cluster"].to_list() == [0, 0, 1, 1, 2, 2]
    assert nearest.sort("distance").row(0)[1:3] == (36, "middle")
    assert len(bd.report.plot_nearest_spines(mixture, features, count=2).axes[0].collections) == 6


def test_the_report_shows_the_spines_before_their_long_graph(features, mixture, tmp_path):
    bd.report.write_report(mixture, tmp_path / "spines.html", data=features)
    headings = re.findall("<h2>(.*?)</h2>", (tmp_path / "spines.html").read_text())
    assert headings[:5] == ["Findings", "Typical spines", "Real spines", "The graph", "The clusters"]
