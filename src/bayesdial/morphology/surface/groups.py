"""Connected groups of linked items.

A spine needs some fifteen small searches, and SciPy takes longer to set each one up than to run it.
"""

import numpy as np

from bayesdial.runtime.compiled import kernel


def connected_groups(count: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Number the groups that the links left[i] - right[i] make of `count` items, by their first item."""
    groups = np.arange(count, dtype=np.int64)
    _unite(groups, np.array([left, right], dtype=np.int64))
    return groups


@kernel
def _unite(groups: np.ndarray, links: np.ndarray) -> None:
    """Union-find in which an item always points to an earlier one; then pointers become group numbers."""
    for link in range(links.shape[1]):
        one, other = links[0, link], links[1, link]
        while groups[one] != groups[other]:
            if groups[one] < groups[other]:
                one, other = other, one
            above = groups[one]
            groups[one] = groups[other]
            if above == one:
                break
            one = above
    found = 0
    for item in range(len(groups)):
        if groups[item] == item:
            groups[item] = found
            found += 1
        else:
            groups[item] = groups[groups[item]]
