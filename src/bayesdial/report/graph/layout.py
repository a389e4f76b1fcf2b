"""Where a graph's nodes and arcs go, so that no name is covered and no arc passes behind a node.

A few nodes with no labels form a ring. Otherwise labels and features each form a column, which gives
every subgraph its own place: arcs between labels on the left, bridge arcs and evidence in the middle, and
arcs between features on the right. Units are pixels, and y points down.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bayesdial.report.graph.diagram import Arc, Diagram
from bayesdial.report.style import text

FONT = 12.0
# A port is the place on a box's side where one arc ends.
_HEIGHT, _GAP, _PORT = 22.0, 7.0, 7.0
# Boxes grow to keep their arrowheads apart, but only while a column stays about this tall.
_COLUMN, _TALLEST = 760.0, 56.0
_MOST_IN_A_RING, _WIDEST_IN_A_RING = 8, 150.0
_LEFT, _RIGHT = -1, 1


@dataclass(slots=True)
class Box:
    """A rectangle, by its centre."""

    x: float
    y: float
    width: float
    height: float

    @property
    def corners(self) -> list[tuple[float, float]]:
        """The top left and the bottom right."""
        across, down = self.width / 2, self.height / 2
        return [(self.x - across, self.y - down), (self.x + across, self.y + down)]

    def holds(self, points: np.ndarray, margin: float) -> np.ndarray:
        """For each of `points` [..., 2], whether it lies in the box or within `margin` of it."""
        reach = (self.width / 2 + margin, self.height / 2 + margin)
        return np.asarray((np.abs(points - (self.x, self.y)) <= reach).all(axis=-1))


# Each arc's cubic Bézier curve: four points, from the parent's edge to the child's.
Routes = dict[Arc, np.ndarray]
# For each arc, the sides of the parent's box and of the child's that it joins.
_Sides = dict[Arc, tuple[int, int]]
# For each side of each node, the arcs that end there, each with the node at its other end.
_Attached = dict[tuple[str, int], list[tuple[Arc, str]]]


def lay_out(diagram: Diagram) -> tuple[dict[str, Box], Routes]:
    widest = max(map(_box_width, diagram.kinds))
    if diagram.labels or len(diagram.kinds) > _MOST_IN_A_RING or widest > _WIDEST_IN_A_RING:
        boxes, routes = _columns(diagram)
        return boxes, {arc: routes[arc] for arc in diagram.arcs}
    return _ring(diagram)


def link_routes(diagram: Diagram) -> Routes:
    """The curves of the links of evidence, for which `lay_out` has left room."""
    routes = _columns(diagram)[1]
    return {link: routes[link] for link in diagram.links}


def along(curve: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The points [n, 2] at `shares` [n] of the way along a cubic Bézier `curve` [4, 2]."""
    t = shares[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.asarray(weights @ curve)


def _box_width(name: str) -> float:
    return max(text.width(text.short(name), FONT) + 18, 46)


def _ordered(diagram: Diagram, columns: list[list[str]]) -> list[list[str]]:
    """Order each column so that arcs are short.

    Each node moves again and again towards its neighbours, from several starts. The best order seen wins.
    """
    names = [name for column in columns for name in column]
    index = {name: i for i, name in enumerate(names)}
    ends = np.array(
        [(index[arc.parent], index[arc.child]) for arc in diagram.main_arcs + diagram.links], int
    ).reshape(-1, 2)
    own, other = np.vstack([ends, ends[:, ::-1]]).T  # every arc, once from each end
    degrees = np.bincount(own, minlength=len(names))
    members = [np.array([index[name] for name in column], int) for column in columns]

    def ranked(targets: np.ndarray) -> np.ndarray:
        """Even places [node] from 0 to 1, in the order of `targets` [node]. Nodes with no arcs go last."""
        places = np.empty(len(names))
        for nodes in members:
            order = np.argsort(np.where(degrees > 0, targets, np.inf)[nodes], kind="stable")
            places[nodes[order]] = (np.arange(len(nodes)) + 0.5) / len(nodes)
        return places

    rng, seen = np.random.default_rng(0), []
    for targets in (np.arange(len(names)), *rng.random((8, len(names)))):
        for _ in range(15):
            places = ranked(targets)
            seen.append(places)
            neighbours_sum = np.bincount(own, places[other], len(names))
            targets = (places + neighbours_sum) / (1 + degrees)
    best = min(seen, key=lambda places: np.abs(places[own] - places[other]).sum())
    return [sorted(column, key=lambda name: best[index[name]]) for column in columns]


def _ring(diagram: Diagram) -> tuple[dict[str, Box], Routes]:
    (names,) = _ordered(diagram, [list(diagram.kinds)])
    # Half a step puts two nodes side by side, and four in a square.
    offset = 0.5 if len(names) in (2, 4) else 0.0
    turns = 2 * np.pi * (np.arange(len(names)) + offset) / len(names)
    widest, pairs = max(map(_box_width, names)), {(arc.parent, arc.child) for arc in diagram.arcs}
    radius = 20.0 + 14 * len(names)
    while True:
        boxes = {
            name: Box(
                (radius + widest / 3) * np.sin(turn), -radius * np.cos(turn), _box_width(name), _HEIGHT + 6
            )
            for name, turn in zip(names, turns, strict=True)
        }
        routes = {
            arc: _chord(boxes[arc.parent], boxes[arc.child], (arc.child, arc.parent) in pairs)
            for arc in diagram.arcs
        }
        if _is_clear(boxes, routes):
            return boxes, routes
        radius *= 1.1


def _chord(start: Box, end: Box, mutual: bool) -> np.ndarray:
    """A straight line between two boxes' edges; each of two opposite arcs bends to its own side."""
    a, b, shares = np.array([start.x, start.y]), np.array([end.x, end.y]), np.linspace(0, 1, 400)
    sideways = np.array([b[1] - a[1], a[0] - b[0]])
    bend = (20 if mutual else 0) * sideways / np.linalg.norm(b - a)
    points = along(np.array([a, (2 * a + b) / 3 + bend, (a + 2 * b) / 3 + bend, b]), shares)
    outside = points[~start.holds(points, 0) & ~end.holds(points, 1)]
    a, b = outside[[0, -1]] if len(outside) else (a, b)
    return np.array([a, (2 * a + b) / 3 + bend / 2, (a + 2 * b) / 3 + bend / 2, b])


def _is_clear(boxes: dict[str, Box], routes: Routes) -> bool:
    """Are the boxes well apart, and does every arc keep away from all boxes but its own two?"""
    apart = all(
        a is b or abs(a.x - b.x) > (a.width + b.width) / 2 + 30 or abs(a.y - b.y) > a.height + 22
        for a in boxes.values()
        for b in boxes.values()
    )
    return apart and not any(
        box.holds(along(curve, np.linspace(0, 1, 60)), 6).any()
        for arc, curve in routes.items()
        for name, box in boxes.items()
        if name not in (arc.parent, arc.child)
    )


def _columns(diagram: Diagram) -> tuple[dict[str, Box], Routes]:
    others = [name for name, kind in diagram.kinds.items() if kind != "label"]
    labels, others = _ordered(diagram, [diagram.labels, others])
    rank = {name: place for column in (labels, others) for place, name in enumerate(column)}
    sides = {arc: _sides(arc, rank, bool(labels)) for arc in diagram.arcs + diagram.links}
    attached: _Attached = defaultdict(list)
    for arc, (parent_side, child_side) in sides.items():
        attached[arc.parent, parent_side].append((arc, arc.child))
        attached[arc.child, child_side].append((arc, arc.parent))
    boxes, tall = _stacked([column for column in (labels, others) if column], attached)
    return boxes, _curves(sides, _ports(boxes, attached, rank), tall, bool(labels))


def _sides(arc: Arc, rank: dict[str, int], has_labels: bool) -> tuple[int, int]:
    if arc.is_bridge or arc.is_evidence:
        return _RIGHT, _LEFT
    # With the left side free, arcs run down on the right and up on the left, so a cycle is a loop.
    runs_up = rank[arc.child] < rank[arc.parent]
    if arc.subgraph == "class" or (runs_up and not has_labels):
        return _LEFT, _LEFT
    return _RIGHT, _RIGHT


def _stacked(columns: list[list[str]], attached: _Attached) -> tuple[dict[str, Box], float]:
    """Stack the boxes in columns of one height, and return that height too."""
    tallest = np.clip(_COLUMN / max(map(len, columns)) - _GAP, _HEIGHT, _TALLEST)
    heights = {}
    for name in chain(*columns):
        n_ports = max(len(attached[name, _LEFT]), len(attached[name, _RIGHT]))
        heights[name] = float(np.clip(_PORT * (1 + n_ports), _HEIGHT, tallest))
    tall = max(sum(heights[name] + _GAP for name in column) for column in columns)
    boxes, left = {}, 0.0
    for column in columns:
        wide, spare = max(map(_box_width, column)), tall - sum(heights[name] for name in column)
        top = spare / len(column) / 2
        for name in column:
            boxes[name] = Box(left + wide / 2, top + heights[name] / 2, wide, heights[name])
            top += heights[name] + spare / len(column)
        left += wide + float(np.clip(tall / 4.5, 110, 170))
    return boxes, tall


def _ports(
    boxes: dict[str, Box], attached: _Attached, rank: dict[str, int]
) -> dict[tuple[Arc, str], np.ndarray]:
    """The point where each arc meets each of its two nodes. A side's ports are evenly spaced."""
    ports = {}
    for (name, side), own in attached.items():
        box = boxes[name]
        for place, (arc, _) in enumerate(sorted(own, key=lambda end: _port_order(name, end, rank)), 1):
            y = box.y + box.height * (place / (len(own) + 1) - 0.5)
            ports[arc, name] = np.array([box.x + side * box.width / 2, y])
    return ports


def _curves(sides: _Sides, ports: dict[tuple[Arc, str], np.ndarray], tall: float, has_labels: bool) -> Routes:
    """Join the ports. Within a column, a longer arc reaches further out, so that arcs nest."""
    spans = {arc: abs(ports[arc, arc.parent][1] - ports[arc, arc.child][1]) for arc in sides}
    longest = max([tall / 3, *(span for arc, span in spans.items() if arc.subgraph in ("feature", "column"))])
    routes = {}
    for arc, (out, back) in sides.items():
        start, end = ports[arc, arc.parent], ports[arc, arc.child]
        if arc.is_bridge or arc.is_evidence:
            reach = (end[0] - start[0]) / 2
        elif arc.subgraph == "class":
            reach = 20 + 60 * (spans[arc] / tall) ** 0.75
        else:
            reach = 22 + min(longest / 1.6, 160 if has_labels else 230) * (spans[arc] / longest) ** 0.65
        routes[arc] = np.array(
            [start, start + np.array([out * reach, 0]), end + np.array([back * reach, 0]), end]
        )
    return routes


def _port_order(name: str, end: tuple[Arc, str], rank: dict[str, int]) -> tuple[int, ...]:
    """From the top of a box's side, so that the arcs that share it nest and do not cross."""
    arc, other = end
    if arc.is_bridge or arc.is_evidence:
        return (rank[other],)
    return rank[other] > rank[name], -rank[other], arc.parent == name
