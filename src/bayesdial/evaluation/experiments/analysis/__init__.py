"""From raw results to tables, charts and a verdict on each published claim."""

from dataclasses import replace

from bayesdial.evaluation.experiments.analysis import cardinality, directional, grid, hybrid, wide
from bayesdial.evaluation.experiments.analysis.findings import Findings
from bayesdial.evaluation.experiments.analysis.sequence_tables import common_tables
from bayesdial.evaluation.experiments.folder import Results

_OF_SEQUENCES = {
    "grid": grid.analyse,
    "cardinality": cardinality.analyse,
    "wide": wide.analyse,
    "hybrid": hybrid.analyse,
}


def analyse(results: Results) -> Findings:
    if results.design.name == "directional":
        return directional.analyse(results.rows)
    findings = _OF_SEQUENCES[results.design.name](results.rows)
    return replace(findings, tables=findings.tables + common_tables(results.rows, results.design.learners))
