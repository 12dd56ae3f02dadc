PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test lint smoke bench

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	@command -v codex >/dev/null || $(BIN)/python -m pip install --quiet --editable '.[codex]'
	@touch $@

.venv/.dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[codex,dev]'
	@touch $@

run: install
	$(BIN)/claw run

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4

smoke: .venv/.dev
	$(BIN)/pytest tests/test_smoke.py

bench: .venv/.dev
	$(BIN)/python -m bench
