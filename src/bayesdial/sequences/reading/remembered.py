"""Read new data as a model's training data was read, except where the caller says otherwise."""

from collections.abc import Mapping
from typing import Any

from bayesdial.errors import DataError, warn
from bayesdial.sequences.data.container import SequenceData, Sequences
from bayesdial.sequences.reading.options import LAYOUT_KEYWORDS
from bayesdial.tables.missing_codes import codes_of, declared_codes, is_code
from bayesdial.tables.table import listing

_SAMPLED_LAYOUT = {"layout": "long", "id": "id", "time": "t"}
_OF_SOME_LAYOUT = {keyword for keywords in LAYOUT_KEYWORDS.values() for keyword in keywords}


def keywords_to_try(
    remembered: Mapping[str, Any], given: Mapping[str, Any], time_unit: str | None
) -> list[dict[str, Any]]:
    """Sets of keywords for `read_sequences`, the likeliest first. Those `given` are in all of them."""
    if _ask_for_another_layout(given, remembered):
        # Data of another shape may have the training data's id and time columns, or its own.
        kept = _without(remembered, {"layout", *_OF_SOME_LAYOUT} - {"time"})
        if given.get("layout") in ("wide", "spells", "panel") or given.get("steps") or given.get("start"):
            kept = _without(kept, {"time"})
        attempts = [kept, _without(kept, {"id"}), _without(kept, {"time"}), _without(kept, {"id", "time"})]
    elif _SAMPLED_LAYOUT.items() <= remembered.items():
        attempts = [dict(remembered)]
    else:
        sampled = {**_SAMPLED_LAYOUT, "missing": "state", "time_unit": time_unit or "plain"}
        attempts = [dict(remembered), sampled]
    return [{**attempt, **given} for attempt in attempts]


def refuse_wider_panel(data: SequenceData, remembered: Mapping[str, Any]) -> None:
    """Channels with no names are found by position, so with one more of them any could be the wrong one."""
    given, fitted = data.reading.get("channels") or [], remembered.get("channels") or []
    if 0 < len(fitted) < len(given) and list(given) == list(map(str, range(len(given)))):
        raise DataError(
            f"The panel has {len(given)} channels, but the model was fitted on {len(fitted)}. Give the "
            "same channels in the same order, as sequences × channels × time."
        )


def warn_of_codes_left_in(data: SequenceData, remembered: Mapping[str, Any]) -> None:
    """Sequences that were read without the model may hold the codes that it knows to mean "missing"."""
    codes, applied = declared_codes(remembered.get("na")), declared_codes(data.reading.get("na"))
    lacking = {
        name: left
        for name in data.features
        if (left := [code for code in codes_of(codes, name) if code not in codes_of(applied, name)])
    }
    if isinstance(data, Sequences):
        lacking = {name: left for name, left in lacking.items() if is_code(data.frame[name], left).any()}
    if lacking:
        warn(
            "These sequences were read without the model's codes for a missing value, so in "
            f"{listing(list(lacking))} a code counts as a value. "
            f"Read them with model.read, or with na={codes}."
        )


def _ask_for_another_layout(given: Mapping[str, Any], remembered: Mapping[str, Any]) -> bool:
    layout = remembered.get("layout", "long")
    if given.get("layout") not in (None, "auto"):
        return bool(given["layout"] != layout)
    foreign = _OF_SOME_LAYOUT - set(LAYOUT_KEYWORDS[layout])
    return any(given.get(keyword) is not None for keyword in foreign)


def _without(keywords: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if name not in names}
