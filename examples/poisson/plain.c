/* The relaxation of poisson.stc in plain OpenMP loops, for plain.py. */
#include <math.h>

static inline double around(const double *u, long row, long plane)
{
    return u[-1] + u[1] + u[-row] + u[row] + u[-plane] + u[plane];
}

static void relax_colour(double *u, const double *f, long n, double omega, long colour)
{
    const long row = n + 2, plane = row * row;
#pragma omp parallel for
    for (long z = 1; z <= n; z++)
        for (long y = 1; y <= n; y++) {
            const long start = y * row + z * plane;
#pragma omp simd
            for (long i = start + 2 - (y + z + colour) % 2; i <= start + n; i += 2)
                u[i] = (1 - omega) * u[i] + omega / 6 * (f[i] + around(u + i, row, plane));
        }
}

/* Takes some steps, and returns the largest residual after the last. */
double relax(double *u, const double *f, long n, double omega, long steps)
{
    for (long half = 0; half < 2 * steps; half++)
        relax_colour(u, f, n, omega, half % 2);
    const long row = n + 2, plane = row * row;
    double largest = 0;
#pragma omp parallel for reduction(max : largest)
    for (long z = 1; z <= n; z++)
        for (long y = 1; y <= n; y++)
#pragma omp simd reduction(max : largest)
            for (long i = y * row + z * plane + 1; i <= y * row + z * plane + n; i++) {
                const double residual = fabs(f[i] - 6 * u[i] + around(u + i, row, plane));
                largest = residual > largest ? residual : largest;
            }
    return largest;
}
