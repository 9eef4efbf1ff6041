# Every target does its own set-up on Debian or Ubuntu, given Python and a compiler.

PYTHON ?= python3
JOBS ?= $(shell nproc)

VENV := $(CURDIR)/.venv
PEERS := build/peers
MINDSPORE := build/mindspore
OLDEST := build/oldest
FREE_THREADED := build/free-threaded
TOOLCHAIN := $(CURDIR)/build/toolchain
ARM_LIBRARIES := $(CURDIR)/build/arm-libraries
S3_SERVER := build/seaweedfs/bin/weed
export PATH := $(VENV)/bin:$(PATH)
# pip is told not to compile whole packages, so Python must keep the modules that it compiles.
unexport PYTHONDONTWRITEBYTECODE
# Every build names the same compiler, so that ccache serves one from another.
ifeq ($(origin CXX),default)
export CXX = c++
endif

CXX_FILES = $(shell find benchmarks cpp bindings examples tests -name '*.cc' -o -name '*.h')
CONFIGURE = cmake -G Ninja --log-level=WARNING -DROWTREE_TESTS=ON -DPython_EXECUTABLE=$(VENV)/bin/python
WITH_PYTHON = -DROWTREE_PYTHON=ON

.PHONY: build extension test demo wheel lint format sanitize asan tsan test-interop test-install
.PHONY: test-oldest test-arm bench fuzz soak scale system-packages java clang cross s3-server
.PHONY: free-threaded

# `make test` takes a filter: K is pytest's -k, and T lists files, folders or single tests.
# SLOW=1 adds the tests that are marked as slow.
K =
T =
SLOW =
FILTERED = $(K)$(T)
PYTEST_OPTIONS = $(if $(K),-k '$(K)') $(if $(FILTERED),,-n $(JOBS)) $(if $(SLOW),,-m 'not slow') $(T)
# A filtered run uses bindings that are quick to rebuild. All else uses those that ship.
QUICK = $(if $(FILTERED),ON,OFF)

build: extension
	ninja -C build/dev -j$(JOBS)

extension: build/dev/build.ninja
	@grep -qx ROWTREE_QUICK:BOOL=$(QUICK) build/dev/CMakeCache.txt || \
	    cmake --log-level=WARNING -B build/dev -DROWTREE_QUICK=$(QUICK)
	ninja -C build/dev -j$(JOBS) _core

# Without micromamba, the tests that need an S3 server are skipped.
test: $(if $(FILTERED),extension,build) $(if $(shell command -v micromamba),s3-server)
	pytest --cpp=build/dev $(PYTEST_OPTIONS)

demo: extension
	python examples/qa_demo.py

# The toolchain's libstdc++ is newer than manylinux allows, so it goes into the extension.
wheel: $(TOOLCHAIN)/bin/c++ .venv/.installed
	rm -rf build/wheel dist
	CXX=$(TOOLCHAIN)/bin/c++ CMAKE_PREFIX_PATH=$(TOOLCHAIN) LDFLAGS=-static-libstdc++ \
	    SKBUILD_BUILD_DIR=build/wheel pip wheel --no-deps --no-build-isolation --wheel-dir build/wheel/plain .
	python scripts/repair_wheel.py build/wheel/plain/*.whl dist $(TOOLCHAIN)

lint: build/lint/build.ninja
	ruff check
	ruff format --check
	mypy
	@clang-format --dry-run --Werror $(CXX_FILES)
	ninja -C build/lint -j$(JOBS) build.ninja
	run-clang-tidy.py -quiet -j$(JOBS) -p build/lint
	@# This check sees only a file that is compiled by itself.
	@grep -lE '^ *using [a-z:]+::\w+;' $(filter %.cc,$(CXX_FILES)) | xargs -n1 -P$(JOBS) \
	    clang-tidy --quiet -p build/lint --checks=-*,misc-unused-using-decls

format: .venv/.installed
	ruff check --select I --fix
	ruff format
	@clang-format -i $(CXX_FILES)

# Older sanitizers cannot start where the kernel randomises addresses widely.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

sanitize: asan tsan

asan tsan: %: build/%/build.ninja
	ninja -C build/$@ -j$(JOBS) rowtree_tests
	$(FIXED_ADDRESSES) build/$@/rowtree_tests --gtest_brief=1

# One build tests three things that no other does: Clang, Arm, and the plain POSIX platform layer.
# A death test starts the program anew, which the emulator cannot do.
test-arm: build/arm/build.ninja
	ninja -C build/arm -j$(JOBS) rowtree_tests
	qemu-aarch64 -L /usr/aarch64-linux-gnu build/arm/rowtree_tests --gtest_brief=1 \
	    --gtest_filter='-*DeathTest*'

test-interop: extension java s3-server $(PEERS)/.installed $(MINDSPORE)/.installed build/torchvision
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python -m pytest tests/interop
	PYTHONPATH=$(CURDIR)/python $(MINDSPORE)/bin/python -m pytest tests/interop/test_mindspore*.py

# The tests that lean most on a dependency, with its oldest version.
OLDEST_TESTS = tests/project/test_floors.py tests/operators/test_processes.py tests/storage/test_web.py
OLDEST_TESTS += tests/formats/arrow tests/formats/parquet
OLDEST_TESTS += $(patsubst %,tests/tables/test_%.py,table_nulls odps)
OLDEST_TESTS += $(patsubst %,tests/consumers/test_%.py::test_progress_is_shown_when_asked,save vocab)
OLDEST_PYTEST = PYTHONPATH=$(CURDIR)/python $(OLDEST)/bin/python -m pytest
OLDEST_RAY_TESTS = loopback_alone or ray_data or state_moves or first_error or tallies or overwriting

test-oldest: extension $(OLDEST)/.installed
	$(OLDEST_PYTEST) $(OLDEST_TESTS) tests/interop/test_hugging_face.py
	$(OLDEST_PYTEST) tests/interop/test_ray.py -k '$(OLDEST_RAY_TESTS)'

# A test that compiles the extension takes longer than others may. With build/dev's flags, and as
# deep a folder, pip's builds find the library's objects in ccache.
test-install: extension wheel $(PEERS)/.installed
	SKBUILD_BUILD_DIR=build/wheel CMAKE_ARGS=-DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
	    pytest -n $(JOBS) -o faulthandler_timeout=1200 tests/install

bench: $(PEERS)/.installed $(MINDSPORE)/.installed build/tokenizers-1 build/torchvision
bench: build java s3-server free-threaded
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python benchmarks/make_data.py build/data
	PYTHONPATH=$(CURDIR)/python $(MINDSPORE)/bin/python benchmarks/make_data.py build/data
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python benchmarks/run.py build/data
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python benchmarks/many_cores.py build/data
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python benchmarks/training.py build/data
	python benchmarks/heavy_map.py
	$(FREE_THREADED)/bin/python benchmarks/heavy_map.py
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python benchmarks/pretraining.py build/data
	PYTHONPATH=$(CURDIR)/python $(PEERS)/bin/python benchmarks/to_device.py
	PYTHONPATH=tests/support python benchmarks/remote.py build/data
	PYTHONPATH=$(CURDIR)/python:$(CURDIR)/tests/support $(PEERS)/bin/python benchmarks/ray_cluster.py build/data

fuzz: extension build/fuzz/build.ninja
	pip install --quiet --group fuzz
	ninja -C build/fuzz -j$(JOBS) rowtree_fuzz
	PYTHONPATH=tests/support $(FIXED_ADDRESSES) python tests/fuzz/run.py build $(FUZZ)

soak: extension
	python benchmarks/soak.py

scale: extension
	python benchmarks/scale.py build

# Build folders

build/dev/build.ninja: OPTIONS = $(WITH_PYTHON)
build/asan/build.ninja: OPTIONS = -DROWTREE_SANITIZE=address,undefined
build/tsan/build.ninja: OPTIONS = -DROWTREE_SANITIZE=thread
build/fuzz/build.ninja: OPTIONS = -DROWTREE_SANITIZE=address,undefined -DROWTREE_FUZZ=ON \
    -DCMAKE_CXX_COMPILER=clang++-19
build/fuzz/build.ninja: | clang
build/arm/build.ninja: OPTIONS = -DROWTREE_PLATFORM=posix -DCMAKE_CXX_COMPILER=clang++-19 \
    -DCMAKE_CXX_COMPILER_TARGET=aarch64-linux-gnu -DCMAKE_CXX_FLAGS=-march=armv8-a+crc \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_FIND_ROOT_PATH=$(ARM_LIBRARIES) \
    -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY \
    -DCMAKE_CXX_STANDARD_LIBRARIES=$(ARM_LIBRARIES)/usr/lib/aarch64-linux-gnu/libz.a
build/arm/build.ninja: | cross $(ARM_LIBRARIES)/usr
# Never built: clang-tidy reads its commands, and cannot read GCC's precompiled headers. It comes
# without the sanitizers' headers, so it borrows the compiler's.
build/lint/build.ninja: OPTIONS = $(WITH_PYTHON) -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
    -DCMAKE_CXX_FLAGS=-idirafter$(shell $(CXX) -print-file-name=include)

build/%/build.ninja: Makefile .venv/.installed
	$(CONFIGURE) -B $(@D) $(OPTIONS)
	@touch $@

# Python environments

# $(call install,GROUP[,MORE]) fills the target's folder with a dependency group of pyproject.toml.
define install
test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
$(@D)/bin/pip install --quiet 'pip>=25.1'
$(@D)/bin/pip install --quiet --no-compile --group $(1) $(2)
endef

SITE_PACKAGES = $$($(VENV)/bin/python -c 'import site; print(site.getsitepackages()[0])')

.venv/.installed: pyproject.toml | system-packages
	$(call install,dev)
	echo $(CURDIR)/python > $(SITE_PACKAGES)/rowtree.pth
	@touch $@

# transformers holds the peers' tokenizers below 1.0.
build/tokenizers-1: | $(PEERS)/.installed
	$(PEERS)/bin/pip install --quiet --no-deps --target $@ 'tokenizers>=1'

# transformers would import it, so it stays off the path. tests/interop/torchvision_peer.py loads it.
build/torchvision: | $(PEERS)/.installed
	$(PEERS)/bin/pip install --quiet --no-deps --target $@ torchvision==0.28.0

$(PEERS)/.installed: pyproject.toml | .venv/.installed
	$(call install,peers)
	@touch $@

$(MINDSPORE)/.installed: pyproject.toml | .venv/.installed
	$(call install,mindspore)
	@touch $@

# Each "name>=version" that users install, as "name==version".
FLOORS = $(shell sed -n '/^dependencies/,/^\[dependency-groups/p' pyproject.toml \
    | grep -o '"[^"]*>=[^"]*"' | sed 's/>=/==/')

$(OLDEST)/.installed: pyproject.toml | .venv/.installed
	$(call install,oldest,$(FLOORS))
	@touch $@

free-threaded: system-packages
	$$(scripts/find-python 3.14t) -m venv $(FREE_THREADED)
	$(FREE_THREADED)/bin/pip install --quiet .

system-packages:
	@scripts/install-system-packages $(PYTHON)

# For Hadoop, whose jars come with pyspark.
java: system-packages
	@scripts/install-system-packages $(PYTHON) --java

# For libFuzzer.
clang: system-packages
	@scripts/install-system-packages $(PYTHON) --clang

cross: clang
	@scripts/install-system-packages $(PYTHON) --arm

$(ARM_LIBRARIES)/usr:
	scripts/fetch-arm-libraries $(@D)

$(TOOLCHAIN)/bin/c++:
	scripts/install-toolchain $(TOOLCHAIN)

s3-server: $(S3_SERVER)

$(S3_SERVER):
	micromamba create --quiet --yes --prefix $(CURDIR)/build/seaweedfs --channel conda-forge seaweedfs
