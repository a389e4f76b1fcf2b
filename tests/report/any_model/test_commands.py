"""Reports and exports as the commands write them."""

import re

import networkx as nx
import polars as pl
import pytest
from report_reading import words

import bayesdial as bd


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
