"""What all plots share."""

import io

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import bayesdial as bd
from bayesdial import report


@pytest.mark.filterwarnings("ignore:Glyph .* missing")
def test_every_plot_draws_on_the_callers_axes_with_awkward_names_as_text(awkward, weather):
    model, X, (feature, other, _, label, last) = awkward.model, awkward.X, awkward.names
    rows, table = weather.table.rename({"wind": label, "temp": last}), model.predict_table(X)
    mixture = bd.DirectionalMixture({label: "degrees"}, 1, columns=[last]).fit(rows)
    plots = [
        (lambda ax: report.plot_graph(model, ax=ax), awkward.names),
        (lambda ax: report.plot_rates(model, feature, ax=ax), [other, label, *awkward.states]),
        (lambda ax: report.plot_timeline(model, X, ax=ax), [feature, label, last, *awkward.states[:2]]),
        (lambda ax: report.plot_explanation(model.explain(X), top=30, ax=ax), awkward.states[:2]),
        (
            lambda ax: report.plot_confusion(table, label, truth=awkward.y, ax=ax),
            [label, *awkward.states[:2]],
        ),
        (lambda ax: report.plot_calibration(table, label, truth=awkward.y, ax=ax), [label]),
        (lambda ax: report.plot_rose(mixture, label, rows, ax=ax), [label]),
        (lambda ax: report.plot_pair(mixture, label, last, rows, ax=ax), [label, last]),
    ]
    for plot, names in plots:
        figure = Figure((9, 5), dpi=30)
        assert plot(figure.subplots()) is figure
        # Read as mathematics, "$a^$" would raise here.
        figure.savefig(io.BytesIO())
        shown = "\n".join(part.get_text() for part in figure.findobj(Text))
        assert all(name in shown for name in names)
