"""CTPC in pyAgrum (`pyagrum.ctbn`) beside ours, on data that it can finish."""

from itertools import pairwise

import polars as pl
from harness import timed
from pyagrum import ctbn

import bayesdial as bd

Arcs = set[tuple[str, str]]


def trajectory(rows: pl.DataFrame, names: list[str]) -> list[tuple[float, str, str]]:
    """pyAgrum's records: each first state at time 0, then each state at the time when it ends."""
    listed = rows.to_dicts()
    records = [(0.0, name, str(listed[0][name])) for name in names]
    for now, then in pairwise(listed):
        records += [(then["t"], name, str(now[name])) for name in names if then[name] != now[name]]
    return records + [(listed[-1]["t"], name, str(listed[-1][name])) for name in names]


def arcs_of(parents: dict[str, list[str]]) -> Arcs:
    return {(parent, child) for child, listed in parents.items() for parent in listed}


def main() -> None:
    truth = bd.random_model(5, 3, 0, feature_density=0.2, random_state=0)
    table, names, true_arcs = truth.sample_table(100, 20, 0), truth.features_, arcs_of(truth.parents_)
    records = {number: trajectory(rows, names) for number, rows in enumerate(table.partition_by("id"))}
    slow, theirs = timed(lambda: ctbn.Learner(records).learnCTBN(), 1)
    fast, ours = timed(lambda: bd.CTBN("ctpc").fit(bd.read_sequences(table)[0]), 5)
    print(f"5 features of 3 states, {table.height:,} rows, {len(true_arcs)} true arcs")
    results = (
        ("pyAgrum", slow, {name: theirs.parentNames(name) for name in names}),
        ("bayesdial", fast, ours.parents_),
    )
    for name, seconds, parents in results:
        found = arcs_of(parents)
        print(
            f"{name:10}{seconds:9.3f} s  arcs: {len(found & true_arcs)} true, {len(found - true_arcs)} false"
        )
    print(f"{slow / fast:,.0f} times faster")


if __name__ == "__main__":
    main()
