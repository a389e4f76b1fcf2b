import inspect
import re
import shlex

import numpy as np
import pytest

import bayesdial as bd
from bayesdial.cli.flags import reading


@pytest.fixture
def visits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, lines = np.random.default_rng(0), ["patient,date,ward,dose,site,outcome"]
    for patient in range(12):
        for day in sorted(rng.choice(np.arange(1, 29), 4, replace=False)):
            ward = rng.choice(["café", "icu"], p=[0.8, 0.2] if patient % 2 else [0.2, 0.8])
            lines.append(
                f"p{patient},2024-02-{day:02},{ward},{rng.random():.2f},a,{['ill', 'well'][patient % 2]}"
            )
    (tmp_path / "my visits.csv").write_text("\n".join(lines), encoding="utf-8")
    return tmp_path / "my visits.csv"


def test_every_keyword_is_a_flag():
    keywords = set(inspect.signature(bd.read_sequences).parameters) - {"source"}
    assert set(inspect.signature(reading._keywords).parameters) == keywords


def test_inspect_tells_what_it_understood_and_its_command_runs(cli, visits):
    out = cli("inspect", visits.name, "--time-unit", "weeks").out
    for expected in (
        "id: patient; time: date",
        "in weeks",
        "12, with 48 rows",
        "2 states: café, icu",
        "cut into bins",
        "it is constant",
        "bayesdial fit 'my visits.csv' --labels outcome --time-unit weeks -o model.json",
    ):
        assert expected in out
    assert cli(*shlex.split(out.splitlines()[-1])[1:], "--learner", "hc-bic").status == 0


def test_inspect_shows_warnings_and_classes(cli, tmp_path):
    (tmp_path / "a.csv").write_text("id,start,end,state,y\n1,0,5,a,u\n1,1,2,\x1b[2J,u\n")
    out = cli("inspect", tmp_path / "a.csv", "--labels", "y").out
    assert "later start wins" in out and "1 class: u (1)" in out and "\x1b" not in out


def test_inspect_refuses_with_status_2(cli, tmp_path):
    (tmp_path / "a.csv").write_text("id,m1,m2\n1,a,b\n")
    outcome = cli("inspect", tmp_path / "a.csv")
    assert outcome.status == 2 and "--steps" in outcome.err
    assert "x: m1 to m2" in cli("inspect", tmp_path / "a.csv", "--steps", "x=m1:m2").out


def test_variants_of_a_file_give_the_same_predictions(cli, visits):
    assert cli("fit", visits, "--labels", "outcome", "--learner", "hc-bic", "-o", "model.json").status == 0
    clean, text = cli("predict", "model.json", visits), visits.read_text(encoding="utf-8")
    assert clean.status == 0 and len(clean.out.splitlines()) == 13
    header, body = text.split("\n", 1)
    for variant in (
        text.replace(",", ";").replace(".", ",").encode("cp1252"),
        text.replace(",", "\t").replace("\n", "\r\n\r\n").encode("utf-16"),
        f"Visits in February\n\n{header.upper()}\n{body}".encode("utf-8-sig"),
        re.sub(r"2024-02-(..)", r"\1/02/2024", text).encode(),
        re.sub(r"2024-02-0?(\d+)", r"Feb \1 2024", text).encode(),
        re.sub(r"2024-02-(..)", lambda day: str(45_322 + int(day[1])), text).encode(),
    ):
        visits.write_bytes(variant)
        assert cli("predict", "model.json", visits).out == clean.out


def test_the_given_encoding_is_used_and_passed_on(cli, tmp_path):
    (tmp_path / "polish.csv").write_text("id,t,city\n1,0,Łódź\n1,1,Kraków\n", encoding="cp1250")
    outcome = cli("inspect", tmp_path / "polish.csv", "--encoding", "cp1250")
    assert "Łódź" in outcome.out and "--encoding cp1250" in outcome.out and "Warnings" not in outcome.out


@pytest.mark.parametrize("flags", [[], ["--end", "until"], ["--window", "2"], ["--missing", "state"]])
def test_inspect_counts_gaps_before_they_are_filled(cli, tmp_path, flags):
    rows = [f"{i},{t},{'' if t % 2 else t + i / 7},{9 + i}" for i in range(5) for t in range(4)]
    (tmp_path / "a.csv").write_text("\n".join(["id,t,chol,until", *rows]))
    assert re.search(r"chol .*missing in 50% of rows", cli("inspect", tmp_path / "a.csv", *flags).out)


def test_inspect_marks_what_may_leak_a_label(cli, shared):
    out = cli("inspect", shared / "data/pbcseq/visits.csv", "--labels", "status").out
    assert re.search(r"chol .*missing in 42% of rows\n", out)
    assert re.findall(r"  (\w+) .*may leak a label", out) == ["futime", "trt", "age", "sex"]
