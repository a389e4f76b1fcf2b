"""Connected groups of linked items.

A spine needs some fifteen small searches, and SciPy takes longer to set each one up than to run it.
"""

import numpy as np

from bayesdial.runtime.compiled import kernel


def connected_groups(count: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the group of each of `count` items, where `left` (k,) and `right` (k,) are linked in pairs.

    Groups are numbered from 0, in the order of their first items.
    """
    groups = np.arange(count, dtype=np.int64)
    _unite(groups, np.array([left, right], dtype=np.int64))
    return groups


@kernel
def _unite(groups: np.ndarray, links: np.ndarray) -> None:
    """Join the items of each of `links` (2, k), and write each item's group number into `groups` (n,).

    This is union-find in which an item always points to an earlier one.
    """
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
