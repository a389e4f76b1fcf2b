"""Evidence in words, in the user's own units."""

import math

from bayesdial.sequences.evidence.interface import Reason
from bayesdial.sequences.trends.states import TrendSummary

_TREND_KINDS = ("level", "rise", "bend")
_HAIR = 2e-7
_PHRASES = {
    "jump": "jumps {state} → {target}",
    "no jump": "never jumps {state} → {target}",
    "time": "time in {state}",
    "no time": "no time in {state}",
    "visits": "visits to {state}",
    "no visits": "never visits {state}",
    "first state": "starts in {state}",
    "no first state": "does not start in {state}",
    "last state": "ends in {state}",
    "no last state": "does not end in {state}",
    "change": "seen in {target} after {state}",
    "same state": "seen again in {state}",
    "course": "its course as a whole",
    **dict.fromkeys(_TREND_KINDS, "{state}"),
}


def spelled_evidence(evidence: str, state: str, target: str | None) -> str:
    return _PHRASES[evidence].format(state=state, target=target)


def trend_words(
    summary: TrendSummary, period: float | None, spread: float, unit: str | None
) -> tuple[str, bool]:
    """A trend state in words, and whether they mean above its cut. A fall reads better as being below it.

    `spread` is how far the feature's level varies, which decides how many digits mean something.
    """
    if summary.kind == "level":
        cut = _spelled_to(summary.cut, (spread or abs(summary.cut)) / 1000)
        return (f"was between {cut} and {period:.5g}" if period else f"was above {cut}"), True
    # A cut at zero is kept a hair above it, against rounding.
    size = 0.0 if 0 < summary.cut < _HAIR * (period or spread) else abs(summary.cut)
    is_above = summary.cut >= 0
    if summary.kind == "bend":
        verb = "bent upward" if is_above else "bent downward"
    elif period:
        verb = "turned forward" if is_above else "turned back"
    else:
        verb = "rose" if is_above else "fell"
    scale = _spelled_to(summary.scale, summary.scale / 100)
    span = f"{scale} {unit}" if unit else f"a time of {scale}"
    amount = f"by {'more than' if is_above else 'at least'} {_spelled_to(size, size / 100)}"
    return f"{verb} {amount} in {span}", is_above


def sentence(reason: Reason, origin: float, duration: float, rival: str, unit: str | None) -> str:
    """What a feature did, when, and what is usual for the `rival` class.

    `origin` is the time of the sequence's first row, and its last comes `duration` later.
    """
    assert reason.observation is not None
    _, kind, state, target = reason.observation
    words, measure = spelled_evidence(kind, state, target), kind.removeprefix("no ")
    is_count = measure in ("jump", "visits", "change", "same state")
    is_end = measure in ("first state", "last state")
    if reason.observed is not None and measure == kind and not is_end:
        times = "once" if round(reason.observed) == 1 else f"{reason.observed:.0f} times"
        words += f", {times}" if is_count else f", for {reason.observed:.0%} of the time"
    if reason.ages is not None and not is_end:
        # Dates become numbers that mean nothing to a reader, so those are told from the first row on.
        start, end = (age if unit else origin + age for age in reason.ages)
        start_text, end_text = (_spelled_to(time, reason.ages[1] / 1000) for time in (start, end))
        words += f" at {start_text}" if start_text == end_text else f" from {start_text} to {end_text}"
        words += f" {unit} after the start" if unit else ""
        if reason.ages[1] - duration > (reason.ages[1] - reason.ages[0]) / 10 + _HAIR * duration:
            last = _spelled_to(duration if unit else origin + duration, duration / 1000)
            words += f" (it ended at {last}, and its last value is held)"
    if reason.usual is not None:
        if is_count:
            words += f"; usual for {rival}: {round(reason.usual, 1):g} times"
        elif is_end:
            words += f"; {reason.usual:.0%} of those with {rival} do"
        else:
            words += f"; usual for {rival}: {reason.usual:.0%}"
    return words


def _spelled_to(value: float, precision: float) -> str:
    """With all digits before the point, and as many after it as it takes to show the `precision`."""
    if precision > 0:
        value = round(value, max(0, -math.floor(math.log10(precision))))
    return f"{value + 0.0:.15g}"
