"""Say in a plain sentence whether clusters are types, or slices of one cloud."""

import numpy as np
from scipy.sparse.csgraph import connected_components

# Two equal Gaussians overlap this much when their means are 3.9 standard deviations apart.
_APART = 0.15
# Beyond this many columns, even slices of one cloud hardly overlap.
MANY_COLUMNS = 10


def verdict(overlap: np.ndarray, n_columns: int) -> str:
    """`overlap` is (clusters, clusters), for two or more clusters that `n_columns` columns define."""
    n_clouds, clouds = connected_components(overlap >= _APART, directed=False)
    if n_clouds == 1:
        return "These clusters are slices of one cloud, not separate types: they run into each other."
    if n_columns > MANY_COLUMNS:
        return (
            f"With {n_columns} columns, these figures cannot tell types from a continuum, since even "
            "slices of one cloud hardly overlap. For that, cluster on a few columns."
        )
    if n_clouds == len(overlap):
        return "These clusters look like separate types: they hardly overlap."
    members = ("+".join(map(str, np.flatnonzero(clouds == cloud))) for cloud in range(n_clouds))
    return (
        f"These clusters look like {n_clouds} separate types ({', '.join(members)}). "
        "Those joined by + are slices of one cloud."
    )
