# Every target sets up what it needs in .venv. PYTHON is 3.11, 3.12 or 3.13.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Tests run side by side, so threads of BLAS would only get in each other's way.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
	$(BIN)/pytest -n auto --dist worksteal

.PHONY: demo test test-slow lint test-neural bench pins

demo: $(VENV)/installed
	$(BIN)/evalstore demo

# Set EVALSTORE_TEST_DATA to also test on the public data sets (docs/development.md).
test: $(VENV)/installed
	$(PYTEST) -m 'not slow'

test-slow: $(VENV)/installed
	$(PYTEST) -m slow

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-neural: $(VENV)/installed
	$(BIN)/pip install --editable '.[neural]' bert-score
	$(BIN)/pytest -k 'sentence_transformers or bertscore or entailment'

bench: $(VENV)/installed
	$(BIN)/python -m benchmarks $(ONLY)

pins: $(VENV)/installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dask --extra openai --group dev --output-file requirements-dev.txt pyproject.toml

$(VENV)/installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements-dev.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--requirement requirements-dev.txt --editable .
	touch $@
