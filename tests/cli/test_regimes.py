"""`regimes`, `steps-and-turns`, and the other commands on a model of regimes."""

import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bayesdial as bd

SAVED = Path(__file__).parents[1] / "saved_models" / "regimes-format-2.json"


def printed(outcome):
    assert outcome.status == 0, outcome.err
    return pl.read_csv(io.StringIO(outcome.out))


@pytest.fixture
def tracks(cli, tmp_path):
    path = tmp_path / "tracks.csv"
    assert cli("simulate", "--model", SAVED, "-n", 200, "--tracks", 2, "-o", path).status == 0
    return path


def test_a_saved_fit_predicts_what_the_command_wrote(cli, tracks, tmp_path):
    flags = ["--id", "who", "--time", "at", "--angle", "turn=radians", "-k", 2, "--family", "independent"]
    outcome = cli("regimes", tracks, *flags, "--model", tmp_path / "model.json")
    assert "2 regimes in 400 rows" in outcome.err and "cluster" not in outcome.err
    assert printed(outcome)["regime"].to_list() == bd.load(tmp_path / "model.json").predict(tracks).tolist()
    assert cli("predict", tmp_path / "model.json", tracks).out == outcome.out


def test_questions_and_exports(cli, tracks):
    model = bd.load(SAVED)
    assert printed(cli("rates", SAVED)).equals(model.rates())
    assert printed(cli("stays", SAVED)).equals(model.stays())
    assert printed(cli("forecast", SAVED, tracks, "--times", "1,6")).equals(model.forecast(tracks, [1, 6]))
    assert printed(cli("export", SAVED, "--parameters", "-")).height == 2 * (4 + 2)
    assert "turn" in cli("export", SAVED, "--graph", "-").out
    assert "Give DATA" in cli("forecast", SAVED, "--times", 1).err


def test_the_report_speaks_of_regimes(cli, tracks, tmp_path):
    assert cli("report", SAVED, tracks, "-o", tmp_path / "report.html").status == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("Regimes of who 1", "Jumps between regimes", "regime 0 ("))
    assert "cluster 0" not in page.lower()


def test_steps_and_turns_keep_the_cells(cli, tmp_path):
    (tmp_path / "walk.csv").write_text("tag,e,n\n007,0,0\n007,1.50,0\n007,1.50,2\n")
    outcome = cli("steps-and-turns", tmp_path / "walk.csv", "--x", "e", "--y", "n", "--id", "tag")
    assert outcome.out.splitlines()[1:] == ["007,0,0,1.5,", f"007,1.50,0,2.0,{np.pi / 2}", "007,1.50,2,,"]


def test_flags_say_where_a_new_table_has_its_tracks_and_dates(cli, tmp_path):
    model, other = bd.load(SAVED), tmp_path / "other.csv"
    tracks = model.sample(random_state=0, n_tracks=2, times=[0, 1, 3, 4, 9, 10, 12])
    day = pl.date(2024, 3, 1) + pl.duration(days=pl.col("at").cast(int))
    tracks.with_columns(at=day).rename({"who": "tag", "at": "day"}).write_csv(other)
    flags = ["--id", "tag", "--time", "day", "--time-unit", "days"]
    assert printed(cli("predict", SAVED, other, *flags))["regime"].to_list() == model.predict(tracks).tolist()
    ahead = printed(cli("forecast", SAVED, other, "--times", 2, *flags))
    assert ahead["probability"].to_list() == pytest.approx(model.forecast(tracks, 2)["probability"].to_list())
    with pytest.raises(bd.DataError, match="rates are in days"):
        model.for_tracks(time_unit="days").for_tracks(time_unit="hours")
    assert model.time_unit_ is None


def test_conditional_takes_each_row_alone(cli):
    mixture = bd.load(SAVED).mixture_
    number = next(name for name in mixture.parents_ if name != "turn")
    answer = printed(cli("conditional", SAVED, number, "--given", "turn=1"))
    assert answer["mean"].to_list() == pytest.approx(
        mixture.conditional(number, {"turn": [1]})["mean"].to_list()
    )
