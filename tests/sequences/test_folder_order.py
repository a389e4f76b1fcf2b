"""Within `sequences`, imports follow the flow of the data: a folder imports only from earlier ones."""

import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "src" / "bayesdial" / "sequences"
ORDER = ["data", "reading", "states", "counting", "model", "learning", "refinement"]


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_imports_only_from_earlier_ones(folder):
    sources = [path.read_text(encoding="utf-8") for path in (PACKAGE / folder).rglob("*.py")]
    imported = set(re.findall(r"bayesdial\.sequences(?:\.| import )(\w+)", "\n".join(sources)))
    assert sources and imported <= set(ORDER[: ORDER.index(folder) + 1])
