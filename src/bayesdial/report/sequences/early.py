"""How early the labels can be told."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bayesdial.errors import DataError
from bayesdial.evaluation.comparison import BASELINE, Evaluation
from bayesdial.report.page.blocks import Section, picture
from bayesdial.report.sequences.evaluations import check_evaluation
from bayesdial.report.style import canvas, palette, text

_TITLES = {"accuracy": "accuracy", "log_loss": "log-loss (lower is better)"}
_MOST_LABELS = 8


def plot_early(
    evaluation: Evaluation, metric: str = "accuracy", *, learner: str | None = None, ax: Axes | None = None
) -> Figure:
    """Draw each label's "accuracy" or "log_loss" against the events or time seen, beside the baseline's.

    The evaluation must have been made with `early=`. The `learner` is by default its first.
    """
    check_evaluation(evaluation)
    table = evaluation.early
    if table is None:
        raise DataError(
            'This evaluation judged whole sequences only. Evaluate with early="events" or "time".'
        )
    if metric not in _TITLES:
        raise DataError(f"The metric {metric!r} is unknown. Use: {', '.join(_TITLES)}.")
    learner = evaluation.chosen_learner(learner)
    scale, labels = table.columns[2], evaluation.truth.columns[:_MOST_LABELS]
    ax = canvas.axes(ax, (4.4, 3.3))
    lines = []
    for number, label in enumerate(labels):
        colour = palette.category_colour(number)
        own, baseline = (table.filter(learner=name, label=label) for name in (learner, BASELINE))
        lines += ax.plot(own[scale], own[metric], "o-", color=colour, markersize=3.5, linewidth=1.3)
        ax.plot(baseline[scale], baseline[metric], ":", color=colour, linewidth=1)
    ax.set_ylim(0, 1.02 if metric == "accuracy" else None)
    if scale == "events":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    dotted = Line2D([], [], color=canvas.MUTED, linestyle=":", linewidth=1)
    canvas.legend(ax, [*lines, dotted], [*map(text.short, labels), "by frequencies"])
    title = f"How early can we tell? ({text.short(learner)}, held out)"
    return canvas.finished(ax, title, f"{scale} seen", _TITLES[metric])


def early_section(evaluation: Evaluation, learner: str) -> Section:
    introduction = (
        "Each held-out sequence was cut short and predicted as one that is still running. A point counts "
        "only the sequences that went on past it, so later points rest on fewer. The dotted lines guess "
        "from the frequencies of the classes among training sequences that ran as long."
    )
    if evaluation.truth.width > _MOST_LABELS:
        introduction += f" The figures are for the first {_MOST_LABELS} labels."
    pictures = [
        picture(f"Early {title}", plot_early, evaluation, metric, learner=learner)
        for metric, title in _TITLES.items()
    ]
    return Section("How early can we tell?", introduction, pictures)
