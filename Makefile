PYTHON ?= python3
VENV ?= .venv
# The release that the tests run on. It goes in before ccframe-esm, which would take the newest with all of CUDA.
TORCH ?= torch==2.13.0

BIN := $(VENV)/bin
PLUGINS := $(patsubst %/pyproject.toml,%,$(wildcard plugins/*/pyproject.toml))

.PHONY: demo test lint develop fit bench

demo: $(VENV)/installed
	$(BIN)/ccframe demo

test: develop
	$(BIN)/python -m pytest

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy ccframe $(wildcard plugins/*/ccframe_*/)
	$(BIN)/lint-imports

develop: $(VENV)/installed-for-development

# make fit LIBRARY=scope40.h5 CHAINS=FOLDER [PREDICTIONS=FOLDER] [NEVER_FIT=FILE]
NEVER_FIT ?= tests/benchmarks/ids/the_300.txt
fit: develop
	$(BIN)/python -m ccframe.training $(LIBRARY) $(CHAINS:%=--chains %) $(PREDICTIONS:%=--predictions %) $(NEVER_FIT:%=--never-fit %)

# make bench LIBRARY=scope40.h5 [BENCH="search annotate"] [DATA=FOLDER] [WORK=FOLDER] [ARGS="--every 5"]
# Each script in tests/benchmarks/ is a name for BENCH, and BENCH=list shows them.
BENCH ?= search
bench: $(VENV)/installed
	@$(BIN)/python -m tests.benchmarks $(BENCH) -- $(LIBRARY:%=--library %) $(DATA:%=--data %) $(WORK:%=--work %) $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "ccframe needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	touch $@

$(VENV)/installed-for-development: pyproject.toml $(PLUGINS:=/pyproject.toml) | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check $(TORCH)
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[dev]' $(addprefix -e ,$(PLUGINS))
	touch $@ $(VENV)/installed
