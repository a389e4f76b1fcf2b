"""Tell the user when an arc that they asked for ends up with no effect."""

import numpy as np

from bayesdial.errors import warn
from bayesdial.graphs.dag import Graph
from bayesdial.sequences.model.network import SequenceNetwork

# An arc is flat if it changes no rate by more than this share.
_FLAT = 0.01


def report_flat_arcs(network: SequenceNetwork, required: Graph) -> None:
    """Warn of the `required` arcs into features whose rates shrinkage has made all but equal."""
    schema, flat = network.schema, []
    for node in schema.feature_nodes:
        parents = sorted(network.graph[node])
        by_parent = network.rates[node].reshape(*schema.shape(parents), -1)
        for axis, parent in enumerate(parents):
            if parent not in required[node] or schema.sizes[parent] == 1 or not by_parent.any():
                continue
            if np.all(by_parent.max(axis) <= (1 + _FLAT) * by_parent.min(axis)):
                flat.append(f"{schema.names[parent]} → {schema.names[node]}")
    if flat:
        listed = ", ".join(flat[:5]) + (f" and {len(flat) - 5} more" if len(flat) > 5 else "")
        warn(
            f"Shrinkage flattened the rate ratios of these required arcs to 1: {listed}. The data shows no "
            'clear effect, which is not proof of none. For the plain ratios, give estimate="ml".'
        )
