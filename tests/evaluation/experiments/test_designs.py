from collections import Counter

import pytest

from bayesdial.evaluation.experiments import published
from bayesdial.evaluation.experiments.designs import Job, design_of
from bayesdial.evaluation.experiments.sequence_job import true_model


@pytest.mark.parametrize(
    ("name", "count"), [("grid", 1080), ("cardinality", 2 * 145), ("wide", 5), ("hybrid", 210)]
)
def test_designs_have_the_papers_numbers_of_data_sets(name, count):
    design = design_of(name)
    jobs = design.jobs(0, design.datasets)
    assert len({job.key for job in jobs}) == len({job.seed_for("sample") for job in jobs}) == count


def test_every_cell_of_table_4_has_35_data_sets():
    cells = Counter(
        (j.setting["states"], j.setting["label_states"] == 2) for j in design_of("hybrid").jobs(0, 5)
    )
    assert cells == dict.fromkeys(published.TABLE_4, 35)


def test_a_longer_run_starts_with_the_shorter_one():
    grid = design_of("grid")
    assert grid.jobs(0, 3)[:216] == grid.jobs(0, 1)
    assert grid.jobs(0, 1)[0].seed_for("sample") not in {job.seed_for("sample") for job in grid.jobs(1, 1)}


def test_cardinality_keeps_the_graph_of_figure_2():
    design = design_of("cardinality")
    first, other = (true_model(Job(design, design.settings[n], n, 0)) for n in (0, 5))
    assert first.parents_ == other.parents_
    assert first.parents_["X5"] == ["X2", "X10", "C3"] and first.parents_["X1"] == []
    assert sum(map(len, first.parents_.values())) == 19


def test_the_graph_of_figure_2_fits_the_limits_with_30_states():
    design = design_of("cardinality")
    assert len(true_model(Job(design, design.settings[-1], 0, 0)).states_["X10"]) == 30


def test_experiments_keep_every_bridge_arc():
    design = design_of("wide", quick=True)
    full_bridge = design.settings[0] | {"bridge_density": 1.0}
    assert true_model(Job(design, full_bridge, 0, 0)).parents_["X1"] == ["C1", "C2", "C3", "C4", "C5"]


def test_published_shares_add_up():
    for shares in published.TABLE_2.values():
        assert [sum(row) for row in shares] == pytest.approx([100] * 7, abs=0.02)
