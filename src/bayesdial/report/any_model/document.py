"""Any model's report, and its display in a notebook."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.errors import DataError
from bayesdial.evaluation.comparison import Evaluation
from bayesdial.report.any_model.kinds import Model, diagram_of, presenter_of
from bayesdial.report.page.blocks import ReportInputs
from bayesdial.report.page.render import notebook_fragment, write_page
from bayesdial.runtime.atomic import check_writable


def write_report(
    model: Model,
    path: str | os.PathLike[str],
    data: Any = None,
    y: Any = None,
    *,
    held_out: bool | None = None,
    evaluation: Evaluation | None = None,
    strength: pl.DataFrame | None = None,
    comparison: pl.DataFrame | None = None,
    stability: pl.DataFrame | None = None,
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
        comparison: A result of a mixture's `compare`.
        stability: A result of a mixture's `stability`.
        title: The page's heading.
        source: What to call the data; by default its file name.
    """
    is_path = isinstance(data, str | os.PathLike)
    check_writable(path, inputs=[data] if is_path else [])
    if held_out not in (True, False, None):
        raise DataError(f"held_out is {held_out!r}. Give True, False, or None if you do not know.")
    if data is None and (y is not None or held_out is not None):
        raise DataError("y and held_out describe data, and there is none. Pass the data too.")
    if (comparison is not None or stability is not None) and not isinstance(model, DirectionalMixture):
        raise DataError("comparison and stability are for mixtures. Leave them out.")
    source = source or (Path(data).name if is_path else None)
    inputs = ReportInputs(data, y, held_out, evaluation, strength, source, comparison, stability)
    chapter = presenter_of(model).chapter(model, inputs)
    write_page(path, title or chapter.title, [chapter])


def notebook_html(model: Model) -> str:
    """A fitted model's summary and graph, with no script and no style that reaches outside it."""
    diagram = diagram_of(model)
    return notebook_fragment(type(model).__name__, presenter_of(model).overview(model, diagram), diagram)
