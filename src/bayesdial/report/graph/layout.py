"""Where a graph's nodes and arcs go, so that no name is covered and no arc passes behind a node.

A few nodes with no labels form a ring. Otherwise labels and features each form a column, which gives
every subgraph its own place: arcs between labels on the left, bridge arcs in the middle, and arcs between
features on the right. Units are pixels, and y points down.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bayesdial.report.graph.diagram import Arc, Diagram
from bayesdial.report.style import text

FONT = 12.0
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

    def holds(self, points: np.ndarray, margin: float) -> np.ndarray:
        return (np.abs(points - (self.x, self.y)) <= (self.width / 2 + margin, self.height / 2 + margin)).all(
            -1
        )


# Each arc's cubic Bézier curve: four points, from the parent's edge to the child's.
Routes = dict[Arc, np.ndarray]


def lay_out(diagram: Diagram) -> tuple[dict[str, Box], Routes]:
    widest = max(map(_box_width, diagram.kinds))
    if diagram.labels or len(diagram.kinds) > _MOST_IN_A_RING or widest > _WIDEST_IN_A_RING:
        return _columns(diagram)
    return _ring(diagram)


def along(curve: np.ndarray, shares: np.ndarray) -> np.ndarray:
    t = shares[:, None]
    return np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]) @ curve


def _box_width(name: str) -> float:
    return max(text.width(text.short(name), FONT) + 18, 46)


def _ordered(diagram: Diagram, columns: list[list[str]]) -> list[list[str]]:
    """Shorten the arcs: move each node towards its neighbours, and keep the best order seen."""
    names = [name for column in columns for name in column]
    index = {name: i for i, name in enumerate(names)}
    ends = np.array([(index[arc.parent], index[arc.child]) for arc in diagram.main_arcs], int).reshape(-1, 2)
    own, other = np.vstack([ends, ends[:, ::-1]]).T
    degrees = np.bincount(own, minlength=len(names))
    members = [np.array([index[name] for name in column], int) for column in columns]

    def ranked(wishes: np.ndarray) -> np.ndarray:
        places = np.empty(len(names))
        for nodes in members:
            order = np.argsort(np.where(degrees > 0, wishes, np.inf)[nodes], kind="stable")
            places[nodes[order]] = (np.arange(len(nodes)) + 0.5) / len(nodes)
        return places

    rng, seen = np.random.default_rng(0), []
    for wishes in (np.arange(len(names)), *rng.random((8, len(names)))):
        for _ in range(15):
            seen.append(ranked(wishes))
            wishes = (seen[-1] + np.bincount(own, seen[-1][other], len(names))) / (1 + degrees)
    best = min(seen, key=lambda places: np.abs(places[own] - places[other]).sum())
    return [sorted(column, key=lambda name: best[index[name]]) for column in columns]


def _ring(diagram: Diagram) -> tuple[dict[str, Box], Routes]:
    (names,) = _ordered(diagram, [list(diagram.kinds)])
    turns = 2 * np.pi * (np.arange(len(names)) + 0.5 * (len(names) in (2, 4))) / len(names)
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
    bend = 20 * mutual * np.array([b[1] - a[1], a[0] - b[0]]) / np.linalg.norm(b - a)
    points = along(np.array([a, (2 * a + b) / 3 + bend, (a + 2 * b) / 3 + bend, b]), shares)
    outside = points[~start.holds(points, 0) & ~end.holds(points, 1)]
    a, b = outside[[0, -1]] if len(outside) else (a, b)
    return np.array([a, (2 * a + b) / 3 + bend / 2, (a + 2 * b) / 3 + bend / 2, b])


def _is_clear(boxes: dict[str, Box], routes: Routes) -> bool:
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
    labels, others = _ordered(
        diagram, [diagram.labels, [n for n, k in diagram.kinds.items() if k != "label"]]
    )
    rank = {name: place for column in (labels, others) for place, name in enumerate(column)}

    def sides(arc: Arc) -> tuple[int, int]:
        if arc.subgraph == "bridge":
            return _RIGHT, _LEFT
        # With the left side free, arcs run down on the right and up on the left, so a cycle is a loop.
        left = arc.subgraph == "class" or (not labels and rank[arc.child] < rank[arc.parent])
        return (_LEFT, _LEFT) if left else (_RIGHT, _RIGHT)

    attached = defaultdict[tuple[str, int], list[tuple[Arc, str]]](list)
    for arc in diagram.arcs:
        attached[arc.parent, sides(arc)[0]].append((arc, arc.child))
        attached[arc.child, sides(arc)[1]].append((arc, arc.parent))
    tallest = np.clip(_COLUMN / max(len(labels), len(others)) - _GAP, _HEIGHT, _TALLEST)
    heights = {
        name: float(
            np.clip(_PORT * (1 + max(len(attached[name, s]) for s in (_LEFT, _RIGHT))), _HEIGHT, tallest)
        )
        for name in rank
    }
    tall = max(sum(heights[name] + _GAP for name in column) for column in (labels, others))
    boxes, left = {}, 0.0
    for column in filter(None, (labels, others)):
        wide, spare = max(map(_box_width, column)), tall - sum(heights[name] for name in column)
        top = spare / len(column) / 2
        for name in column:
            boxes[name] = Box(left + wide / 2, top + heights[name] / 2, wide, heights[name])
            top += heights[name] + spare / len(column)
        left += wide + float(np.clip(tall / 4.5, 110, 170))

    ports = {}
    for (name, side), own in attached.items():
        box = boxes[name]
        for place, (arc, _) in enumerate(sorted(own, key=lambda end: _port_order(name, end, rank)), 1):
            y = box.y + box.height * (place / (len(own) + 1) - 0.5)
            ports[arc, name] = np.array([box.x + side * box.width / 2, y])

    spans = {arc: abs(ports[arc, arc.parent][1] - ports[arc, arc.child][1]) for arc in diagram.arcs}
    longest = max([tall / 3, *(span for arc, span in spans.items() if arc.subgraph in ("feature", "column"))])
    routes = {}
    for arc in diagram.arcs:
        start, end = ports[arc, arc.parent], ports[arc, arc.child]
        if arc.subgraph == "bridge":
            reach = (end[0] - start[0]) / 2
        elif arc.subgraph == "class":
            reach = 20 + 60 * (spans[arc] / tall) ** 0.75
        else:
            reach = 22 + min(longest / 1.6, 160 if labels else 230) * (spans[arc] / longest) ** 0.65
        out, back = sides(arc)
        routes[arc] = np.array(
            [start, start + np.array([out * reach, 0]), end + np.array([back * reach, 0]), end]
        )
    return boxes, routes


def _port_order(name: str, end: tuple[Arc, str], rank: dict[str, int]) -> tuple[int, ...]:
    """From the top of a box's side, so that the arcs that share it nest and do not cross."""
    arc, other = end
    if arc.subgraph == "bridge":
        return (rank[other],)
    return rank[other] > rank[name], -rank[other], arc.parent == name
