"""What predictions rest on, wherever a model is shown."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

import bayesdial as bd
from bayesdial import report
from bayesdial.cli.io.sequence_output import show_model
from bayesdial.report.any_model.kinds import diagram_of
from bayesdial.report.graph.links import drawing_with_links
from bayesdial.report.sequences.explanation import plot_signal


@pytest.fixture(scope="module")
def rig():
    """The pressure steps up at 8 or, if the valve is late, at 12. The coin is pure chance."""
    rng, t = np.random.default_rng(0), np.arange(32)
    late, coin = rng.random((2, 120, 1)) < 0.5
    columns = {
        "id": np.arange(120)[:, None],
        "t": t,
        "pressure": (t >= 8 + 4 * late) * 5 + rng.normal(0, 0.2, (120, 32)),
        "hum": rng.normal(0, 1, (120, 32)),
        "valve": np.where(late, "late", "prompt"),
        "coin": coin,
    }
    table = pl.DataFrame(
        {name: np.broadcast_to(values, (120, 32)).ravel() for name, values in columns.items()}
    )
    X, y = bd.read_sequences(table, labels=["valve", "coin"])
    return bd.CTBNClassifier().fit(X, y), X, y


def test_the_terminal_names_the_evidence_or_its_lack(rig, capsys):
    show_model(rig[0].fitted_)
    valve, coin = capsys.readouterr().out.split("prediction rests on\n")[1].splitlines()[:2]
    assert valve.split()[:2] == ["valve", "pressure"]
    assert "no better than by its frequencies" in coin


def test_the_drawing_has_links_without_heads(rig):
    drawing = drawing_with_links(diagram_of(rig[0]))
    links = [arrow.arc[:2] for arrow in drawing.arrows if arrow.arc and not arrow.head.size]
    assert links[0] == ("valve", "pressure") and all(label == "valve" for label, _ in links)
    assert "no better than by frequencies: coin" in [caption.text for caption in drawing.captions]


def test_exports_keep_evidence_apart_from_arcs(rig, tmp_path):
    model = rig[0]
    report.write_graph(model, tmp_path / "graph.graphml")
    graph = nx.read_graphml(tmp_path / "graph.graphml")
    assert set(graph.edges) == {(parent, child) for child, own in model.parents_.items() for parent in own}
    assert nx.get_node_attributes(graph, "evidence for valve") == dict(
        model.evidence_["feature", "share"].rows()
    )
    assert nx.get_node_attributes(graph, "beats_frequencies") == {"valve": True, "coin": False}
    dashed = [line for line in report.to_dot(model).splitlines() if "dashed" in line]
    assert dashed[0].startswith('  "valve" -> "pressure" ["subgraph"="evidence"')


def test_the_signal_is_drawn_with_a_stretch_that_covers_the_step(rig):
    model, X, _ = rig
    explanation = model.explain(X, 0, label="valve")
    ax = plot_signal(explanation).axes[0]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), X[0].frame["pressure"], rtol=1e-6)
    (marked,) = ax.patches
    corners = marked.get_patch_transform().transform(marked.get_path().vertices)
    assert corners[:, 0].min() < 16 and corners[:, 0].max() > 8
    assert len(ax.collections) == 2
    with pytest.raises(bd.DataError, match="Use: pressure"):
        plot_signal(explanation, "nothing")


def test_the_report_has_it_all(rig, tmp_path):
    report.write_report(rig[0], tmp_path / "report.html", *rig[1:])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<strong>coin</strong> is predicted no better than by its frequencies" in page
    for part in (
        "Share of the evidence",
        'stroke-dasharray="5 3"',
        "The signal behind valve",
        "commonest class",
    ):
        assert part in page
