"""A mixture's columns and network as plain data. Reading what no fit could have given raises `ValueError`."""

import math
from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields
from typing import Any

from bayesdial.directional.data.encoding import TableEncoding
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.structure import Structure
from bayesdial.directional.nodes.layout import Column
from bayesdial.directional.nodes.parameters import saved_array
from bayesdial.directional.nodes.registry import KINDS, kind_of
from bayesdial.graphs.dag import check_acyclic, from_names, to_names
from bayesdial.tables.formats.file_format import given_layout

_FORMAT_1_ENTRIES = ("name", "centre", "scale", "step", "period", "signed", "calm")


def network_to_dict(network: MixtureNetwork) -> dict[str, Any]:
    structure, columns = network.structure, network.layout.columns
    nodes = zip(structure.kinds, structure.nodes, strict=True)
    shared = {"shared": [columns[node].name for node in sorted(structure.shared)]} if structure.shared else {}
    return shared | {
        "columns": [_column_to_dict(column) for column in columns],
        "parents": to_names(structure.graph, [column.name for column in columns]),
        "weights": network.weights.tolist(),
        "nodes": [kind.to_dict(node, network.parameters) for kind, node in nodes],
    }


def read_encoding(data: Mapping[str, Any]) -> TableEncoding:
    columns = tuple(_column_from_dict(entry) for entry in data["columns"])
    encoding = TableEncoding(columns, given_layout(**data.get("reading", {})))
    names = encoding.names
    if not names or len(set(names)) < len(names):
        raise ValueError("its column names are missing or repeated")
    for column in encoding.columns:
        if column.kind is not None and column.kind not in KINDS:
            raise ValueError(f"the column {column.name!r} is of the unknown kind {column.kind!r}")
        if not _is_possible(column, names):
            raise ValueError(f"the description of the column {column.name!r} is impossible")
    return encoding


def read_network(data: Mapping[str, Any], encoding: TableEncoding) -> MixtureNetwork:
    structure = _read_structure(data, encoding)
    weights = saved_array(data["weights"], (len(data["weights"]),), "the weights")
    if (weights <= 0).any() or not math.isclose(weights.sum(), 1):
        raise ValueError("its weights are not probabilities")
    parameters = structure.blank_parameters(len(weights))
    for kind, node, saved in zip(structure.kinds, structure.nodes, data["nodes"], strict=True):
        kind.read_dict(node, saved, parameters)
    for node in (structure.nodes[index] for index in structure.shared):
        own = parameters.coefficients[:, node.slots], parameters.precisions[:, node.index]
        if any((array != array[0]).any() for array in own):
            raise ValueError(f"the shared parameters of {node.column.name!r} differ between clusters")
    return MixtureNetwork(structure, weights, parameters)


def _column_to_dict(column: Column) -> dict[str, Any]:
    """Entries that format 1 lacks are left out where they say nothing."""
    defaults = {field.name: field.default for field in fields(Column) if field.name not in _FORMAT_1_ENTRIES}
    saved = {key: value for key, value in asdict(column).items() if value != defaults.get(key, MISSING)}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in saved.items()}


def _column_from_dict(entry: Mapping[str, Any]) -> Column:
    lists = {key: entry[key] for key in ("na", "bounds", "masses", "levels") if key in entry}
    if not all(isinstance(own, list) for own in lists.values()):
        raise ValueError("a column's codes, bounds, masses or levels are not a list")
    if not all(isinstance(code, str) for code in lists.get("na", [])):
        raise ValueError("the codes for a missing value are not a list of texts")
    saved: dict[str, Any] = {**entry, **{key: tuple(own) for key, own in lists.items()}}
    return Column(**saved)


def _is_possible(column: Column, names: tuple[str, ...]) -> bool:
    is_angle = column.period is not None
    return (
        isinstance(column.name, str)
        and column.calm in (None, *names)
        and math.isfinite(column.centre)
        and 0 < column.scale < math.inf
        and 0 <= column.step < math.inf
        and (column.period is None or math.isclose(column.period, column.scale * math.tau))
        and (column.kind is None or KINDS[column.kind].circular == is_angle)
        and kind_of(column.kind, column.period).suits(column)
        and math.isfinite(column.origin)
        and 0 < column.detail <= 1
    )


def _read_structure(data: Mapping[str, Any], encoding: TableEncoding) -> Structure:
    graph = from_names(data["parents"], encoding.names)
    check_acyclic(graph, encoding.names, "its graph")
    labels = tuple(node["kind"] for node in data["nodes"])
    pairs = zip(encoding.layout.wider_kinds, labels, strict=False)
    widened = frozenset(node for node, (wider, label) in enumerate(pairs) if wider and wider.name == label)
    shared = data.get("shared", [])
    if not isinstance(shared, list) or not all(name in encoding.names for name in shared):
        raise ValueError("its shared columns are not a list of its columns")
    structure = Structure(encoding.layout, graph, widened, frozenset(map(encoding.names.index, shared)))
    parents_allowed = all(
        kind.takes_parents and kind.accepts_parent(structure.kinds[parent])
        for kind, parents in zip(structure.kinds, graph, strict=True)
        for parent in parents
    )
    if labels != structure.labels or not parents_allowed:
        raise ValueError("its nodes do not match its graph")
    return structure
