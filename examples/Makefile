# make NAME          builds an example, runs it, and draws OUT/NAME/NAME.png with gnuplot
# make NAME-run      only builds and runs it; the result is OUT/NAME/result.*
# make NAME-plain    the same for its version in plain loops; the result is OUT/NAME/plain.*
# make NAME-build    only builds both
# make earthquake-ranks RANKS=4   the earthquake under MPI; the result is OUT/ranks/result.txt
# BUDGET=30s tunes a kernel when it is generated. After a change of that or of a size, `make clean`.
EXAMPLES = earthquake resonator despeckle poisson
PATUS ?= ../patus
PYTHON ?= $(firstword $(abspath $(wildcard ../.venv/bin/python)) python3)
OUT ?= ../build/examples
CFLAGS ?= -O2
FFLAGS ?= -O2
MPICC ?= mpicc
MPIFC ?= mpifort
MPIEXEC ?= mpiexec
RANKS ?= 2
PLAIN = -O3 -march=native -fopenmp
ifeq ($(origin FC),default)
FC = gfortran
endif

earthquake_sizes = nx=256 ny=192 nz=96
earthquake_steps = 600
resonator_sizes = nx=224 ny=160 nz=128
resonator_steps = 2400
despeckle_sizes = nx=4800 ny=3200
despeckle_steps = 150
poisson_sizes = n=192

values = $(foreach size,$($1_sizes),$(lastword $(subst =, ,$(size))))
generate = $(PATUS) $(if $(BUDGET),tune --budget=$(BUDGET)) $< $($1_sizes) --outdir=$(OUT)/$1 $(OPTIONS) && touch $@
draw = gnuplot -e 'data = "$(OUT)/$@/result.$1"; picture = "$(OUT)/$@/$@.png"; $2' style.gp $@/picture.gp

all: $(EXAMPLES)
$(EXAMPLES): %: %-run
earthquake resonator poisson:
	$(call draw,txt)
$(EXAMPLES:%=$(OUT)/%/kernel.c): $(wildcard $(PATUS))
$(OUT)/%/kernel.o: $(OUT)/%/kernel.c
	$(CC) $(CFLAGS) -fopenmp -c -o $@ $<

earthquake-run resonator-run: %-run: $(OUT)/%/main
	$< $(call values,$*) $($*_steps) > $(OUT)/$*/result.txt
earthquake-plain resonator-plain: %-plain: $(OUT)/%/plain
	$< $(call values,$*) $($*_steps) > $(OUT)/$*/plain.txt
earthquake-build resonator-build: %-build: $(OUT)/%/main $(OUT)/%/plain

# Fortran
$(OUT)/earthquake/kernel.c: earthquake/quake.stc
	$(call generate,earthquake)
$(OUT)/earthquake/main: earthquake/model.f90 earthquake/main.f90 $(OUT)/earthquake/kernel.o
	$(FC) $(FFLAGS) -fopenmp -J$(@D) -o $@ $(@D)/patus_binding.f90 $(@D)/quake_kernel.f90 $^
$(OUT)/earthquake/plain: earthquake/model.f90 earthquake/plain.f90
	mkdir -p $@.modules
	$(FC) $(PLAIN) -J$@.modules -o $@ $^

# Fortran with MPI
ranks_sizes = $(earthquake_sizes) --mpi $(if $(BUDGET),--ranks=$(RANKS))
$(OUT)/ranks/kernel.c: earthquake/quake.stc $(wildcard $(PATUS))
	$(call generate,ranks)
$(OUT)/ranks/kernel.o: $(OUT)/ranks/kernel.c
	$(MPICC) $(CFLAGS) -fopenmp -c -o $@ $<
$(OUT)/ranks/main: earthquake/model.f90 earthquake/ranks.f90 $(OUT)/ranks/kernel.o
	$(MPIFC) $(FFLAGS) -fopenmp -J$(@D) -o $@ $(@D)/patus_binding.f90 $(@D)/quake_kernel.f90 $^
earthquake-ranks: $(OUT)/ranks/main
	$(MPIEXEC) -n $(RANKS) $< $(call values,earthquake) $(earthquake_steps) > $(<D)/result.txt

# C
$(OUT)/resonator/kernel.c: resonator/resonator.stc
	$(call generate,resonator)
$(OUT)/resonator/main: resonator/main.c resonator/model.c $(OUT)/resonator/kernel.o resonator/model.h
	$(CC) $(CFLAGS) -fopenmp -I$(OUT) -o $@ $(filter-out %.h,$^) -lm
$(OUT)/resonator/plain: resonator/plain.c resonator/model.c resonator/model.h
	mkdir -p $(@D)
	$(CC) $(PLAIN) -o $@ $(filter-out %.h,$^) -lm

# C++, which CMake builds. The folder that is generated here only supplies the tuning record.
DESPECKLE = $(OUT)/despeckle
$(DESPECKLE)/kernel.c: ../stencils/srad.stc
	$(call generate,despeckle)
$(DESPECKLE)/build/CMakeCache.txt: $(DESPECKLE)/kernel.c
	cmake -S despeckle -B $(@D) -DCMAKE_BUILD_TYPE=Release -DPatus_EXECUTABLE=$$(realpath $$(command -v $(PATUS))) \
	    -DTUNING=$(if $(BUDGET),$(abspath $(DESPECKLE)/tuning.json))
	touch $@
$(DESPECKLE)/noisy.pgm: $(DESPECKLE)/build/CMakeCache.txt $(wildcard despeckle/*pp despeckle/*.txt)
	cmake --build $(DESPECKLE)/build
	$(DESPECKLE)/build/phantom $(call values,despeckle) $@
despeckle-build: $(DESPECKLE)/noisy.pgm
despeckle-run: $(DESPECKLE)/noisy.pgm
	$(DESPECKLE)/build/despeckle $< $(DESPECKLE)/result.pgm $(despeckle_steps)
despeckle-plain: $(DESPECKLE)/noisy.pgm
	$(DESPECKLE)/build/plain $< $(DESPECKLE)/plain.pgm $(despeckle_steps)
despeckle:
	$(call draw,pgm,noisy = "$(DESPECKLE)/noisy.pgm"; $(despeckle_sizes:%=%;))

# Python
$(OUT)/poisson/kernel.c: poisson/poisson.stc
	$(call generate,poisson)
$(OUT)/poisson/kernel.pic.o: $(OUT)/poisson/kernel.c
	$(MAKE) -C $(@D) python && touch $@
$(OUT)/poisson/libplain.so: poisson/plain.c
	mkdir -p $(@D)
	$(CC) $(PLAIN) -fPIC -shared -o $@ $<
poisson-build: $(OUT)/poisson/kernel.pic.o $(OUT)/poisson/libplain.so
poisson-run: $(OUT)/poisson/kernel.pic.o
	PYTHONPATH=$(<D) $(PYTHON) poisson/main.py $(call values,poisson) > $(<D)/result.txt
poisson-plain: $(OUT)/poisson/libplain.so
	cd $(<D) && $(PYTHON) $(CURDIR)/poisson/plain.py $(call values,poisson) > plain.txt

ripple:
	$(MAKE) -C ripple

clean:
	rm -rf $(OUT)

.PHONY: all earthquake-ranks ripple clean $(foreach name,$(EXAMPLES),$(name) $(name)-run $(name)-plain $(name)-build)
.DELETE_ON_ERROR:
