PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SPEED := against_release sequence_speed sequence_scale monitor_speed visits_speed reading_speed reading_shapes mixture_speed mixture_defaults regimes_speed morphology_speed start_up limits pyagrum_speed
ACCURACY := anomalies auto_real signals_accuracy auto_simulated drift_simulated drift_real open_problems visits_accuracy forecast_sepsis sequence_types mixture_accuracy mixture_kinds regimes_accuracy morphology_accuracy morphology_clusters

# The dev install compiles nothing ahead, so Python must keep the bytecode of what it does import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs dist-check lower-bounds bench bench-accuracy bench-large

demo: $(VENV)/.installed
	$(BIN)/bayesdial demo

test: lint
	sh scripts/install_chromium.sh
	$(BIN)/pytest -q -n 2 --dist loadfile

# Speed and memory, as ratios within one run. Use a quiet machine.
bench: $(VENV)/.installed-bench
	set -e; for name in $(SPEED); do echo "== $$name"; $(BIN)/python benchmarks/$$name.py; done

bench-accuracy: $(VENV)/.installed-bench
	set -e; for name in $(ACCURACY); do echo "== $$name"; $(BIN)/python benchmarks/$$name.py; done

bench-large: $(VENV)/.installed-bench
	$(BIN)/python benchmarks/wide_and_huge.py
	$(BIN)/python benchmarks/sequence_scale.py wide
	$(BIN)/python benchmarks/mixture_large.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.installed-dev
	$(BIN)/mkdocs build --strict

dist-check: $(VENV)/.installed-dev
	$(BIN)/python scripts/check_distribution.py

lower-bounds:
	PYTHON=$(PYTHON) sh scripts/lower_bounds.sh -n 2 --dist loadfile

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile -e ".[dev]"
	touch $@ $(VENV)/.installed

$(VENV)/.installed-bench: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[bench]"
	touch $@ $(VENV)/.installed
