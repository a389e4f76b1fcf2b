"""One prediction's explanation: as bars, and on the signal itself."""

from numbers import Integral

import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayesdial.errors import DataError
from bayesdial.report.style import canvas, palette, text
from bayesdial.sequences.evidence.wording import spelled_evidence
from bayesdial.sequences.inference.explanation import Explanation

_MOST_POINTS = 2000


def plot_explanation(explanation: Explanation, *, top: int = 10, ax: Axes | None = None) -> Figure:
    """Draw the `top` contributions of a result of `explain`, the rest and the prior: its whole log-odds."""
    _check(explanation)
    if not (isinstance(top, Integral) and top > 0):
        raise DataError(f"top is {top!r}. Give a positive whole number.")
    bars = []
    for feature, evidence, state, target, value in explanation.contributions.head(top).iter_rows():
        what = spelled_evidence(
            evidence, text.short(state, 70), None if target is None else text.short(target)
        )
        bars.append((f"{text.short(feature)}: {what}", value))
    rest = explanation.contributions["contribution"][top:]
    if len(rest):
        bars.append((text.counted(len(rest), "smaller contribution"), rest.sum()))
    names, values = zip(*bars, ("before seeing the sequence", explanation.prior), strict=True)

    ax = canvas.axes(ax, (2.4 + canvas.inches_for(names), 1.4 + 0.21 * len(names)))
    colours = [palette.BLUE if value >= 0 else palette.ORANGE for value in values]
    drawn = ax.barh(range(len(names)), values, 0.7, color=colours)
    ax.bar_label(
        drawn, [f"{value:+z.2f}".replace("-", "−") for value in values], padding=2, size=canvas.SMALL
    )
    ax.axvline(0, color=canvas.MUTED, linewidth=0.7)
    low, high = min(0, *values), max(0, *values)
    room = 0.4 * (high - low) or 1
    left = low - room if low < 0 else low
    ax.set(xlim=(left, high + room), ylim=(len(names) - 0.4, -0.6))
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)

    best, against = explanation.best, explanation.against
    differing = [label for label in best if best[label] != against[label]] or list(best)
    sides = [
        "for " + text.listed([f"{text.short(label)} = {text.short(side[label])}" for label in differing], 2)
        for side in (best, against)
    ]
    canvas.legend(ax, [Patch(color=palette.BLUE), Patch(color=palette.ORANGE)], sides)
    title = f"Sequence {text.short(explanation.id)}: log-odds {explanation.log_odds:+.2f}"
    return canvas.finished(ax, title, "contribution to the log-odds")


def plot_signal(explanation: Explanation, feature: str | None = None, *, ax: Axes | None = None) -> Figure:
    """Draw a number's course in the explained sequence, over what is usual for the two classes.

    The stretch that spoke most for the prediction is marked. By default the `feature` is that stretch's own.
    """
    _check(explanation)
    found = stretches(explanation)
    if found.is_empty():
        raise DataError("This prediction does not rest on the course of any number. Use plot_explanation.")
    if feature is not None and feature not in found["feature"]:
        names = ", ".join(found["feature"].unique(maintain_order=True))
        raise DataError(f"This prediction does not rest on the course of {feature!r}. Use: {names}.")
    stretch = (found if feature is None else found.filter(feature=feature)).row(0, named=True)
    name = stretch["feature"]

    ax = canvas.axes(ax, (5.4, 3.5))
    signal = explanation.signals.filter(feature=name)
    signal = signal.gather_every(signal.height // _MOST_POINTS + 1)
    (line,) = ax.plot(signal["time"], signal["value"], color=canvas.INK, linewidth=1.1, zorder=3)
    marked = ax.axvspan(stretch["start"], stretch["end"], color=canvas.FAINT, linewidth=0, zorder=0)
    keys: dict[str, Artist] = {"this sequence": line, "the telling stretch": marked}
    bands = explanation.bands.filter(feature=name).partition_by("label", "class")
    for band in bands:
        label, state = band["label", "class"].row(0)
        colour = palette.BLUE if state == str(explanation.best[label]) else palette.ORANGE
        ax.plot(band["time"], band["median"], color=colour, linewidth=0.8)
        area = ax.fill_between(
            band["time"], band["lower"], band["upper"], color=colour, alpha=0.25, linewidth=0
        )
        keys[f"usual for {text.short(label, 20)} = {text.short(state, 20)}"] = area
    canvas.legend(ax, list(keys.values()), list(keys))
    title = f"{text.short(name)} {text.spelled(stretch['text'])}"
    return canvas.finished(ax, title, "time", text.short(name))


def stretches(explanation: Explanation) -> pl.DataFrame:
    """The rows of `details` that are tied to a stretch of a signal, the most in favour first."""
    drawable = pl.col("feature").is_in(explanation.signals["feature"].unique().to_list())
    tied = explanation.details.filter(drawable & pl.col("start").is_not_null())
    return tied.sort("contribution", descending=True, maintain_order=True)


def _check(explanation: object) -> None:
    if not isinstance(explanation, Explanation):
        raise DataError(
            f"This {type(explanation).__name__} is no explanation. Give what model.explain returns."
        )
