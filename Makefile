PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: run test install lint bench paper paper-quick

run: $(VENV)/.installed
	$(BIN)/python -m ccfexp model=gru4rec framework=ccf_r1r

test: $(VENV)/.dev-installed
	$(BIN)/python -m pytest -n 2 --dist worksteal

lint: $(VENV)/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

paper: $(VENV)/.installed
	$(BIN)/python -m paper

paper-quick: $(VENV)/.installed
	$(BIN)/python -m paper quick=true

bench: $(VENV)/.installed .venv-peers/.installed
	$(BIN)/python -m benchmarks.against_peers
	$(BIN)/python -m benchmarks.overheads
	$(BIN)/python -m benchmarks.waits

.venv-peers/.installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet -r $<
	touch $@

install: $(VENV)/.dev-installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt torch==2.13.0 -e .
	touch $@

$(VENV)/.dev-installed: $(VENV)/.installed
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev,joblib,ray,slurm,search,dashboard]'
	touch $@
