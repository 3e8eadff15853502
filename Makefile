# Every target sets up what it needs, in .venv and build/.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

CPP := $(wildcard cpp/*.?pp cpp/*/*.?pp)

.PHONY: demo test sanitize lint format reference bench build clean

demo: .venv/extension.stamp
	$(INSTALL) scikit-learn $$($(BIN)/python -c "$(DEPENDENCIES)")
	$(BIN)/python examples/demo.py

# The workers share the processors, so idle threads must sleep. The kernels still get their threads.
WORKERS ?= 2
test: build
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 \
	$(BIN)/python -m pytest -q -n $(WORKERS) --dist worksteal

# The tests of the extension, on a build of it with the address and undefined-behaviour sanitizers.
# -S keeps Python from finding the ordinary build. The compiler must be GCC.
SANITIZED := tests/kernels/test_twins.py tests/kernels/test_table_twins.py tests/linalg/test_svd.py tests/contracts/test_hostile.py \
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

lint: .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CPP) bench/*.cpp
	$(BIN)/pyrefly check
	PYTHONPATH=python $(BIN)/lint-imports

format: .venv/lint.stamp
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix --exit-zero .
	$(BIN)/clang-format -i $(CPP) bench/*.cpp

bench: build
	$(BIN)/python -m bench $(ARGS)

build: .venv/extension.stamp .venv/libraries.stamp

clean:
	rm -rf .venv build

# Compiling needs only the build tools, so under -j the other installs and lint run beside it.
# Python compiles the modules that it imports, which is much less work than pip's compiling them all.
INSTALL := $(BIN)/python -m pip install -q --no-compile
DEPENDENCIES := import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'])

.venv/tools.stamp: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --group build
	touch $@

.venv/libraries.stamp: .venv/tools.stamp
	$(INSTALL) --group test $$($(BIN)/python -c "$(DEPENDENCIES)")
	touch $@

.venv/lint.stamp: .venv/libraries.stamp
	$(INSTALL) --group lint
	touch $@

# Ninja chooses its own number of jobs.
.venv/extension.stamp: .venv/tools.stamp CMakeLists.txt $(CPP)
	MAKEFLAGS= $(INSTALL) --no-build-isolation --no-deps -e .
	touch $@
