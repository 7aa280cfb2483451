PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CHECK_VERSION := 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit( \
	"ccfexp needs Python 3.11 to 3.13, not %d.%d. Name one, as in make PYTHON=python3.12" \
	% sys.version_info[:2])'

.PHONY: run test install lint bench paper paper-quick paper-check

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

paper-check: $(VENV)/.installed
	$(BIN)/python -m paper only=check

# The peers need versions of numpy and pandas that conflict, so each set has its own environment.
PEERS := recbole rectools others

bench: $(VENV)/.installed $(PEERS:%=.venv-%/.installed)
	$(BIN)/python -m benchmarks.factorisation
	$(BIN)/python -m benchmarks.recbole
	$(BIN)/python -m benchmarks.overheads
	$(BIN)/python -m benchmarks.waits
	$(BIN)/python -m benchmarks.rectools

.venv-%/.installed: benchmarks/peers/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet -r $<
	touch $@

install: $(VENV)/.dev-installed

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(BIN)/python -c $(CHECK_VERSION) 2>/dev/null || \
		{ $(PYTHON) -c $(CHECK_VERSION) && $(PYTHON) -m venv --clear $(VENV); }
	$(if $(TORCH_INDEX),$(BIN)/pip install --index-url $(TORCH_INDEX) torch==2.13.0)
	$(BIN)/pip install -c constraints.txt torch==2.13.0 -e .
	touch $@

$(VENV)/.dev-installed: $(VENV)/.installed
	$(BIN)/pip install -c constraints.txt -e '.[dev,joblib,ray,slurm,dashboard]'
	touch $@
