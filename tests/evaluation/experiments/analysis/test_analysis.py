"""Verdicts on made-up results whose answer is plain."""

import numpy as np
import polars as pl
import pytest

from bayesdial.evaluation.experiments.analysis import analyse
from bayesdial.evaluation.experiments.analysis.findings import Check, Claim
from bayesdial.evaluation.experiments.analysis.paired import Comparison
from bayesdial.evaluation.experiments.designs import design_of
from bayesdial.evaluation.experiments.folder import Results


def findings_for(name, error, seconds=lambda learner, setting: 1.0, finished=None):
    design = design_of(name)
    rows = [
        job.columns
        | {
            "learner": learner,
            "fold": 0,
            "cpu_seconds": seconds(learner, job.setting),
            "tests": 1,
            "families": 1,
        }
        | dict.fromkeys(["global_accuracy", "mean_accuracy", "macro_f1"], 1 - error(learner, job.setting))
        | {"global_brier": error(learner, job.setting)}
        for job in design.jobs(0, 1)[:finished]
        for learner in (*design.learners, "auto", "true model")
    ]
    shuffled = pl.DataFrame(rows).sample(fraction=1, shuffle=True, seed=0)
    return analyse(Results(design, 0, shuffled, 1, 1, 1.0, 1.0))


def verdict(findings, words):
    (claim,) = (claim for claim in findings.claims if words in claim.statement)
    return claim.verdict


def test_signed_rank_test_has_its_exact_p_value():
    wins = Comparison.between(np.array([1.0, 2, 3, 4, 5, 6, 0]), np.zeros(7), "macro_f1")
    assert (wins.p, wins.outcome, wins.shares) == (pytest.approx(2 / 2**6), "better", (6 / 7, 0, 1 / 7))
    assert Comparison.between(np.arange(1.0, 8), np.zeros(7), "global_brier").outcome == "worse"
    assert Comparison(np.zeros(9)).outcome == "no significant difference"
    assert Comparison(np.arange(1.0, 6)).check("five").holds is None


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ([True, True], "reproduced"),
        ([True, False], "partly reproduced"),
        ([False], "not reproduced"),
        ([True, None], "too few data sets"),
    ],
)
def test_verdict_follows_the_checks(outcomes, expected):
    assert Claim("", "", [Check("", holds) for holds in outcomes]).verdict == expected


@pytest.mark.parametrize(("sign", "expected"), [(1, "reproduced"), (-1, "not reproduced")])
def test_grid_verdicts_turn_with_the_data(sign, expected):
    findings = findings_for(
        "grid",
        lambda learner, s: 0.5 - 0.1 * sign * (learner == "ctpc" and s["states"] == 8),
        lambda learner, s: s["features"] * (1 - 0.5 * sign * (learner == "ctpc")),
    )
    assert verdict(findings, "With eight states") == verdict(findings, "CTPC learns faster") == expected
    assert verdict(findings, "hardly differ") == "reproduced"
    ours = "25.0 / 0.0 / 75.0" if sign > 0 else "0.0 / 25.0 / 75.0"
    assert findings.tables[0].rows[2][:3] == ["ctpc against hc-bic", "17.41 / 42.31 / 40.28", ours]


@pytest.mark.parametrize(("sign", "expected"), [(1, "reproduced"), (-1, "not reproduced")])
def test_cardinality_and_hybrid_verdicts_turn_with_the_data(sign, expected):
    findings = findings_for(
        "cardinality",
        lambda learner, s: 0.5 + sign * ("ctpc" not in learner) * s["states"] / s["duration"] / 10,
    )
    assert verdict(findings, "(duration 10)") == verdict(findings, "Longer sequences") == expected
    findings = findings_for(
        "hybrid", lambda learner, s: 0.5 - 0.01 * sign * (learner == "hybrid-0") * (s["label_states"] - 3)
    )
    assert verdict(findings, "With binary features") == verdict(findings, "more often") == expected


@pytest.mark.parametrize("name", ["grid", "cardinality", "hybrid"])
def test_one_finished_data_set_leaves_claims_open(name):
    findings = findings_for(name, lambda learner, s: 0.5, finished=1)
    assert findings.claims[0].verdict == "too few data sets"
