PYTHON ?= python3
CLANG ?= $(if $(shell command -v clang++-16),clang++-16,clang++)
BIN := .venv/bin
BUILD := build/editable
# NVIDIA's libraries are large, so they are installed only where there is a driver.
EXTRAS ?= $(if $(shell command -v nvidia-smi),[cuda])

.PHONY: demo test lint docs verify cross wheel install

demo: install
	$(BIN)/pip install -q --group examples
	$(BIN)/python examples/poisson.py
	$(BIN)/python examples/adam.py
	$(BIN)/python examples/digits.py
	$(BIN)/python examples/black_scholes.py

test: install
	$(BIN)/pip install -q --group test
	$(BIN)/ctest --test-dir $(BUILD) --output-on-failure --no-tests=error -j 2
	$(BIN)/pytest -n auto --dist worksteal $(PYTEST_FLAGS)

lint: install
	$(BIN)/pip install -q --group lint
	PATH="$(abspath $(BIN)):$$PATH" scripts/lint.sh $(BUILD)

docs: install
	$(BIN)/pip install -q --group test
	cd tests && ../$(BIN)/python -m support.generated_pages

# The slow checks that .ci/run leaves out. Each script says what it needs.
verify: export PATH := $(abspath $(BIN)):$(PATH)
verify: install
	$(BIN)/pip install -q --group test
	scripts/check_pythons.sh
	scripts/check_packages.sh sdist git cpp
	scripts/check_compilers.sh
	scripts/check_neon.sh
	scripts/check_adapters.sh
	CXX=$(CLANG) scripts/sanitize.sh thread
	CXX=$(CLANG) scripts/sanitize.sh address -k cpu tests/robustness tests/functions/test_table.py \
	  tests/functions/test_out.py tests/nn/test_conv.py tests/graphs/test_damaged_files.py

# Other systems' builds, from Linux. Each script says what it needs.
cross wheel: export PATH := $(abspath $(BIN)):$(PATH)
cross: .venv/ready
	$(BIN)/pip install -q --group cross
	scripts/check_macos.sh
	scripts/check_windows.sh
	micromamba create -q -y -p build/actionlint -c conda-forge actionlint
	build/actionlint/bin/actionlint

wheel: .venv/ready
	$(BIN)/pip install -q --group cross
	scripts/build_wheel.sh

install: .venv/ready
	PATH="$(abspath $(BIN)):$$PATH" pip install -q --no-build-isolation -e ".$(EXTRAS)" \
	  -Cbuild-dir=$(BUILD) -Ccmake.define.NUMKERN_TESTS=ON

# The build reads only files from pythran and wgpu, and pythran's own pins clash with PyTorch's.
# So pip's records of the two are removed, or it would report their unmet needs at each install.
.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q "pip>=25.1"
	$(BIN)/pip install -q --no-deps --group headers
	cd .venv/lib/python*/site-packages && rm -r pythran-*.dist-info wgpu-*.dist-info
	$(BIN)/pip install -q --group build
	touch $@
