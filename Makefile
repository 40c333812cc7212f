# `make demo` and `make test` each do all the set-up that they need.

export PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: demo test test-rust test-python lint format build wheel tools test-tools

demo: build
	$(BIN)/domgym demo

# Tests spend much of their time waiting for pages, so more of them run at once than two cores would suggest.
test: test-tools build $(VENV)/.extras node_modules python/tests/frameworks/node_modules
	cargo test --release --workspace --locked --no-run
	$(MAKE) --no-print-directory --jobs 2 test-rust test-python

# The Rust tests load ONNX Runtime from its wheel, as the product does. Cargo would take MAKEFLAGS for its own.
test-rust:
	ORT_DYLIB_PATH="$$(ls $(abspath $(VENV))/lib/*/site-packages/onnxruntime/capi/libonnxruntime.* | head -n 1)" \
		MAKEFLAGS= cargo test --release --workspace --locked --quiet

test-python:
	$(BIN)/pytest --numprocesses 4 --dist loadgroup --durations 20

lint: $(VENV)/.extras node_modules
	cargo fmt --all --check
	cargo clippy --release --workspace --all-targets --locked -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	npx biome ci --error-on-warnings
	npx tsc
	npx tsc --project env/reporters/node
	for file in env/reporters/php/*.php; do php -l $$file || exit; done
	npx tsc --project hunt/src/report/playwright
	npx tsc --project experiments/comparison
	npx tsc --project experiments/scenarios
	npx tsc --project python/domgym/drills
	npx tsc --project python/domgym/generator
	npx tsc --project python/domgym/generator/static

format: $(VENV)/.base node_modules
	cargo fmt --all
	$(BIN)/ruff format
	npx biome check --write

build: $(VENV)/.base
	VIRTUAL_ENV="$(abspath $(VENV))" PATH="$(abspath $(BIN)):$$PATH" maturin develop --release --uv

# zig links against glibc 2.28, whichever this machine has.
wheel: $(VENV)/.base
	$(INSTALL) --group wheel
	PATH="$(abspath $(BIN)):$$PATH" maturin build --release --zig --compatibility manylinux_2_28 --out dist
	PATH="$(abspath $(BIN)):$$PATH" maturin sdist --out dist

tools:
	@scripts/ensure-tools

test-tools:
	@scripts/ensure-tools --for-tests

$(VENV)/.base: pyproject.toml | tools
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
	$(INSTALL) -r pyproject.toml --group dev
	touch $@

# PyTorch is several gigabytes, so only the tests install it.
$(VENV)/.extras: $(VENV)/.base
	$(INSTALL) -r pyproject.toml --all-extras --group trainers
	touch $@

node_modules: package-lock.json | test-tools
	npm ci --no-audit --no-fund
	touch $@

%/node_modules: %/package-lock.json | test-tools
	npm ci --no-audit --no-fund --ignore-scripts --prefix $*
	touch $@
