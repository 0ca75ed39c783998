# Each target sets up what it needs in .venv, and does so again only when pyproject.toml changes.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOWEST := .venv-lowest
# All but torch, whose oldest release takes gigabytes.
LOWEST_EXTRAS := --extra dask --extra face --extra onnx --extra sklearn
UV := $(LOWEST)/bin/uv --quiet pip

.PHONY: demo test test-lowest lint bench docs
.NOTPARALLEL:

demo: .venv/has-biofw
	$(BIN)/biofw evaluate

test: .venv/has-extras .venv/has-group-test .venv/has-group-networks .venv/has-example
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

test-lowest: $(LOWEST)/has-biofw
	$(LOWEST)/bin/python -m pytest --numprocesses auto --dist worksteal

lint: .venv/has-extras .venv/has-group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: .venv/has-extras .venv/has-group-peers
	$(BIN)/python -m tests.benchmarks

docs: .venv/has-biofw
	$(BIN)/python docs/generate.py

.venv/has-python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "biofw needs Python 3.11 or newer, which '$(PYTHON)' is not." >&2; \
		echo "Name another one, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv
	@touch $@

.venv/has-biofw: pyproject.toml .venv/has-python
	@echo "Installing biofw in .venv, which takes a minute or so the first time."
	$(INSTALL) --editable .
	@touch $@

.venv/has-extras: .venv/has-biofw
	$(INSTALL) --editable '.[dask,onnx,sklearn]'
	@touch $@

.venv/has-example: plugins/example/pyproject.toml .venv/has-biofw
	$(INSTALL) --editable plugins/example
	@touch $@

# pip reads dependency groups since 25.1.
.venv/has-group-%: .venv/has-biofw
	$(INSTALL) 'pip>=25.1'
	$(INSTALL) --group $*
	@touch $@

# Each dependency and extra is at its lower bound. The test tools are then added around those versions.
$(LOWEST)/has-biofw: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(UV) compile --python $(LOWEST)/bin/python --resolution lowest-direct $(LOWEST_EXTRAS) pyproject.toml -o $(LOWEST)/lowest.txt
	$(UV) install --python $(LOWEST)/bin/python -r $(LOWEST)/lowest.txt --group test -e . -e plugins/example
	@touch $@
