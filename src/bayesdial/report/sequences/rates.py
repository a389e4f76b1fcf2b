"""A feature's rates by its parents' states."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesdial.errors import DataError
from bayesdial.report.checks import require_kind
from bayesdial.report.style import canvas, text
from bayesdial.report.style.heat_map import heat_map, log_scale
from bayesdial.sequences.estimators.base import SequenceModel
from bayesdial.sequences.fitted import questions
from bayesdial.sequences.fitted.ctbn import FittedCTBN
from bayesdial.sequences.states.schema import Schema

_MOST_CASES, _MOST_JUMPS = 32, 12


@dataclass(frozen=True, eq=False)
class RateGrid:
    """The rates of the commonest jumps under the commonest states of some parents.

    Attributes:
        cases: For each row, the parents' states. One such combination is called a case.
        jumps: For each column, the states from and to.
        rates: [case, jump]
        prior_only: The rates [case, jump] that the data does not settle.
        omitted: What was left out, in words.
    """

    parents: list[str]
    cases: list[tuple[str, ...]]
    jumps: list[tuple[str, str]]
    rates: np.ndarray
    prior_only: np.ndarray
    omitted: str

    @property
    def settled(self) -> np.ndarray:
        """The rates [case, jump], with NaN for those that the data does not settle."""
        return np.where(self.prior_only, np.nan, self.rates)

    def written(self, case: int, jump: int) -> str:
        """A rate as text, in brackets if the data does not settle it."""
        rate = text.number(self.rates[case, jump], 2)
        return f"({rate})" if self.prior_only[case, jump] else rate

    @classmethod
    def of(
        cls, fitted: FittedCTBN, feature: str, by: Sequence[str] | None, most_cases: int, most_jumps: int
    ) -> Self:
        """Parents that are not in `by` are averaged out, weighted by the training time in their states."""
        network, counts = fitted.network, fitted.counts
        schema, node = fitted.schema, fitted.feature_node(feature)
        parents, size = sorted(network.graph[node]), schema.sizes[node]
        names = [schema.names[parent] for parent in parents]
        strangers = [name for name in by or () if name not in names]
        if strangers:
            raise DataError(
                f"{strangers[0]!r} is not a parent of {feature!r}. "
                f"Its parents are: {', '.join(names) or 'none'}."
            )
        kept = [parent for parent, name in zip(parents, names, strict=True) if by is None or name in by]
        others = tuple(axis for axis, parent in enumerate(parents) if parent not in kept)

        def pooled(table: np.ndarray) -> np.ndarray:
            """Sum a table [case of all parents, ...] to one of [case of the kept parents, ...]."""
            by_parent = table.reshape(*schema.shape(parents), *table.shape[1:])
            return np.reshape(by_parent.sum(others), (-1, *table.shape[1:]))

        rates = network.rates[node]  # [case, from, to]
        weights = counts.moves[node].time if counts else np.ones(rates.shape[:2])
        time, flow = pooled(weights), pooled(weights[..., None] * rates)
        seen = (counts.moves[node].jumps if counts else rates).sum(0)
        allowed = network.allowed[node] & seen.any()
        # The 1 keeps cases and jumps that were never seen, if there is room for them.
        rows, columns = (
            commonest(time.sum(1) + 1, most_cases),
            commonest(((seen + 1) * allowed).ravel(), most_jumps),
        )
        sources, targets = np.unravel_index(columns, (size, size))
        held = time[rows][:, sources]
        unweighted = (pooled(rates) * len(time) / len(rates))[rows][:, sources, targets]
        is_settled = pooled(~questions.uncertainty(fitted, node).prior_only)[rows][:, sources, targets] > 0
        states = schema.features[node].states
        parts = []
        if len(rows) < len(time):
            parts.append(f"{len(rows)} {'commonest' if counts else 'first'} of {len(time):,} parent states")
        if len(columns) < allowed.sum():
            parts.append(f"{len(columns)} {'commonest' if counts else 'fastest'} of {allowed.sum():,} jumps")
        return cls(
            [schema.names[parent] for parent in kept],
            parent_states(schema, kept, rows),
            [(states[a], states[b]) for a, b in zip(sources, targets, strict=True)],
            np.divide(flow[rows][:, sources, targets], held, out=unweighted, where=held > 0),
            ~is_settled,
            f"the {' and the '.join(parts)}" if parts else "",
        )


def commonest(weights: np.ndarray, most: int) -> np.ndarray:
    """The positions of the `most` largest positive `weights` [n], in rising order of position."""
    order = np.argsort(-weights, kind="stable")[:most]
    return np.sort(order[weights[order] > 0])


def parent_states(schema: Schema, parents: Sequence[int], rows: np.ndarray) -> list[tuple[str, ...]]:
    """Name the parents' states in these `rows` [n] of a table that has a row for each case."""
    if not parents:
        return [()] * len(rows)
    states = [schema.variables[parent].states for parent in parents]
    codes = zip(*np.unravel_index(rows, schema.shape(parents)), strict=True)
    return [tuple(own[code] for own, code in zip(states, row, strict=True)) for row in codes]


def time_unit(fitted: FittedCTBN) -> str:
    """The model's unit of time in the singular, to follow "per"."""
    return (fitted.training.time_unit or "unit of time").removesuffix("s")


def plot_rates(
    model: SequenceModel, feature: str, *, by: str | Sequence[str] | None = None, ax: Axes | None = None
) -> Figure:
    """Draw a heat map of a feature's rates: each jump, under each state of its parents.

    `by` keeps some parents and averages over the others. A large table shows its commonest parts.
    A grey cell, with its rate in brackets, is not settled by the data: it rests on the prior.
    """
    require_kind(model, SequenceModel, "CTBNClassifier or a CTBN")
    fitted = model.fitted_
    grid = RateGrid.of(fitted, feature, [by] if isinstance(by, str) else by, _MOST_CASES, _MOST_JUMPS)
    if not grid.rates.size:
        raise DataError(
            f"{feature!r} never changed in the training data, so it has no rates. Choose another."
        )
    cases = [" | ".join(map(text.short, case)) or "always" for case in grid.cases]
    jumps = [f"{text.short(source)} → {text.short(target)}" for source, target in grid.jumps]
    across = " | ".join(map(text.short, grid.parents))
    # Long names read best down the side.
    turned = len(cases) <= _MOST_JUMPS and canvas.inches_for(jumps) >= canvas.inches_for(cases)
    key = f"jumps per {time_unit(fitted)}"
    scale = log_scale(grid.settled)
    if turned:
        ax = heat_map(
            ax,
            grid.rates.T,
            jumps,
            cases,
            scale,
            key,
            lambda jump, case: grid.written(case, jump),
            grid.prior_only.T,
        )
    else:
        ax = heat_map(ax, grid.rates, cases, jumps, scale, key, grid.written, grid.prior_only)
    title = f"Rates of {text.short(feature)}" + (f": {grid.omitted}" if grid.omitted else "")
    return canvas.finished(ax, title, x=across) if turned else canvas.finished(ax, title, y=across)
