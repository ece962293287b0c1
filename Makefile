# `make help` lists the targets.
BUILD ?= build
BINARY ?= patus
CFLAGS ?= -O2 -g
PACKAGES = glib-2.0 jansson hwloc nlopt
PYTHON = .venv/bin/python

FLAGS := -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wno-missing-field-initializers -I. -I$(BUILD) \
         $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null)) $(if $(WERROR),-Werror)
LIBRARIES := $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -lm

LIBRARY_SOURCES := $(sort $(shell find dsl codegen tuner -name '*.c'))
CLI_SOURCES := $(wildcard cli/*.c) runtime/harness/npy.c
EMBEDDED := $(sort $(wildcard strategies/*.stg runtime/*.h runtime/harness/*))
GENERATED := $(BUILD)/parser.o $(BUILD)/scanner.o $(BUILD)/embedded.o
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/%.o) $(GENERATED)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
C_FILES = $(shell find dsl codegen tuner cli runtime tests examples bench -name '*.[ch]' -not -path '*/out/*')

.PHONY: help deps test unit-tests sanitized lint format bench demo clean
.DELETE_ON_ERROR:
.SECONDARY:

$(BINARY): $(CLI_SOURCES:%.c=$(BUILD)/%.o) $(LIBRARY_OBJECTS) ## (default) build ./patus
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c | $(BUILD)/parser.c $(BUILD)/scanner.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(GENERATED): %.o: %.c | $(BUILD)/parser.c $(BUILD)/scanner.c
	$(CC) $(FLAGS) $(CFLAGS) -Wno-implicit-fallthrough -Wno-unused-parameter -Wno-sign-compare -Wno-unused-but-set-variable -MMD -MP -c -o $@ $<

$(BUILD)/parser.c: dsl/syntax/parser.y
	@mkdir -p $(@D)
	bison -Wall,no-precedence -Werror --defines=$(BUILD)/parser.h -o $@ $<

$(BUILD)/scanner.c: dsl/syntax/scanner.l
	@mkdir -p $(@D)
	flex --header-file=$(BUILD)/scanner.h -o $@ $<

$(BUILD)/embedded.c: codegen/embed.sh $(EMBEDDED)
	@mkdir -p $(@D)
	sh $^ > $@

$(UNIT_TESTS): %: %.o $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
