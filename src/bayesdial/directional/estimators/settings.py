"""Check the estimator's settings, and turn them into what the learner takes."""

from collections.abc import Collection, Iterable, Mapping
from numbers import Integral
from typing import Any

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.learning.criteria import CRITERIA
from bayesdial.directional.model.structure import FAMILIES
from bayesdial.errors import DataError
from bayesdial.graphs.constraints import Arcs, Cap, Constraints
from bayesdial.graphs.dag import check_acyclic, from_names, node_index

DEFAULT_SIZES = range(1, 11)


def widest_family(family: str) -> str:
    """The families are nested, so choosing among them by BIC is one search of the widest."""
    if family != "auto" and family not in FAMILIES:
        raise DataError(f"The family {family!r} is unknown. Use: auto, {', '.join(FAMILIES)}.")
    return FAMILIES[-1] if family == "auto" else family


def criterion(name: str) -> str:
    if name not in CRITERIA:
        raise DataError(f"The criterion {name!r} is unknown. Use: {', '.join(CRITERIA)}.")
    return name


def shared_nodes(encoding: TableEncoding, cluster_on: Any) -> tuple[frozenset[int], bool]:
    """Return the nodes that do not define the clusters, and whether BIC may find such nodes."""
    if cluster_on is None or (isinstance(cluster_on, str) and cluster_on == "auto"):
        return frozenset(), cluster_on is not None
    listed = [cluster_on] if isinstance(cluster_on, str) else cluster_on
    if not isinstance(listed, Collection) or not len(listed):
        raise DataError(f'cluster_on is {cluster_on!r}. Give a list of one or more columns, or "auto".')
    nodes = range(len(encoding.names))
    defining = {
        int(key)
        if isinstance(key, Integral) and int(key) in nodes
        else node_index(encoding.names, str(key), "cluster_on")
        for key in listed
    }
    return frozenset(nodes) - defining, False


def arc_constraints(
    encoding: TableEncoding,
    family: str,
    structure: Mapping[str, Iterable[str]] | None,
    required: Arcs | None,
    forbidden: Arcs | None,
    max_parents: int | None,
    shared: frozenset[int],
) -> Constraints:
    """Gather the family's and the user's rules on arcs."""
    names, layout, circular = encoding.names, encoding.layout, encoding.layout.circular
    for name, kind in zip(names, layout.kinds, strict=True):
        if kind.circular and kind.takes_parents and family != FAMILIES[-1]:
            raise DataError(
                f"The {family} family has no {kind.name} nodes. Change the family, or the kind of {name!r}."
            )
    if structure is not None and not isinstance(structure, Mapping):
        raise DataError(f'structure is {structure!r}. Give each column its parents, as in {{"y": ["x"]}}.')
    fixed = None if structure is None else from_names(structure, names)

    def objection(parent: int, child: int) -> str | None:
        if fixed is not None and parent not in fixed[child]:
            return "the fixed graph does not have it"
        if parent in shared and child not in shared:
            return "a column in cluster_on has its parents in cluster_on"
        if circular[child] and family != "projected-normal":
            return f"in the {family} family an angle has no parents (in projected-normal it may)"
        if circular[parent] and family == "independent":
            return "in the independent family an angle has no children (in cylindrical it may)"
        if not layout.kinds[child].takes_parents and layout.wider_kinds[child] is None:
            return f"a {layout.kinds[child].name} node has no parents"
        if not layout.kinds[child].accepts_parent(layout.kinds[parent]):
            return f"a {layout.kinds[child].name} node cannot have a {layout.kinds[parent].name} parent"
        return None

    arcs = [
        (names[parent], child)
        for child, parents in zip(names, fixed or (), strict=False)
        for parent in parents
    ]
    caps = [] if max_parents is None else [Cap(max_parents)]
    constraints = Constraints.from_names(names, objection, [*(required or ()), *arcs], forbidden, caps)
    check_acyclic(constraints.required, names, "The required graph" if fixed is None else "The fixed graph")
    return constraints
