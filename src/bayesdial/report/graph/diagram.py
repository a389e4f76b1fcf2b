"""Any model's graph in one form, for drawing and for export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import networkx as nx
import polars as pl

from bayesdial.errors import DataError
from bayesdial.report.frames import pandas_as_polars

_CLEAR_ARCS = 60  # so many arcs can be followed in a picture of any size
_MOST_LINKS, _LEAST_SHARE = 4, 0.05  # of one label's links of evidence, in a picture

# Each arc's strength, by (parent, child).
Strengths = dict[tuple[str, str], float]


class Measure(NamedTuple):
    """What the strengths of a graph's arcs measure."""

    name: str
    meaning: str


BOOTSTRAP = Measure("bootstrap share", "the share of bootstrap samples in which the arc was learned again")


class Arc(NamedTuple):
    parent: str
    child: str
    subgraph: str  # "class", "bridge" or "feature"; "column" in a mixture; or "evidence"
    on_cycle: bool
    strength: float | None

    @property
    def is_bridge(self) -> bool:
        """Does the arc lead from a label to a feature?"""
        return self.subgraph == "bridge"

    @property
    def is_evidence(self) -> bool:
        """Is this no arc of the graph, but a link from a label to a feature that its prediction rests on?"""
        return self.subgraph == "evidence"


@dataclass(frozen=True)
class Diagram:
    """Each node's kind, and the arcs, strongest first. `measure` is None if they have no strengths.

    `evidence` has, for each label of a fitted classifier, its features' shares, largest first. A label
    with none is predicted no better than by its frequencies. `refined` says that predictions use more than
    the arcs; only then does a picture need links of evidence.
    """

    kinds: dict[str, str]
    arcs: list[Arc]
    measure: Measure | None
    evidence: dict[str, dict[str, float]] = field(default_factory=dict)
    refined: bool = False

    @classmethod
    def of(
        cls,
        parents: Mapping[str, Sequence[str]],
        kinds: dict[str, str],
        measure: Measure,
        strengths: Strengths,
    ) -> Self:
        """Describe the graph with these `parents` of each node. `strengths` may be empty."""
        pairs = _pairs(parents)
        groups = nx.strongly_connected_components(nx.DiGraph(pairs))
        group_of = {name: number for number, group in enumerate(groups) for name in group}
        arcs = [
            Arc(
                parent,
                child,
                subgraph=_subgraph(kinds[parent], kinds[child]),
                on_cycle=group_of[parent] == group_of[child],
                strength=strengths.get((parent, child)),
            )
            for parent, child in pairs
        ]
        return cls(kinds, sorted(arcs, key=lambda arc: -(arc.strength or 0)), measure if strengths else None)

    @property
    def labels(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind == "label"]

    @property
    def main_arcs(self) -> list[Arc]:
        """The arcs that a picture has room for: if they are too many to follow, the strongest."""
        room = max(_CLEAR_ARCS, 3 * len(self.kinds) // 2)
        if self.measure is None or len(self.arcs) <= 2 * room:
            return self.arcs
        return [
            arc for rank, arc in enumerate(self.arcs) if rank < room or arc.subgraph in ("class", "bridge")
        ]

    @property
    def links(self) -> list[Arc]:
        """The links of evidence that a picture shows. The strength of each is its share."""
        if not self.refined:
            return []
        return [
            Arc(label, feature, "evidence", on_cycle=False, strength=share)
            for label, shares in self.evidence.items()
            for rank, (feature, share) in enumerate(list(shares.items())[:_MOST_LINKS])
            if (share >= _LEAST_SHARE or rank == 0) and label in self.kinds and feature in self.kinds
        ]

    @property
    def unpredicted(self) -> list[str]:
        """The labels that are predicted no better than by their frequencies."""
        return [label for label, shares in self.evidence.items() if not shares]

    def arcs_from(self, name: str) -> list[Arc]:
        return [arc for arc in self.arcs if arc.parent == name]

    def arcs_into(self, name: str) -> list[Arc]:
        return [arc for arc in self.arcs if arc.child == name]

    def by_relevance(self) -> list[str]:
        """The labels, their evidence and children, the nodes of other arcs, strongest first, and the rest."""
        arcs = self.links + bridges_first(self.arcs)
        ends = [name for arc in arcs for name in (arc.child, arc.parent)]
        return list(dict.fromkeys([*self.labels, *ends, *self.kinds]))

    def trimmed(self, most_nodes: int, most_arcs: int) -> Self:
        """The most relevant nodes, and the strongest arcs between them."""
        kept = set(self.by_relevance()[:most_nodes])
        return replace(
            self,
            kinds={name: kind for name, kind in self.kinds.items() if name in kept},
            arcs=[arc for arc in self.arcs if arc.parent in kept and arc.child in kept][:most_arcs],
        )


def bridges_first(arcs: Sequence[Arc]) -> list[Arc]:
    """The arcs from labels to features, then the others, each in their given order."""
    return [arc for arc in arcs if arc.is_bridge] + [arc for arc in arcs if not arc.is_bridge]


def _pairs(parents: Mapping[str, Sequence[str]]) -> list[tuple[str, str]]:
    return [(parent, child) for child, own in parents.items() for parent in own]


def _subgraph(parent_kind: str, child_kind: str) -> str:
    if parent_kind == "label":
        return "class" if child_kind == "label" else "bridge"
    return "feature" if parent_kind == "feature" else "column"


def bootstrap_shares(table: pl.DataFrame, parents: Mapping[str, Sequence[str]]) -> Strengths:
    """Look up the strength of each of a graph's arcs in a result of `arc_strength`."""
    table = pandas_as_polars(table)
    pairs, columns = _pairs(parents), ["parent", "child", "strength"]
    if not isinstance(table, pl.DataFrame) or not set(columns) <= set(table.columns):
        raise DataError("strength has no columns parent, child and strength. Give what arc_strength returns.")
    shares = {(str(parent), str(child)): share for parent, child, share in table[columns].iter_rows()}
    for parent, child in pairs:
        share = shares.get((parent, child))
        if not (isinstance(share, int | float) and 0 <= share <= 1):
            raise DataError(
                f"strength has no share from 0 to 1 for the arc from {parent!r} to {child!r}. "
                "Give what this model's arc_strength returns."
            )
    return {pair: float(shares[pair]) for pair in pairs}
