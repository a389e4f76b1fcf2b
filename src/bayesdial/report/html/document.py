"""Put chapters on a page."""

import base64
import hashlib
import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bayesdial import __version__
from bayesdial.errors import DataError
from bayesdial.report.graph.diagram import Diagram, is_mixture
from bayesdial.report.html.blocks import SHADES, Chapter, graph_view
from bayesdial.report.style import text
from bayesdial.runtime.atomic import atomic_path, check_writable

if TYPE_CHECKING:
    from bayesdial.evaluation.comparison import Evaluation

_NOTEBOOK_COLUMNS = 12


def write_report(
    model: Any,
    path: str | os.PathLike[str],
    data: Any = None,
    y: Any = None,
    *,
    held_out: bool | None = None,
    evaluation: "Evaluation | None" = None,
    strength: pl.DataFrame | None = None,
    title: str | None = None,
    source: str | None = None,
) -> None:
    """Write a fitted model's findings, figures and settings as one HTML file that loads nothing else.

    Args:
        data: Sequences, a frame or a path; for a mixture, any table. It adds the figures that need data.
        y: The sequences' labels. From a frame or a path they are read if they are there.
        held_out: True if the model never saw `data`, False if it learned from it. With None, the report
            says that this is not known.
        evaluation: A result of `bayesdial.evaluate`, for cross-validated accuracy.
        strength: A result of the model's `arc_strength`, for the widths of the arcs.
        title: The page's heading.
        source: What to call the data; by default its file name.
    """
    is_path = isinstance(data, str | os.PathLike)
    check_writable(path, inputs=[data] if is_path else [])
    if held_out not in (True, False, None):
        raise DataError(f"held_out is {held_out!r}. Give True, False, or None if you do not know.")
    if data is None and (y is not None or held_out is not None):
        raise DataError("y and held_out describe data, and there is none. Pass the data too.")
    source = source or (Path(data).name if is_path else None)
    if is_mixture(model):
        from bayesdial.report.html.mixture_chapter import mixture_chapter

        if any(given is not None for given in (y, held_out, evaluation, strength)):
            raise DataError("y, held_out, evaluation and strength are for sequence models. Leave them out.")
        chapter = mixture_chapter(model, data, source=source)
    else:
        from bayesdial.report.html.sequence_chapter import sequence_chapter

        chapter = sequence_chapter(
            model, data, y, held_out=held_out, evaluation=evaluation, strength=strength, source=source
        )
    write_page(path, title or chapter.title, [chapter])


def write_page(path: str | os.PathLike[str], title: str, chapters: Sequence[Chapter]) -> None:
    script, style = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.js", "page.css"))
    page = (
        _templates()
        .get_template("page.html")
        .render(
            title=title,
            chapters=chapters,
            shades=SHADES,
            version=__version__,
            style=Markup(style),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    with atomic_path(path) as scratch:
        scratch.write_bytes(page.encode())


def notebook_html(model: Any) -> str:
    """A fitted model's summary and graph, with no script and no style that reaches outside it."""
    diagram, table = Diagram.of(model), None
    if is_mixture(model):
        from bayesdial.report.html import mixture_findings as words
        from bayesdial.report.html.mixture_chapter import profile_table

        table = profile_table(model, list(diagram.kinds)[:_NOTEBOOK_COLUMNS])
        told = words.summary(model, diagram), words.findings(model, diagram), words.cautions(model)
    else:
        from bayesdial.report.html.sequence_findings import cautions, findings, summary

        told = summary(model, diagram), findings(model, diagram), cautions(model, diagram)
    parts = dict(zip(("summary", "findings", "cautions"), told, strict=True))
    template = _templates().get_template("notebook.html")
    return template.render(name=type(model).__name__, view=graph_view(diagram), table=table, **parts)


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
