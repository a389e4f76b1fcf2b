import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from bayesdial import load, morphology


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_from_clusters_to_their_stability_and_shares(cli):
    rng, rows = np.random.default_rng(0), np.arange(120)
    x = 20 * (rows >= 80) + rng.normal(size=120)
    table = {"x": x, "y": rng.normal(size=120), "cell": rows // 10, "drug": np.where(rows < 60, "no", "yes")}
    pl.DataFrame(table).write_csv("t.csv")
    flags = ["--cluster-on", "x", "--criterion", "held-out", "--groups", "cell", "--kind", "gaussian"]
    outcome = cli("cluster", "t.csv", "-k", "1-3", *flags, "--model", "m.json")
    assert "Held-out gain" in outcome.err and "defined by x" in outcome.err
    shares = pl.read_csv(io.StringIO(cli("compare", "m.json", "t.csv", "--by", "drug").out))
    assert shares["share"].to_list() == pytest.approx([1, 0, 1 / 3, 2 / 3], abs=1e-6)
    # Twelve cells are the evidence. As 120 independent rows, the p-value would be under 1e-13.
    assert 0.005 < shares["p_value"][0] < 0.05
    stable = pl.read_csv(io.StringIO(cli("stability", "m.json", "t.csv", "--refits", "3").out))
    assert stable["jaccard"].to_list() == [1, 1]
    assert "no column 'dose'" in cli("compare", "m.json", "t.csv", "--by", "dose").err
    cli("report", "m.json", "t.csv", "--compare", "drug", "--stability", "2", "-o", "r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert "Do the clusters come back?" in page and ">1.00<" in page
    assert ">33.3%<" in page and f">{shares['p_value'][0]:.2g}<" in page
    assert "need a mixture and its DATA" in cli("report", "m.json", "--compare", "drug", "-o", "r.html").err
    Path("given.txt").write_text("Some cases\nx|note\n20|a\n")
    opening = ["--separator", "|", "--header", "2"]
    assert cli("conditional", "m.json", "y", "--data", "given.txt", *opening).out.startswith("x,note,mean")


def test_spines_are_clustered_on_three_measures_unless_all_columns_are_asked_for(cli):
    morphology.spine_features(morphology.example_spines(6), segments=3).write_csv("f.csv")
    flags = ["f.csv", "--spines", "-k", "2", "--max-parents", "0", "--model", "m.json"]
    assert "nearest to each cluster's centre" in cli("cluster", *flags).err
    assert len(load("m.json").cluster_on_) == 3
    assert cli("cluster", *flags, "--all-columns").status == 0
    assert len(load("m.json").cluster_on_) == 9 * 3 + 2
    assert "goes with --spines" in cli("cluster", "f.csv", "--all-columns").err
