PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
UV := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
PYTEST_FLAGS := --numprocesses=2 --dist=loadfile --durations=12
PYTEST := -m pytest $(PYTEST_FLAGS)

# Python 3.12 and later resolve a newer JAX than constraints.txt pins.
NEWEST_PYTHON ?= >=3.12
# What a new version of a dependency is most likely to break.
NEWEST_TESTS := tests/each_kind.py tests/training tests/inference tests/data/test_tokens.py \
	tests/runs/test_runs.py tests/runs/test_checkpoints.py tests/released/test_training.py \
	tests/released/test_format2.py::test_a_finished_run_opens_whole_and_predicts_what_it_did

# Packages are byte-compiled on first use, which is quicker than compiling them all at install.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-newest lint bench check-accelerator docs

demo: $(VENV)/.library $(VENV)/.gpu
	$(BIN)/artn devices
	$(BIN)/artn train --config=quickstart --workdir=runs/quickstart

test: $(VENV)/.test
	$(BIN)/python $(PYTEST) -m "not slow"

test-slow: $(VENV)/.development
	$(BIN)/python $(PYTEST) -m slow

test-newest: $(VENV)/.test
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/from_wheel.sh '$(NEWEST_PYTHON)' \
		$(PYTEST_FLAGS) -m "not slow" $(NEWEST_TESTS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.development $(VENV)/.gpu
	$(BIN)/artn devices
	$(BIN)/python -m benchmarks.train_step
	$(BIN)/python -m benchmarks.embedding
	$(BIN)/python -m benchmarks.small_table

check-accelerator: $(VENV)/.development $(VENV)/.gpu
	$(BIN)/python -m benchmarks.accelerator

docs: $(VENV)/.library
	$(BIN)/python -m benchmarks.reference_page
	$(BIN)/python -m benchmarks.results_page
	$(BIN)/python -m benchmarks.notebook_cells

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.library: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

# Installs nothing on a machine without an NVIDIA card.
$(VENV)/.gpu: pyproject.toml constraints.txt | $(BIN)/python
	extra=$$(launch/gpu_extra.sh); [ -z "$$extra" ] || $(PIP) --editable ".[$$extra]"
	touch $@

# uv installs minutes sooner than pip.
$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) uv
	$(UV) --editable '.[test]'
	touch $@ $(VENV)/.library

# Only pip finds a CPU build of PyTorch that it was set up for.
$(VENV)/.development: $(VENV)/.test
	$(PIP) --no-deps torch
	$(UV) --editable '.[dev]'
	touch $@
