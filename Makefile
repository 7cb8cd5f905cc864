PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt

# Packages are byte-compiled on first use, which is quicker than compiling them all at install.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench

demo: $(VENV)/.library
	$(BIN)/artn train --config=quickstart --workdir=runs/quickstart

test: $(VENV)/.development
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadfile --durations=12

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.development
	$(BIN)/python -m benchmarks.train_step

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.library: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

# uv installs the rest minutes sooner, but only pip finds a CPU build of PyTorch that it was set up for.
$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-deps uv torch
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable '.[dev]'
	touch $@ $(VENV)/.library
