"""What a fitted mixture found, as values and as text."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from rich.cells import cell_len

from bayesdial.directional.model.posterior import CLEAR_MEMBERSHIP
from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.results.verdict import verdict

_LINE = 100
_MOST_COLUMNS, _FIRST_FEW = 12, 8


@dataclass(frozen=True, eq=False, repr=False)
class MixtureSummary:
    """Print it for a report. Every value is in the user's units."""

    n_rows: float  # counted by their weights; an int if that is a whole number
    n_incomplete: float  # rows with a missing value
    family: str
    weights: np.ndarray
    means: pl.DataFrame  # a row for each cluster; mean directions for angles, commonest levels for categories
    spreads: pl.DataFrame  # standard deviations; for angles the circular one, √(-2 log R); for categories
    # the share of the other levels
    periods: dict[str, float]  # of the angles
    parents: dict[str, list[str]]
    clear_share: float  # of rows that belong to one cluster with probability 0.9 or more
    overlap: np.ndarray  # (clusters, clusters) ∫√(pq): 0 for clusters apart, 1 for equal ones
    bic_by_k: dict[int, float]
    remarks: tuple[str, ...]
    cluster_on: list[str]  # the columns that define the clusters
    ranked_columns: list[str]  # those, and then the others; in each part, the one that differs most is first
    criterion: str
    scores: tuple[tuple[int, float, float], ...]  # unless that is BIC: each number, its score and its error
    columns: tuple[Column, ...] = ()
    masses: dict[str, dict[float, np.ndarray]] = field(default_factory=dict)  # (clusters,) probabilities
    noun: str = "cluster"

    @property
    def verdict(self) -> str:
        """Whether these are types or slices of one cloud, in a sentence. It is empty for one cluster."""
        if len(self.weights) == 1:
            return ""
        if any(column.levels and [column.name] == self.cluster_on for column in self.columns):
            return (
                "One category alone defines these clusters, so they only sort its levels, and show no types."
            )
        return verdict(self.overlap, len(self.cluster_on))

    @property
    def _shown(self) -> list[str]:
        return self.means.columns if self.means.width <= _MOST_COLUMNS else self.ranked_columns[:_FIRST_FEW]

    def __repr__(self) -> str:
        size = len(self.weights)
        gaps = f", {round(self.n_incomplete, 2):,} of them with missing values" if self.n_incomplete else ""
        clusters = f"1 {self.noun}" if size == 1 else f"{size} {self.noun}s"
        title = f"{clusters} in {round(self.n_rows, 2):,} rows{gaps} ({self.family} family)"
        parts = [
            [title, *self._scope()],
            self._clusters(),
            self._ranges(),
            self._arcs(),
            self._separation(),
            self._bics(),
            self._scores(),
            self.remarks,
        ]
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def _scope(self) -> list[str]:
        sentences = []
        if len(self.cluster_on) < self.means.width:
            defining = ", ".join(self.cluster_on) or "no column"
            sentences.append(
                f"The {self.noun}s are defined by {defining}. They share the other columns' model."
            )
        if len(self._shown) < self.means.width:
            ranking = (
                f", ranked by how much they differ between {self.noun}s" if len(self.weights) > 1 else ""
            )
            sentences.append(f"Shown: {len(self._shown)} of {self.means.width} columns{ranking}.")
        return [textwrap.fill(sentence, _LINE) for sentence in sentences]

    def _clusters(self) -> list[str]:
        """A line for each cluster, with as many tables as it takes to hold the columns."""
        lead = [
            [self.noun, *map(str, range(len(self.weights)))],
            ["weight", *(f"{w:.1%}" for w in self.weights)],
        ]
        tables = [list(lead)]
        for column in (cells for name in self._shown for cells in self._cells(name)):
            if len(tables[-1]) > len(lead) and cell_len(aligned([*tables[-1], column])[0]) > _LINE:
                tables.append(list(lead))
            tables[-1].append(column)
        circular = ", circular for angles" if self.periods else ""
        commonest = "; a category's commonest level" if any(column.levels for column in self.columns) else ""
        lines = [f"Mean ± standard deviation{circular}{commonest}:"]
        for table in tables:
            lines += [*aligned(table), ""]
        return lines[:-1]

    def _cells(self, name: str) -> list[list[str]]:
        """The printed columns that describe one of the model's, each with its heading."""
        means, spreads = self.means[name].to_list(), self.spreads[name].to_list()
        if any(column.name == name and column.levels for column in self.columns):
            return [[name, *(f"{level} {1 - rest:4.0%}" for level, rest in zip(means, spreads, strict=True))]]
        masses = self.masses.get(name, {}).items()
        at_masses = [[f"{name} = {mass:g}", *(f"{share:.1%}" for share in shares)] for mass, shares in masses]
        return [[name, *_plus_minus(means, spreads)], *at_masses]

    def _ranges(self) -> list[str]:
        """Name the numbers that are not Gaussian, since their kinds may have been inferred."""
        names: dict[str, list[str]] = {}
        for column in self.columns:
            if column.kind in ("positive", "bounded") and column.name in self._shown:
                names.setdefault(f"{column.kind}, {column.range_in_words}", []).append(column.name)
        return [
            textwrap.fill(
                f"{kind.capitalize()}: {', '.join(own)}",
                _LINE,
                subsequent_indent="    ",
                break_on_hyphens=False,
            )
            for kind, own in names.items()
        ]

    def _arcs(self) -> list[str]:
        arcs = [
            f"{child} <- {', '.join(parents)}"
            for child, parents in self.parents.items()
            if parents and child in self._shown
        ]
        if not arcs and any(self.parents.values()):
            return ["The columns shown have no parents."]
        if not arcs:
            return [f"No arcs: within a {self.noun}, the columns are independent."]
        wrap = textwrap.TextWrapper(
            _LINE,
            initial_indent="  ",
            subsequent_indent="      ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        return [f"Within a {self.noun}, each column depends on:", *map(wrap.fill, arcs)]

    def _separation(self) -> list[str]:
        if len(self.weights) == 1:
            return []
        others = _between_clusters(self.overlap)
        first, second = closest_pair(self.overlap)
        lines = [
            f"Separation: {self.clear_share:.0%} of rows have a clear membership "
            f"(probability {CLEAR_MEMBERSHIP} or more).",
            f"Overlap (0 is apart, 1 is equal): largest {others.max():.2f}, between clusters {first} and "
            f"{second}; {others.max(axis=1).mean():.2f} on average with the nearest.",
        ]
        return [*lines, textwrap.fill(self.verdict, _LINE)]

    def _bics(self) -> list[str]:
        if len(self.bic_by_k) == 1:
            return [f"BIC: {self.bic_by_k[len(self.weights)]:,.1f}"]
        sizes = [f"{size}{'*' if size == len(self.weights) else ' '}" for size in self.bic_by_k]
        values = [f"{bic:,.1f}" for bic in self.bic_by_k.values()]
        return [
            "BIC (lower is better; * is this model):",
            *aligned([[f"{self.noun}s", *sizes], ["BIC", *values]]),
        ]

    def _scores(self) -> list[str]:
        if not self.scores:
            return []
        sizes = [f"{size}{'*' if size == len(self.weights) else ' '}" for size, _, _ in self.scores]
        if self.criterion == "icl":
            title = "ICL, which chose this model (lower is better):"
            values = ["ICL", *(f"{score:,.1f}" for _, score, _ in self.scores)]
        else:
            title = (
                "Held-out gain in log density a row. This model is the first within one error of the best:"
            )
            values = ["gain ± error", *(f"{score:z.3f} ± {error:.3f}" for _, score, error in self.scores)]
        return [title, *aligned([[f"{self.noun}s", *sizes], values])]


def _plus_minus(means: list[float], spreads: list[float]) -> list[str]:
    """Write a column with enough digits to show two of its typical spread."""
    typical = float(np.median(spreads)) or max(spreads) or max(map(abs, means)) or 1.0
    decimals = 1 - math.floor(math.log10(typical))
    form = f"z.{max(decimals, 0)}f" if -7 < decimals < 7 else ".3e"
    width = max(len(format(spread, form)) for spread in spreads)
    return [f"{m:{form}} ± {format(s, form):>{width}}" for m, s in zip(means, spreads, strict=True)]


def aligned(columns: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table whose cells are aligned on the right."""
    widths = [max(map(cell_len, column)) for column in columns]
    return [
        "".join(" " * (2 + width - cell_len(cell)) + cell for cell, width in zip(line, widths, strict=True))
        for line in zip(*columns, strict=True)
    ]


def closest_pair(overlap: np.ndarray) -> tuple[int, int]:
    """The two clusters that overlap most, the lower number first."""
    pair = np.unravel_index(_between_clusters(overlap).argmax(), overlap.shape)
    return int(min(pair)), int(max(pair))


def _between_clusters(overlap: np.ndarray) -> np.ndarray:
    """The (clusters, clusters) overlaps, with that of each cluster with itself ruled out."""
    return np.where(np.eye(len(overlap), dtype=bool), -np.inf, overlap)
