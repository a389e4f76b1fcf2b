"""What a report says, how large it is, the notebook display and the commands."""

import html
import re

import networkx as nx
import numpy as np
import polars as pl
import pytest
import sklearn
from matplotlib import pyplot
from pytest import approx

import bayesdial as bd
from bayesdial.report import write_report
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.html import blocks, mixture_findings, sequence_findings
from bayesdial.sequences.inference.reliance import mean_support


def words(path):
    page = re.sub(r"<(style|script)>.*?</\1>", "", path.read_text("utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


@pytest.fixture
def unillustrated(monkeypatch):
    """Drawing takes most of a report's time, and many tests read only its words."""
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig",
        lambda _, buffer, **__: buffer.write('<svg viewBox="0 0 1 1"></svg>'),
    )


@pytest.fixture
def files(machine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    machine.table.write_csv("data.csv")
    machine.model.save("model.json")
    return tmp_path


@pytest.fixture(scope="module")
def refined():
    """Only the last state tells the label, and the graph has no arc to say so."""
    rng = np.random.default_rng(0)
    label, noise, telling = (
        rng.integers(2, size=150),
        rng.integers(2, size=(150, 4)),
        rng.integers(2, size=(150, 4)),
    )
    telling[:, -1] = label
    columns = {"id": np.repeat(range(150), 4), "t": np.tile(range(4), 150), "y": np.repeat(label, 4)}
    X, y = bd.read_sequences(
        pl.DataFrame(columns | {"noise": noise.ravel(), "end": telling.ravel()}), labels=["y"]
    )
    model = bd.CTBNClassifier(structure={"noise": ["y"]}).fit(X, y)
    assert model.refined_
    return model, X


def test_a_refined_model_is_not_said_to_predict_from_its_graph(refined):
    model, X = refined
    diagram = Diagram.of(model)
    assert re.match(
        r"is predicted (chiefly )?from end ",
        sequence_findings.findings(model, diagram, mean_support(model, X))[0].rest,
    )
    assert "more than its graph" in sequence_findings.cautions(model, diagram)[0]
    assert "more than its graph" in model._repr_html_()


def test_support_is_the_mean_explanation(machine, refined):
    for model, X in ((machine.model, machine.X[:4]), (refined[0], refined[1][:4])):
        expected = np.zeros((len(model.features_), len(model.labels_)))
        for index, row in enumerate(model.predict(X).tolist()):
            best = dict(zip(model.labels_, row, strict=True))
            for column, label in enumerate(model.labels_):
                for feature, value in (
                    model.explain(X, index, best | {label: 1 - best[label]}).by_feature().rows()
                ):
                    expected[model.features_.index(feature), column] += value / len(X)
        assert mean_support(model, X) == approx(expected)


def test_findings_quote_a_rate_that_the_data_has():
    # A lamp goes on after 1 or 4 hours, by its kind, and off after 2.
    rows = [
        (i, t, s, k)
        for i, k in enumerate(["fast", "slow"] * 40)
        for w in [1 + 3 * (k == "slow")]
        for t, s in ((0, "off"), (w, "on"), (w + 2, "off"))
    ]
    X, y = bd.read_sequences(pl.DataFrame(rows, ["id", "t", "lamp", "kind"], orient="row"), labels=["kind"])
    model = bd.CTBNClassifier("hc-bic", structure="naive").fit(X, y)
    assert " ".join(sequence_findings.findings(model, Diagram.of(model))[0]) == (
        "kind shows in the behaviour of lamp. In training, lamp's rate from “off” to “on” was 4 times as "
        "high when kind was fast as when it was slow."
    )


def test_findings_say_what_marks_each_cluster(weather):
    larger, smaller, *_ = (
        " ".join(f) for f in mixture_findings.findings(weather.model, Diagram.of(weather.model))
    )
    assert "66.7%" in larger and re.search(r"low temp \([45]\.\d+ against 11\.\d overall\)", larger)
    assert "high temp" in smaller and re.search(r"hour around 1[45]:\d\d|wind around [89]\d° \(E\)", smaller)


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


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (
            "fit data.csv --labels C1,C2 --learner hc-bic --report",
            "Accuracy on the training data, not held out",
        ),
        ("report model.json data.csv -o", "Accuracy on data that may be the training data"),
        ("report model.json -o", "Accuracy was not measured"),
        ("report model.json data.csv --held-out -o", "author states that the model never saw"),
        (
            "report model.json data.csv --folds 2 --bootstrap 2 -o",
            "2-fold cross-validation .* bootstrap share",
        ),
        (
            "evaluate data.csv --labels C1,C2 --learner hc-bic --test-size 0.5 --json --report",
            "On 60 sequences set aside",
        ),
    ],
)
def test_accuracy_is_called_held_out_only_when_it_is(cli, files, unillustrated, arguments, said):
    assert cli(*arguments.split(), "r.html").status == 0
    text = words(files / "r.html")
    assert re.search(said, text)
    assert bool(re.search("[Hh]eld-out", text)) == bool(re.search("held-out|folds|evaluate ", arguments))


def test_data_without_labels_gives_a_report_and_a_warning(cli, machine, files, unillustrated):
    machine.table.drop("C1", "C2").write_csv("new.csv")
    outcome = cli("report", "model.json", files / "new.csv", "-o", "r.html")
    text = words(files / "r.html")
    assert outcome.status == 0 and "no accuracy" in outcome.err
    assert "One sequence" in text and "new.csv" in text and str(files) not in text


def test_cluster_and_a_saved_mixture_give_the_same_report(cli, weather, files, unillustrated):
    weather.table.write_csv("w.csv")
    flags = ["--angle", "wind=degrees", "--columns", "temp", "-k", 2, "--model", "m.json", "-o", "out.csv"]
    assert cli("cluster", "w.csv", *flags, "--report", "a.html").status == 0
    assert cli("report", "m.json", "w.csv", "-o", "b.html").status == 0
    assert "wind around" in words(files / "a.html")
    assert words(files / "a.html") == words(files / "b.html")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("fit absent.csv --report nowhere/r.html", "folder nowhere does not exist"),
        ("evaluate absent.csv --report .", "is a folder"),
        ("cluster data.csv --report data.csv", "also an input"),
        ("demo --report nowhere/r.html", "folder nowhere does not exist"),
        ("fit data.csv -o same --report same", "its own file"),
        ("report model.json -o model.json", "also an input"),
        ("report model.json --folds 3 -o r.html", "need DATA"),
        ("report model.json absent.csv -o r.html", "absent.csv"),
        ("export model.json", "nothing to export"),
        ("export model.json --graph g.png", ".graphml"),
    ],
)
def test_bad_requests_write_nothing(cli, files, arguments, said):
    before = {path: path.read_bytes() for path in files.iterdir()}
    outcome = cli(*arguments.split())
    assert (outcome.status, outcome.out) == (2, "") and said in outcome.err
    assert {path: path.read_bytes() for path in files.iterdir()} == before


def test_export_and_the_terminal_keep_awkward_names(cli, awkward, files):
    awkward.model.save("model.json")
    assert cli("export", "model.json", "--graph", "g.graphml", "--parameters", "p.parquet").status == 0
    assert list(nx.read_graphml("g.graphml")) == awkward.names
    assert pl.read_parquet("p.parquet").equals(awkward.model.parameters())
    assert cli("export", "model.json", "--graph", "-").out == bd.report.to_dot(awkward.model)

    awkward.table.write_csv("data.csv")
    printed = cli("fit", "data.csv", "--labels", ",".join(awkward.names[3:]), "--learner", "hc-bic").out
    assert all(name in printed for name in awkward.names)
    explained = cli("explain", "model.json", "data.csv").out
    assert all(state in explained for state in awkward.states[:2])


def size_of(tmp_path, model, *data):
    write_report(model, tmp_path / "r.html", *data)
    return (tmp_path / "r.html").stat().st_size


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
