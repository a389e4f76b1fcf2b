"""Rules that keep the code easy to find one's way in. docs/architecture.md gives the reasons."""

import ast
from collections import Counter, defaultdict
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
PACKAGE = TESTS.parent / "src" / "bayesdial"
MOST_MODULES_IN_A_FOLDER = 15
# Python's own spelling for public things of named tuples and of the process.
PUBLIC_DESPITE_UNDERSCORE = {"_replace", "_asdict", "_fields", "_exit"}
PROBES = ("hasattr", "getattr")


@pytest.fixture(scope="module")
def trees():
    return {
        path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
        for path in sorted(PACKAGE.rglob("*.py"))
    }


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in PUBLIC_DESPITE_UNDERSCORE


def probed_name(node):
    """The attribute that a call of `hasattr` or `getattr` asks for, if it is spelled out."""
    is_probe = isinstance(node, ast.Call) and ast.unparse(node.func) in PROBES
    return node.args[1].value if is_probe and isinstance(node.args[1], ast.Constant) else None


def names_defined(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and is_own(node):
            yield node.attr


def is_own(attribute):
    return ast.unparse(attribute.value) in ("self", "cls", "super()")


def names_taken_from_others(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and not is_own(node):
            yield node.attr
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names)
        elif probed_name(node):
            yield probed_name(node)


def trespasses(trees):
    """Each private name that a module takes from an object, unless that very module defines it."""
    return [
        f"{module} reads {name}"
        for module, tree in trees.items()
        for name in sorted(set(names_taken_from_others(tree)) - set(names_defined(tree)))
        if is_private(name)
    ]


def test_no_module_reads_the_private_attributes_of_another(trees):
    assert trespasses(trees) == []


@pytest.mark.parametrize(
    "source",
    [
        "def plot(model): return model._counts",
        "def plot(self): return self.model._predictor.refinement",
        "def plot(model): return getattr(model, '_counts', None)",
        "def plot(model): model._counts = None",
        "from bayesdial.sequences.model.network import _arrays",
    ],
)
def test_a_trespass_is_noticed(source):
    assert len(trespasses({"report/plot.py": ast.parse(source)})) == 1


def test_no_model_is_recognised_by_its_attributes(trees):
    probed = [(module, probed_name(node) or "") for module, tree in trees.items() for node in ast.walk(tree)]
    of_a_model = [
        (module, name)
        for module, name in probed
        if name.startswith("predict") or (name.endswith("_") and not name.endswith("__"))
    ]
    assert of_a_model == []


def test_no_two_classes_share_a_name(trees):
    homes = defaultdict(list)
    for module, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_no_folder_is_crowded(trees):
    modules = Counter(Path(module).parent.as_posix() for module in trees if "__init__" not in module)
    del modules["cli/commands"]
    assert {folder: n for folder, n in modules.items() if n > MOST_MODULES_IN_A_FOLDER} == {}


def test_the_folders_of_the_tests_mirror_those_of_the_source():
    folders = {path.parent.relative_to(TESTS) for path in TESTS.rglob("test_*.py")}
    assert [folder for folder in folders if not (PACKAGE / folder).is_dir()] == []
