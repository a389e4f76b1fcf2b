"""Imports point one way. The layers are drawn in docs/architecture.md."""

import ast
import re
import sys
import tomllib
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "bayesdial"

# A part imports only from the layers below its own, so neighbours never import each other.
LAYERS = [
    {"__main__"},
    {"cli"},
    {"report"},
    {"evaluation", "morphology"},
    {"datasets", "loading"},
    {"sequences", "directional"},
    {"chains", "em", "graphs", "tables", "storage"},
    {"notebook"},
    {"output", "runtime"},
    {"errors"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
NOTEBOOK_DISPLAY = ("notebook", "report")
DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    "lazy_loader": "lazy-loader",
    "charset_normalizer": "charset-normalizer",
}


def imports_of(source, eager_only=False):
    """Every dotted name that is imported or, if `eager_only`, those that load with the module."""
    pending = [ast.parse(source)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "Write imports in full: relative ones escape these checks."
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif not (eager_only and is_deferred(node)):
            pending += ast.iter_child_nodes(node)


def is_deferred(node):
    return isinstance(node, ast.FunctionDef) or (
        isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    )


def wrong_way(module, source):
    """The imports of a module that point up or sideways. A public name has no layer, so it counts too."""
    own, eager = module.split(".")[1], set(imports_of(source, eager_only=True))
    found = []
    for name in imports_of(source):
        package, part, *_ = [*name.split("."), None]
        if package != "bayesdial" or part in (own, "__version__"):
            continue
        if (own, part) == NOTEBOOK_DISPLAY and name not in eager:
            continue
        if DEPTH.get(part, -1) <= DEPTH[own]:
            found.append(f"{module} imports {name}")
    return found


@pytest.fixture(scope="module")
def sources():
    return {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path.read_text(encoding="utf-8")
        for path in PACKAGE.rglob("*.py")
        if path != PACKAGE / "__init__.py"
    }


def test_every_part_has_a_layer(sources):
    assert {module.split(".")[1] for module in sources} == set(DEPTH)


def test_imports_point_down(sources):
    assert [line for module, source in sources.items() for line in wrong_way(module, source)] == []


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("bayesdial.tables.read", "import bayesdial.cli.app"),
        ("bayesdial.sequences.model", "from bayesdial.directional.em import run"),
        ("bayesdial.directional.em", "def f():\n    from bayesdial import sequences"),
        ("bayesdial.graphs.pc", "from bayesdial import CTBN"),
        ("bayesdial.graphs.pc", "import bayesdial as bd"),
        ("bayesdial.notebook", "from bayesdial.report import write_report"),
    ],
)
def test_a_wrong_import_is_noticed(module, source):
    assert len(wrong_way(module, source)) == 1


def test_modules_load_without_a_cycle(sources):
    needs = {
        module: {
            home for name in imports_of(source, True) for home in (name, name.rpartition(".")[0])
        }.intersection(sources)
        for module, source in sources.items()
    }
    assert set(TopologicalSorter(needs).static_order()) == set(sources)


def test_the_folders_of_a_part_import_one_way(sources):
    def folder_of(name):
        """The folder, right below a part, that a dotted name lies in; None for a part's loose modules."""
        steps = name.split(".")[1:3]
        return ".".join(steps) if len(steps) == 2 and PACKAGE.joinpath(*steps).is_dir() else None

    needs = defaultdict(set)
    for module, source in sources.items():
        imported = {folder_of(name) for name in imports_of(source) if name.startswith("bayesdial.")}
        needs[folder_of(module)] |= imported - {None, folder_of(module)}
    del needs[None]
    assert set(TopologicalSorter(needs).static_order()) == set(needs)


def test_the_declared_dependencies_are_the_imported_ones(sources):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    imported = {name.split(".")[0] for source in sources.values() for name in imports_of(source)}
    others = imported - sys.stdlib_module_names - {"bayesdial"}
    assert {DISTRIBUTIONS.get(name, name) for name in others} == {
        re.match(r"[\w-]+", requirement)[0] for requirement in declared
    }
