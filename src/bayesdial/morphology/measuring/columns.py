"""The columns of a spine table: their names, their kinds and their use in clustering."""

import math
import re
from collections.abc import Iterable
from typing import Any, Literal

from bayesdial.errors import DataError

FeatureKind = Literal["linear", "circular", "axial", "count"]

SEGMENTS = 8
BRANCH_RESOLUTIONS = (2, 3, 4)
# A ring's column is a stem and the ring's number, as in height_0.
SIZE_STEMS = ("height", "major", "minor")
ANGLE_STEMS = ("growth_polar", "growth_azimuth", "tilt_polar", "tilt_azimuth", "orientation")
HEAD_AND_NECK = ("head_width", "neck_width", "neck_length", "head_volume")
# It says how a spine lay under the microscope, so it is no feature of its shape.
ANGLE_TO_Z = "angle_to_z"

_KINDS: dict[FeatureKind, str] = {
    "linear": r"(height|major|minor|area|growth_polar|tilt_polar)_\d+|length|volume"
    r"|head_width|neck_width|neck_length|head_volume"
    r"|(h|cos_phi|B_r|B_R|inst_Theta|V)_\d+|ratio_\d+_\d+|V",
    "circular": r"(growth_azimuth|tilt_azimuth)_\d+|(theta|inst_Phi)_\d+",
    "axial": r"orientation_\d+",
    "count": r"branches_\d+|cycles",
}
# Names such as "length" or "theta_1" occur in any table, so one of these must be there too.
_TELLTALE = re.compile(r"(height|major|minor|growth_polar|growth_azimuth|B_r|B_R)_\d+")
_ZERO_ANGLE = 1e-5  # above the round-off of a mesh in single precision
_UNITS: dict[FeatureKind, str | float] = {"circular": "radians", "axial": math.pi}


def feature_kinds(column_names: Iterable[str] | Any) -> dict[str, FeatureKind]:
    """Return "linear", "circular", "axial" or "count" for each shape feature among the names.

    Takes names, a frame or a row as a dict. It knows the columns of `spine_features` and those of the
    3DSpineS tables; others, such as `file`, are left out. Angles are radians; an axial one has period π.
    """
    # An Arrow table has its names in `column_names`, and other frames in `columns`.
    names = getattr(column_names, "column_names", getattr(column_names, "columns", column_names))
    return {
        name: kind for name in names for kind, pattern in _KINDS.items() if re.fullmatch(pattern, str(name))
    }


def spine_clustering_columns(column_names: Iterable[str] | Any) -> tuple[list[str], dict[str, str | float]]:
    """Return the columns to cluster, and their `angles` as `DirectionalMixture` takes them.

    Counts are left out: they are often constant within a cluster, where a Gaussian would collapse.
    So are the sizes of the head and the neck, which repeat those of the rings.
    Given a frame rather than names, angles that are 0 in every row go too, as in straight, round shapes.
    """
    kinds = feature_kinds(column_names)
    if not any(map(_TELLTALE.fullmatch, kinds)):
        raise DataError(
            "This is not a table of spine features: it has no column such as height_0 or B_r_1. "
            "Make one with `bayesdial morphology`, or name the columns and angles yourself."
        )
    if hasattr(column_names, "columns"):
        kinds = {name: kind for name, kind in kinds.items() if not _is_zero_angle(column_names, name)}
    columns = [name for name, kind in kinds.items() if kind != "count" and name not in HEAD_AND_NECK]
    return columns, {name: _UNITS[kind] for name, kind in kinds.items() if kind in _UNITS}


def _is_zero_angle(frame: Any, name: str) -> bool:
    import numpy as np  # the command line's help imports this module

    if name.rpartition("_")[0] not in ANGLE_STEMS:
        return False
    values = np.asarray(frame[name])
    return values.dtype.kind in "iuf" and bool((np.abs(values) < _ZERO_ANGLE).all())
