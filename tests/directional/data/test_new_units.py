"""New rows in another unit than the training rows are questioned, by mixtures and by regimes."""

import warnings

import numpy as np
import polars as pl
import pytest

import bayesdial as bd

pytestmark = pytest.mark.parametrize("estimator", [bd.DirectionalMixture, bd.RegimeModel])


def fit_and_use(estimator, table, angles=None, **settings):
    model = estimator(angles, 1, **settings).fit(table)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(table.select(pl.all() * 1.5))
    return model


@pytest.mark.parametrize("kind", ["positive", "gaussian"])
def test_metres_for_kilometres(estimator, kind):
    kilometres = pl.DataFrame({"step": np.random.default_rng(0).gamma(2, 1, 100)})
    model = fit_and_use(estimator, kilometres, kinds={"step": kind})
    with pytest.warns(bd.DataWarning, match="'step' is typically .* If it is in another unit"):
        model.predict(kilometres * 1000)


@pytest.mark.parametrize(("unit", "other"), [("radians", "degrees"), ("degrees", "radians")])
def test_degrees_for_radians_and_the_reverse(estimator, unit, other):
    radians = np.random.default_rng(0).vonmises(1, 2, 100)
    turns = {
        "radians": pl.DataFrame({"turn": radians}),
        "degrees": pl.DataFrame({"turn": np.degrees(radians)}),
    }
    model = fit_and_use(estimator, turns[unit], {"turn": unit})
    with pytest.warns(bd.DataWarning, match=f"probably in {other}"):
        model.predict(turns[other])
