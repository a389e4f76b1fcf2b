import copy
import dataclasses
import pickle
import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest
from mixture_models import ANGLES, two_winds, with_gaps

import bayesdial as bd

FRAME, TRUTH = two_winds()


@pytest.fixture(scope="module")
def fitted():
    return bd.DirectionalMixture(ANGLES, 2, n_init=1).fit(FRAME).fitted_


@pytest.mark.parametrize(
    "obtain", [lambda same: same, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_it_cannot_be_changed(fitted, obtain):
    fitted = obtain(fitted)
    with pytest.raises(dataclasses.FrozenInstanceError):
        fitted.bics = ()
    for array in (fitted.means, fitted.spreads, fitted.network.weights, *fitted.network.parameters):
        with pytest.raises(ValueError, match="read-only"):
            array[...] = 0
    assert all(isinstance(part, tuple) for part in (fitted.bics, fitted.sizes_tried, fitted.encoding.names))


def test_it_answers_with_no_estimator(fitted):
    assert (fitted.predict(FRAME) == TRUTH).all()
    assert fitted.score(FRAME) == pytest.approx(fitted.training.log_likelihood / len(FRAME))
    assert (fitted.predict(fitted.sample(20, np.random.default_rng(0), cluster=1)) == 1).all()
    assert not np.isnan(fitted.impute(with_gaps(FRAME, 0.1).to_numpy())).any()
    assert "2 clusters in 300 rows" in str(fitted.summary())


def test_it_needs_no_scikit_learn():
    code = "import sys, bayesdial.directional.results.fitted; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("figure", ["score", "bic", "aic"])
def test_a_row_that_alone_decides_a_score_is_named(figure):
    table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=200)})
    model = bd.DirectionalMixture(n_clusters=1, kinds="gaussian").fit(table)
    # A value z deviations out costs z² / 2, so it lowers the mean of 200 rows by 1 at z = 20.
    with pytest.warns(bd.DataWarning, match="Row 7 .* alone decides"):
        getattr(model, figure)(table.with_columns(table["x"].clone().scatter(7, 25.0)))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        getattr(model, figure)(table.with_columns(table["x"].clone().scatter(7, 15.0)))
