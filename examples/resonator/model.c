#include "model.h"

#include <stdio.h>
#include <stdlib.h>

static float *cell(Field field, long x, long y, long z)
{
    return &field.cells[x + y * field.row + z * field.plane];
}

Model read_arguments(int argc, char **argv)
{
    long values[4] = {0};
    for (int i = 0; i < 4; i++) {
        values[i] = argc == 5 ? strtol(argv[i + 1], NULL, 10) : 0;
        if (values[i] < 8 || values[i] > 1000000) {
            fputs("usage: resonator NX NY NZ STEPS, each from 8 to 1000000\n", stderr);
            exit(2);
        }
    }
    return (Model){.nx = values[0],
                   .ny = values[1],
                   .nz = values[2],
                   .steps = values[3] / STEPS_BETWEEN * STEPS_BETWEEN,
                   .antenna = {values[0] / 4, values[1] / 3, values[2] / 2},
                   .courant = 0.57f,
                   .width = (float)values[0] / 4};
}

/* A rod with a permittivity of 4 stands off centre, from the floor to the lid. */
void fill_gain(const Model *model, Field gain)
{
#pragma omp parallel for
    for (long z = 0; z <= model->nz; z++)
        for (long y = 0; y <= model->ny; y++)
            for (long x = 0; x <= model->nx; x++) {
                long dx = x - 5 * model->nx / 8, dy = y - model->ny / 2, radius = model->ny / 5;
                *cell(gain, x, y, z) = model->courant / (dx * dx + dy * dy < radius * radius ? 4.0f : 1.0f);
            }
}

void print_probe(const Model *model, long step, Field ez)
{
    printf("%ld %.7g\n", step, *cell(ez, 5 * model->nx / 8, model->ny / 2, model->nz / 2));
}

void print_plane(const Model *model, Field ez)
{
    puts("\n");
    for (long y = 0; y <= model->ny; y++)
        for (long x = 0; x <= model->nx; x++)
            printf("%.7g%c", *cell(ez, x, y, model->nz / 2), x < model->nx ? ' ' : '\n');
}
