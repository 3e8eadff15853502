# Every target sets up what it needs, in .venv and build/.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

CPP := $(wildcard cpp/*.?pp cpp/*/*.?pp)

.PHONY: demo test sanitize lint format reference bench build clean

demo: build
	$(BIN)/python examples/demo.py

test: build
	$(BIN)/python -m pytest -q

# The tests of the extension, on a build of it with the address and undefined-behaviour sanitizers.
# -S keeps Python from finding the ordinary build. The compiler must be GCC.
SANITIZED := tests/kernels/test_twins.py tests/linalg/test_svd.py tests/contracts/test_hostile.py \
	tests/contracts/test_whole_contract.py tests/model/test_storage.py tests/observations/out_of_core
sanitize: build
	$(BIN)/python -m pip install -q --no-build-isolation --no-deps --upgrade --target build/sanitized \
		-Cbuild-dir=build/sanitize -Ccmake.define.RANKFILL_SANITIZE=ON -Cinstall.strip=false .
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	PYTHONPATH=build/sanitized:$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])') \
	$(BIN)/python -S -m pytest -q --capture=sys $(SANITIZED)

reference: build .venv/lint.stamp
	$(BIN)/python docs/reference.py build/reference

lint: build .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CPP) bench/*.cpp
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/lint.stamp
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix --exit-zero .
	$(BIN)/clang-format -i $(CPP) bench/*.cpp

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
