"""Shapes whose features are known, built without the package's own mesh code."""

import itertools
from collections import Counter

import numpy as np


def sweep(rings, base, tip):
    """Join rings of points, with fans at both ends. The base's centre is the last vertex."""
    count, points = len(rings), len(rings[0])
    top, bottom = count * points, count * points + 1
    faces = []
    for j in range(points):
        k = (j + 1) % points
        for i in range(0, top - points, points):
            faces += [(i + j, i + k, i + points + k), (i + j, i + points + k, i + points + j)]
        faces += [(top - points + j, top - points + k, top), (k, j, bottom)]
    return np.vstack([*rings, tip, base]), np.array(faces)


def circle(points=64):
    turn = 2 * np.pi * np.arange(points) / points
    return np.column_stack([np.cos(turn), np.sin(turn), np.zeros(points)])


def cylinder(major=1.0, minor=1.0, height=10.0, rings=41, points=64):
    outlines = [circle(points) * [major, minor, 0] + [0, 0, z] for z in np.linspace(0, height, rings)]
    return sweep(outlines, [0, 0, 0], [0, 0, height])


def cone():
    outlines = [circle() * 3 * (1 - share) + [0, 0, 4 * share] for share in np.arange(40) / 40]
    return sweep(outlines, [0, 0, 0], [0, 0, 4])


def quarter_torus():
    x, y, _ = 0.5 * circle().T
    bends = np.linspace(0, np.pi / 2, 41)
    outlines = [np.column_stack([5 - (5 - x) * np.cos(a), y, (5 - x) * np.sin(a)]) for a in bends]
    return sweep(outlines, [0, 0, 0], [5, 0, 5])


def without_base(mesh):
    vertices, faces = mesh
    return vertices, faces[(faces != len(vertices) - 1).all(axis=1)]


def cubes(cells):
    """The surface of unit cubes as separate triangles, wound either way, open under the first cube."""
    corners = []
    for cell, axis, side in itertools.product(cells, range(3), (0, 1)):
        normal, u, v = np.roll(np.eye(3), -axis, axis=0)
        if tuple(cell + (2 * side - 1) * normal) not in cells and (cell, axis, side) != (cells[0], 2, 0):
            origin = cell + side * normal
            corners += [origin, origin + u, origin + u + v, origin, origin + u + v, origin + v]
    return np.array(corners), np.arange(len(corners)).reshape(-1, 3)


def y_shape(closed_at_top=False):
    cells = [(0, 0, z) for z in range(6)] + [(x, 0, 6) for x in range(-2, 3)]
    cells += [(-2, 0, z) for z in range(7, 12)] + [(2, 0, z) for z in range(7, 14)]
    if closed_at_top:
        cells += [(-2, 0, 12), (-2, 0, 13), (-1, 0, 13), (0, 0, 13), (1, 0, 13)]
    return cubes(cells)


def lumpy(seed=0, rings=9, points=12):
    """A small closed shape without any symmetry, whose base is marked by nothing."""
    vertices, faces = cylinder(0.5, 0.3, 3, rings, points)
    vertices[:, 0] += 0.1 * vertices[:, 2] ** 2
    return vertices + np.random.default_rng(seed).normal(0, 0.04, vertices.shape), faces


def is_watertight(faces):
    """Every edge is crossed exactly once in each direction."""
    sides = Counter((face[i - 1], face[i]) for face in np.asarray(faces).tolist() for i in range(3))
    return all(count == 1 and sides.get((b, a)) == 1 for (a, b), count in sides.items())


def column(features, stem):
    return np.array([value for name, value in features.items() if name.rpartition("_")[0] == stem])
