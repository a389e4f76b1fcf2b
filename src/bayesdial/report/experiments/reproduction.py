"""Write a reproduced experiment's raw results, figures, page and summary."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from bayesdial import __version__
from bayesdial.evaluation.experiments.analysis import analyse
from bayesdial.evaluation.experiments.analysis.findings import Findings
from bayesdial.evaluation.experiments.analysis.paired import FEWEST_PAIRS, LEVEL
from bayesdial.evaluation.experiments.folder import Results
from bayesdial.report.experiments.charts import chart_png
from bayesdial.runtime.atomic import atomic_path
from bayesdial.tables.write import write_table

_METHOD = (
    f'"Significantly" means by the two-sided Wilcoxon signed-rank test over data sets, at the level {LEVEL}; '
    f"it needs at least {FEWEST_PAIRS} data sets. A claim is reproduced if all its checks hold, and partly "
    "reproduced if some do. The figures in a claim are the published ones; the rules' thresholds are ours."
)


def write_reproduction(results: Results, folder: Path) -> Findings:
    """Write results.csv, the charts, index.html and summary.md into `folder`, and return what they say."""
    findings = analyse(results)
    write_table(results.rows, folder / "results.csv")
    images = {chart.name: chart_png(chart) for chart in findings.charts}
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    content = {
        "design": results.design,
        "findings": findings,
        "extent": extent(results),
        "method": _METHOD,
        "marks": {True: "holds", False: "fails", None: "open"},
        "images": {name: b64encode(image).decode() for name, image in images.items()},
    }
    files = {f"{name}.png": image for name, image in images.items()}
    for name, template in [("index.html", "reproduction.html"), ("summary.md", "reproduction.md")]:
        files[name] = templates.get_template(template).render(content).encode()
    for name, data in files.items():
        with atomic_path(folder / name) as scratch:
            scratch.write_bytes(data)
    return findings


def extent(results: Results) -> list[str]:
    """Sentences on how much of the design was run, and at what cost."""
    design = results.design
    run = (
        f"{results.finished:,} of {results.planned:,} planned data sets are finished "
        f"(seed {results.seed}, bayesdial {__version__}). They took {_span(results.cpu_seconds)} of CPU time."
    )
    if design.quick:
        return [
            run,
            "This is a quick run on small data. It shows that all works, and is no evidence on the claims.",
        ]
    full = len(design.settings) * design.datasets
    return [
        run,
        f"At that rate the full design of {full:,} data sets takes {_span(results.full_cpu_seconds)}.",
    ]


def _span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} seconds"
    return f"{seconds / 60:.1f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"
