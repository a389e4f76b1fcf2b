"""How many sequences' evidence fits in memory.

A term of the likelihood has a value for each joint state of its labels, for every sequence. A feature with
twenty labels as parents has a million.
"""

from bayesdial.errors import DataError
from bayesdial.sequences.model.network import SequenceNetwork

_CELLS_AT_ONCE = 2**24
# Sequences with more cells than this go so few at a time that many of them would take hours.
_MOST_CELLS_A_CASE = 2**22
_MOST_CELLS = 2**30


def cases_at_once(network: SequenceNetwork, initial_state: bool) -> int:
    return max(1, _CELLS_AT_ONCE // _cells_a_case(network, initial_state))


def check_in_turns(network: SequenceNetwork, initial_state: bool, cases: int) -> None:
    """Refuse too much work on cases that can go `cases_at_once`."""
    if _cells_a_case(network, initial_state) > _MOST_CELLS_A_CASE:
        check_together(network, initial_state, cases, "Predicting")


def check_together(network: SequenceNetwork, initial_state: bool, cases: int, what: str) -> None:
    """Refuse `what` if it needs too many cells for all its cases."""
    cells = _cells_a_case(network, initial_state)
    if cells * cases > _MOST_CELLS:
        labels = max(len(network.scope(node)) for node in network.schema.feature_nodes)
        raise DataError(
            f"{what} needs {cells:,} cells of evidence for each of {cases:,} sequences or rows, since a "
            f"feature has {labels} labels as parents; the limit is {_MOST_CELLS:,} in all. Fit with fewer "
            "labels as parents: leave structure out, or lower max_parents."
        )


def _cells_a_case(network: SequenceNetwork, initial_state: bool) -> int:
    schema, labels = network.schema, network.schema.label_nodes
    terms = [term for term in network.terms(initial_state) if term.kind != "label"]
    return max(1, sum(schema.configurations(network.graph[term.node].intersection(labels)) for term in terms))
