"""The course of each type over time: its sequences as coloured bars, and the shares of their states."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bayesdial.report.checks import require_kind
from bayesdial.report.sequences.rates import commonest
from bayesdial.report.style import canvas, palette, text
from bayesdial.sequences.data.container import Sequences
from bayesdial.sequences.estimators.mixture import CTBNMixture
from bayesdial.sequences.fitted.mixture import FittedTypes
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import find_column

MOST_TYPES, MOST_SEQUENCES = 12, 5000
_MOMENTS, _MOST_BARS, _MOST_STATES = 400, 120, 11
# A few very long sequences would squeeze all the others, so time ends at this quantile of the lengths.
_HORIZON = 0.9
# Each type has a lane of height 1, of which this much is drawn on.
_LANE = 0.9
_OTHER, _ENDED = "#CCCCCC", "#FFFFFF"


def plot_type_sequences(
    model: CTBNMixture, X: Any, feature: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """Draw each type's sequences as bars, coloured by a feature's state: TraMineR's index plot.

    By default the feature is the one that says most about the type. Bars are sorted by their states from the
    start. A large type shows 120 of them, evenly spaced in that order.
    """
    courses = Courses.of(model, X, feature)
    ax = courses.axes(ax)
    for lane, own in enumerate(courses.by_type):
        if len(own):
            ordered = own[np.lexsort(own.T[::-1])]
            shown = ordered[np.linspace(0, len(own) - 1, min(len(own), _MOST_BARS)).round().astype(int)]
            extent = (0, courses.moments[-1], lane + _LANE, lane)
            ax.imshow(
                to_rgba_array(courses.colours)[shown], extent=extent, aspect="auto", interpolation="none"
            )
    return courses.finished(ax, f"{text.short(courses.feature)} in the sequences of each type")


def plot_type_shares(
    model: CTBNMixture, X: Any, feature: str | None = None, *, ax: Axes | None = None
) -> Figure:
    """Draw the share of each type's sequences in each state over time: TraMineR's distribution plot.

    By default the feature is the one that says most about the type. White stands for those that have ended.
    """
    courses = Courses.of(model, X, feature)
    ax = courses.axes(ax)
    for lane, own in enumerate(courses.by_type):
        base = np.full(len(courses.moments), lane + _LANE)
        for code, colour in enumerate(courses.colours[:-1] if len(own) else []):
            top = base - _LANE * (own == code).mean(axis=0)
            ax.fill_between(
                courses.moments, base, top, color=colour, step="post", linewidth=0, rasterized=True
            )
            base = top
    return courses.finished(ax, f"Shares of the states of {text.short(courses.feature)} in each type")


@dataclass(frozen=True, eq=False)
class Courses:
    """One feature's states at evenly spaced moments since each sequence began.

    Attributes:
        by_type: For each type, its members' places in `colours` [sequence, moment].
        colours: For the states in `names`, and last for a sequence that has ended.
    """

    fitted: FittedTypes
    feature: str
    moments: np.ndarray
    by_type: list[np.ndarray]
    names: list[str]
    colours: list[str]
    note: str

    @classmethod
    def of(cls, model: CTBNMixture, X: Any, feature: str | None) -> Self:
        require_kind(model, CTBNMixture, "CTBNMixture")
        fitted = model.fitted_
        chosen = fitted.schema.features[fitted.feature_node(feature or (fitted.driven or fitted.features)[0])]
        everyone = fitted.prepare(X)
        data = everyone[np.sort(np.random.default_rng(0).permutation(len(everyone))[:MOST_SEQUENCES])].load()
        types = fitted.memberships(data).argmax(axis=1)
        end = float(np.quantile(data.durations, _HORIZON, method="higher") or data.durations.max() or 1.0)
        moments = np.linspace(0, end, _MOMENTS)
        codes = chosen.encode(find_column(data.frame, chosen.name, "feature"))
        states = codes[_rows_at(data, moments)]
        # Allow for round-off in the lengths of sequences that all end together.
        is_running = moments <= data.durations[:, None] * (1 + 1e-9)
        places, names, colours = _colouring(
            chosen, np.bincount(states[is_running], minlength=chosen.size + 1)
        )
        grid = np.where(is_running, places[states], len(colours))
        by_type = [grid[types == cluster] for cluster in range(min(fitted.n_clusters, MOST_TYPES))]
        notes = [f"the {MOST_TYPES} largest types"] if fitted.n_clusters > MOST_TYPES else []
        if len(data) < len(everyone):
            notes.append(f"a sample of {len(data):,}")
        note = f" ({', '.join(notes)})" if notes else ""
        return cls(fitted, chosen.name, moments, by_type, names, [*colours, _ENDED], note)

    def axes(self, ax: Axes | None) -> Axes:
        return canvas.axes(ax, (6.4, 1.4 + 0.95 * len(self.by_type)))

    def finished(self, ax: Axes, title: str) -> Figure:
        lanes = [f"type {cluster}\nn = {len(own):,}" for cluster, own in enumerate(self.by_type)]
        ax.set_yticks(np.arange(len(lanes)) + _LANE / 2, lanes)
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        ax.set(xlim=(0, self.moments[-1]), ylim=(len(lanes) - 1 + _LANE, 0))
        canvas.legend(ax, [Patch(color=colour) for colour in self.colours[:-1]], self.names)
        return canvas.finished(
            ax, title + self.note, f"{self.fitted.training.time_unit or 'time'} from the start"
        )


def _rows_at(data: Sequences, moments: np.ndarray) -> np.ndarray:
    """The row [sequence, moment] that holds at each time since the start."""
    return np.array(
        [
            first + np.searchsorted(data.times[first:stop] - data.times[first], moments, "right") - 1
            for first, stop in zip(data.offsets[:-1], data.offsets[1:], strict=True)
        ]
    )


def _colouring(feature: StateEncoding, uses: np.ndarray) -> tuple[np.ndarray, list[str], list[str]]:
    """Each state's place [state + unseen] among the names and colours, given how often each is drawn."""
    shown = np.arange(feature.size) if feature.size <= _MOST_STATES else commonest(uses[:-1], _MOST_STATES)
    names = [text.short(feature.states[state]) for state in shown]
    colours = [palette.category_colour(place) for place in range(len(shown))]
    if feature.cuts is not None:
        # Bins have an order, which a ramp shows.
        ramp = colormaps["viridis"](shown / max(1, len(feature.cuts)))
        colours = [
            palette.GREY if feature.values[s] is None else to_hex(c) for s, c in zip(shown, ramp, strict=True)
        ]
    places = np.full(len(uses), len(shown))
    places[shown] = np.arange(len(shown))
    if uses.sum() > uses[shown].sum():
        return places, [*names, "all others"], [*colours, _OTHER]
    return places, names, colours
