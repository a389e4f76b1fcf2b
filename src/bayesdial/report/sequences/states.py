"""A feature's states as a diagram, with an arrow and a rate for each jump."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.text import Text

from bayesdial.errors import DataError
from bayesdial.report.checks import require_kind
from bayesdial.report.sequences.rates import commonest, time_unit
from bayesdial.report.style import canvas, palette, text
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.fitted import questions
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.model.jumps import states_named

MOST_STATES = 8
_OPEN, _ABSORBING = "#DCEBF5", "#444444"
# How far an arrow bends, and where along it the rate is written: off the middle, where arrows cross.
_BEND, _ALONG = 0.13, 0.36


def plot_states(
    model: SequenceModel, feature: str, *, given: Mapping[str, Any] | None = None, ax: Axes | None = None
) -> Figure:
    """Draw a feature's states, with an arrow and a rate for each jump that it can make.

    `given` fixes the states of some parents; the others are averaged over. A dashed arrow, with its rate in
    brackets, rests on the prior alone. Of more than eight states, the commonest are shown.
    """
    require_kind(model, SequenceModel, "CTBNClassifier or a CTBN")
    fitted = model.fitted_
    node = fitted.feature_node(feature)
    rates, prior_only = _averaged(fitted, node, given or {})
    seen = fitted.counts.moves[node].jumps.sum(axis=0) if fitted.counts else rates
    shown = commonest(seen.sum(axis=0) + seen.sum(axis=1) + 1, MOST_STATES)
    shown = shown[~fitted.network.placeholders(node)[shown]]
    side = 2.6 + 0.4 * len(shown)
    ax = canvas.axes(ax, (side + 0.6, side))
    ax.set(xlim=(-1.45, 1.45), ylim=(-1.2, 1.2), aspect="equal")
    ax.set_axis_off()
    # Clockwise from the upper left, so that a chain of stages reads in its order.
    angles = np.pi / 2 + np.pi / len(shown) - 2 * np.pi * np.arange(len(shown)) / len(shown)
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    names, absorbing = fitted.schema.features[node].states, fitted.network.absorbing_states(node)
    boxes = {
        state: _box(ax, place, names[state], absorbing[state])
        for state, place in zip(shown, places, strict=True)
    }
    fastest = rates[~prior_only].max(initial=0.0) or 1.0
    arrows = [(a, b) for a in shown.tolist() for b in shown.tolist() if fitted.network.allowed[node][a, b]]
    for jump in arrows:
        _arrow(
            ax,
            boxes[jump[0]],
            boxes[jump[1]],
            rates[jump],
            None if prior_only[jump] else rates[jump] / fastest,
        )
    key: dict[str, Any] = {}
    if absorbing[shown].any():
        key["no way out"] = Patch(color=_ABSORBING)
    if any(prior_only[jump] for jump in arrows):
        key["not settled by the data"] = Line2D([], [], color=palette.GREY, linestyle="--", linewidth=0.8)
    if key:
        canvas.legend(ax, list(key.values()), list(key))
    return canvas.finished(ax, _title(fitted, node, given or {}, len(shown)))


def _averaged(fitted: FittedCTBN, node: int, given: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Rates [from, to], weighted by the training time in the parents' states; and which are unsettled."""
    schema, parents = fitted.schema, sorted(fitted.network.graph[node])
    names = [schema.names[parent] for parent in parents]
    cases = np.arange(schema.configurations(parents)).reshape(schema.shape(parents))
    for name, value in given.items():
        if name not in names:
            raise DataError(
                f"{name!r} is not a parent of {schema.names[node]!r}. "
                f"Its parents are: {', '.join(names) or 'none'}."
            )
        axis = names.index(name)
        cases = cases.take(states_named(schema.variables[parents[axis]], value, "given"), axis)
    rates = fitted.network.rates[node][cases.ravel()]
    time = fitted.counts.moves[node].time[cases.ravel()] if fitted.counts else np.zeros(rates.shape[:2])
    weights = np.where(time.any(axis=0), time, 1.0)[..., None]
    prior_only = questions.uncertainty(fitted, node).prior_only[cases.ravel()].all(axis=0)
    return (weights * rates).sum(axis=0) / weights.sum(axis=0), np.asarray(prior_only)


def _box(ax: Axes, place: np.ndarray, name: str, is_absorbing: bool) -> Text:
    box = {
        "boxstyle": "round,pad=0.55",
        "facecolor": _ABSORBING if is_absorbing else _OPEN,
        "edgecolor": "none",
    }
    ink = "white" if is_absorbing else canvas.INK
    lines = "\n".join(text.wrapped(text.short(name), canvas.LABEL, 65))
    return ax.text(
        place[0], place[1], lines, ha="center", va="center", size=canvas.LABEL, color=ink, bbox=box, zorder=1
    )


def _arrow(ax: Axes, source: Text, target: Text, rate: float, strength: float | None) -> None:
    """`strength` is from 0 to 1, or None for a rate that the data does not settle."""
    start, end = np.array(source.get_position()), np.array(target.get_position())
    ax.add_patch(
        FancyArrowPatch(
            source.get_position(),
            target.get_position(),
            patchA=source.get_bbox_patch(),
            patchB=target.get_bbox_patch(),
            connectionstyle=f"arc3,rad={_BEND}",
            arrowstyle="-|>",
            mutation_scale=11,
            color=palette.GREY if strength is None else palette.BLUE,
            linestyle="--" if strength is None else "-",
            linewidth=0.7 + 1.8 * (strength or 0.0),
            zorder=2,
        )
    )
    across, up = end - start
    x, y = start + _ALONG * (end - start) + 2 * _ALONG * (1 - _ALONG) * _BEND * np.array([up, -across])
    written = f"({text.number(rate, 2)})" if strength is None else text.number(rate, 2)
    ink = canvas.MUTED if strength is None else canvas.INK
    behind = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
    ax.text(x, y, written, ha="center", va="center", size=canvas.SMALL, color=ink, bbox=behind, zorder=3)


def _title(fitted: FittedCTBN, node: int, given: Mapping[str, Any], n_shown: int) -> str:
    feature = fitted.schema.features[node]
    parts = [f"Jumps of {text.short(feature.name)} per {time_unit(fitted)}"]
    parts += [f"{text.short(name)} = {text.short(value)}" for name, value in given.items()]
    others = [text.short(name) for name in fitted.parents[feature.name] if name not in given]
    if others:
        parts.append(f"averaged over {text.listed(others, 3)}")
    if fitted.covariates:
        parts.append(f"at the baseline of {text.listed([*map(text.short, fitted.covariates)], 3)}")
    if n_shown < feature.size:
        parts.append(f"the {n_shown} commonest of {feature.size} states")
    return ", ".join(parts)
