# Every target sets up .venv from the pinned locks. They need only Python 3.11 or later: `make PYTHON=python3.12 demo`.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
UV ?= $(BIN)/uv
COMPILE := $(UV) pip compile pyproject.toml --quiet --universal --python-version 3.11 --generate-hashes --no-header

.PHONY: demo test test-install fuzz lint reference lock

demo: .venv/.runtime
	@$(BIN)/equipoise demo $(ARGS)

test: .venv/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

test-install: .venv/.dev
	$(BIN)/pytest -m installation tests/packaging

# The searches of `make test`, but longer. `make fuzz SEED=7` tries other inputs.
fuzz: .venv/.dev
	FUZZ_EFFORT=$(or $(EFFORT),20) FUZZ_SEED=$(or $(SEED),2) $(BIN)/pytest -s tests/fuzz $(ARGS)

reference: .venv/.runtime
	$(BIN)/python -m docs.reference.generate

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Follows pyproject.toml, and keeps the pins that still fit it. `make lock ARGS=--upgrade` moves them all.
lock: | $(UV)
	$(COMPILE) --output-file requirements/runtime.lock $(ARGS)
	$(COMPILE) --output-file requirements/dev.lock --extra dev --constraint requirements/runtime.lock --no-annotate $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
	$(PYTHON) -m venv .venv

$(BIN)/uv: | $(BIN)/pip
	$(INSTALL) uv

.venv/.runtime: requirements/runtime.lock pyproject.toml | $(BIN)/pip
	@echo "Installing Equipoise into .venv. This takes about a minute, once."
	@$(INSTALL) --require-hashes --requirement $<
	@$(INSTALL) --no-deps --editable .
	@touch $@

.venv/.dev: requirements/dev.lock .venv/.runtime
	@echo "Installing the test tools into .venv."
	@$(INSTALL) --require-hashes --requirement $<
	@touch $@
