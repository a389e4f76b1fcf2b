"""Made-up spines of the three textbook kinds, for trying things without data."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from scipy.spatial.transform import Rotation

from bayesdial.errors import DataError
from bayesdial.morphology.surface.mesh import Mesh, tube
from bayesdial.runtime.seeds import generator_of

_RINGS, _RING_POINTS = 24, 16
_SIZE_SPREAD = 0.1  # the standard deviation of a size's logarithm
_BUMP_SPREAD = 0.04  # that of a bump's height, as a share of the radius


@dataclass(frozen=True)
class Proportions:
    """Typical sizes in micrometres: a neck that ends in an egg-shaped head."""

    length: float
    neck_radius: float
    head_radius: float
    head_length: float


KINDS = {
    "stubby": Proportions(length=0.65, neck_radius=0.3, head_radius=0.32, head_length=0.55),
    "thin": Proportions(length=1.8, neck_radius=0.08, head_radius=0.15, head_length=0.5),
    "mushroom": Proportions(length=1.4, neck_radius=0.11, head_radius=0.4, head_length=0.65),
}


def example_spines(count: int = 40, *, random_state: int | None = 0) -> dict[str, Mesh]:
    """Return `count` stubby, `count` thin and `count` mushroom spines, by names such as "thin_07".

    Sizes vary by about a tenth. Each spine is bent, flattened, bumpy and turned at random, and open at
    its base, as one cut from a dendrite is.
    """
    if not isinstance(count, Integral) or count < 1:
        raise DataError(f"count is {count!r}. Give how many spines of each kind to make, 1 or more.")
    generators = generator_of(random_state).spawn(len(KINDS))
    return {
        f"{name}_{number:0{len(str(count))}}": made_up_spine(kind, rng)
        for (name, kind), rng in zip(KINDS.items(), generators, strict=True)
        for number in range(1, count + 1)
    }


def made_up_spine(kind: Proportions, rng: np.random.Generator) -> Mesh:
    """Draw one spine: its outline, then its bumps, its flattening, its bend and its place in space."""
    length, neck_radius, head_radius, head_share = np.exp(rng.normal(0, _SIZE_SPREAD, 4)) * [
        kind.length,
        kind.neck_radius,
        kind.head_radius,
        kind.head_length / kind.length,
    ]
    # Rings crowd towards the tip, where the outline turns fastest.
    along = np.sin(np.linspace(0, np.pi / 2, _RINGS + 1))
    in_head = 1 - 2 * (1 - along) / head_share
    head = head_radius * np.sqrt(np.clip(1 - in_head**2, 0, None))
    neck = neck_radius * np.sqrt(1 - np.clip(in_head, 0, 1) ** 2)
    radii = np.maximum(head, neck)[:, None]

    around = np.linspace(0, 2 * np.pi, _RING_POINTS, endpoint=False)
    for lobes in (0, 1, 2, 3):
        for waves in (1, 2, 3):
            phase, drift = rng.uniform(0, 2 * np.pi, 2)
            bump = np.cos(lobes * around + phase) * np.cos(np.pi * waves * along + drift)[:, None]
            radii = radii * (1 + rng.normal(0, _BUMP_SPREAD) * bump)
    flattening, turn = rng.uniform(1.05, 1.2), rng.uniform(0, np.pi)
    section = np.array([np.cos(around) * flattening, np.sin(around) / flattening, 0 * around]).T
    section = Rotation.from_rotvec([0, 0, turn]).apply(section)

    # A thick spine cannot bend far without folding into itself.
    bend = np.clip(rng.normal(0, 0.04 * length / neck_radius), -1, 1)
    leans = Rotation.from_rotvec(np.outer(along, [0, bend, 0])).as_matrix()
    centres = np.cumsum(leans[:, :, 2] * length * np.diff(along, prepend=0)[:, None], axis=0)
    points = centres[:, None] + radii[:, :, None] * (section @ leans.transpose(0, 2, 1))
    vertices, faces = tube(points[:-1], None, centres[-1])
    return Mesh(Rotation.from_quat(rng.normal(size=4)).apply(vertices) + rng.uniform(0, 20, 3), faces)
