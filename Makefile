PYTHON ?= python3
BIN := .venv/bin
SOURCES := setup.py $(shell find src/gridwave -name '*.py' -o -name '*.pxd')
KERNELS := setup.py $(filter src/gridwave/kernels/%,$(SOURCES))
# An editable install has no bytecode until it is run, nor ever where PYTHONDONTWRITEBYTECODE is set.
COMPILE := $(BIN)/python -m compileall -q src
# Compiling a dependency that has no wheel can take many minutes, so it is an error.
INSTALL := $(BIN)/pip install --quiet --only-binary :all:

.PHONY: demo test lint docs test-checked benchmark benchmark-options benchmark-baseline fuzz fuzz-readers fuzz-kernels

demo: .venv/has-gridwave
	$(BIN)/gridwave path examples/maze.txt --show

# The tests rebuild any kernel that has been edited.
test: .venv/has-dev
	$(BIN)/pytest -q --numprocesses auto

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# The manual as a site, in build/site. Its reference includes build/help.md.
docs: .venv/has-docs
	mkdir -p build
	for command in $$($(BIN)/python -c 'from gridwave.cli.app import app; print(*app.commands)'); do \
		printf '## %s\n\n```text\n' $$command && $(BIN)/gridwave $$command --help && echo '```' || exit; \
	done > build/help.md
	PATH="$(abspath $(BIN)):$$PATH" zensical build --clean --strict

# A build with bounds checks on, kept apart from the usual one.
# AddressSanitizer aborts on a C++ exception, as PROJ throws, unless libstdc++ is preloaded too.
CHECKED := PYTHONPATH=build/checked/lib \
	LD_PRELOAD="$(shell $(CC) -print-file-name=libasan.so) $(shell $(CC) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc

build/checked/built: .venv/has-dev $(SOURCES)
	GRIDWAVE_CHECKED=1 $(BIN)/python setup.py --quiet build --build-base build/checked --build-lib build/checked/lib
	touch $@

test-checked: build/checked/built
	$(CHECKED) $(BIN)/pytest -q --numprocesses auto --capture=sys tests/regions tests/paths tests/io

# atheris has no build for Python 3.15. It runs under 3.14, on a copy of the source without the `lazy` keyword.
PYTHON_314 ?= python3.14
FUZZ := build/fuzz
$(FUZZ)/built: pyproject.toml $(SOURCES)
	rm -rf $(FUZZ)/copy/src && mkdir -p $(FUZZ)/copy
	tar -c --exclude='*.so' --exclude=__pycache__ src setup.py pyproject.toml README.md LICENSE | tar -x -C $(FUZZ)/copy
	find $(FUZZ)/copy/src -name '*.py' -exec sed -i 's/^lazy //' {} +
	$(PYTHON_314) -m venv $(FUZZ)/venv
	$(FUZZ)/venv/bin/pip install --quiet --ignore-requires-python atheris "$(FUZZ)/copy[all]"
	touch $@

SECONDS_EACH ?= 600
fuzz: fuzz-readers fuzz-kernels

fuzz-readers: $(FUZZ)/built
	for reader in text movingai scenarios ros costs points geojson; do \
		$(FUZZ)/venv/bin/python tests/fuzz_readers.py $$reader -max_total_time=$(SECONDS_EACH) || exit; \
	done

fuzz-kernels: build/checked/built
	$(CHECKED) $(BIN)/python tests/fuzz_kernels.py $(SECONDS_EACH)

# DIPlib, bioimage-cpp and edt have no build for Python 3.15. All peers run under 3.14, and gridwave in .venv.
PEERS := build/peers
$(PEERS)/built: pyproject.toml
	$(PYTHON_314) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --group peers
	touch $@

TASKS ?= all
benchmark: .venv/has-gridwave .venv/has-all $(PEERS)/built
	$(PEERS)/bin/python -m benchmarks $(TASKS) --write

benchmark-options: .venv/has-gridwave .venv/has-dev
	$(BIN)/python -m benchmarks.options $(FILTER)

# BASELINE is the src directory of another checkout, with its kernels built in place.
benchmark-baseline: .venv/has-gridwave .venv/has-dev
	$(BIN)/python -m benchmarks $(TASKS) --quick --baseline "$(BASELINE)"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-gridwave: pyproject.toml $(KERNELS) | $(BIN)/python
	$(INSTALL) --editable .
	$(COMPILE)
	touch $@

.venv/has-dev .venv/has-docs .venv/has-all: .venv/has-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	$(COMPILE)
	touch $@ .venv/has-gridwave
