"""How narrow the clusters would be with no rounding floor.

The floor keeps a cluster from winning an endless density on one rounded value. New rows must not be drawn
with it: they would spread wider than the data, and so would every column that depends on them.
"""

from dataclasses import replace

import numpy as np

from bayesdial.directional.learning.em import EMResult, maximise


def unfloored_precisions(fit: EMResult) -> np.ndarray:
    """Return the fit's (clusters, nodes) precisions, raised wherever a rounding step holds one down."""
    network, layout = fit.network, fit.network.layout
    unrounded = replace(layout, columns=tuple(replace(column, step=0.0) for column in layout.columns))
    freed = replace(network, structure=replace(network.structure, layout=unrounded))
    with_floor, without = (maximise(own, fit.expectation).precisions for own in (network, freed))
    return np.where(
        without > with_floor * (1 + 1e-6), np.maximum(without, network.precisions), network.precisions
    )
