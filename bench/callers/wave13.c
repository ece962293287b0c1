/* Takes LENGTH STEPS, and prints the GPoints/s of wave13 through the C interface. */
#include "wave13/kernel.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const long n = strtol(argv[1], NULL, 10), steps = strtol(argv[2], NULL, 10);
    wave13_plan *plan;
    wave13_grids grids;
    if (wave13_create(&plan, &(wave13_sizes){n, n, n}, NULL) || wave13_allocate(plan, &grids))
        return 1;
    const wave13_params params = wave13_default_params(plan);
    if (wave13_initialize(plan, &grids, &params))
        return 1;
    const double start = omp_get_wtime();
    const patus_status status = wave13_run(plan, &grids, &params, 1, steps, NULL);
    printf("%g\n", 1e-9 * (double)(n * n * n * steps) / (omp_get_wtime() - start));
    return status != PATUS_OK;
}
