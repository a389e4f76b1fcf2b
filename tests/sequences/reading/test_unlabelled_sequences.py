"""`unlabelled="keep"`."""

import polars as pl
import pytest

import bayesdial as bd

ROWS = "id,t,x,y\n1,0,a,no\n1,1,b,\n2,0,a,\n2,2,b,\n3,0,b,yes\n3,3,a,yes\n"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data.csv").write_text(ROWS)
    return tmp_path / "data.csv"


def test_an_empty_label_is_null_only_if_asked(path):
    assert bd.read_sequences(path, labels="y", unlabelled="keep")[1]["y"].to_list() == ["no", None, "yes"]
    with pytest.raises(bd.DataError, match="--unlabelled"):
        bd.read_sequences(path, labels="y")
    with pytest.raises(bd.DataError, match="Choose one of"):
        bd.read_sequences(path, labels="y", unlabelled="drop")


def test_a_label_table_may_list_only_some_sequences(path):
    table = pl.DataFrame({"id": [3, 1], "z": [7, 5]})
    _, y = bd.read_sequences(path, features="x", label_table=table, unlabelled="keep")
    assert y["z"].to_list() == [5, None, 7]
    with pytest.raises(bd.DataError, match="has no row for 3"):
        bd.read_sequences(path, label_table=table.with_columns(pl.col("id") + 10), unlabelled="keep")


def test_windows_before_the_first_label_are_kept():
    stream = pl.DataFrame({"t": range(6), "x": list("ababab"), "y": [None, None, "on", None, "off", None]})
    _, y = bd.read_sequences(stream, window=2, labels="y", unlabelled="keep")
    assert y["y"].to_list() == [None, "on", "off"]


@pytest.mark.parametrize("code", ["NA", "Unknown", "?", "-1"])
def test_a_code_for_no_label_is_questioned_once_until_it_is_declared(path, code):
    rows = ROWS.replace("no", "0").replace("yes", "1") if code == "-1" else ROWS
    path.write_text(rows.replace(",\n2,2,b,\n", f",{code}\n2,2,b,{code}\n"))
    with pytest.warns(bd.DataWarning, match="--na") as caught:
        bd.read_sequences(path, labels="y", unlabelled="keep")
    assert len(caught) == 1
    assert bd.read_sequences(path, labels="y", unlabelled="keep", na=[code])[1]["y"][1] is None


def test_parts_on_disk_keep_them_too(path, tmp_path):
    pl.read_csv(path).write_parquet(tmp_path / "data.parquet")
    _, y = bd.scan_sequences(tmp_path / "data.parquet", labels="y", id="id", time="t", unlabelled="keep")
    assert y["y"].to_list() == ["no", None, "yes"]


def test_the_flag_fits_and_reports(path, cli, tmp_path):
    outcome = cli("fit", path, "--labels", "y", "--unlabelled", "keep", "--report", tmp_path / "report.html")
    assert outcome.status == 0 and outcome.out.startswith("3 sequences")
    assert "only the 2 sequences whose labels are all known" in outcome.err


def test_a_saved_model_remembers_the_flag(path, cli, tmp_path):
    cli("fit", path, "--labels", "y", "--unlabelled", "keep", "-o", tmp_path / "model.json")
    outcome = cli("report", tmp_path / "model.json", path, "-o", tmp_path / "report.html")
    assert "only the 2 sequences whose labels are all known" in outcome.err


def test_a_code_in_a_label_table_is_placed_there(path, tmp_path):
    (tmp_path / "labels.csv").write_text("id,z\n3,ill\n1,NA\n2,well\n")
    with pytest.warns(bd.DataWarning, match="labels.csv, data row 2 .*: 'z' holds 'NA'"):
        bd.read_sequences(path, features="x", label_table=tmp_path / "labels.csv")
