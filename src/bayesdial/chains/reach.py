"""Which states of a chain lead to which."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph


def reachable(jumps: np.ndarray) -> np.ndarray:
    """Whether some path leads from one state to another [from, to], given the possible jumps [from, to].

    Every state reaches itself.
    """
    steps: np.ndarray = csgraph.shortest_path(sparse.csr_array(jumps), unweighted=True)
    return np.asarray(np.isfinite(steps))


def leading_to(rates: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """The states [state] from which a path of positive `rates` [from, to] leads into `targets` [state]."""
    if not targets.any():
        return targets
    backwards = sparse.csr_array((rates > 0).T)
    steps = csgraph.dijkstra(backwards, indices=np.flatnonzero(targets), unweighted=True, min_only=True)
    return np.asarray(np.isfinite(steps))
