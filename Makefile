PYTHON ?= python3
BIN := .venv/bin
QUICK_XLA := --xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true

.PHONY: demo test conformance check peers bench

demo: .venv/.installed
	$(BIN)/emulax demo

# Most of a test is compiling, so XLA optimises less. Idle BLAS threads would starve the workers.
test: .venv/.installed-dev
	XLA_FLAGS="$(QUICK_XLA)" OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

# Every model with every feature, of which `test` takes a tenth.
conformance: .venv/.installed-dev
	EMULAX_CROSS_ALL=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto tests/conformance

check: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/ty check --python .venv src
	$(BIN)/lint-imports

# The libraries that benchmarks/ compares against, in an environment of their own.
peers:
	$(PYTHON) -m venv benchmarks/.peers
	benchmarks/.peers/bin/pip install -q -r benchmarks/peers.txt
	benchmarks/.peers/bin/pip install -q --no-deps autoemulate==2.1.2

# Every family and command, timed. ONLY="small cold gp predict" takes some.
bench: .venv/.installed-dev
	$(BIN)/python benchmarks/everything.py $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ .venv/.installed
