import numpy as np
import polars as pl
import pytest

import bayesdial as bd


@pytest.mark.parametrize("length", [5, 600])
def test_chosen_sequences_have_their_own_rows(length):
    lengths = length + np.arange(4)
    table = pl.DataFrame(
        {
            "id": np.arange(4).repeat(lengths),
            "t": np.arange(lengths.sum()),
            "level": np.arange(lengths.sum()) / 2,
            "mode": pl.Series(np.resize(["on", "off", "idle"], lengths.sum()), dtype=pl.Categorical),
        }
    )
    X, _ = bd.read_sequences(table, id="id", time="t", features=["level", "mode"])
    wanted = pl.concat(table.filter(pl.col("id") == number) for number in (3, 0, 3))
    assert X[[3, 0, 3]].frame.rows() == wanted.select("level", "mode").rows()
