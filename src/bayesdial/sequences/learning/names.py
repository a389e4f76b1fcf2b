"""Learners by name."""

import re
from typing import Any

from bayesdial.errors import DataError
from bayesdial.sequences.learning.auto import Auto
from bayesdial.sequences.learning.base import Learner
from bayesdial.sequences.learning.constraint_based import CTPC, Hiton, Hybrid
from bayesdial.sequences.learning.markov_blanket import MBCTPC
from bayesdial.sequences.learning.score_based import ALL_CRITERIA, HillClimbing, TabuSearch

PAPER_LEARNERS = ("hc-bic", "hc-bde", "tabu-bic", "ctpc", "mb-ctpc", "hybrid-0", "hybrid-1")
_BY_NAME: dict[str, type[Learner]] = {"auto": Auto, "ctpc": CTPC, "mb-ctpc": MBCTPC, "hiton": Hiton}
_KINDS: list[type[Learner]] = [Auto, CTPC, MBCTPC, Hiton, HillClimbing, TabuSearch, Hybrid]
_CLASSES = {kind.__name__: kind for kind in _KINDS}


def resolve_learner(learner: str | Learner) -> Learner:
    """Return a checked learner for an object or for a name such as "hc-bic" or "ctpc:level=0.001"."""
    resolved = learner if isinstance(learner, Learner) else _parse(str(learner))
    resolved.check()
    return resolved


def learner_to_plain(learner: str | Learner) -> str | dict[str, Any]:
    """A learner as a model file holds it: its name, or its class and settings."""
    return learner if isinstance(learner, str) else {"class": type(learner).__name__, **learner.get_params()}


def learner_from_plain(saved: str | dict[str, Any]) -> str | Learner:
    if isinstance(saved, str):
        return saved
    return _CLASSES[saved["class"]](**{name: value for name, value in saved.items() if name != "class"})


def _parse(text: str) -> Learner:
    """Read a name with optional settings, as in "tabu-bic:patience=3,restarts=1"."""
    name, _, settings = text.strip().lower().partition(":")
    search, _, detail = name.partition("-")
    learner: Learner
    if name in _BY_NAME:
        learner = _BY_NAME[name]()
    elif search in ("hc", "tabu") and detail in ALL_CRITERIA:
        learner = HillClimbing(detail) if search == "hc" else TabuSearch(detail)
    elif search == "hybrid" and re.fullmatch(r"[0-9]{1,4}", detail):
        learner = Hybrid(int(detail))
    else:
        raise DataError(
            f"There is no learner {text!r}. Use auto, ctpc, mb-ctpc, hiton, hybrid-0, hybrid-1 and so on, "
            f"or hc- or tabu- with one of the scores {', '.join(ALL_CRITERIA)}."
        )
    known = learner.get_params()
    for setting in filter(None, settings.split(",")):
        key, _, value = (part.strip() for part in setting.partition("="))
        key = key.replace("-", "_")
        if key not in known:
            raise DataError(
                f"The learner {name} has no setting {key!r}. It has: {', '.join(known) or 'none'}."
            )
        learner.set_params(**{key: _setting_value(value, is_switch=isinstance(known[key], bool))})
    return learner


def _setting_value(text: str, is_switch: bool) -> Any:
    if is_switch:
        if text not in ("", "true", "false"):
            raise DataError(f"Cannot read the learner's setting {text!r}. Give true or false.")
        return text != "false"
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return None if text == "none" else text
