"""Run the examples of each page in order, in an empty folder.

A `python` block is executed. In a `sh` block each `bayesdial` line is run and must succeed; it may
end in `< file`. A block with `title="name"` is saved as that file.
A path that starts with `data/` is the reference folder's.
"""

import io
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if re.search(r"^(```python|bayesdial )", page.read_text(encoding="utf-8"), re.MULTILINE)
]


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("bayesdial ")]


@pytest.mark.filterwarnings("ignore::bayesdial.DataWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, cli, request):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "sh":
            for words in commands(text):
                if "<" in words:
                    *words, _, piped = words
                    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(piped).read_bytes())))
                outcome = cli(
                    *(request.getfixturevalue("shared") / w if w[:5] == "data/" else w for w in words)
                )
                assert outcome.status == 0, f"bayesdial {shlex.join(words)}: {outcome.err}"
