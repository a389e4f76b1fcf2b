"""Numbers at the ends of their types give a result or a `DataError`."""

import numpy as np
import polars as pl
import pytest

import bayesdial as bd

ROWS = np.arange(40)


def table(**columns):
    return pl.DataFrame({"id": ROWS // 10, "t": ROWS, "x": ROWS % 2, "y": ROWS // 20}).with_columns(**columns)


@pytest.mark.parametrize(
    ("dtype", "base"), [(pl.UInt8, 0), (pl.UInt64, 2**64 - 4), (pl.Int128, 0), (pl.Int128, 2**100)]
)
def test_long_whole_numbers_are_ids_states_and_labels(tmp_path, dtype, base):
    long = {
        name: pl.Series([base + value for value in table()[name]], dtype=dtype) for name in ("id", "x", "y")
    }
    X, y = bd.read_sequences(table(**long), labels="y")
    bd.CTBNClassifier("hc-bic").fit(X, y).save(tmp_path / "model.json")
    model = bd.load(tmp_path / "model.json")
    assert X.ids.tolist() == [base, base + 1, base + 2, base + 3]
    assert model.states_["x"] == [str(base), str(base + 1)]
    assert set(np.ravel(model.predict(X)).tolist()) <= {base, base + 1}
    assert set(model.sample_table(5, 10, 0)["x"]) == {base, base + 1}


def test_numbers_whose_differences_overflow_are_refused():
    X, _ = bd.read_sequences(table(x=pl.Series(np.linspace(-1, 1, 40) * 1.7e308)))
    with pytest.raises(bd.DataError, match="'x' holds numbers beyond"):
        bd.CTBN("hc-bic").fit(X)


def test_a_mixture_refuses_a_sample_that_cannot_fit_in_memory():
    model = bd.DirectionalMixture(n_clusters=1).fit(np.random.default_rng(0).normal(size=(50, 2)))
    with pytest.raises(bd.DataError, match="Cannot sample 10,000,000,000 rows"):
        model.sample(10**10)
