import re
from pathlib import Path

import bayesdial.directional

PACKAGE = Path(bayesdial.directional.__file__).parent


def imported(path, pattern):
    return set(re.findall(rf"from bayesdial\.directional\.{pattern}", path.read_text(encoding="utf-8")))


def test_the_kinds_are_reached_only_through_the_registry():
    for path in PACKAGE.glob("*/*.py"):
        if path.parent.name != "nodes":
            assert not imported(path, r"nodes.*\b(gaussian|von_mises|projected_normal)\b"), path
