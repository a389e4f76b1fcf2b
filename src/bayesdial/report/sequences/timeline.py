"""One sequence over time, with the belief in its labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdial.graphs.dag import node_index
from bayesdial.report.checks import require_kind
from bayesdial.report.sequences.diagram import sequence_diagram
from bayesdial.report.style import canvas, palette, text
from bayesdial.sequences.data.container import sequence_at
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.fitted.classifier import FittedClassifier
from bayesdial.sequences.results.frames import marginal_name
from bayesdial.sequences.states.encoding import StateEncoding
from bayesdial.sequences.states.schema import find_column

_FEATURES, _MOST_LABELS, _MOST_CLASSES = 4, 8, 5
# A bin with no name can be read off its neighbours, but a plain state cannot.
_MOST_NAMED_BINS, _MOST_NAMED_STATES = 8, 30
_MOST_STEPS = 600
_LINE_INCHES = 0.135


def plot_timeline(
    model: SequenceModel,
    X: Any,
    index: int = 0,
    *,
    features: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the states of sequence `index`, and under them each label's probabilities given the rows so far.

    By default it shows the four features with the strongest arcs from labels, and up to eight labels.
    """
    require_kind(model, SequenceModel, "CTBNClassifier or a CTBN")
    fitted = model.fitted_
    sequence, schema, diagram = sequence_at(fitted.prepare(X), index), fitted.schema, sequence_diagram(model)
    if features is None:
        features = [name for name in diagram.by_relevance() if diagram.kinds[name] == "feature"][:_FEATURES]
    labels = diagram.labels[:_MOST_LABELS] if labels is None else labels
    shown = [schema.features[node_index(fitted.features, name, "features")] for name in _names(features)]
    believed = [schema.labels[node_index(diagram.labels, name, "labels")] for name in _names(labels)]

    unit = fitted.training.time_unit
    rows, edges = _steps(sequence.times - sequence.times[0] if unit else sequence.times)

    lanes = _Lanes()
    for feature in shown:
        lanes.add_states(feature, feature.encode(find_column(sequence.frame, feature.name, "feature"))[rows])
    if believed and isinstance(fitted, FittedClassifier):
        beliefs = fitted.predict_proba_over_time(sequence)
        for label in believed:
            columns = [marginal_name(label.name, state) for state in label.states]
            lanes.add_belief(label, beliefs[columns].to_numpy()[rows])
    ax = canvas.axes(ax, (3.6 + canvas.inches_for(lanes.ticks.values()), 0.8 + _LINE_INCHES * lanes.depth))
    lanes.draw(ax, edges)
    axis_name = f"{unit} from the start" if unit else fitted.training.reading.get("time") or "time"
    return canvas.finished(ax, f"Sequence {text.short(sequence.id_column[0])}", text.short(axis_name))


def _steps(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows [step] to draw of a sequence with these `times` [row], and the times [step] of the steps."""
    rows = np.arange(len(times))
    if len(rows) > _MOST_STEPS:
        moments = np.linspace(times[0], times[-1], _MOST_STEPS)
        rows = np.unique(np.searchsorted(times, moments, "right") - 1)
    # The last row has no duration, so it is repeated a little later, to be seen.
    end = times[-1] + (0.03 * np.ptp(times) or 1)
    return np.append(rows, len(times) - 1), np.append(times[rows], end)


def _names(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


@dataclass
class _Lanes:
    """Strips from the top down, measured in lines of text."""

    depth: float = 0.0
    titles: dict[float, str] = field(default_factory=dict)
    ticks: dict[float, str] = field(default_factory=dict)
    levels: list[float] = field(default_factory=list)
    paths: list[np.ndarray] = field(default_factory=list)
    bands: list[tuple[np.ndarray, np.ndarray, str, float]] = field(default_factory=list)

    def add_states(self, feature: StateEncoding, codes: np.ndarray) -> None:
        """Add a lane in which a line follows the feature's states, `codes` [step]."""
        visited, names = np.unique(codes), [*feature.states, "(never seen)"]
        # Bins have an order, so those in between keep their places.
        states = np.arange(visited[0], visited[-1] + 1) if feature.is_cut else visited
        most = _MOST_NAMED_BINS if feature.is_cut else _MOST_NAMED_STATES
        lines = min(len(states), most)
        heights = self._open(text.short(feature.name), lines) - 0.5 - np.linspace(0, lines - 1, len(states))
        step = max(1, math.ceil((len(states) - 1) / (most - 1)))
        self.ticks |= {heights[i]: text.short(names[states[i]]) for i in range(0, len(states), step)}
        self.levels += list(heights[::step])
        self.paths.append(heights[np.searchsorted(states, codes)])

    def add_belief(self, label: StateEncoding, chances: np.ndarray) -> None:
        """Add a lane of stacked bands, as thick as the `chances` [step, class]."""
        classes, names = np.arange(label.size), [text.short(state) for state in label.states]
        if label.size > _MOST_CLASSES + 1:
            prominence = chances.max(0) + chances[-1]  # high at some time, or at the end
            classes = np.sort(np.argsort(-prominence)[:_MOST_CLASSES])
        parts = [(names[c], chances[:, c], palette.category_colour(i)) for i, c in enumerate(classes)]
        if len(classes) < label.size:
            parts.append(("all others", 1 - chances[:, classes].sum(1), palette.GREY))
        lines = max(len(parts), 3)
        top = self._open(f"belief in {text.short(label.name)}, from 0 to 1", lines) - lines
        upper = np.full(len(chances), top)
        for place, (name, chance, colour) in enumerate(parts):
            key = top + (place + 0.5) * lines / len(parts)
            self.ticks[key] = name
            self.bands.append((upper, upper + lines * chance, colour, key))
            upper = upper + lines * chance

    def draw(self, ax: Axes, edges: np.ndarray) -> None:
        """`edges` [step] are the times at which the steps begin."""
        side = ax.get_yaxis_transform()
        ax.hlines(self.levels, edges[0], edges[-1], color=canvas.FAINT, linewidth=0.6)
        for path in self.paths:
            ax.step(edges, path, where="post", color=canvas.INK, linewidth=1.3)
        for upper, lower, colour, key in self.bands:
            ax.fill_between(edges, upper, lower, step="post", color=colour, linewidth=0)
            ax.plot(-0.022, key, "s", color=colour, markersize=5, transform=side, clip_on=False)
        for height, title in self.titles.items():
            ax.text(0, height, title, transform=side, size=canvas.SMALL, weight="bold", va="center")
        ax.set_yticks(list(self.ticks), list(self.ticks.values()))
        ax.tick_params(axis="y", length=0, pad=12)
        ax.set(xlim=(edges[0], edges[-1]), ylim=(self.depth + 0.3, 0))
        ax.spines["left"].set_visible(False)

    def _open(self, title: str, lines: int) -> float:
        """Start a lane, and return where it ends."""
        self.titles[self.depth + 1.0] = title
        self.depth += 1.7 + lines
        return self.depth
