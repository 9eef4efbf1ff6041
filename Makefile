# Every target does its own set-up on Debian or Ubuntu, given Python and a compiler.

PYTHON ?= python3
JOBS ?= $(shell nproc)

VENV := $(CURDIR)/.venv
PEERS := build/peers
MINDSPORE := build/mindspore
export PATH := $(VENV)/bin:$(PATH)

CXX_FILES = $(shell find benchmarks cpp bindings examples tests -name '*.cc' -o -name '*.h')
CONFIGURE = cmake -G Ninja --log-level=WARNING -DROWTREE_TESTS=ON -DPython_EXECUTABLE=$(VENV)/bin/python
WITH_PYTHON = -DROWTREE_PYTHON=ON

.PHONY: build test demo lint format sanitize test-interop bench extension system-packages java
.NOTPARALLEL:

build: build/dev/build.ninja
	ninja -C build/dev -j$(JOBS)

extension: build/dev/build.ninja
	ninja -C build/dev -j$(JOBS) _core

test: build
	pytest -n $(JOBS)
	build/dev/rowtree_tests --gtest_brief=1

demo: extension
	python examples/qa_demo.py

lint: build/lint/build.ninja
	ruff check
	ruff format --check
	mypy
	@clang-format --dry-run --Werror $(CXX_FILES)
	ninja -C build/lint build.ninja
	@printf '%s\n' $(filter %.cc,$(CXX_FILES)) | xargs -n1 -P$(JOBS) clang-tidy --quiet -p build/lint

format: .venv/.installed
	ruff check --select I --fix
	ruff format
	@clang-format -i $(CXX_FILES)

# Older sanitizers cannot start where the kernel randomises addresses widely.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

sanitize: build/asan/build.ninja build/tsan/build.ninja
	ninja -C build/asan -j$(JOBS) rowtree_tests
	$(FIXED_ADDRESSES) build/asan/rowtree_tests --gtest_brief=1
	ninja -C build/tsan -j$(JOBS) rowtree_tests
	$(FIXED_ADDRESSES) build/tsan/rowtree_tests --gtest_brief=1

test-interop: extension java $(PEERS)/.installed $(MINDSPORE)/.installed
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python -m pytest tests/interop
	PYTHONPATH=$(CURDIR)/python $(MINDSPORE)/bin/python -m pytest tests/interop/test_mindspore*.py

bench: build java $(PEERS)/.installed $(MINDSPORE)/.installed
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python benchmarks/make_data.py build/data
	PYTHONPATH=$(CURDIR)/python $(MINDSPORE)/bin/python benchmarks/make_data.py build/data
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python benchmarks/run.py build/data
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python benchmarks/training.py build/data
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python benchmarks/to_device.py

# Build folders

build/dev/build.ninja: OPTIONS = $(WITH_PYTHON)
build/asan/build.ninja: OPTIONS = -DROWTREE_SANITIZE=address,undefined
build/tsan/build.ninja: OPTIONS = -DROWTREE_SANITIZE=thread
# Never built: clang-tidy reads its commands, and cannot read GCC's precompiled headers.
build/lint/build.ninja: OPTIONS = $(WITH_PYTHON) -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON

build/%/build.ninja: Makefile .venv/.installed
	$(CONFIGURE) -B $(@D) $(OPTIONS)
	@touch $@

# Python environments

# $(call install,GROUP) fills the target's folder with a dependency group of pyproject.toml.
define install
test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
$(@D)/bin/pip install --quiet 'pip>=25.1'
$(@D)/bin/pip install --quiet --group $(1)
endef

SITE_PACKAGES = $$($(VENV)/bin/python -c 'import site; print(site.getsitepackages()[0])')

.venv/.installed: pyproject.toml | system-packages
	$(call install,dev)
	echo $(CURDIR)/python > $(SITE_PACKAGES)/rowtree.pth
	@touch $@

$(PEERS)/.installed: pyproject.toml | .venv/.installed
	$(call install,peers)
	@touch $@

$(MINDSPORE)/.installed: pyproject.toml | .venv/.installed
	$(call install,mindspore)
	@touch $@

system-packages:
	@scripts/install-system-packages $(PYTHON)

# For Hadoop, whose jars come with pyspark.
java:
	@scripts/install-system-packages $(PYTHON) --java
