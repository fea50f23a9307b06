PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt

.PHONY: run test check benchmark pin

# One sample has a month that fails the gate, on purpose, so exit code 1 is expected.
run: .venv/installed
	$(BIN)/canovix ingest $(basename $(notdir $(wildcard configs/samples/*.yaml))) || [ $$? -eq 1 ]
	$(BIN)/canovix up

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -q

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-benchmarks
	$(BIN)/python benchmarks/ingest_speed.py

pin: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --all-extras --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q canovix_assets
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[$*]'
	$(BIN)/python -m compileall -q canovix_assets
	touch $@
