PYTHON ?= python3
BIN := .venv/bin
BUILD := build/editable
# NVIDIA's libraries are large, so they are installed only where there is a driver.
EXTRAS ?= $(if $(shell command -v nvidia-smi),[cuda])

.PHONY: demo test lint docs install

demo: install
	$(BIN)/pip install -q --group examples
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

install: .venv/ready
	PATH="$(abspath $(BIN)):$$PATH" pip install -q --no-build-isolation -e ".$(EXTRAS)" \
	  -Cbuild-dir=$(BUILD) -Ccmake.define.NUMKERN_TESTS=ON

# The build reads only files from pythran and wgpu, and pythran's own pins clash with PyTorch's.
.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q "pip>=25.1"
	$(BIN)/pip install -q --group build
	$(BIN)/pip install -q --no-deps --group headers
	touch $@
