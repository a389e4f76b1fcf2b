"""What the pictures of regimes show."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_hex

import bayesdial as bd
from bayesdial.report.style import canvas, text

SAVED = Path(__file__).parents[2] / "saved_models" / "regimes-format-2.json"


def test_each_row_stands_on_its_regimes_shade_and_a_long_gap_on_none():
    model, times = bd.load(SAVED), [*range(40), *range(500, 540)]
    tracks = model.sample(random_state=0, n_tracks=2, times=times)
    with canvas.detached():
        figure = bd.report.plot_regimes(model, tracks, 1)
    shades, key = figure.axes[0].child_axes[0].collections[0], figure.legends[0]
    names = {
        to_hex(own.get_facecolor()): name.get_text()
        for own, name in zip(key.legend_handles, key.texts, strict=True)
    }

    def regimes_at(time):
        pairs = zip(shades.get_paths(), shades.get_facecolors(), strict=True)
        return [names[to_hex(colour)] for path, colour in pairs if path.contains_point((time, 0.5))]

    assert [regimes_at(time) for time in times] == [[f"regime {own}"] for own in model.predict(tracks)[80:]]
    assert regimes_at(250) == []
    with pytest.raises(bd.DataError, match="no track 7"):
        bd.report.plot_regimes(model, tracks, 7)


def test_the_diagram_has_each_rate():
    model = bd.load(SAVED)
    with canvas.detached():
        written = [own.get_text() for own in bd.report.plot_regime_jumps(model).axes[0].texts]
    assert written[2:] == [text.number(rate, 2) for rate in model.rates()["rate"]]
    assert "hidden chain of 2 regimes" in model._repr_html_()


def test_a_large_regime_is_marked_by_what_sets_it_apart_from_the_rest():
    rng, travels = np.random.default_rng(0), np.arange(600) % 100 >= 85
    steps = pl.DataFrame({"step": rng.gamma(2, np.where(travels, 2, 0.2))})
    page = bd.RegimeModel(n_regimes=2, n_init=1).fit(steps)._repr_html_()
    assert "low step" in page and "high step" in page


def test_a_track_of_one_row_gets_no_picture(tmp_path):
    model = bd.load(SAVED)
    bd.report.write_report(model, tmp_path / "page.html", data=model.sample(30, n_tracks=2)[:31])
    page = (tmp_path / "page.html").read_text()
    assert "Regimes of track 0" in page and "Regimes of track 1" not in page
