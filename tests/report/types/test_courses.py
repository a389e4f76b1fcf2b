"""The pictures and the report of a `CTBNMixture`."""

import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_hex
from report_reading import ticks, words

import bayesdial as bd
from bayesdial.report.style import palette
from bayesdial.report.types.courses import Courses

BUSY = "<b>$busy$"


@pytest.fixture(scope="module")
def fitted():
    """Twelve sequences that turn busy at time 6 of 10, and six that flip every half unit until time 5."""
    calm = [(n, t, state) for n in range(12) for t, state in [(0, "idle"), (6, BUSY), (10, BUSY)]]
    restless = [(n, k / 2, ["idle", BUSY][k % 2]) for n in range(12, 18) for k in range(11)]
    X, _ = bd.read_sequences(
        pl.DataFrame(calm + restless, {"id": int, "t": float, "work": str}, orient="row")
    )
    return bd.CTBNMixture(2).fit(X), X


def test_each_moment_has_the_state_that_holds_then(fitted):
    courses = Courses.of(*fitted, None)
    calm, restless = (np.array([*courses.names, "ended"])[own] for own in courses.by_type)
    assert (calm == np.where(courses.moments < 6, "idle", BUSY)).all() and len(calm) == 12
    flips = np.where(courses.moments // 0.5 % 2, BUSY, "idle")
    assert (restless == np.where(courses.moments <= 5, flips, "ended")).all()


def test_bars_have_the_colours_of_the_key(fitted):
    figure = bd.report.plot_type_sequences(*fitted)
    calm, restless = (image.get_array() for image in figure.axes[0].images)
    assert [label.get_text() for label in figure.legends[0].get_texts()] == [BUSY, "idle"]
    assert to_hex(calm[0, -1]).upper() == palette.BLUE and to_hex(restless[0, -1]) == "#ffffff"
    assert ticks(bd.report.plot_type_shares(*fitted).axes[0].yaxis) == ["type 0\nn = 12", "type 1\nn = 6"]


def test_a_timeline_has_the_belief_in_the_type(fitted):
    assert set(ticks(bd.report.plot_timeline(*fitted).axes[0].yaxis)) == {BUSY, "idle", "0", "1"}


def test_the_report_describes_each_type_and_keeps_text_as_text(fitted, tmp_path):
    model, X = fitted
    bd.report.write_report(model, tmp_path / "types.html", X)
    page = words(tmp_path / "types.html")
    assert "Type 0 has 67% of the sequences." in page and f"from “{BUSY}” to “idle” 30 times" in page
    assert f"0 work {BUSY} idle 0 22.9 0 0" in page
    assert "Typical sequences" in page and BUSY not in (tmp_path / "types.html").read_text("utf-8")
