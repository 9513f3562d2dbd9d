PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PINS := $(wildcard src/phasebench_suite/pins/*)

.PHONY: run test test-fast lint

# Options go in ARGS, as in: make run ARGS="--profile standard"
run: $(VENV)/installed
	$(BIN)/phasebench run $(ARGS)

test: $(VENV)/dev-installed
	$(BIN)/python tests/get_browser.py
	-tests/get_tools.sh
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

test-fast: $(VENV)/dev-installed
	$(BIN)/pytest --numprocesses 2 -m fast $(ARGS)

lint: $(VENV)/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

$(VENV)/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"phasebench needs Python 3.11 or later. Name one: make PYTHON=/path/to/python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	@touch $@

# The tests import the real frameworks, at this commit's pins.
$(VENV)/dev-installed: $(VENV)/installed $(PINS)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -I src/phasebench/install.py . --pins-only
	@touch $@
