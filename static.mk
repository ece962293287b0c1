# `make STATIC=1` builds a patus that is one file and needs only glibc.
#
# Distributions ship no static NLopt, nor the static libudev that their hwloc needs. So patus is built as a shared
# object and packed, with the shared libraries that it uses, into cli/static/launcher.c.
ifneq ($(filter-out 0,$(STATIC)),)
.DEFAULT_GOAL := static
endif
PACKED = $(BUILD)/static

.PHONY: static
static: | $(filter deps,$(MAKECMDGOALS)) ## the same as STATIC=1: build a ./patus that runs where only glibc is installed
	$(MAKE) BUILD=$(PACKED) BINARY=$(PACKED)/patus.so CFLAGS='$(CFLAGS) -fPIC' \
	    LDFLAGS='$(LDFLAGS) -shared -Wl,-Bsymbolic,--no-undefined,--strip-debug' $(PACKED)/patus.so
	sh cli/static/pack.sh $(PACKED)/patus.so > $(PACKED)/libraries.s
	$(CC) -std=c11 -D_GNU_SOURCE -Wall -Wextra $(CFLAGS) -o $(BINARY) cli/static/launcher.c $(PACKED)/libraries.s -ldl
