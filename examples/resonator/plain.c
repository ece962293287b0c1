/* The resonator of resonator.stc in plain OpenMP loops. */
#include "model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

typedef struct {
    float *ex, *ey, *ez, *hx, *hy, *hz, *gain;
    long row, plane;
} Fields;

static float *zeros(long count)
{
    float *cells = calloc((size_t)count, sizeof *cells);
    if (!cells) {
        perror("resonator");
        exit(EXIT_FAILURE);
    }
    return cells;
}

static void update_magnetic(const Model *model, Fields f)
{
    const float courant = model->courant;
#pragma omp parallel for firstprivate(f)
    for (long z = 0; z < model->nz; z++)
        for (long y = 0; y < model->ny; y++) {
            const long start = y * f.row + z * f.plane, end = start + model->nx;
#pragma omp simd
            for (long i = start; i < end; i++) {
                f.hx[i] -= courant * (f.ez[i + f.row] - f.ez[i] - f.ey[i + f.plane] + f.ey[i]);
                f.hy[i] -= courant * (f.ex[i + f.plane] - f.ex[i] - f.ez[i + 1] + f.ez[i]);
                f.hz[i] -= courant * (f.ey[i + 1] - f.ey[i] - f.ex[i + f.row] + f.ex[i]);
            }
        }
}

static void update_electric(const Model *model, Fields f)
{
#pragma omp parallel for firstprivate(f)
    for (long z = 0; z < model->nz; z++)
        for (long y = 0; y < model->ny; y++) {
            const long start = y * f.row + z * f.plane, end = start + model->nx;
            if (y > 0 && z > 0)
#pragma omp simd
                for (long i = start; i < end; i++)
                    f.ex[i] += f.gain[i] * (f.hz[i] - f.hz[i - f.row] - f.hy[i] + f.hy[i - f.plane]);
            if (z > 0)
#pragma omp simd
                for (long i = start + 1; i < end; i++)
                    f.ey[i] += f.gain[i] * (f.hx[i] - f.hx[i - f.plane] - f.hz[i] + f.hz[i - 1]);
            if (y > 0)
#pragma omp simd
                for (long i = start + 1; i < end; i++)
                    f.ez[i] += f.gain[i] * (f.hy[i] - f.hy[i - 1] - f.hx[i] + f.hx[i - f.row]);
        }
}

int main(int argc, char **argv)
{
    const Model model = read_arguments(argc, argv);
    const long row = model.nx + 1, plane = row * (model.ny + 1), n = plane * (model.nz + 1);
    const Fields fields = {zeros(n), zeros(n), zeros(n), zeros(n), zeros(n), zeros(n), zeros(n), row, plane};
    const Field ez = {fields.ez, row, plane};
    fill_gain(&model, (Field){fields.gain, row, plane});
#ifdef __SSE__
    /* Denormals run ahead of the wave, and are slow on many processors. */
#pragma omp parallel
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif

    for (long step = 1; step <= model.steps; step++) {
        update_magnetic(&model, fields);
        update_electric(&model, fields);
        const float phase = (float)step / model.width - 4;
        fields.ez[model.antenna[0] + model.antenna[1] * row + model.antenna[2] * plane] += phase * expf(-phase * phase);
        if (step % STEPS_BETWEEN == 0)
            print_probe(&model, step, ez);
    }
    print_plane(&model, ez);
    return EXIT_SUCCESS;
}
