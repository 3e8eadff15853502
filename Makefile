# Every target sets up what it needs, in .venv and build/.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

CPP := $(wildcard cpp/*.?pp cpp/bindings/*.?pp)

.PHONY: demo test lint format bench build clean

demo: build
	$(BIN)/python examples/demo.py

test: build
	$(BIN)/python -m pytest -q

lint: build .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/lint.stamp
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix --exit-zero .
	$(BIN)/clang-format -i $(CPP)

bench: build
	$(BIN)/python -m bench $(ARGS)

build: .venv/build.stamp

clean:
	rm -rf .venv build

.venv/tools.stamp: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/python -m pip install -q --group build --group test
	touch $@

.venv/lint.stamp: .venv/tools.stamp
	$(BIN)/python -m pip install -q --group lint
	touch $@

.venv/build.stamp: .venv/tools.stamp CMakeLists.txt $(CPP)
	$(BIN)/python -m pip install -q --no-build-isolation -e .
	touch $@
