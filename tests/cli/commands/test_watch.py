"""`bayesdial watch`."""

import datetime as dt
import io
import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bayesdial as bd

MODEL = Path(__file__).parents[2] / "saved_models" / "trends-format-2.json"
ROWS = pl.DataFrame(
    {
        "id": ["a", "b"] * 5,
        "t": np.repeat([0.0, 1, 2.5, 4, 5], 2),
        "x": [0.0, 0, 0.7, 0, 0, 0.9, 1, 0.1, 0, 0.0],
    }
)
LATE = "P(when=late)"


@pytest.fixture(scope="module")
def expected():
    """The belief after each of the `ROWS`."""
    beliefs = bd.load(MODEL).predict_proba_over_time(ROWS, finished=False)
    return beliefs.sort("time", "id")[LATE].to_numpy()


@pytest.fixture
def watch(cli, monkeypatch):
    def run(data, *flags):
        data = data.encode() if isinstance(data, str) else data
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cli("watch", MODEL, *flags)

    return run


def table_of(outcome):
    assert outcome.status == 0, outcome.err
    return (pl.read_ndjson if outcome.out.startswith("{") else pl.read_csv)(outcome.out.encode())


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_each_answer_comes_through_a_pipe_before_the_next_row_and_ctrl_c_saves(expected, watch, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "bayesdial",
        "watch",
        MODEL,
        "--state",
        tmp_path / "s",
    ]
    header, *lines = ROWS.write_csv().splitlines(keepends=True)
    with (
        (tmp_path / "imports").open("w") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
        ) as child,
    ):
        # If an answer is held back, reading it would never end.
        deadline = threading.Timer(240, child.kill)
        deadline.start()

        def answer(line):
            child.stdin.write(line)
            child.stdin.flush()
            return child.stdout.readline().strip().split(",")

        try:
            place = answer(header).index(LATE)
            found = [float(answer(line)[place]) for line in lines[:6]]
            child.send_signal(signal.SIGINT)
            assert child.wait() == 130
        finally:
            deadline.cancel()
            child.kill()
    rest = table_of(watch(header + "".join(lines[6:]), "--state", tmp_path / "s"))[LATE]
    np.testing.assert_allclose([*found, *rest], expected, atol=1e-12)
    assert "sklearn" not in (tmp_path / "imports").read_text()


@pytest.mark.parametrize(
    ("data", "flags"),
    [
        (ROWS.write_ndjson(), []),
        (ROWS.write_csv(), ["--json"]),
        ("\ufeff" + ROWS.write_csv(line_terminator="\r\n\r\n", quote_style="always").rstrip(), []),
        (ROWS.write_csv(separator=";", decimal_comma=True), []),
        (ROWS.write_csv(separator="\t", decimal_comma=True), []),
        (ROWS.rename(str.upper).write_csv().replace(",", " , "), []),
        (ROWS.write_csv(separator="\t").encode("utf-16"), ["--encoding", "utf-16"]),
        (ROWS.rename({"id": "unit", "t": "at"}).write_csv(), ["--id", "unit", "--time", "at"]),
    ],
)
def test_ordinary_forms_give_the_same_answers(watch, expected, data, flags):
    outcome = watch(data, *flags)
    np.testing.assert_allclose(table_of(outcome)[LATE], expected, atol=1e-12)
    assert "left out" not in outcome.err


@pytest.mark.parametrize(
    "bad",
    [
        b"a,0.5,1",
        b"a,3,oops",
        b'a,3,"1',
        b"a,3",
        b"id,t,x",
        b"a\xff,3,1",
        b'{"id": "a", "t": 3',
        b'{"id": "\\ud800", "t": 3}',
        b'{"id": "a", "x": 3}',
        b'{"id": "a", "t": 3, "x": {"y": 1}}',
    ],
)
def test_a_bad_line_is_named_and_the_rest_go_on(watch, expected, bad):
    lines = (ROWS.write_ndjson() if bad.startswith(b"{") else ROWS.write_csv()).encode().splitlines()
    outcome = watch(b"\n".join([*lines[:6], bad, *lines[6:]]))
    np.testing.assert_allclose(table_of(outcome)[LATE], expected, atol=1e-12)
    assert outcome.err.count("left out") == 1 and "line 7 is left out" in outcome.err


def test_rows_are_read_by_the_latest_header(watch, expected):
    outcome = watch(ROWS[:4].write_csv() + ROWS[4:].select("id", "x", "t").rename(str.upper).write_csv())
    np.testing.assert_allclose(table_of(outcome)[LATE], expected, atol=1e-12)
    assert "line 6 is left out. It is a new header" in outcome.err
    assert "It lacks 'x'" in watch(ROWS[:4].write_csv() + ROWS[4:].drop("x").write_csv()).err


def test_json_that_is_joined_in_the_middle_of_a_line(watch, expected):
    outcome = watch('0.5, "x": 1}\n' + ROWS.write_ndjson())
    np.testing.assert_allclose(table_of(outcome)[LATE], expected, atol=1e-12)
    assert "line 1 is left out" in outcome.err


def test_a_comma_that_may_group_thousands_is_not_guessed_at(watch):
    assert "holds '1,234'" in watch("id\tt\tx\na\t0\t1,234\n").err


def test_the_flags_that_its_messages_name_work(watch, tmp_path, cli, monkeypatch):
    moments = dt.datetime(2024, 2, 1) + pl.duration(hours=(12 * pl.col("t")).cast(int))
    rows, path = ROWS.with_columns(t=moments, y="id"), tmp_path / "dated.json"
    model = bd.CTBNClassifier("hc-bic", "naive").fit(rows, "y")
    model.save(path)
    written = rows.with_columns(pl.col("x").replace(1, None))
    text = written.write_csv(datetime_format="%d/%m/%Y %H:%M", null_value="ERR")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    found = table_of(cli("watch", path, "--day-first", "--na", "ERR", "--time-zone", "Europe/Madrid"))
    beliefs = model.predict_proba_over_time(written, finished=False).sort("time", "id")
    np.testing.assert_allclose(found["P(y=a)"], beliefs["P(y=a)"], atol=1e-12)


def test_only_a_yes_finishes_a_sequence(watch):
    marks = ["N", "off", "F", "running", "running", "0", "no", "", "Y", "TRUE"]
    outcome = watch(ROWS.with_columns(done=pl.Series(marks)).write_csv(), "--last-row", "done")
    assert table_of(outcome)["finished"].arg_true().to_list() == [9, 11]
    assert outcome.err.count("holds 'running', which finishes no sequence") == 1


def test_a_threshold_gives_the_crossings_both_ways(watch, expected):
    above = pl.col("belief") >= 0.9
    crossings = ROWS.with_columns(belief=expected).filter(above != above.shift(fill_value=False).over("id"))
    found = table_of(watch(ROWS.write_ndjson(), "--threshold", 0.9, "--label", "when=late"))
    assert found.select("id", "time").rows() == crossings.select("id", "t").rows() and 0 < len(found) < 10
    falling = ROWS.with_columns(belief=expected).filter(id="a")["belief"]
    level = (falling[2] + falling[3]) / 2
    found = table_of(watch(ROWS.filter(id="a").write_ndjson(), "--threshold", level, "--label", "when=late"))
    assert (found[LATE] >= level).to_list()[:2] == [True, False]


def test_sequences_end_at_a_marked_row_or_with_the_input(watch):
    marked = ROWS.with_columns(done=(pl.col("id") == "a") & (pl.col("t") == 5))
    found = table_of(watch(pl.concat([marked, marked[:1]]).write_csv(), "--last-row", "done", "--finish"))
    final = found.filter("finished")
    assert final["id"].to_list() == ["a", "b", "a"] and found["finished"].arg_true()[0] == 9
    np.testing.assert_allclose(final[LATE][:2], bd.load(MODEL).predict_table(ROWS)[LATE], atol=1e-12)


def test_an_endless_recording_is_cut_into_windows(watch):
    recording = pl.DataFrame({"t": np.arange(20.0), "x": np.random.default_rng(0).random(20)})
    found = table_of(watch(recording.write_csv(), "--window", 6, "--stride", 2, "--finish"))
    expected = bd.load(MODEL).predict_table(bd.read_sequences(recording, window=6, stride=2)[0])
    np.testing.assert_allclose(found.filter("finished").select("window", LATE), expected["window", LATE])
    assert found.filter(~pl.col("finished"))["time"].to_list() == recording["t"].to_list()
    alerts = watch(recording.write_ndjson(), "--window", 6, "--stride", 2, "--threshold", 0.5)
    assert {json.loads(line)["finished"] for line in alerts.out.splitlines()} == {True}


@pytest.mark.parametrize(
    ("data", "flags", "message"),
    [
        ("id,t,y\n", [], "no column 'x'"),
        ("t,x\n", [], "--window"),
        ("id,t,x\n", ["--last-row", "done"], "no column 'done'"),
        ("id,t,x\n".encode("utf-16"), [], "--encoding"),
        ("", ["--threshold", 90], "between 0 and 1"),
        ("", ["--threshold", 0.9, "--label", "when=never"], "no value 'never'"),
        ("", ["--stride", 2], "--window"),
        ("", ["--state", MODEL], "holds a CTBNClassifier"),
    ],
)
def test_what_cannot_work_is_refused_at_once(watch, data, flags, message):
    outcome = watch(data, *flags)
    assert outcome.status == 2 and message in outcome.err and outcome.out == ""
