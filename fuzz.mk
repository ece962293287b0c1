# Fuzzes every parser with libFuzzer, under ASan and UBSan. An input that finds a fault is saved in build/fuzz/;
# `build/fuzz/tests/fuzz/fuzz_NAME INPUT` runs it again. What each fuzzer has learnt stays in build/fuzz/corpus/.
FUZZ_SECONDS ?= 600
FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_CC ?= clang
SEEDS_stencil = stencils tests/cases tests/errors
SEEDS_strategy = strategies

.PHONY: fuzz fuzzers
fuzz: $(FUZZERS:%=fuzz-%) ## fuzz each parser for FUZZ_SECONDS (600); fuzz-stencil and so on run one

fuzz-%: fuzzers
	@mkdir -p build/fuzz/corpus/$*
	G_SLICE=always-malloc build/fuzz/tests/fuzz/fuzz_$* -max_total_time=$(FUZZ_SECONDS) -timeout=0 -max_len=2048 \
	    -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix=build/fuzz/$*- \
	    build/fuzz/corpus/$* $(or $(SEEDS_$*),tests/fuzz/seeds/$*)

fuzzers: | $(filter deps,$(MAKECMDGOALS))
	$(MAKE) BUILD=build/fuzz CC='$(FUZZ_CC)' CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link' \
	    $(FUZZERS:%=build/fuzz/tests/fuzz/fuzz_%)

$(patsubst %,$(BUILD)/tests/fuzz/fuzz_%,$(FUZZERS)): %: %.o $(BUILD)/tests/fuzz/fuzz.o $(LIBRARY_OBJECTS) \
                                                    $(filter-out %/main.o,$(CLI_SOURCES:%.c=$(BUILD)/%.o))
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

.PHONY: random-stencils
random-stencils: $(BINARY) .venv/ready ## check 5,000 random stencils against the oracle; it resumes; ARGS='--count N'
	MAKEFLAGS= $(PYTHON) tests/random_stencils.py build/random-stencils $(ARGS)
