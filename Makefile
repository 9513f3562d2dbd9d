PYTHON ?= python3
BIN := .venv/bin
PINS := $(wildcard src/phasebench_suite/pins/*)

.PHONY: run test lint

# Options go in ARGS, as in: make run ARGS="--profile standard"
run: .venv/installed
	$(BIN)/phasebench run $(ARGS)

test: .venv/dev-installed
	$(BIN)/python tests/get_browser.py
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"phasebench needs Python 3.11 or later. Name one: make PYTHON=/path/to/python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	@touch $@

# The tests import the real frameworks, at this commit's pins.
.venv/dev-installed: .venv/installed $(PINS)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -I src/phasebench/install.py . --pins-only
	@touch $@
