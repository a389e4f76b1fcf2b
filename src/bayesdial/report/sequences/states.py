"""A feature's states as a diagram, with an arrow and a rate for each jump."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdial.errors import DataError
from bayesdial.report.checks import require_kind
from bayesdial.report.sequences.rates import commonest, time_unit
from bayesdial.report.style import canvas, text
from bayesdial.report.style.state_diagram import MOST_STATES, draw_states
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.fitted import questions
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.model.jumps import states_named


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
    names, pairs = fitted.schema.features[node].states, np.ix_(shown, shown)
    ax = draw_states(
        ax,
        [names[state] for state in shown],
        rates[pairs],
        allowed=fitted.network.allowed[node][pairs],
        unsettled=prior_only[pairs],
        absorbing=fitted.network.absorbing_states(node)[shown],
    )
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
