PYTHON ?= python3
OTHER_PYTHONS ?= 3.10 3.12 3.13 3.14
BIN := .venv/bin
ENGINES ?= vllm==0.36.0 sglang==1.0.1
LINE_TESTS := timing targets reach unharmed drill_down sampler
# cargo builds the Python binding for this interpreter.
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python
# scripts/conda-programs installs Python 3.14 and nsys there.
export PATH := $(PATH):$(CURDIR)/target/programs$(addprefix :,$(lastword $(wildcard $(CURDIR)/target/nsight/*/host/target-linux-x64)))
# Without this, every test that imports torch compiles it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install quick test pythons test-pythons test-packaging test-engines cross check bench upgrade

# The demo has an environment of its own, so that no package of the tests can hold one of its back.
demo: install
	scripts/side-environment demo
	target/demo/bin/inferprof run --label demo -- target/demo/bin/python examples/embed.py

install: $(BIN)/maturin
	scripts/install-wheel .venv

# The Rust tests of the libraries. They need no wheel, no torch, and neither Parquet nor the code for pictures.
quick:
	cargo fmt --check
	cargo test --quiet --locked --workspace --exclude inferprof-cli --exclude inferprof-python --lib --test questions

test: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements/test.txt
	# Its report script needs none of its dependencies, some of which need system libraries.
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps reactor-runtime==2.10.1
	scripts/side-environment roboflow
	[ ! -d target/torchscript ] || $(BIN)/uv pip install --quiet --python target/torchscript/bin/python --reinstall .venv/wheel/*.whl
	cargo test --locked --workspace --exclude inferprof-python
	# The tests of one file stay together, since they share servers and browsers.
	$(BIN)/pytest --numprocesses 2 --dist loadfile

pythons: $(BIN)/maturin
	set -e; for version in $(OTHER_PYTHONS); do scripts/environment $$version recorder-test; done

# The recorder's and the line profiler's tests on the other supported versions of Python.
test-pythons: pythons
	printf '%s\n' $(OTHER_PYTHONS) | xargs -P 2 -I VERSION env target/pythonVERSION/bin/pytest -q -p no:cacheprovider \
		tests/test_wheel.py tests/recorder tests/slow_steps/test_watch.py $(LINE_TESTS:%=tests/lines/test_%.py)

test-packaging: install
	scripts/test-packaging

# The tests of a real server, on vLLM and SGLang. `make test` runs them on transformers.
test-engines: install
	set -e; for release in $(ENGINES); do engine=$${release%==*}; \
		scripts/side-environment $$engine; \
		$(BIN)/uv pip install --quiet --python target/$$engine/bin/python --no-deps $$release; \
		target/$$engine/bin/pytest -rP tests/engines/test_server.py tests/engines/test_results.py --engine $$engine; \
	done

# Runs tests on an emulated aarch64 Linux, and compiles for macOS. It is not a part of CI.
cross: $(BIN)/maturin
	scripts/cross aarch64
	scripts/cross macos

check: $(BIN)/maturin
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements/check.txt
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python numpy
	$(BIN)/python bench/main.py $(ONLY)

# Pins the newest releases of all dependencies, and tries them.
upgrade: $(BIN)/maturin
	scripts/pin --upgrade
	$(MAKE) demo check test

$(BIN)/maturin: requirements/build.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements/build.txt
	touch $@
