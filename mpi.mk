# What needs MPI, beside its tests.
MPI_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags mpi-c))
MPI_C_FILES = tests/callers/ranks.c bench/network/echo.c

.PHONY: lint-mpi bench-ranks
lint: lint-mpi
lint-mpi: $(BINARY) | $(filter deps,$(MAKECMDGOALS))
	./$(BINARY) stencils/wave13.stc --mpi --arch=avx2 --unroll=1 --outdir=$(BUILD)/lint/mpi
	./$(BINARY) stencils/wave13.stc --mpi --arch=opencl --outdir=$(BUILD)/lint/mpi/tests
	clang-tidy --quiet --header-filter='/patus_[a-z_]*\.h$$|bridge\.h$$' $(MPI_C_FILES) $(BUILD)/lint/mpi/harness/table.c \
	    $(BUILD)/lint/mpi/tests/harness/device.c -- $(FLAGS) $(MPI_FLAGS) -fopenmp -I$(BUILD)/lint/mpi

bench-ranks: $(BINARY) ## time two MPI ranks beside two threads and Devito; ARGS=--delay times them over a slow network
	MAKEFLAGS= python3 bench/ranks.py $(ARGS)
