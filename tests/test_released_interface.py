"""A program written against a release keeps working: later code may add to the interface, never take away."""

import json
from pathlib import Path

import public_interface
import pytest

RELEASES = sorted((Path(__file__).parent / "released").glob("*.json"))
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")


def breaks(released, current):
    """Each way in which a call that a release took could now fail or mean something else."""
    found = [f"{path} is gone" for path in released if path not in current]
    for path in released.keys() & current.keys():
        if (released[path] is None) != (current[path] is None):
            found.append(f"{path} has changed between a value and something to call")
        elif released[path] is not None:
            found += [f"{path}: {fault}" for fault in broken_parameters(released[path], current[path])]
    return found


def broken_parameters(released, current):
    by_position = [p for p in current if p["kind"] in POSITIONAL]
    by_name = {p["name"]: p for p in current if p["kind"] not in ("POSITIONAL_ONLY", "VAR_POSITIONAL")}
    kept = []
    for position, old in enumerate(released):
        if old["kind"] in POSITIONAL:
            new = by_position[position] if position < len(by_position) else None
        else:
            new = by_name.get(old["name"])
        if new is None or new["name"] != old["name"]:
            yield f"{old['name']} is gone or has moved"
            continue
        kept.append(new)
        if new["kind"] != old["kind"] and new["kind"] != "POSITIONAL_OR_KEYWORD":
            yield f"{old['name']} is passed in another way"
        if old["default"] is not None and new["default"] != old["default"]:
            yield f"the default of {old['name']} has changed"
    for new in current:
        if new not in kept and new["default"] is None and not new["kind"].startswith("VAR_"):
            yield f"{new['name']} is new and required"


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_released_is_taken_away(release):
    released = json.loads(release.read_text(encoding="utf-8"))
    assert breaks(released, public_interface.describe()) == []


def faults_after(change):
    def fit(X, y=None, *, seed=0): ...

    return breaks(
        {"fit": public_interface.parameters_of(fit)}, {"fit": public_interface.parameters_of(change)}
    )


@pytest.mark.parametrize(
    "change",
    [
        None,
        lambda X, *, seed=0: ...,
        lambda X, labels=None, *, seed=0: ...,
        lambda X, weights=None, y=None, *, seed=0: ...,
        lambda X, *, y=None, seed=0: ...,
        lambda X, /, y=None, *, seed=0: ...,
        lambda X, y, *, seed=0: ...,
        lambda X, y=None, *, seed=1: ...,
        lambda X, y=None, *, seed=0, weights: ...,
    ],
)
def test_a_break_is_noticed(change):
    assert faults_after(change) != []


def test_a_missing_name_is_noticed():
    assert breaks({"load": None}, {}) == ["load is gone"]


def test_an_addition_is_no_break():
    assert faults_after(lambda X=None, y=None, groups=None, *, seed=0, weights=None, **more: ...) == []
