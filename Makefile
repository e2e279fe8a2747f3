PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo install test lint

demo: install
	$(BIN)/sweepd demo

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable '.[dev]' --editable examples/plugin
	touch .venv/installed $@
