PYTHON ?= python3
OTHER_PYTHONS ?= 3.10 3.12 3.13
BIN := .venv/bin
# cargo builds the Python binding for this interpreter.
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python
# Without this, every test that imports torch compiles it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install test pythons test-pythons test-packaging check bench

demo: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python --group demo
	$(BIN)/inferprof run --label demo -- $(BIN)/python examples/embed.py

install: $(BIN)/maturin
	scripts/install-wheel .venv

test: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python --group test
	# Its report script needs none of its dependencies, some of which need system libraries.
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps reactor-runtime==2.10.1
	[ -d target/roboflow ] || $(BIN)/uv venv --quiet --no-project --python $(BIN)/python target/roboflow
	$(BIN)/uv pip install --quiet --python target/roboflow/bin/python --group roboflow --reinstall-package inferprof .venv/wheel/*.whl
	cargo test --locked --workspace --exclude inferprof-python
	$(BIN)/pytest

pythons: $(BIN)/maturin
	set -e; for version in $(OTHER_PYTHONS); do scripts/environment $$version recorder-test; done

# The recorder's and the line profiler's tests on the other supported versions of Python.
test-pythons: pythons
	printf '%s\n' $(OTHER_PYTHONS) | xargs -P 0 -I VERSION env target/pythonVERSION/bin/pytest -q -p no:cacheprovider \
		tests/recorder tests/lines/test_timing.py tests/lines/test_targets.py tests/lines/test_drill_down.py

test-packaging: install
	scripts/test-packaging

check: $(BIN)/maturin
	$(BIN)/uv pip install --quiet --python $(BIN)/python --group check
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python numpy
	$(BIN)/python bench/main.py $(ONLY)

$(BIN)/maturin:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'maturin>=1.10,<2' uv
