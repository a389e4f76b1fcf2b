"""What a report says of a mixture."""

import re

from bayesdial.report.any_model.kinds import diagram_of
from bayesdial.report.mixtures import findings as mixture_findings


def test_findings_say_what_marks_each_cluster(weather):
    larger, smaller, *_ = (
        " ".join(f) for f in mixture_findings.findings(weather.model, diagram_of(weather.model))
    )
    assert "66.7%" in larger and re.search(r"low temp \([45]\.\d+ against 11\.\d overall\)", larger)
    assert "high temp" in smaller and re.search(r"hour around 1[45]:\d\d|wind around [89]\d° \(E\)", smaller)
