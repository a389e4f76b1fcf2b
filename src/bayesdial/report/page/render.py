"""Fill the templates: chapters as a page, and an overview as a notebook's output."""

import base64
import hashlib
import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bayesdial import __version__
from bayesdial.report.graph.diagram import Diagram
from bayesdial.report.page.blocks import SHADES, Chapter, Overview, graph_view
from bayesdial.report.style import text
from bayesdial.runtime.atomic import atomic_path


def write_page(path: str | os.PathLike[str], title: str, chapters: Sequence[Chapter]) -> None:
    """Write one HTML file with its script and style inside. The browser runs no script but that one."""
    script = files(__package__).joinpath("page.js").read_text("utf-8")
    style = files(__package__).joinpath("page.css").read_text("utf-8")
    template = _templates().get_template("page.html")
    page = template.render(
        title=title,
        chapters=chapters,
        shades=SHADES,
        version=__version__,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with atomic_path(path) as scratch:
        scratch.write_bytes(page.encode())


def notebook_fragment(name: str, overview: Overview, diagram: Diagram) -> str:
    template = _templates().get_template("notebook.html")
    return template.render(name=name, overview=overview, view=graph_view(diagram))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: text.spelled(value) if type(value) is str else value,
    )
    environment.filters["points"] = lambda points: " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return environment
