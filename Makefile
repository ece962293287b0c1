# `make help` lists the targets.
# Not `?=`: conda's compilers put a BUILD in the environment.
BUILD = build
BINARY = patus
# Where flex and bison write. A tarball from `make dist` brings their output.
SYNTAX := $(or $(wildcard generated),$(BUILD))
CFLAGS ?= -O2 -g
PACKAGES = glib-2.0 jansson hwloc nlopt
SANITIZERS = -O1 -g -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
PYTHON = .venv/bin/python
YARDSTICK ?= $(wildcard ../*/yardstick/yardstick.c)
JOBS := $(shell nproc)
MAKEFLAGS += $(if $(filter 0,$(MAKELEVEL)),-j$(JOBS)) --no-print-directory

# Not `:=`, because `make deps` may install the libraries after this file is read.
FLAGS = -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wno-missing-field-initializers -I. -iquote runtime -I$(SYNTAX) \
         $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES))) $(if $(WERROR),-Werror)
LIBRARIES = $(shell pkg-config --libs $(PACKAGES)) -lm

LIBRARY_SOURCES := $(sort $(shell find dsl codegen tuner -name '*.c'))
CLI_SOURCES := $(wildcard cli/*.c) runtime/harness/npy.c
EMBEDDED := $(sort $(wildcard strategies/*.stg runtime/*.h runtime/*/*))
GENERATED := $(BUILD)/parser.o $(BUILD)/scanner.o $(BUILD)/embedded.o
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o) $(GENERATED)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
C_FILES = $(shell find dsl codegen tuner cli runtime tests examples bench -name '*.[ch]' -not -path '*/out/*')

.PHONY: help deps test unit-tests sanitized lint format bench bench-features bench-examples bench-layouts bench-methods bench-budgets demo clean
.PHONY: bench-width bench-limits bench-peers bench-cores
.DELETE_ON_ERROR:
.SECONDARY:

$(BINARY): $(CLI_SOURCES:%.c=$(BUILD)/%.o) $(LIBRARY_OBJECTS) ## (default) build ./patus
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c | $(SYNTAX)/parser.c $(SYNTAX)/scanner.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/parser.o: $(SYNTAX)/parser.c
$(BUILD)/scanner.o: $(SYNTAX)/scanner.c
$(BUILD)/embedded.o: $(BUILD)/embedded.c
$(GENERATED): | $(SYNTAX)/parser.c $(SYNTAX)/scanner.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -Wno-implicit-fallthrough -Wno-unused-parameter -Wno-sign-compare -Wno-unused-but-set-variable -MMD -MP -c -o $@ $<

$(SYNTAX)/parser.c: dsl/syntax/parser.y
	@mkdir -p $(@D)
	bison -Wall,no-precedence -Werror --defines=$(SYNTAX)/parser.h -o $@ $<

$(SYNTAX)/scanner.c: dsl/syntax/scanner.l
	@mkdir -p $(@D)
	flex --header-file=$(SYNTAX)/scanner.h -o $@ $<

$(BUILD)/embedded.c: codegen/embed.sh $(EMBEDDED)
	@mkdir -p $(@D)
	sh $^ > $@

$(UNIT_TESTS) $(BUILD)/bench/width/write_plain: %: %.o $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
DEBIAN_PACKAGES = build-essential pkg-config flex bison libglib2.0-dev libjansson-dev libhwloc-dev libnlopt-dev \
                  python3-venv gfortran clang libclang-rt-dev libomp-dev clang-format clang-tidy ccache cmake gnuplot-nox \
                  ocl-icd-opencl-dev pocl-opencl-icd oclgrind qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross \
                  locales groff-base vim strace libopenmpi-dev openmpi-bin

help: ## list the targets
	@sed -n 's/^\([^ :]*\):.*## /\1\t/p' Makefile *.mk | sed 's/$$(BINARY)/patus/' | expand -t 24

deps: ## install what building and testing need, on Debian or Ubuntu
	@missing=$$(for package in $(DEBIAN_PACKAGES); do \
	    dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; done); \
	[ -z "$$missing" ] || { $(SUDO) apt-get update && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y $$missing; }

$(SYNTAX)/parser.c $(SYNTAX)/scanner.c .venv/ready: | $(filter deps,$(MAKECMDGOALS))

.venv/ready: tests/requirements.txt
	python3 -m venv .venv
	.venv/bin/pip install --quiet -r $<
	touch $@

unit-tests: $(BINARY) $(UNIT_TESTS)

sanitized: | $(filter deps,$(MAKECMDGOALS)) ## build build/sanitized/patus and the unit tests under ASan and UBSan
	$(MAKE) BUILD=build/sanitized BINARY=build/sanitized/patus CFLAGS='$(SANITIZERS)' unit-tests

test: $(BINARY) sanitized .venv/ready ## run the tests, on the sanitized compiler; ARGS go to pytest
	MAKEFLAGS= PATUS='$(CURDIR)/build/sanitized/patus' $(PYTHON) -m pytest -q -n auto $(ARGS)

# The runtime's headers are linted as part of a kernel that uses all of them.
lint: $(BINARY) .venv/ready ## check formatting, and run clang-tidy, ruff and mypy
	clang-format --dry-run --Werror $(C_FILES)
	./$(BINARY) stencils/wave13.stc --arch=avx2 --unroll=1 --outdir=$(BUILD)/lint/runtime
	./$(BINARY) examples/ripple/ripple.stc --outdir=$(BUILD)/lint/examples
	./$(BINARY) examples/resonator/resonator.stc --outdir=$(BUILD)/lint/examples/resonator
	./$(BINARY) stencils/wave13.stc --outdir=$(BUILD)/lint/bench/wave13
	./$(BINARY) stencils/wave13.stc --arch=generic --unroll=1 --outdir=$(BUILD)/lint/bench
	./$(BINARY) tests/callers/wave.stc --outdir=$(BUILD)/lint/tests
	./$(BINARY) tests/callers/wave.stc --arch=opencl --outdir=$(BUILD)/lint/tests/opencl
	printf '%s\n' $(filter-out $(MPI_C_FILES),$(filter %.c,$(C_FILES))) $(BUILD)/lint/runtime/harness/table.c $(BUILD)/lint/tests/opencl/harness/device.c | \
	    xargs -P $(JOBS) -I{} sh -c 'clang-tidy --quiet $$0 -- $(FLAGS) -fopenmp -I$(BUILD)/lint/$${0%%/*}' {} 2>&1 | \
	    { ! grep -v 'warnings\? generated'; }
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy bench runtime/bindings

format: .venv/ready ## format all C and Python
	clang-format -i $(C_FILES)
	.venv/bin/ruff format

demo: $(BINARY) ## tune the 3D wave stencil for a minute; print plain, default and tuned speed
	MAKEFLAGS= python3 bench/demo.py

bench: $(BINARY) ## tune the headline suite and time it beside a plain loop; YARDSTICK=file.c adds hand-written kernels
	MAKEFLAGS= python3 bench/suite.py $(if $(YARDSTICK),--yardstick '$(YARDSTICK)') $(ARGS)

bench-peers: $(BINARY) ## time the headline suite beside Devito, pystencils and Halide; ARGS=--help lists the options
	MAKEFLAGS= python3 bench/peers.py $(if $(YARDSTICK),--yardstick '$(YARDSTICK)') $(ARGS)

bench-cores: $(BINARY) ## simulate the untuned default on 64 and 128 cores
	MAKEFLAGS= python3 bench/many_cores.py

bench-features: $(BINARY) ## time boundaries, periodic axes, FDTD, the original's interface, and the commands themselves
	MAKEFLAGS= python3 bench/features.py $(ARGS)

bench-width: $(BINARY) $(BUILD)/bench/width/write_plain ## time all stencils, untuned, at many sizes and through each interface
	MAKEFLAGS= python3 bench/width.py $(ARGS)

bench-limits: $(BINARY) $(BUILD)/bench/width/write_plain ## time single steps against the roofline, grids in cache, and a call
	MAKEFLAGS= python3 bench/limits.py $(ARGS)

bench-examples: $(BINARY) .venv/ready ## time the examples beside plain loops, and the bindings
	MAKEFLAGS= $(PYTHON) bench/examples.py $(ARGS)

bench-layouts: $(BINARY) ## time interleaved layouts against separate arrays
	MAKEFLAGS= python3 bench/layouts.py $(ARGS)

bench-methods: $(BINARY) ## compare the search methods with other tuners', replayed on measured spaces
	MAKEFLAGS= python3 bench/methods.py $(ARGS)

bench-budgets: $(BINARY) ## compare the untuned default and a minute of tuning with ten minutes
	MAKEFLAGS= python3 bench/budgets.py $(ARGS)

compile_commands.json: Makefile $(LIBRARY_SOURCES) $(CLI_SOURCES) ## write the compilation database for editors
	printf '{"directory": "$(CURDIR)", "file": "%s", "command": "cc $(FLAGS) -c %s"}\n' \
	    $(foreach file,$(LIBRARY_SOURCES) $(CLI_SOURCES),$(file) $(file)) | paste -sd, | sed 's/.*/[&]/' > $@

clean: ## remove all that was built
	rm -rf $(BUILD) $(BINARY) compile_commands.json

include static.mk
include gpu.mk
include fuzz.mk
include install.mk
include mpi.mk
