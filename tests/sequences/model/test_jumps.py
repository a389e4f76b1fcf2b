"""`jumps` and `absorbing`: what a feature cannot do, it does nowhere."""

import math
import warnings

import numpy as np
import polars as pl
import pytest

import bayesdial as bd
from bayesdial.storage.model_file import read_model, write_model

pytestmark = pytest.mark.filterwarnings("ignore:Taken as absorbing")
ONE_WAY = {"state": [("well", "ill"), ("ill", "dead")]}


def patients(count=30, paths=("well ill dead dead", "well ill well well", "well well ill dead")):
    rng, rows = np.random.default_rng(0), []
    for patient in range(count):
        states = paths[patient % len(paths)].split()
        times = rng.exponential(1 + patient % 2, len(states)).cumsum()
        rows += [(patient, t, state, patient % 2) for t, state in zip(times, states, strict=True)]
    table = pl.DataFrame(rows, ["id", "t", "state", "arm"], orient="row")
    return bd.read_sequences(table, id="id", time="t", features=["state"], labels=["arm"])


def exits(model, state="dead"):
    return model.rates("state").filter(pl.col("from") == state)["rate"].sum()


@pytest.mark.parametrize("learner", ["auto", "hc-bic", "ctpc"])
def test_nobody_leaves_a_state_that_nobody_left(learner, tmp_path):
    with pytest.warns(bd.DataWarning, match="absorbing.*'dead' in 'state'"):
        bd.CTBN(learner).fit(patients()[0]).save(tmp_path / "model.json")
    model = bd.load(tmp_path / "model.json")
    assert exits(model) == 0
    table = model.sample_table(200, 50, random_state=0)
    after_death = table.filter(pl.col("state").shift().over("id") == "dead")
    assert after_death["state"].unique().to_list() == ["dead"]


def test_the_shared_case(shared):
    X, _ = bd.read_sequences(shared / "cases/absorbing.csv", id="patient", time="years")
    assert [exits(bd.CTBN(learner).fit(X)) for learner in ("auto", "hc-bic")] == [0, 0]


def test_a_few_entries_are_no_proof_but_the_user_may_know():
    X, _ = patients(9)
    assert exits(bd.CTBN().fit(X)) > 0
    assert exits(bd.CTBN(absorbing={"state": "dead"}).fit(X)) == 0
    assert exits(bd.CTBN(absorbing=None).fit(patients()[0])) > 0


def test_the_papers_learners_predict_as_published(tmp_path):
    X, y = patients()
    found, off = (bd.CTBNClassifier("hc-bic", "naive", absorbing=a).fit(X, y) for a in ("auto", None))
    found.save(tmp_path / "model.json")
    assert np.array_equal(bd.load(tmp_path / "model.json").predict_proba(X)[0], off.predict_proba(X)[0])


def test_an_exit_at_prediction_counts_as_the_rarest_jump():
    model = bd.CTBN(initial_state=False).fit(patients()[0])
    risen, _ = patients(1, ["dead ill"])
    with pytest.warns(bd.DataWarning, match="from 'dead' to 'ill' in row 2"):
        score = model.score(risen)
    assert score == pytest.approx(math.log(model.rates("state").filter(pl.col("rate") > 0)["rate"].min()))


def test_more_data_can_open_a_state_again():
    model = bd.CTBN().fit(patients()[0])
    assert exits(model.partial_fit(patients(3)[0])) == 0
    assert exits(model.partial_fit(patients(2, ["ill dead ill"])[0])) > 0


@pytest.mark.parametrize("settings", [{}, {"learner": "hc-bde"}, {"learner": "hc-bic"}, {"estimate": "ml"}])
def test_only_listed_jumps_have_rates(settings):
    with warnings.catch_warnings(action="error"):
        model = bd.CTBNClassifier(jumps=ONE_WAY, **settings).fit(*patients(30, ["well ill dead"]))
    positive = model.rates("state").filter(pl.col("rate") > 0)
    assert set(positive.select("from", "to").rows()) == set(ONE_WAY["state"])


def test_a_jump_that_is_not_listed_costs_no_parameter():
    X, y = patients(24, ["well ill dead"])
    stays = np.diff(X.times.reshape(-1, 3))
    gain = 12 * sum(np.log(stays.mean(0) / stays[arm::2].mean(0)).sum() for arm in (0, 1))
    # BIC pays for two more rates, and not for six.
    assert 2 < gain / (math.log(48) / 2) < 6
    graphs = [bd.CTBNClassifier("hc-bic", jumps=jumps).fit(X, y).parents_ for jumps in (ONE_WAY, None)]
    assert [graph["state"] for graph in graphs] == [["arm"], []]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"jumps": ONE_WAY}, "from 'ill' to 'well' in row 3 of the sequence 1 "),
        ({"absorbing": {"state": ["ill"]}}, "from 'ill' to 'dead' in row 3 of the sequence 0 "),
        ({"absorbing": {"state": ["daed"]}}, "'daed'.*Use: dead, ill, well"),
        ({"absorbing": ["dead"]}, "absorbing is"),
        ({"jumps": {"stage": []}}, "not a feature"),
        ({"jumps": {"state": ["well", "ill"]}}, "Give pairs"),
        ({"jumps": {"state": [("ill", "ill")]}}, "no jump"),
    ],
)
def test_what_cannot_be_is_refused(settings, message):
    with pytest.raises(bd.DataError, match=message):
        bd.CTBN(**settings).fit(patients()[0])


@pytest.mark.parametrize("observed", ["exact", "visits"])
def test_a_contradiction_names_its_line_in_the_file(observed, tmp_path):
    (tmp_path / "rows.csv").write_text("id,t,state\n7,0,1\n8,2,1\n7,1,2\n8,0,1\n8,1,2\n")
    X, _ = bd.read_sequences(tmp_path / "rows.csv", sort=True)
    with pytest.raises(bd.DataError, match=r"sequence 8 .*rows.csv, data row 2 \(line 3\)"):
        bd.CTBN(observed=observed, jumps={"state": [(1, 2)]}).fit(X[::-1])


@pytest.mark.parametrize(
    ("entry", "value"),
    [
        ("allowed", []),
        ("allowed", [[[0, 1], [1, 0]]]),
        ("allowed", [[[0, 0, 0]] * 3]),
        ("allowed", [[[1, 1, 1]] * 3]),
        ("prior_exits", [["stage", [[[0, 0, 0]] * 3]]]),
        ("prior_exits", [["arm", [[[0, 0, 0]] * 3]]]),
        ("prior_exits", [["state", [[0.1]]]]),
        ("prior_exits", 3),
        ("prior_jumps", -1),
        ("prior_jumps", "inf"),
        ("prior_jumps", "many"),
    ],
)
def test_a_damaged_entry_is_refused(entry, value, tmp_path):
    path = tmp_path / "model.json"
    bd.CTBNClassifier("hc-bic").fit(*patients()).save(path)
    kind, saved = read_model(path)
    (part,) = [part for part in (saved, *saved.values()) if isinstance(part, dict) and entry in part]
    part[entry] = value
    write_model(path, kind, saved)
    with pytest.raises(bd.DataError, match="damaged"):
        bd.load(path)


def test_the_flags(cli, tmp_path):
    data, saved = tmp_path / "data.csv", tmp_path / "model.json"
    patients(6, ["well ill dead"])[0].to_frame().write_csv(data)
    for flags in (["--jumps", "state=well:ill,ill->dead"], ["--absorbing", "state=dead"]):
        assert cli("fit", data, "-o", saved, *flags).status == 0
        assert exits(bd.load(saved)) == 0
