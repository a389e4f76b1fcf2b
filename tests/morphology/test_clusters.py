import numpy as np
import polars as pl
import pytest
import spine_shapes as shapes
from pytest import approx
from sklearn.metrics import adjusted_rand_score

from bayesdial import DataError, DirectionalMixture
from bayesdial.morphology import (
    example_spines,
    sampled_spines,
    spine_clustering_columns,
    spine_features,
    typical_spines,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*clusters:bayesdial.DataWarning")


def fitted(table, **settings):
    columns, angles = spine_clustering_columns(table)
    settings = {"angles": angles, "family": "independent", "n_init": 2, "max_parents": 1} | settings
    return DirectionalMixture(columns=columns, random_state=0, n_jobs=1, **settings).fit(table)


@pytest.fixture(scope="module")
def table():
    return spine_features(example_spines(25, random_state=7))


@pytest.fixture(scope="module")
def mixture(table):
    return fitted(table, n_clusters=3)


def test_the_clusters_are_the_made_up_kinds(table, mixture):
    assert adjusted_rand_score([name.split("_")[0] for name in table["file"]], mixture.predict(table)) >= 0.9


def test_typical_and_sampled_spines_have_their_clusters_volume(table, mixture):
    volumes = np.bincount(mixture.predict(table), table["volume"]) / np.bincount(mixture.predict(table))
    typical, drawn = typical_spines(mixture), sampled_spines(mixture, 30)
    assert [mesh.volume for mesh in typical] == approx(volumes, rel=0.2)
    assert [np.mean([mesh.volume for mesh in meshes]) for meshes in drawn] == approx(volumes, rel=0.25)
    assert all(shapes.is_watertight(mesh.faces) for mesh in [*typical, *drawn[0]])


def test_the_seed_decides_the_sampled_spines(mixture):
    first, again, other = (sampled_spines(mixture, 1, random_state=seed)[2][0].vertices for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


def leaning(azimuths):
    rng, count = np.random.default_rng(0), len(azimuths)
    means = {"height_0": 5, "major_0": 2, "minor_0": 1, "growth_polar_0": 0.5}
    columns = {name: rng.normal(mean, 0.01, count) for name, mean in means.items()}
    columns |= {"growth_azimuth_0": azimuths, "orientation_0": rng.normal(0, 0.05, count) % np.pi}
    return pl.DataFrame(columns)


def test_angles_are_averaged_across_their_cut():
    azimuths = np.random.default_rng(1).vonmises(np.pi, 400, 300)
    (mesh,) = typical_spines(fitted(leaning(azimuths), n_clusters=1))
    assert mesh.vertices[-2] == approx([-5 * np.sin(0.5), 0, 5 * np.cos(0.5)], abs=0.03)
    assert np.ptp(mesh.vertices[:32], axis=0) == approx([4, 2, 0], abs=0.03)


def test_spines_that_lean_every_way_have_a_straight_typical_spine():
    (mesh,) = typical_spines(fitted(leaning(np.linspace(-np.pi, np.pi, 300)), n_clusters=1))
    assert mesh.vertices[-2] == approx([0, 0, 5], abs=0.1)


def test_a_mixture_that_describes_no_spine_is_refused(mixture):
    table = leaning(np.linspace(-3, 3, 50))
    for model, message in [
        (table, "DataFrame is not a fitted mixture"),
        (DirectionalMixture(), "not a fitted mixture"),
        (fitted(table.drop("minor_0"), n_clusters=1), "without the column minor_0"),
        (fitted(table, n_clusters=1, angles={"orientation_0": "radians"}), "orientation_0 the period 6.283"),
    ]:
        with pytest.raises(DataError, match=message):
            typical_spines(model)
    with pytest.raises(DataError, match="count is -1"):
        sampled_spines(mixture, -1)
