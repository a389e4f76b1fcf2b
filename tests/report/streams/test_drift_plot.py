import polars as pl
import pytest

import bayesdial as bd
from bayesdial.report import plot_drift
from bayesdial.report.style.canvas import detached


def test_drifted_nodes_come_first_and_are_marked_in_their_batches():
    steady = pl.DataFrame({"node": ["a", "$b$"], "p_value": [0.5, 1.0], "drifted": [False, False]})
    changed = steady.with_columns(p_value=pl.Series([0.5, 0.0]), drifted=pl.Series([False, True]))
    with detached():
        ax = plot_drift([steady, changed, changed]).axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$b$", "a"]
    assert ax.collections[0].get_offsets().tolist() == [[2, 0], [3, 0]]


@pytest.mark.parametrize("results", [[], None, pl.DataFrame({"node": ["a"]})])
def test_anything_else_is_refused(results):
    with pytest.raises(bd.DataError, match=r"Give a table from model\.drift"):
        plot_drift(results)
