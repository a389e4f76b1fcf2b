"""A model file with a right checksum is still refused if a number is not there."""

import hashlib
import json
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

import bayesdial as bd
from bayesdial.storage.model_file import read_model, write_model

SAVED = Path(__file__).parents[1] / "saved_models" / "classifier-format-2.json"


@pytest.mark.parametrize("value", [None, float("nan")])
@pytest.mark.parametrize(
    "entry", ["refinement/intercepts", "refinement/weights", "network/rates", "counts/time"]
)
def test_a_missing_number_is_damage(tmp_path, entry, value):
    document = json.loads(SAVED.read_text(encoding="utf-8"))
    part, name = entry.split("/")
    numbers = document["model"][part][name]
    while isinstance(numbers[-1], list):
        numbers = numbers[-1]
    numbers[-1] = value
    document["sha256"] = hashlib.sha256(json.dumps(document["model"], sort_keys=True).encode()).hexdigest()
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(bd.DataError, match="damaged"):
        bd.load(tmp_path / "model.json")


def test_a_state_with_no_value_is_damage(tmp_path):
    kind, model = read_model(SAVED)
    model["network"]["labels"][0]["values"][0] = None
    write_model(tmp_path / "model.json", kind, model)
    with pytest.raises(bd.DataError, match="damaged: a state of"):
        bd.load(tmp_path / "model.json")


def places_of_numbers(value, place=()):
    if type(value) in (int, float):
        yield place
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places_of_numbers(item, (*place, key))


def null_has_a_meaning(model, place):
    """With a null here, the file is another one that a fit could have written."""
    if place[:2] == ("settings", "items"):
        name = model["settings"]["items"][place[2]][0]
    else:
        name = place[1] if place[0] == "settings" else None
    if name in ("n_jobs", "random_state", "max_parents", "bins", "exact") or place[-1] == "largest_set":
        return True
    # A feature need not be an angle, and its last state may be "missing".
    return place[:2] == ("network", "features") and place[3] in ("period", "values")


@pytest.mark.parametrize("path", sorted(SAVED.parent.glob("*.json")), ids=lambda path: path.stem)
def test_null_for_any_number_is_damage(tmp_path, path):
    document = json.loads(path.read_text(encoding="utf-8"))
    model, opened = document["model"], []
    # The first and the last number stand for a whole array.
    alike = {}
    for place in places_of_numbers(model):
        is_setting = place[0] == "settings"
        alike.setdefault(tuple(key for key in place if is_setting or isinstance(key, str)), []).append(place)
    for place in {end for places in alike.values() for end in (places[0], places[-1])}:
        holder = reduce(getitem, place[:-1], model)
        number, holder[place[-1]] = holder[place[-1]], None
        document["sha256"] = hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()
        (tmp_path / "model.json").write_text(json.dumps(document))
        holder[place[-1]] = number
        try:
            bd.load(tmp_path / "model.json")
            opened.append(place)
        except bd.DataError as error:
            assert "damaged" in str(error)
    assert [place for place in opened if not null_has_a_meaning(model, place)] == []
