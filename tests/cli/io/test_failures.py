"""A command that fails says why, has a status that is not 0, and leaves nothing behind."""

import io
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
import typer.core

import bayesdial as bd
from bayesdial.cli.app import main
from bayesdial.runtime import progress
from bayesdial.runtime.workers import map_parts

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
SMALL = ["simulate", "--features", "2", "--labels", "1", "-n", "20"]


def run_python(code, folder, stdout=subprocess.PIPE, **environment):
    settings = {"cwd": folder, "env": os.environ | environment, "text": True, "timeout": 200}
    return subprocess.run([sys.executable, "-c", code], stdout=stdout, stderr=subprocess.PIPE, **settings)


@posix_only
@pytest.mark.parametrize(
    ("unbuffered", "action"),
    [("1", "print_text(text)"), ("1", "show(text)"), ("", "show(text)")],
)
def test_a_short_write_is_an_error(tmp_path, unbuffered, action):
    code = f"""
import resource
from bayesdial.cli.io.failures import failures_reported
from bayesdial.cli.io.terminal import show
{"from bayesdial.tables.write import print_text" if "print_text" in action else ""}
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
text = "a" * 500
with failures_reported():
    {action}
"""
    with (tmp_path / "out.csv").open("w") as out:
        done = run_python(code, tmp_path, out, PYTHONUNBUFFERED=unbuffered, PYTHONDONTWRITEBYTECODE="1")
    assert done.returncode == 2
    assert done.stderr.startswith("Error: Cannot finish reading or writing: File too large")
    assert len(done.stderr.splitlines()) == 1


@posix_only
@pytest.mark.parametrize(
    ("context", "status"), [("failures_reported", 128 + signal.SIGTERM), ("nullcontext", -signal.SIGTERM)]
)
def test_termination_during_a_write_leaves_nothing(tmp_path, context, status):
    code = f"""
import signal
from contextlib import nullcontext
from bayesdial.cli.io.failures import failures_reported
from bayesdial.runtime.atomic import atomic_path
with {context}(), atomic_path("out.csv") as scratch:
    scratch.write_text("half")
    signal.raise_signal(signal.SIGTERM)
"""
    done = run_python(code, tmp_path)
    assert done.returncode == status
    assert ("Stopped by SIGTERM" in done.stderr) == (context == "failures_reported")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["x" * 300 + ".csv", "x" * 300 + "/out.csv"], ids=["file", "folder"])
def test_a_name_that_is_too_long(cli, tmp_path, name):
    done = cli(*SMALL, "-o", tmp_path / name)
    assert (done.status, done.err[:19]) == (2, "Error: Cannot write")
    with pytest.raises(bd.DataError, match="Cannot write"):
        bd.random_model(2, labels=0).save(tmp_path / name)


@posix_only
@pytest.mark.parametrize("mode", [0o000, 0o500])
def test_a_folder_that_is_closed(cli, tmp_path, mode):
    (folder := tmp_path / "closed").mkdir(mode)
    if os.access(folder, os.W_OK):
        pytest.skip("this user may write anywhere")
    done = cli(*SMALL, "-o", folder / "out.csv")
    folder.chmod(0o700)
    assert (done.status, done.err[:19]) == (2, "Error: Cannot write")


def test_a_graph_is_printed_as_utf8_with_its_names(cli, tmp_path, monkeypatch):
    bd.CTBN(n_jobs=1).fit({"id": [1] * 4, "t": range(4), "温\\度": list("abab")}).save(tmp_path / "m.json")
    terminal = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", terminal)
    cli("export", tmp_path / "m.json", "--graph", "-")
    # Graphviz keeps a name's backslashes as they stand, and reads two in a label as one.
    assert r'"温\度" [label="温\\度"' in terminal.buffer.getvalue().decode()


def test_a_lost_scheduler_is_reported():
    from distributed import Client, LocalCluster

    cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster, set_as_default=False, timeout=1) as client:
        with progress.listening(lambda *_: cluster.close()), pytest.raises(bd.DataError, match="were lost"):
            list(map_parts(abs, [1], client, "Waiting"))
        with pytest.raises(bd.DataError, match="scheduler or its workers were lost"):
            list(map_parts(abs, [1], client, "Submitting"))


def test_a_glob_reaches_our_reader_on_windows_too(tmp_path, monkeypatch, capsys):
    for part in (1, 2):
        (tmp_path / f"{part}.csv").write_text(f"id,time,x\n{part},0,a\n{part},1,b\n")
    monkeypatch.setattr(sys, "argv", ["bayesdial", "inspect", str(tmp_path / "*.csv")])
    # Only Typer is told that this is Windows.
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    with pytest.raises(SystemExit) as stop:
        main()
    assert not stop.value.code
    assert "2, with 4 rows" in capsys.readouterr().out
