"""Pictures of spines. They are flat views from the side, so that lengths compare and any axes will do."""

import math
from itertools import chain
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayesdial.directional.data.inputs import as_table
from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.errors import DataError
from bayesdial.morphology.clusters import sampled_spines, typical_spines
from bayesdial.morphology.measuring.spine import Spine, measure_spine
from bayesdial.morphology.rebuild import count_rings, spine_mesh
from bayesdial.morphology.study import nearest_spines
from bayesdial.morphology.surface.mesh import Mesh
from bayesdial.morphology.surface.reeb import ReebGraph
from bayesdial.report.style import canvas, palette
from bayesdial.report.style.text import counted, short

# From a spine's own frame to (right, up, towards the viewer), looking slightly down so that rings open up.
_TILT = math.radians(12)
_VIEW = np.array([[1, 0, 0], [0, math.sin(_TILT), math.cos(_TILT)], [0, -math.cos(_TILT), math.sin(_TILT)]])
_LIGHT = np.array([-0.4, 0.45, 0.8]) / np.linalg.norm([-0.4, 0.45, 0.8])
_MOST_VECTOR_FACES = 3000
_CLUSTERS_IN_A_ROW = 5


def plot_spine(
    spine: Spine | Any, *, resolution: int = 4, title: str | None = None, ax: Axes | None = None
) -> Figure:
    """Draw a spine twice, base down: with its rings, and with its Reeb graph at a `resolution` of 0 to 4.

    `spine` is what `measure_spine` returns or takes.
    """
    spine = spine if isinstance(spine, Spine) else measure_spine(spine)
    if resolution not in range(len(spine.reeb_graphs)):
        raise DataError(f"resolution is {resolution!r}. Give 0 to {len(spine.reeb_graphs) - 1}.")

    def seen(points: np.ndarray) -> np.ndarray:
        """Points [..., 3] as (right, up, towards the viewer), from the lowest ring's centre."""
        return np.asarray((points - spine.rings[0].centre) @ (_VIEW @ spine.axes).T)

    vertices = seen(spine.mesh.vertices)
    width, height = np.ptp(vertices, axis=0)[:2]
    shift = np.array([width + 0.15 * max(width, height), 0, 0])
    ax = canvas.axes(ax, (6, 5))
    _draw_surface(ax, Mesh(vertices, spine.mesh.faces), "#DDDDDD")
    _draw_surface(ax, Mesh(vertices + shift, spine.mesh.faces), "#F2F2F2")

    curves = seen(np.vstack([ring.curve for ring in spine.rings]))
    near, curves = _in_sight(curves.mean(axis=1), Mesh(vertices, spine.mesh.faces)), curves[:, :, :2]
    ax.add_collection(LineCollection(list(curves[~near]), colors=palette.BLUE, linewidths=0.7, alpha=0.35))
    ax.add_collection(LineCollection(list(curves[near]), colors=palette.BLUE, linewidths=1.5))
    centres = seen(np.array([*(ring.centre for ring in spine.rings), spine.tip]))
    handles = [
        Line2D([], [], color=palette.BLUE, label="rings"),
        *ax.plot(*centres.T[:2], ".-", color=palette.BLACK, linewidth=1, label="centres"),
        *ax.plot(*seen(spine.base)[:2], "^", color=palette.GREEN, ms=8, label=f"base ({spine.base_rule})"),
    ]
    graph = spine.reeb_graphs[int(resolution)]
    handles.append(_draw_graph(ax, graph, (seen(graph.centres) + shift)[:, :2]))

    _finish(ax, title)
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
        fontsize="small",
    )
    return cast(Figure, ax.figure)


def plot_typical_spines(
    mixture: DirectionalMixture,
    *,
    samples: int = 0,
    random_state: int | None = 0,
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw each cluster's typical spine, all to one scale, and in a paler colour `samples` drawn from it."""
    typical = typical_spines(mixture)
    drawn = sampled_spines(mixture, samples, random_state=random_state)
    clusters = [
        [Mesh(mesh.vertices @ _VIEW.T, mesh.faces) for mesh in (first, *others)]
        for first, others in zip(typical, drawn, strict=True)
    ]
    n_rows = len(clusters) if samples else math.ceil(len(clusters) / _CLUSTERS_IN_A_ROW)
    per_row = math.ceil(len(clusters) / n_rows)
    rows = [clusters[start : start + per_row] for start in range(0, len(clusters), per_row)]
    extents = [np.ptp(np.vstack([_corners(mesh) for mesh in chain(*row)]), axis=0) for row in rows]
    widest = max(np.ptp(mesh.vertices[:, 0]) for mesh in chain(*clusters))
    tallest = max(extent[1] for extent in extents)
    cell, label_room = max(1.15 * widest, 0.6 * tallest), 0.3 * max(tallest, widest)

    size = np.array([cell * per_row * (1 + samples), sum(e[1] + label_room for e in extents)])
    inches = size * min(1.5 / cell, 2.4 / tallest)
    ax = canvas.axes(ax, (max(inches[0], 3), inches[1] + 0.7))
    floor = 0.0
    for number, (row, extent) in enumerate(zip(rows, extents, strict=True)):
        floor -= extent[1] + label_room
        lowest = min(mesh.vertices[:, 1].min() for cluster in row for mesh in cluster)
        for cluster, meshes in enumerate(row, number * per_row):
            colour, left = np.array(to_rgb(palette.category_colour(cluster))), cell * (cluster % per_row)
            for place, mesh in enumerate(meshes):
                shift = [left + cell * place - _corners(mesh)[:, 0].mean(), floor - lowest, 0]
                _draw_surface(
                    ax, Mesh(mesh.vertices + shift, mesh.faces), (colour + 1) / 2 if place else colour
                )
            _caption(ax, f"cluster {cluster}: {mixture.weights_[cluster]:.0%}", left, floor)
            if samples:
                _caption(ax, "sampled from it", cell * (samples + 1) / 2, floor)
    ax.update_datalim([(-cell / 2, floor - 0.7 * label_room), (size[0] - cell / 2, floor)])
    _finish(ax, title)
    return cast(Figure, ax.figure)


def plot_nearest_spines(
    mixture: DirectionalMixture, features: Any, *, count: int = 3, ax: Axes | None = None
) -> Figure:
    """Draw the `count` real spines nearest to each cluster's centre, rebuilt from their `features`."""
    count_rings(list(mixture.parents_))
    table = as_table(features)
    nearest = nearest_spines(mixture, table, count)
    if nearest.is_empty():
        raise DataError(f"{table.source} has no row with all the columns that define the clusters.")
    built = (spine_mesh(table.frame.row(row, named=True)) for row in nearest["row"])
    meshes = [Mesh(mesh.vertices @ _VIEW.T, mesh.faces) for mesh in built]
    width, height, _ = np.max([np.ptp(mesh.vertices, axis=0) for mesh in meshes], axis=0)
    cell = np.array([max(1.15 * width, height), 1.3 * height, 0])
    lines = np.unique(nearest["cluster"], return_inverse=True)[1]
    ax = canvas.axes(ax, (1.9 * count, 0.5 + 1.9 * (lines.max() + 1) * cell[1] / cell[0]))
    for number, (mesh, (cluster, row, file, _)) in enumerate(zip(meshes, nearest.rows(), strict=True)):
        foot = cell * [number - np.searchsorted(lines, lines[number]), -lines[number], 0]
        shift = foot - [_corners(mesh)[:, 0].mean(), mesh.vertices[:, 1].min(), 0]
        _draw_surface(ax, Mesh(mesh.vertices + shift, mesh.faces), palette.category_colour(cluster))
        _caption(ax, f"{cluster}: {short(file or f'row {row + 1}')}", foot[0], foot[1])
        ax.update_datalim([foot[:2] + cell[:2] * [side, -0.15] for side in (-0.5, 0.5)])
    _finish(ax, None)
    return cast(Figure, ax.figure)


def _corners(mesh: Mesh) -> np.ndarray:
    """[2, 3]: the lowest and the highest corner of the box around a mesh."""
    return np.array([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)])


def _draw_surface(ax: Axes, mesh: Mesh, colour: Any) -> None:
    """Paint lit faces from the back to the front."""
    corners = mesh.vertices[mesh.faces]
    corners = corners[np.argsort(corners[:, :, 2].sum(axis=1))]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    front = normals[:, 2] > 0
    light = normals[front] @ _LIGHT / np.linalg.norm(normals[front], axis=1)
    shades = (0.55 + 0.45 * np.clip(light, 0, 1))[:, None] * to_rgb(colour)
    # Edges in the face's colour hide the seams that smoothing leaves between triangles.
    faces = PolyCollection(list(corners[front, :, :2]), facecolors=shades, edgecolors="face", linewidths=0.5)
    faces.set_rasterized(len(mesh.faces) > _MOST_VECTOR_FACES)
    ax.add_collection(faces)


def _in_sight(points: np.ndarray, mesh: Mesh) -> np.ndarray:
    """Tell for each of `points` [n, 3] whether no face lies between it and the viewer."""
    corners = mesh.vertices[mesh.faces]
    (left, bottom, _), (right, top, _) = corners.min(axis=1).T.copy(), corners.max(axis=1).T.copy()
    slack = 1e-3 * np.ptp(mesh.vertices, axis=0).max()
    visible = np.empty(len(points), dtype=bool)
    for number, (x, y, z) in enumerate(points):
        around = corners[(left <= x) & (x <= right) & (bottom <= y) & (y <= top)] - [x, y, z + slack]
        # Barycentric weights of the point in each face as seen, all positive if a front face covers it.
        weights = np.cross(around[:, :, 0], around[:, :, 1])
        visible[number] = not np.any((weights >= 0).all(axis=1) & (np.sum(weights * around[:, :, 2], 1) > 0))
    return visible


def _draw_graph(ax: Axes, graph: ReebGraph, places: np.ndarray) -> Line2D:
    """Draw the nodes at `places` [node, 2], sized by their area, and return the legend's entry."""
    ax.add_collection(LineCollection(list(places[graph.arcs]), colors=palette.VERMILION, linewidths=1.3))
    sizes = 6 + 50 * graph.areas / graph.areas.max()
    x, y = places.T
    ax.scatter(x, y, s=sizes, color=palette.VERMILION, edgecolors="white", linewidths=0.5, zorder=3)
    label = f"Reeb graph, {counted(2**graph.resolution, 'band')}"
    return Line2D([], [], color=palette.VERMILION, marker="o", markersize=4, label=label)


def _caption(ax: Axes, text: str, x: float, y: float) -> None:
    ax.annotate(
        text,
        (x, y),
        (0, -4),
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize="small",
        parse_math=False,
    )


def _finish(ax: Axes, title: str | None) -> None:
    """Replace the axes by a scale bar of a round length."""
    bounds = ax.dataLim
    longest = bounds.width / 3
    power = 10.0 ** math.floor(math.log10(longest))
    length = max(step for step in (1, 2, 5) if step * power <= longest * 1.001) * power
    level = bounds.y0 - 0.03 * bounds.height
    ax.plot([bounds.x1 - length, bounds.x1], [level, level], color=palette.BLACK, solid_capstyle="butt")
    units = "mesh unit" if length == 1 else "mesh units"
    _caption(ax, f"{length:g} {units}", bounds.x1 - length / 2, level)
    ax.update_datalim([(bounds.x1, level - 0.03 * bounds.height)])
    ax.set_aspect("equal")
    ax.margins(0.03)
    ax.autoscale_view()
    ax.set_axis_off()
    if title is not None:
        ax.set_title(title, parse_math=False, usetex=False)
