import io

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from mixture_models import two_winds

from bayesdial.loading import load

FRAME, TRUTH = two_winds(120)
FLAGS = ["--angle", "wind=degrees", "-k", "2", "--starts", "1"]


@pytest.fixture
def winds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = FRAME.with_columns(
        station=pl.lit("007"), price=pl.lit("1.50"), gust=pl.when(pl.int_range(120) != 3).then("gust")
    )
    table.write_csv("winds.csv")
    return ["winds.csv", "--columns", "speed,gust,temp", *FLAGS]


def test_the_output_is_the_users_table_with_two_more_columns(cli, winds, tmp_path):
    outcome = cli("cluster", *winds)
    given = (tmp_path / "winds.csv").read_text().splitlines()
    assert [line.rsplit(",", 2)[0] for line in outcome.out.splitlines()] == given
    table = pl.read_csv(io.StringIO(outcome.out))
    assert table["cluster"].to_list() == TRUTH.tolist() and table["probability"].min() > 0.9
    assert "2 clusters in 120 rows, 1 of them with missing values" in outcome.err


def test_a_saved_mixture_predicts_and_simulates(cli, winds, tmp_path):
    assert "2 clusters" in cli("cluster", *winds, "-o", "out.csv", "--model", "model.json").out
    assert cli("predict", "model.json", "winds.csv").out == (tmp_path / "out.csv").read_text()
    again = cli("predict", "model.json", "out.csv")
    assert again.out.splitlines()[0].endswith("cluster,probability,cluster_2,probability_2")
    assert cli("simulate", "--model", "model.json", "-o", "drawn.parquet").status == 0
    assert set(pl.read_parquet("drawn.parquet").columns) == set(FRAME.columns)


def test_parquet_output_keeps_numbers_as_numbers(cli, winds):
    cli("cluster", *winds, "-o", "out.parquet")
    assert pl.read_parquet("out.parquet")["speed"].equals(FRAME["speed"])


def test_flags_reach_the_model(cli, winds):
    flags = ["--require", "wind:temp", "--forbid", "speed:gust", "--rounding", "wind=5", "--max-parents", "1"]
    cli("cluster", *winds, *flags, "--family", "cylindrical", "-k", "1-2,4", "--model", "model.json")
    model = load("model.json")
    assert model.parents_ == {"speed": ["gust"], "gust": [], "temp": ["wind"], "wind": []}
    assert model.rounding_["wind"] == 5 and model.n_clusters == [1, 2, 4]


def test_spine_tables_need_no_naming(cli, winds):
    names = {"wind": "theta_2", "speed": "B_r_1", "gust": "B_R_1", "temp": "h_1"}
    FRAME.with_columns(pl.col("wind").radians(), spine=pl.lit("s")).rename(names).write_csv("spines.csv")
    assert cli("cluster", "spines.csv", "--spines", "-k", "2", "--model", "model.json").status == 0
    assert load("model.json").periods_ == {"theta_2": pytest.approx(6.283185)}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-k", "5-2"], "Cannot read -k"),
        (["-k", "500"], "only 120 rows"),
        (["--angle", "wnd=degrees"], "no column 'wnd'"),
        (["--columns", "speed,price"], "'price' is constant"),
        (["--rounding", "wind=ten"], "Give a number"),
        (["--model", "out.csv"], "its own file"),
        (["--model", "absent/model.json"], "does not exist"),
    ],
)
def test_bad_input_leaves_the_output_alone(cli, winds, tmp_path, flags, message):
    (tmp_path / "out.csv").write_text("kept")
    outcome = cli("cluster", *winds, "-o", "out.csv", *flags)
    assert outcome.status == 2 and message in outcome.err
    assert (tmp_path / "out.csv").read_text() == "kept"


def test_standard_input_is_read_once(cli, winds, tmp_path, monkeypatch):
    expected = cli("cluster", *winds).out
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO((tmp_path / "winds.csv").read_bytes())))
    assert cli("cluster", "-", *winds[1:]).out == expected


def test_predictions_from_text_keep_numbers_as_numbers_in_parquet(cli, winds):
    cli("cluster", *winds, "--model", "model.json")
    cli("predict", "model.json", "winds.csv", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet")["speed"].equals(FRAME["speed"])


def test_only_a_wide_summary_doubts_its_separation(cli, winds):
    noise = np.random.default_rng(0).normal(size=(120, 7))
    FRAME.hstack(pl.DataFrame(noise)).write_csv("wide.csv")
    assert "cannot tell types from a continuum" in cli("cluster", "wide.csv", *FLAGS).err
    assert "continuum" not in cli("cluster", *winds).err


def test_doubts_are_voiced_for_clustered_columns_only(cli, winds, tmp_path):
    rows = [f'{"calm" if i == 7 else i * 9},{i * i % 17},"{i % 9 + 1},{100 + i}"' for i in range(40)]
    (tmp_path / "commas.csv").write_text("\n".join(["wind,speed,load", *rows]))
    assert "the comma of '1,100' in the column 'load'" in cli("cluster", "commas.csv", *FLAGS).err
    outcome = cli("cluster", "commas.csv", "--columns", "speed", *FLAGS)
    assert outcome.status == 0 and "Warning" not in outcome.err


def test_every_command_of_a_mixture_reads_the_chosen_sheet(cli, winds):
    with xlsxwriter.Workbook("book.xlsx") as book:
        FRAME.head(30).write_excel(book, "trial")
        FRAME.write_excel(book, "all")
    chosen = ["book.xlsx", "--sheet", "all"]
    clustered = cli("cluster", *chosen, *FLAGS, "--model", "model.json")
    assert pl.read_csv(io.StringIO(clustered.out))["cluster"].to_list() == TRUTH.tolist()
    assert cli("predict", "model.json", *chosen).out == clustered.out
    reported = cli("report", "model.json", *chosen, "-o", "report.html")
    assert reported.status == 0 and "Warning" not in clustered.err + reported.err


def test_cluster_reads_the_given_encoding(cli, winds, tmp_path):
    text = FRAME.with_columns(city=pl.lit("Łódź")).write_csv()
    (tmp_path / "polish.csv").write_text(text, encoding="cp1250")
    outcome = cli("cluster", "polish.csv", "--encoding", "cp1250", "--columns", "speed", *FLAGS)
    assert set(pl.read_csv(io.StringIO(outcome.out))["city"]) == {"Łódź"}
    assert "--encoding" not in outcome.err
