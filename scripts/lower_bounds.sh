#!/bin/sh
# Run the tests with every declared dependency at its lower bound. Arguments go to pytest.
set -eu
unset PYTHONDONTWRITEBYTECODE
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${PYTHON:-python3}" -m venv "$scratch/env"
bin="$scratch/env/bin"
"$bin/python" - > "$scratch/lowest.txt" <<'END'
import re, tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
for requirement in sum(project["optional-dependencies"].values(), project["dependencies"]):
    if bound := re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement):
        print(f"{bound[1]}=={bound[2]}")
END
"$bin/pip" install --quiet --disable-pip-version-check --no-compile -c "$scratch/lowest.txt" ".[dev]"
"$bin/pytest" -q "$@"
