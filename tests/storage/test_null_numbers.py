"""A model file with a right checksum is still refused if a number is not there."""

import hashlib
import json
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
