"""Measure one spine: from its mesh to rings, a Reeb graph and a row of features."""

import math
import os
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayesdial.errors import DataError, warn
from bayesdial.morphology.files import read_mesh
from bayesdial.morphology.measuring.angles import orientations, own_axes, to_angles
from bayesdial.morphology.measuring.base import BaseRule, as_point, find_hub
from bayesdial.morphology.measuring.columns import BRANCH_RESOLUTIONS, SEGMENTS
from bayesdial.morphology.measuring.head_and_neck import N_RINGS, head_and_neck
from bayesdial.morphology.surface.cleaning import clean
from bayesdial.morphology.surface.geodesic import geodesic_distances
from bayesdial.morphology.surface.levels import in_band_widths, slice_faces
from bayesdial.morphology.surface.mesh import TIE, Edges, Mesh, first_largest
from bayesdial.morphology.surface.reeb import ReebGraph, reeb_graphs
from bayesdial.morphology.surface.rings import Ring, curve_mean, fit_ring, level_curve
from bayesdial.runtime.threads import checkpoint

MOST_SEGMENTS = 64
GUESS_WARNING = (
    "the base was guessed, as nothing in the mesh marks it, and a guess is often wrong. "
    "Give a base point with --base, or base= in Python."
)


@dataclass(frozen=True, eq=False, repr=False)
class Spine:
    """A measured spine. Positions are in the coordinates of the mesh as it was given, after any `z_scale`.

    Attributes:
        mesh: the cleaned, closed mesh.
        base: the point at the hub of the base.
        base_rule: how the base was found: "given", "opening", "marked", "fan" or "guessed".
        tip: the vertex farthest from the base along the surface.
        distances: each vertex's distance from the rim of the base, along the surface.
        rings: the rings at equal steps of that distance; the first is the rim.
        reeb_graphs: the Reeb graph at resolutions 0 to 4.
        axes: the rows x, y and z of the spine's own frame, in which its angles are measured.
        features: the spine's row of the feature table.
    """

    mesh: Mesh
    base: np.ndarray
    base_rule: BaseRule
    tip: np.ndarray
    distances: np.ndarray
    rings: tuple[Ring, ...]
    reeb_graphs: tuple[ReebGraph, ...]
    axes: np.ndarray
    features: dict[str, float]

    @property
    def angle_to_z(self) -> float:
        """The angle between the spine and the image's z axis: from 0, along it, to π/2."""
        x, y, z = self.axes[2]
        return math.atan2(math.hypot(x, y), abs(z))

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}={self.features[name]:.4g}" for name in ("length", "volume"))
        return f"Spine({len(self.mesh.faces)} faces, base_rule={self.base_rule!r}, {sizes})"


def measure_spine(
    mesh: Any,
    *,
    base: Any = None,
    segments: int = SEGMENTS,
    encoding: str | None = None,
    z_scale: float = 1.0,
) -> Spine:
    """Measure one spine, and keep every step of the way for inspection.

    Args:
        mesh: a mesh file, a pair (vertices, faces), or an object with those two attributes.
        base: a point (x, y, z) where the spine leaves the dendrite. By default the base is looked for.
        segments: how many rings to fit.
        encoding: that of a text file, such as "cp1250", where the guess would be wrong.
        z_scale: multiplies every z coordinate before measuring. Give 0.5 if the microscope doubles z.
    """
    check_settings(segments, z_scale)
    name = os.fspath(mesh) if isinstance(mesh, str | os.PathLike) else "The spine"
    spine, warnings = measure_quietly(mesh, name, base, segments, encoding, z_scale)
    if spine.base_rule == "guessed":
        warnings.append(GUESS_WARNING)
    for warning in warnings:
        warn(f"{name}: {warning}")
    return spine


def check_settings(segments: int, z_scale: float) -> None:
    if not isinstance(z_scale, Real) or not 0.001 <= float(z_scale) <= 1000:
        raise DataError(f"z_scale is {z_scale!r}. Give a number from 0.001 to 1000, such as 0.5 to halve z.")
    if not isinstance(segments, Integral) or not 2 <= segments <= MOST_SEGMENTS:
        raise DataError(f"segments is {segments!r}. Give a whole number from 2 to {MOST_SEGMENTS}.")


def measure_quietly(
    source: Any, name: str, base: Any, segments: int, encoding: str | None, z_scale: float
) -> tuple[Spine, list[str]]:
    """Return a spine and its warnings, which are not issued. An error starts with `name`."""
    mesh = read_mesh(source, encoding=encoding) if isinstance(source, str | os.PathLike) else source
    try:
        cleaned = clean(*vertices_and_faces(mesh))
        hub, rule, warnings = find_hub(cleaned, None if base is None else as_point(base))
        checkpoint()
        scaled = Mesh(cleaned.mesh.vertices * [1, 1, z_scale], cleaned.mesh.faces)
        return _measure(scaled, hub, rule, segments), cleaned.warnings + warnings
    except DataError as error:
        raise DataError(f"{name}: {error}") from None


def vertices_and_faces(mesh: Any) -> tuple[Any, Any]:
    if hasattr(mesh, "vertices") and hasattr(mesh, "faces"):
        return mesh.vertices, mesh.faces
    if isinstance(mesh, tuple | list) and len(mesh) == 2:
        return mesh[0], mesh[1]
    raise DataError(f"a {type(mesh).__name__} is not a mesh. Give a file or a pair (vertices, faces).")


def _measure(mesh: Mesh, hub: int, rule: BaseRule, segments: int) -> Spine:
    vertices, faces = mesh
    # The cap is the faces at the hub. The rim is their outer sides, and the wall is all other faces.
    cap, corner = np.nonzero(faces == hub)
    rim = np.column_stack([faces[cap, (corner + 2) % 3], faces[cap, (corner + 1) % 3]])
    wall = Mesh(vertices, np.delete(faces, cap, axis=0))
    distances = np.zeros(len(vertices))
    if len(wall.faces):
        edges = Edges.of(wall.faces)
        distances = geodesic_distances(wall, edges, rim)
        distances[hub] = 0
    length = float(distances.max())
    if length <= TIE * np.ptp(vertices, axis=0).max():
        raise DataError("there is nothing beyond the base: every vertex is on its rim. Use a finer mesh.")
    checkpoint()

    tip = vertices[first_largest(distances)]

    def cut_into(count: int) -> tuple[np.ndarray, tuple[Ring, ...]]:
        """The vertices' heights (n,) on a scale of so many rings, and those rings."""
        heights = in_band_widths(distances, count)
        curves = [level_curve(wall, edges, heights, level) for level in range(1, count)]
        return heights, _rings([vertices[rim], *curves], tip, length)

    heights, rings = cut_into(segments)
    axes = own_axes(rings, tip, length)
    slices = slice_faces(wall, heights, segments)
    graphs = reeb_graphs(wall, edges, distances)

    features = _ring_features(rings, tip, axes, np.bincount(slices.band, slices.area))
    features |= {"length": length, "volume": mesh.volume}
    features |= {f"branches_{r}": graphs[r].branches for r in BRANCH_RESOLUTIONS}
    features["cycles"] = graphs[-1].cycles
    usual_heights, usual_rings = (heights, rings) if segments == N_RINGS else cut_into(N_RINGS)
    features |= head_and_neck(usual_rings, wall, edges, usual_heights, mesh.volume)
    return Spine(mesh, vertices[hub], rule, tip, distances, rings, graphs, axes, features)


def _rings(curves: list[np.ndarray], tip: np.ndarray, length: float) -> tuple[Ring, ...]:
    """Fit a ring to each curve (segments, 2, 3). The first curve is the rim, and `tip` is (3,)."""

    def direction_from(centre: np.ndarray) -> np.ndarray:
        direction: np.ndarray = (tip - centre) / max(float(np.linalg.norm(tip - centre)), TIE * length)
        return direction

    rim = fit_ring(curves[0], length, direction_from(curve_mean(curves[0])))
    if np.linalg.norm(tip - rim.centre) <= TIE * length:
        raise DataError(
            "the tip lies at the centre of the base, so the shape is flat or has no direction. "
            "Check the mesh, or give another base point."
        )
    return rim, *(fit_ring(curve, length, direction_from(rim.centre)) for curve in curves[1:])


def _ring_features(
    rings: tuple[Ring, ...], tip: np.ndarray, axes: np.ndarray, areas: np.ndarray
) -> dict[str, float]:
    """Return the rings' columns. `tip` is (3,), `axes` (3, 3), and `areas` (rings,) is each band's."""
    steps = np.diff([*(ring.centre for ring in rings), tip], axis=0) @ axes.T
    normals = np.array([ring.normal for ring in rings]) @ axes.T
    major_axes = np.array([np.zeros(3) if r.major_axis is None else r.major_axis for r in rings]) @ axes.T
    growth_polar, growth_azimuth = to_angles(steps)
    tilt_polar, tilt_azimuth = to_angles(normals)
    by_stem: dict[str, Any] = {
        "height": np.linalg.norm(steps, axis=1),
        "major": [ring.major for ring in rings],
        "minor": [ring.minor for ring in rings],
        "area": areas,
        "growth_polar": growth_polar,
        "growth_azimuth": growth_azimuth,
        "tilt_polar": tilt_polar,
        "tilt_azimuth": tilt_azimuth,
        "orientation": orientations(normals, major_axes),
    }
    return {f"{stem}_{k}": float(value) for stem, values in by_stem.items() for k, value in enumerate(values)}
