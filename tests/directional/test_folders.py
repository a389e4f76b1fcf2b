import re
from pathlib import Path

import bayesdial.directional

FOLDERS = ["nodes", "model", "data", "results", "learning", "estimators"]
PACKAGE = Path(bayesdial.directional.__file__).parent


def imported(path, pattern):
    return set(re.findall(rf"from bayesdial\.directional\.{pattern}", path.read_text(encoding="utf-8")))


def test_a_folder_imports_only_from_those_before_it():
    for path in set(PACKAGE.glob("*/*.py")) - {PACKAGE / "model" / "fitted.py"}:
        assert imported(path, r"(\w+)") <= set(FOLDERS[: FOLDERS.index(path.parent.name) + 1]), path


def test_the_kinds_are_reached_only_through_the_registry():
    for path in PACKAGE.glob("*/*.py"):
        if path.parent.name != "nodes":
            assert not imported(path, r"nodes.*\b(gaussian|von_mises|projected_normal)\b"), path
