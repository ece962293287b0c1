# `make` tunes the kernel for this size, links it into the simulation and runs that.
PATUS ?= ../../patus
CFLAGS ?= -O2
NX = 2000
NY = 1500
STEPS = 2000
BUDGET = 10s

ripple.pgm: ripple
	./ripple $(NX) $(NY) $(STEPS) $@

ripple: main.c out/tuning.json
	$(CC) $(CFLAGS) -fopenmp -Iout -o $@ main.c out/kernel.c -lm

out/tuning.json: ripple.stc
	$(PATUS) tune ripple.stc nx=$(NX) ny=$(NY) --budget $(BUDGET)

clean:
	rm -rf out ripple ripple.pgm

.PHONY: clean
