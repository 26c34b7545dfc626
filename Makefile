PYTHON ?= python3
BIN := .venv/bin
MEMBERS := $(dir $(wildcard packages/*/pyproject.toml apps/*/pyproject.toml))
INSTALLED := .venv/.installed
# Where `.ci/run` puts Node and the other programs that some tests need.
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: help install dev test test-all lint format conformance bench soak inspect migration pins init

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' Makefile

install: $(INSTALLED) ## Install everything into .venv (the other commands do this when needed)

dev: $(INSTALLED) ## Serve on SQLite with demo data and reload (PORT=8000)
	@$(BIN)/moorage dev

test: $(INSTALLED) ## Run the tests that need only Python (ARGS="-k name")
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

test-all: $(INSTALLED) tests/node/node_modules ## Also those that need PostgreSQL, Redis, Node, Chromium or a proxy
	$(BIN)/pytest -n auto --dist loadfile --all $(ARGS)

lint: $(INSTALLED) ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED) ## Format the code, and fix what ruff can
	$(BIN)/ruff check --quiet --fix-only
	$(BIN)/ruff format --quiet

conformance: $(INSTALLED) tests/node/node_modules ## Run the official MCP conformance suite (Node 22+)
	$(BIN)/pytest --all tests/conformance

bench: $(INSTALLED) ## Time Moorage beside its peers
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(INSTALLED) ## Run mixed traffic for ten minutes while each part restarts
	$(BIN)/python -m benchmarks.soak $(ARGS)

inspect: $(INSTALLED) ## Open the official MCP Inspector on a running `make dev` (Node 22+)
	@$(BIN)/moorage inspect

migration: $(INSTALLED) ## Write a migration for changed models (MESSAGE="Add notes")
	@$(BIN)/moorage db revision "$${MESSAGE:-Change the schema}"
	@$(BIN)/ruff check --quiet --fix-only apps/*/src/*/versions
	@$(BIN)/ruff format --quiet apps/*/src/*/versions

pins: $(BIN)/uv ## Pin what a pyproject.toml has gained (ARGS=--upgrade renews every pin)
	$(BIN)/python scripts/pins.py $(ARGS)

init: $(INSTALLED) ## Replace the sample with a minimal app of your own (NAME=shop)
	@$(BIN)/python scripts/init.py $(if $(filter command line,$(origin NAME)),"$$NAME")
	@$(MAKE) --no-print-directory pins format

$(INSTALLED): constraints.txt pyproject.toml $(MEMBERS:=pyproject.toml) | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt \
		--group dev $(addprefix --editable ,$(MEMBERS))
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name yours: make PYTHON=python3.13 ..."; exit 1; }
	@echo "Installing into .venv"
	@if command -v uv >/dev/null; then \
		uv venv --quiet --allow-existing --no-project --python "$$(command -v $(PYTHON))" .venv && \
		uv pip install --quiet --python $(BIN)/python --constraint constraints.txt uv; \
	else \
		$(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet --constraint constraints.txt uv; \
	fi

tests/node/node_modules: tests/node/package.json
	npm install --prefix tests/node --no-package-lock --no-audit --no-fund
	@touch $@
