PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST := $(BIN)/pytest --numprocesses logical --maxprocesses 4
PEERS := .venv-peers/.installed

.PHONY: install demo test test-all lint format bench gpu-check calibrate faults fuzz record check-install screenshots

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Biasline needs Python 3.11 or later; name one with make PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/biasline demo $(ARGS)

test: install
	$(PYTEST) -m 'not drill' $(ARGS)

test-all: install
	$(PYTEST) $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.12 lint --error-on-warnings

format: install
	$(BIN)/ruff check --fix --exit-zero --quiet .
	$(BIN)/ruff format .
	$(BIN)/python -m tools.declare

$(PEERS): benchmarks/peers.txt
	test -x .venv-peers/bin/pip || $(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

bench: install $(PEERS)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

calibrate: install
	$(BIN)/python -m calibration $(ARGS)

gpu-check: install
	$(BIN)/python -m biasline.models.devices cuda
	$(BIN)/pytest -m cuda $(ARGS)
	$(BIN)/python -m benchmarks --repeats 1 paper on_the_gpu

faults: install
	$(BIN)/python -m tests.faults.run $(ARGS)

fuzz: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[fuzz]'
	$(BIN)/python -m tests.fuzzing.run $(ARGS)

record: install
	$(BIN)/python -m tools.recording $(ARGS)

check-install:
	$(PYTHON) tools/check_install.py $(ARGS)

screenshots: install
	$(BIN)/python -m tools.screenshots
