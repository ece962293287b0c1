/* The headline stencils as the OpenMP loops that one would write by hand. Build with -DWAVE13 or the like; the
 * arguments are the points along an axis and the steps. Prints GPoints/s. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef HEAT3D
typedef double real;
#else
typedef float real;
#endif

#define AT(grid, i, j, k) (grid)[at + (i) + (j)*row + (k)*plane]
#define U(i, j, k) AT(u, i, j, k)
#define RING(r) (U(-(r), 0, 0) + U(r, 0, 0) + U(0, -(r), 0) + U(0, r, 0) + U(0, 0, -(r)) + U(0, 0, r))
#define SQUARE(k, centre, side, corner)                                                     \
    ((centre)*U(0, 0, k) + (side) * (U(-1, 0, k) + U(1, 0, k) + U(0, -1, k) + U(0, 1, k)) + \
     (corner) * (U(-1, -1, k) + U(1, -1, k) + U(-1, 1, k) + U(1, 1, k)))
#define DIVERGENCE(near, far) \
    (AT(b, near, 0, 0) - AT(b, far, 0, 0) + AT(c, 0, near, 0) - AT(c, 0, far, 0) + AT(d, 0, 0, near) - AT(d, 0, 0, far))

/* The new level replaces the oldest, which is read only at the point itself. */
#if defined HEAT2D
enum { AXES = 2, HALO = 1, GRIDS = 2 };
#define UPDATE (0.5f * U(0, 0, 0) + 0.125f * (U(-1, 0, 0) + U(1, 0, 0) + U(0, -1, 0) + U(0, 1, 0)))
#elif defined HEAT3D
enum { AXES = 3, HALO = 1, GRIDS = 2 };
#define UPDATE (0.4 * U(0, 0, 0) + 0.1 * RING(1))
#elif defined ISO25
enum { AXES = 3, HALO = 4, GRIDS = 3 };
#define UPDATE                   \
    (2 * U(0, 0, 0) - next[at] + \
     a[at] * (-205.f / 24 * U(0, 0, 0) + 1.6f * RING(1) - 0.2f * RING(2) + 8.f / 315 * RING(3) - 1.f / 560 * RING(4)))
#elif defined BOX27
enum { AXES = 3, HALO = 1, GRIDS = 2 };
#define UPDATE (SQUARE(0, 0.2f, 0.06f, 0.03f) + SQUARE(-1, 0.06f, 0.03f, 0.01f) + SQUARE(1, 0.06f, 0.03f, 0.01f))
#elif defined UXX1
enum { AXES = 3, HALO = 2, GRIDS = 6 };
#define UPDATE                                                                            \
    (U(0, 0, 0) + 0.4f / (a[at] + AT(a, 0, -1, 0) + AT(a, 0, 0, -1) + AT(a, 0, -1, -1)) * \
                      (9.f / 8 * DIVERGENCE(0, -1) - 1.f / 24 * DIVERGENCE(1, -2)))
#else
enum { AXES = 3, HALO = 2, GRIDS = 2 };
#define UPDATE (1.25f * U(0, 0, 0) - next[at] + 2.f / 15 * RING(1) - 1.f / 120 * RING(2))
#endif

static void step(const real *restrict u, real *restrict next, real *const *grids, long n)
{
    const long row = n + 2 * HALO, plane = AXES == 3 ? row * row : 0, planes = AXES == 3 ? n : 1;
    const real *a = grids[2], *b = grids[3], *c = grids[4], *d = grids[5];
    (void)a, (void)b, (void)c, (void)d;
#pragma omp parallel for collapse(2)
    for (long z = HALO; z < HALO + planes; z++)
        for (long y = HALO; y < HALO + n; y++)
#pragma omp simd
            for (long at = z * plane + y * row + HALO; at < z * plane + y * row + HALO + n; at++)
                next[at] = UPDATE;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const long n = strtol(argv[1], NULL, 10), steps = strtol(argv[2], NULL, 10), row = n + 2 * HALO;
    const long cells = row * row * (AXES == 3 ? row : 1);
    real *grids[6] = {NULL};
    for (int i = 0; i < GRIDS; i++) {
        real *grid = grids[i] = malloc(cells * sizeof(real));
        if (!grid)
            return 1;
#pragma omp parallel for
        for (long at = 0; at < cells; at++)
            grid[at] = (real)(64 + at % 7) / 1024;
    }
    double start = omp_get_wtime();
    for (long t = 0; t < steps; t++)
        step(grids[t % 2], grids[(t + 1) % 2], grids, n);
    printf("%g\n", 1e-9 * (double)(n * n * (AXES == 3 ? n : 1) * steps) / (omp_get_wtime() - start));
    return 0;
}
