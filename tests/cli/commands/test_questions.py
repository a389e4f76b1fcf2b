"""`forecast`, `time-until`, `next-jump`, `rates`, `stays` and `simulate --from`."""

import io
import math

import polars as pl
import pytest


@pytest.fixture
def ask(cli, tmp_path, monkeypatch):
    """Lamps that fail at the rate 1/2."""
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{lamp},0,on\n{lamp},2,off\n" for lamp in range(12))
    (tmp_path / "lamps.csv").write_text(f"id,t,lamp\n{rows}")
    (tmp_path / "running.csv").write_text("id,t,lamp\na,0,on\na,5,on\nb,0,on\nb,1,off\n")
    assert "absorbing" in cli("fit", "lamps.csv", "--estimate", "ml", "-o", "m.json").err

    def run(line):
        outcome = cli(*line.split())
        assert outcome.status == 0, outcome.err
        return pl.read_csv(io.StringIO(outcome.out))

    return run


def test_forecast(ask):
    on = ask("forecast m.json --from lamp=on --times 1,2 --level 0.9").filter(state="on")
    assert on["probability"].to_list() == pytest.approx([math.exp(-0.5), math.exp(-1)])
    assert (on["lower"] < on["probability"]).all()
    for start in ("running.csv", "--from running.csv"):
        on = ask(f"forecast m.json {start} --times 2").filter(state="on")
        assert dict(on.select("id", "probability").rows()) == pytest.approx({"a": math.exp(-1), "b": 0})


def test_the_other_questions(ask):
    until = ask("time-until m.json --from lamp=on --target lamp=off --within 2")
    assert until.row(0)[1:] == pytest.approx((1 - math.exp(-1), 2, 2 * math.log(2)))
    assert ask("next-jump m.json running.csv").row(0) == ("a", "lamp", "off", 1, 2)
    assert ask("rates m.json").filter(to="off").select("rate", "jumps", "time").row(0) == (0.5, 12, 24)
    assert ask("stays m.json lamp").filter(state="on")["mean"][0] == 2
    assert set(ask("simulate --model m.json --from lamp=off -n 5")["lamp"]) == {"off"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forecast m.json --times soon", "--times"),
        ("forecast m.json running.csv --from lamp=on --times 1", "two starts"),
        ("forecast m.json --from lamp=dim --times 1", "Use: off, on"),
        ("forecast m.json running.csv --times 1 -o running.csv", "running.csv"),
        ("simulate --from lamp=on", "--model"),
    ],
)
def test_bad_questions(ask, cli, line, message):
    outcome = cli(*line.split())
    assert outcome.status == 2 and message in outcome.err
