import json
import shutil
from dataclasses import replace

import polars as pl
import pytest

from bayesdial.evaluation.experiments.designs import design_of
from bayesdial.evaluation.experiments.folder import Folder
from bayesdial.evaluation.experiments.runner import measure
from bayesdial.runtime import progress


def begun(path, name):
    """A quick run's folder with its first job finished, in this process."""
    folder = Folder(path, design_of(name, quick=True), 0)
    folder.claim()
    job = folder.design.jobs(0, 1)[0]
    folder.store(job, measure(replace(job, design=replace(job.design, size=200))), 30.0)
    return folder


@pytest.fixture(scope="module")
def wide_once(tmp_path_factory):
    return begun(tmp_path_factory.mktemp("wide"), "wide").path


@pytest.fixture
def wide(wide_once, tmp_path):
    return shutil.copytree(wide_once, tmp_path / "wide")


@pytest.mark.parametrize(
    ("name", "planned", "figure"),
    [
        ("grid", 8, "figure-3"),
        ("cardinality", 6, "figure-2"),
        ("wide", 2, "table-3"),
        ("hybrid", 4, "table-4"),
        ("directional", 2, "clusters"),
    ],
)
def test_every_experiment_reports_what_is_finished(cli, tmp_path, name, planned, figure):
    design = begun(tmp_path, name).design
    assert cli("reproduce", name, "--quick", "--report-only", "-o", tmp_path).status == 0
    for page in ("index.html", "summary.md"):
        text = (tmp_path / page).read_text(encoding="utf-8")
        assert f"1 of {planned} planned data sets" in text and "30.0 seconds" in text and "quick run" in text
    assert (tmp_path / f"{figure}.png").read_bytes().startswith(b"\x89PNG")
    counts = dict(pl.read_csv(tmp_path / "results.csv")["learner"].value_counts().rows())
    assert counts["auto"] == 1
    assert {counts[learner] for learner in design.learners} == {1 if name == "directional" else 2}


def test_an_interrupted_run_resumes_to_the_same_results_for_any_number_of_workers(cli, tmp_path):
    def interrupt(task, done, total):
        if done == 1:
            raise KeyboardInterrupt

    command = "reproduce", "wide", "--quick", "-o", tmp_path
    with progress.listening(interrupt):
        stopped = cli(*command, "--jobs", 1)
    assert stopped.status == 130 and "continues" in stopped.err
    (first,) = (tmp_path / "jobs").iterdir()
    kept = first.read_bytes()

    assert "3 of 3" in cli(*command, "--jobs", 2, "--datasets", 3).out
    assert first.read_bytes() == kept
    jobs = design_of("wide", quick=True).jobs(0, 3)
    alone = pl.DataFrame([job.columns | row for job in jobs for row in measure(job)]).drop("cpu_seconds")
    resumed = pl.read_csv(tmp_path / "results.csv").drop("cpu_seconds")
    assert resumed.to_dicts() == [pytest.approx(row) for row in alone.to_dicts()]


def test_the_full_cost_weighs_every_setting_alike(tmp_path):
    folder = Folder(tmp_path, replace(design_of("grid"), settings=[{"states": 2}, {"states": 3}]), 0)
    for job in folder.design.jobs(0, 2)[:3]:
        folder.store(job, [{"learner": "ctpc"}], 10.0 * job.setting["states"])
    results = folder.results(5)
    assert (results.finished, results.planned, results.full_cpu_seconds) == (3, 10, 5 * (20 + 30))


@pytest.mark.parametrize(
    "other", [["wide"], ["wide", "--quick", "--seed", 1], ["grid", "--quick"], ["wide", "--report-only"]]
)
def test_another_run_is_not_mixed_in(cli, wide, other):
    outcome = cli("reproduce", *other, "-o", wide)
    assert outcome.status == 2 and "reproduce wide --seed 0 --quick" in outcome.err


def test_a_run_on_capped_graphs_is_not_continued(cli, wide):
    identity = json.loads((wide / "run.json").read_text())
    del identity["recipe"]
    (wide / "run.json").write_text(json.dumps(identity))
    outcome = cli("reproduce", "wide", "--quick", "-o", wide)
    assert outcome.status == 2 and "another recipe" in outcome.err


def test_bad_input_is_refused_before_any_work(cli, wide, tmp_path):
    (job,) = (wide / "jobs").iterdir()
    job.write_text(json.dumps([]))
    for arguments, words in [
        (["table9", "-o", tmp_path / "new"], "grid, cardinality"),
        (["wide", "-o", tmp_path], "holds other files"),
        (["wide", "-o", job], "as a folder"),
        (["wide", "-o", tmp_path / "new", "--report-only"], "no finished data set"),
        (["wide", "-o", wide, "--quick", "--report-only"], "is damaged"),
    ]:
        outcome = cli("reproduce", *arguments)
        assert outcome.status == 2 and words in outcome.err
    assert not (tmp_path / "new").exists()
