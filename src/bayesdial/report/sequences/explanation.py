"""One prediction's explanation as bars."""

from numbers import Integral

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayesdial.errors import DataError
from bayesdial.report.style import canvas, palette, text
from bayesdial.sequences.evidence.wording import spelled_evidence
from bayesdial.sequences.inference.explanation import Explanation


def plot_explanation(explanation: Explanation, *, top: int = 10, ax: Axes | None = None) -> Figure:
    """Draw the `top` contributions of a result of `explain`, the rest and the prior: its whole log-odds."""
    if not isinstance(explanation, Explanation):
        raise DataError(
            f"This {type(explanation).__name__} is no explanation. Give what model.explain returns."
        )
    if not (isinstance(top, Integral) and top > 0):
        raise DataError(f"top is {top!r}. Give a positive whole number.")
    bars = []
    for feature, evidence, state, target, value in explanation.contributions.head(top).iter_rows():
        what = spelled_evidence(evidence, text.short(state), None if target is None else text.short(target))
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
