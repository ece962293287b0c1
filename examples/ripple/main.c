/* Simulates ripples with a kernel from patus, reads a gauge as it goes, and saves a picture of the pond. */
#include "kernel.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { READINGS = 10 };

static void require(patus_status status)
{
    if (status != PATUS_OK) {
        fprintf(stderr, "ripple: %s\n", patus_status_text(status));
        exit(EXIT_FAILURE);
    }
}

static float height_at(const ripple_grids *grids, long x, long y)
{
    return grids->height.newest[ripple_index(&grids->height.layout, x, y)];
}

static int save_picture(const char *path, const ripple_grids *grids, ripple_sizes sizes)
{
    FILE *file = fopen(path, "wb");
    if (file) {
        fprintf(file, "P5 %ld %ld 255\n", sizes.nx, sizes.ny);
        for (long y = sizes.ny; y >= 1; y--)
            for (long x = 1; x <= sizes.nx; x++)
                fputc((int)(127.5f + 127 * tanhf(8 * height_at(grids, x, y))), file);
    }
    if (file && fclose(file) == 0)
        return EXIT_SUCCESS;
    perror(path);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: ripple NX NY STEPS PICTURE.pgm\n", stderr);
        return 2;
    }
    const ripple_sizes sizes = {.nx = strtol(argv[1], NULL, 10), .ny = strtol(argv[2], NULL, 10)};
    const long steps_between = strtol(argv[3], NULL, 10) / READINGS;

    ripple_plan *plan;
    ripple_grids grids;
    require(ripple_create(&plan, &sizes, NULL));
    require(ripple_allocate(plan, &grids));
    const ripple_params params = ripple_default_params(plan);
    require(ripple_initialize(plan, &grids, &params));

    for (long reading = 0; reading < READINGS; reading++) {
        require(ripple_run(plan, &grids, &params, 1 + reading * steps_between, steps_between, NULL));
        printf("step %ld: gauge %.9g\n", (reading + 1) * steps_between, height_at(&grids, sizes.nx / 2, sizes.ny / 2));
    }
    int status = save_picture(argv[4], &grids, sizes);
    ripple_free(&grids);
    ripple_destroy(plan);
    return status;
}
