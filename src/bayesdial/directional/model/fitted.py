"""All that a fitted mixture holds, and its form as plain data."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from bayesdial.directional.data.encoding import Column, TableEncoding
from bayesdial.directional.model.kernels import VON_MISES
from bayesdial.directional.model.network import MixtureNetwork, Structure
from bayesdial.directional.results.parameters import kind_names
from bayesdial.graphs.dag import check_acyclic, from_names, to_names

CLEAR_MEMBERSHIP = 0.9


@dataclass(frozen=True, slots=True)
class Training:
    """What the fit saw and did."""

    n_rows: int
    n_incomplete: int
    log_likelihood: float
    clear_share: float  # of the rows, with a membership probability of at least CLEAR_MEMBERSHIP
    n_iter: int
    converged: bool


@dataclass(frozen=True, eq=False)
class FittedMixture:
    encoding: TableEncoding
    network: MixtureNetwork
    training: Training
    sizes_tried: list[int]
    bics: dict[int, float]
    means: np.ndarray  # (clusters, columns) of the training rows, in the user's units
    spreads: np.ndarray

    @property
    def edge_remark(self) -> str | None:
        """Say so if the chosen number of clusters is at an end of those tried."""
        size, tried = self.network.n_clusters, self.sizes_tried
        if len(tried) == 1 or size == 1 or size not in (tried[0], tried[-1]):
            return None
        end, others = ("largest", "More") if size == tried[-1] else ("smallest", "Fewer")
        return (
            f"The best number of clusters, {size}, is the {end} tried. "
            f"{others} may fit better: widen the range."
        )

    def to_dict(self) -> dict[str, Any]:
        network, names, layout = self.network, self.encoding.names, self.encoding.layout
        graph, kinds = network.structure.graph, kind_names(network.structure)
        nodes = [
            {
                "kind": kinds[node],
                "coefficients": network.coefficients[:, slots][:, :, layout.design(graph[node])].tolist(),
                "precisions": network.precisions[:, node].tolist(),
            }
            for node, slots in enumerate(layout.slots_of)
        ]
        return {
            "columns": [asdict(column) for column in self.encoding.columns],
            "parents": to_names(graph, names),
            "weights": network.weights.tolist(),
            "nodes": nodes,
            "training": asdict(self.training),
            "sizes_tried": self.sizes_tried,
            "bics": [list(pair) for pair in self.bics.items()],
            "means": self.means.tolist(),
            "spreads": self.spreads.tolist(),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Rebuild from `to_dict`. Data that no fit could have given raises `ValueError` or the like."""
        encoding = _encoding(data["columns"])
        network = _network(data, encoding)
        shape = (network.n_clusters, len(encoding.columns))
        training = Training(**data["training"])
        _array(list(asdict(training).values()), (6,), "the training record")
        bics = {int(size): float(bic) for size, bic in data["bics"]}
        _require(network.n_clusters in bics, "the BIC of the chosen number of clusters is missing")
        means, spreads = (
            _array(data["means"], shape, "the means"),
            _array(data["spreads"], shape, "the spreads"),
        )
        return cls(
            encoding, network, training, [int(size) for size in data["sizes_tried"]], bics, means, spreads
        )


def _encoding(entries: list[dict[str, Any]]) -> TableEncoding:
    encoding = TableEncoding(tuple(Column(**entry) for entry in entries))
    names = encoding.names
    _require(len(set(names)) == len(names) > 0, "its column names are missing or repeated")
    for column in encoding.columns:
        numbers = math.isfinite(column.centre) and 0 < column.scale < math.inf and 0 <= column.step < math.inf
        angle = column.period is None or math.isclose(column.period, column.scale * math.tau)
        named = isinstance(column.name, str) and column.calm in (None, *names)
        _require(numbers and angle and named, f"the description of the column {column.name!r} is impossible")
    return encoding


def _network(data: Mapping[str, Any], encoding: TableEncoding) -> MixtureNetwork:
    names, layout, nodes = encoding.names, encoding.layout, data["nodes"]
    graph = from_names(data["parents"], names)
    check_acyclic(graph, names, "its graph")
    roots = frozenset(j for j, node in enumerate(nodes) if node["kind"] == "projected-normal")
    structure = Structure(layout, graph, roots)
    _require([node["kind"] for node in nodes] == kind_names(structure), "its nodes do not match its graph")

    size = len(data["weights"])
    weights = _array(data["weights"], (size,), "the weights")
    _require((weights > 0).all() and math.isclose(weights.sum(), 1), "its weights are not probabilities")
    coefficients, precisions = np.zeros((size, layout.width, layout.width)), np.empty((size, len(names)))
    for j, (name, node, slots) in enumerate(zip(names, nodes, layout.slots_of, strict=True)):
        design = layout.design(graph[j])
        own = _array(node["coefficients"], (size, len(slots), len(design)), f"the coefficients of {name!r}")
        coefficients[:, np.array(slots)[:, None], design] = own
        precisions[:, j] = _array(node["precisions"], (size,), f"the precisions of {name!r}")
        if structure.kinds[j] == VON_MISES:
            proper = (precisions[:, j] >= 0).all() and np.allclose((own**2).sum(axis=1), 1)
        else:
            proper = (precisions[:, j] > 0).all()
        _require(proper, f"the parameters of {name!r} are impossible")
    return MixtureNetwork(structure, weights, coefficients, precisions)


def _array(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    array = np.array(values, dtype=float)
    _require(array.shape == shape, f"{what} have the shape {array.shape}, not {shape}")
    _require(np.isfinite(array).all(), f"{what} are not all finite")
    return array


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
