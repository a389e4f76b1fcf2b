"""Any model's graph in one form, for drawing and for export."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import networkx as nx
import polars as pl

from bayesdial.errors import DataError
from bayesdial.report.graph.strengths import Strengths, effect_sizes, likelihood_gains

_CLEAR_ARCS = 60


class Measure(NamedTuple):
    name: str
    meaning: str


BOOTSTRAP = Measure("bootstrap share", "the share of bootstrap samples in which the arc was learned again")
GAIN = Measure(
    "log-likelihood gain",
    "the training log-likelihood that the arc adds, in nats a sequence; it is no test of significance, "
    "and it favours parents with many states",
)
EFFECT = Measure(
    "effect size", "how far the parent moves the child's mean, in standard deviations of the child's noise"
)


class Arc(NamedTuple):
    parent: str
    child: str
    subgraph: str  # "class", "bridge" or "feature"; "column" in a mixture
    on_cycle: bool
    strength: float | None


@dataclass(frozen=True)
class Diagram:
    """Each node's kind, and the arcs, strongest first. `measure` is None if they have no strengths."""

    kinds: dict[str, str]
    arcs: list[Arc]
    measure: Measure | None

    @classmethod
    def of(cls, model: Any, strength: pl.DataFrame | None = None) -> Self:
        """`strength` is a result of the model's `arc_strength`."""
        mixture = is_mixture(model)
        parents = model.parents_
        pairs = [(parent, child) for child, own in parents.items() for parent in own]
        if strength is not None:
            measure, strengths = BOOTSTRAP, _given(strength, pairs)
        else:
            measure, strengths = (EFFECT, effect_sizes(model)) if mixture else (GAIN, likelihood_gains(model))
        if mixture:
            kinds = dict(model.node_kinds_)
        else:
            kinds = dict.fromkeys(parents, "label") | dict.fromkeys(model.features_, "feature")
        groups = nx.strongly_connected_components(nx.DiGraph(pairs))
        group_of = {name: number for number, group in enumerate(groups) for name in group}
        arcs = [
            Arc(p, c, _subgraph(kinds[p], kinds[c]), group_of[p] == group_of[c], strengths.get((p, c)))
            for p, c in pairs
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

    def arcs_from(self, name: str) -> list[Arc]:
        return [arc for arc in self.arcs if arc.parent == name]

    def arcs_into(self, name: str) -> list[Arc]:
        return [arc for arc in self.arcs if arc.child == name]

    def by_relevance(self) -> list[str]:
        """The labels, then their children, then the nodes of other arcs, strongest first, then the rest."""
        arcs = sorted(self.arcs, key=lambda arc: arc.subgraph != "bridge")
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


def is_mixture(model: Any) -> bool:
    """Tell the two families apart without importing either, and refuse anything but a fitted model."""
    if not hasattr(model, "n_clusters_") and not hasattr(model, "network_"):
        raise DataError(
            f"This {type(model).__name__} is not a fitted model. Give a CTBNClassifier, a CTBN or a "
            "DirectionalMixture after fit, or open a saved one with bayesdial.load."
        )
    return hasattr(model, "n_clusters_")


def require_family(model: Any, mixture: bool) -> None:
    if is_mixture(model) != mixture:
        wanted = "DirectionalMixture" if mixture else "CTBNClassifier or a CTBN"
        raise DataError(f"This plot is not for a {type(model).__name__}. Give a {wanted}.")


def _subgraph(parent: str, child: str) -> str:
    if parent == "label":
        return "class" if child == "label" else "bridge"
    return "feature" if parent == "feature" else "column"


def _given(table: pl.DataFrame, pairs: list[tuple[str, str]]) -> Strengths:
    columns = ["parent", "child", "strength"]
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
