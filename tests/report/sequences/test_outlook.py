"""The pictures of states, forecasts and ratios show the model's numbers, and hide no guess."""

import numpy as np
import polars as pl
import pytest

import bayesdial as bd
from bayesdial import report
from bayesdial.report.style import canvas

pytestmark = pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")


@pytest.fixture(autouse=True)
def _no_windows():
    with canvas.detached():
        yield


@pytest.fixture(scope="module")
def X():
    """Lamps of make a fail at the rate 1, and those of make b at the rate 1/4."""
    makes = np.repeat(["a", "b"], 40)
    times = np.tile([0.0, 1.0], 40) * np.where(makes == "a", 1, 4)
    table = pl.DataFrame(
        {"id": np.repeat(range(40), 2), "t": times, "lamp": ["on", "off"] * 40, "make": makes}
    )
    return bd.read_sequences(table, id="id", time="t", features=["lamp", "make"])[0]


def texts(figure):
    return {label.get_text() for label in figure.axes[0].texts}


def test_a_rate_that_rests_on_the_prior_is_drawn_in_brackets(X):
    model = bd.CTBN("hc-bic", {"lamp": ["make"]}, absorbing=None).fit(X)
    assert texts(report.plot_states(model, "lamp", given={"make": "b"})) == {"on", "off", "0.25", "(500)"}
    assert texts(report.plot_rates(model, "lamp")) == {"1", "0.25", "(500)"}


def test_the_forecast_is_averaged_over_the_covariates_of_the_data(X):
    model = bd.CTBN(covariates=["make"], estimate="ml").fit(X)
    _, on, _, dots = report.plot_forecast(model, "lamp", X).axes[0].lines
    times = on.get_xdata()
    np.testing.assert_allclose(on.get_ydata(), (np.exp(-times) + np.exp(-times / 4)) / 2, rtol=1e-4)
    assert np.interp([0.5, 2, 4], *dots.get_data()) == pytest.approx([1, 0.5, 0])


def test_ratios_are_drawn_and_the_report_has_all_three(X, tmp_path):
    model = bd.CTBN(covariates=["make"], estimate="ml").fit(X)
    assert report.plot_rate_ratios(model, "lamp").axes[0].lines[-1].get_xdata() == pytest.approx(
        [0.25], rel=1e-4
    )
    report.write_report(model, tmp_path / "report.html", X)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(f"{title} of lamp" in page for title in ("The states", "Forecast", "Rate ratios"))
