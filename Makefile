PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check newest bench

demo: .venv/.installed
	$(BIN)/viewmatch demo

test: .venv/.installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

check: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

newest: .venv/.installed
	.ci/newest

bench: .venv/.installed
	$(BIN)/python -m benchmarks

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev,learned]"
	touch $@
