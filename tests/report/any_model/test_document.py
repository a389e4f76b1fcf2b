"""The order and size of a report, and the notebook display."""

import html
import re

import polars as pl
import sklearn
from matplotlib import pyplot
from report_reading import words

import bayesdial as bd
from bayesdial.report import write_report
from bayesdial.report.page import blocks


def size_of(tmp_path, model, *data):
    write_report(model, tmp_path / "r.html", *data)
    return (tmp_path / "r.html").stat().st_size


def test_a_report_runs_from_findings_to_settings_and_leads_with_held_out_accuracy(
    machine, evaluation, tmp_path
):
    write_report(
        machine.model, tmp_path / "r.html", machine.X, machine.y, held_out=False, evaluation=evaluation
    )
    page, text = (tmp_path / "r.html").read_text("utf-8"), words(tmp_path / "r.html")
    headings = re.findall("<h2>(.*)</h2>", page)
    assert (headings[0], headings[1], headings[-1]) == ("Findings", "The graph", "Settings and data")
    right = (evaluation.predictions["hc-bic"]["C1", "C2"].to_numpy() == evaluation.truth.to_numpy()).all(1)
    assert f"on 120 sequences, the learner hc-bic gets every label right for {right.mean():.1%}" in text
    assert "://" not in page
    assert not pyplot.get_fignums()


def test_size_does_not_grow_with_the_rows(weather, tmp_path):
    mixture = bd.DirectionalMixture({"wind": "degrees"}, 2, columns=["temp"], random_state=0).fit(
        weather.table
    )
    few, many = (size_of(tmp_path, mixture, mixture.sample(rows)) for rows in (3000, 200_000))
    assert many < 1.05 * few
    model = bd.random_model(1, 2, 1, random_state=0)
    few, many = (size_of(tmp_path, model, *model.sample(*size, 0)) for size in ((10, 1000), (50, 10_000)))
    assert many < 1.1 * few


def test_size_does_not_grow_with_the_tables_or_the_graph(tmp_path, monkeypatch):
    table = bd.random_model(1, 145, 1, 5, random_state=0).sample_table(200, 20, 0)
    X, y = bd.read_sequences(table.with_columns(X1=pl.format("s{}", "X1")), labels=["C1"])
    model = bd.CTBNClassifier("hc-bic", structure="naive").fit(X, y)
    assert size_of(tmp_path, model) < 100_000
    assert "the 12 commonest of 20,880 jumps" in words(tmp_path / "r.html")
    graph = {"X1": ["X2", "X3"]}
    X = bd.random_model(3, 20, 0, structure=graph, random_state=0).sample(50, 20, 0)
    assert size_of(tmp_path, bd.CTBN("hc-bic", structure=graph).fit(X)) < 400_000
    assert "Shown: 48 of 152,000 rates" in words(tmp_path / "r.html")
    monkeypatch.setattr(blocks, "MOST_NODES", 10)
    size_of(tmp_path, bd.random_model(40, 2, 0, feature_density=0, random_state=0))
    assert "the 10 most relevant of 40 nodes" in words(tmp_path / "r.html")


def test_a_fitted_model_shows_its_graph_in_a_notebook(awkward, weather):
    for model in (awkward.model, weather.model):
        shown = model._repr_mimebundle_()["text/html"]
        assert shown == model._repr_html_() and "<script" not in shown and "<style" not in shown
        assert set(model.parents_) <= set(map(html.unescape, re.findall(r">([^<]*)</text>", shown)))
        assert "sk-estimator" in sklearn.clone(model)._repr_mimebundle_()["text/html"]
        with sklearn.config_context(display="text"):
            assert list(model._repr_mimebundle_()) == ["text/plain"] and not hasattr(model, "_repr_html_")
