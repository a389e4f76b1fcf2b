"""The list of the kinds of node. A new kind is known everywhere once it is in `KINDS`."""

from collections.abc import Sequence

from bayesdial.directional.nodes.bounded import BoundedKind
from bayesdial.directional.nodes.category import CategoryKind
from bayesdial.directional.nodes.gaussian import GaussianKind
from bayesdial.directional.nodes.interface import NodeKind
from bayesdial.directional.nodes.layout import Column, Layout
from bayesdial.directional.nodes.positive import PositiveKind
from bayesdial.directional.nodes.projected_normal import ProjectedNormalKind
from bayesdial.directional.nodes.von_mises import VonMisesKind

KINDS: dict[str, NodeKind] = {
    kind.name: kind
    for kind in (
        GaussianKind(),
        PositiveKind(),
        BoundedKind(),
        CategoryKind(),
        VonMisesKind(),
        ProjectedNormalKind(),
    )
}


def kind_of(named: str | None, period: float | None) -> NodeKind:
    """The kind that the user named, or else the plainest for a number (no period) or an angle."""
    if named is not None:
        return KINDS[named]
    return KINDS[GaussianKind.name if period is None else VonMisesKind.name]


def layout_of(columns: Sequence[Column]) -> Layout:
    """Give each column its kind. One that the user named is never switched for a wider one."""
    kinds = tuple(kind_of(column.kind, column.period) for column in columns)
    wider_kinds = tuple(
        KINDS[kind.wider_kind] if kind.wider_kind and column.kind is None else None
        for kind, column in zip(kinds, columns, strict=True)
    )
    return Layout(tuple(columns), kinds, wider_kinds)
