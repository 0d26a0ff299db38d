PYTHON ?= python3
# Which build of PyTorch to install: auto, cpu or default. See docs/install.md.
TORCH ?= auto
BIN := .venv/bin
INSTALL := $(PYTHON) tools/install.py --torch $(TORCH)
PYTEST := $(BIN)/pytest --numprocesses logical --maxprocesses 4
PEERS := .venv-peers/.installed

.PHONY: install dev demo test drills test-all lint format bench gpu-check calibrate faults fuzz record check-install screenshots
.NOTPARALLEL:

install: .venv/.installed
dev: .venv/.extra-dev

.venv/.installed: pyproject.toml
	$(INSTALL)
	@touch $@

.venv/.extra-%: pyproject.toml
	$(INSTALL) --extra $*
	@touch $@ .venv/.installed

demo: install
	$(BIN)/biasline demo $(ARGS)

test: dev
	$(PYTEST) -m 'not drill' $(ARGS)

drills: dev
	$(PYTEST) -m drill $(ARGS)

test-all: dev
	$(PYTEST) $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.12 lint --error-on-warnings

format: dev
	$(BIN)/ruff check --fix --exit-zero --quiet .
	$(BIN)/ruff format .
	$(BIN)/python -m tools.declare

$(PEERS): benchmarks/peers.txt
	test -x .venv-peers/bin/pip || $(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

bench: dev .venv/.extra-bench $(PEERS)
	$(BIN)/python -m benchmarks $(ARGS)

calibrate: dev
	$(BIN)/python -m calibration $(ARGS)

gpu-check: dev
	$(BIN)/python -m biasline.models.devices cuda
	$(BIN)/pytest -m cuda $(ARGS)
	$(BIN)/python -m benchmarks --repeats 1 paper on_the_gpu

faults: dev
	$(BIN)/python -m tests.faults.run $(ARGS)

fuzz: dev .venv/.extra-fuzz
	$(BIN)/python -m tests.fuzzing.run $(ARGS)

record: dev
	$(BIN)/python -m tools.recording $(ARGS)

# The ways `logger` and `oldest` compare their numbers with those of .venv.
check-install: $(if $(filter logger oldest,$(ARGS)),dev)
	$(PYTHON) -m tools.check_install --torch $(TORCH) $(ARGS)

screenshots: dev
	$(BIN)/python -m tools.screenshots
