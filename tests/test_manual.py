"""The manual builds in strict mode, and its reference pages cover the code."""

import html
import inspect
import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import typer
import yaml

import bayesdial as bd
from bayesdial.cli.app import app
from bayesdial.storage.model_file import FORMAT_VERSION

ROOT = Path(__file__).parents[1]
SAVED = sorted((ROOT / "tests" / "saved_models").glob("*.json"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Strict mode fails on a broken link or anchor, and on a page that the navigation leaves out."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    build = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    return folder


@pytest.mark.parametrize(
    "module", ["bayesdial", "bayesdial.report", "bayesdial.morphology", "bayesdial.datasets"]
)
def test_every_public_name_is_described(site, module):
    page, home = (site / "api.html").read_text(encoding="utf-8"), import_module(module)
    names = [name for name in home.__all__ if not inspect.ismodule(getattr(home, name))]
    assert [name for name in names if f'id="{module}.{name}"' not in page] == []
    assert [name for name in home.__all__ if not getattr(home, name).__doc__] == []


def test_every_flag_is_described(site):
    page = html.unescape((site / "commands.html").read_text(encoding="utf-8"))
    sections = dict(re.findall(r'<h2 id="([\w-]+)">(.*?)(?=<h2 |\Z)', page, re.DOTALL))
    for name, command in typer.main.get_command(app).commands.items():
        text = sections[name] + sections["shared-flags"] * ("shared flags" in sections[name])
        text = re.sub("</?code>", "", text)
        for parameter in command.params:
            flags = [flag for flag in parameter.opts if flag.startswith("-")]
            meaning = parameter.help.replace("`", "")
            assert all(words in text for words in [meaning, *flags]), (name, parameter.name)


def keys_of(value):
    """The keys at every depth, but for the user's own names and the estimators' arguments."""
    if isinstance(value, dict):
        yield from value
        by_name = ("parents", "ranges", "settings", "reading", "since", "arrivals")
        value = [inner for key, inner in value.items() if key not in by_name]
    for inner in value if isinstance(value, list) else ():
        yield from keys_of(inner)


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_every_entry_of_a_model_file_is_described(path, tmp_path):
    bd.load(path).save(tmp_path / "model.json")
    page = (ROOT / "docs" / "model-file.md").read_text(encoding="utf-8")
    keys = set(keys_of(json.loads((tmp_path / "model.json").read_text(encoding="utf-8"))))
    assert {key for key in keys if f"`{key}`" not in page and f'"{key}":' not in page} == set()


def test_each_kind_has_a_saved_file_of_each_format_version():
    documents = [json.loads(path.read_text(encoding="utf-8")) for path in SAVED]
    first_versions = {"CTBN": 1, "CTBNClassifier": 1, "DirectionalMixture": 1}
    first_versions |= {"CTBNMixture": 2, "RegimeModel": 2}
    assert {(document["kind"], document["format_version"]) for document in documents} == {
        (kind, version)
        for kind, first in first_versions.items()
        for version in range(first, FORMAT_VERSION + 1)
    }


def test_the_citation_names_this_release():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    assert citation["version"] == bd.__version__
