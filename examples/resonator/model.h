/* What both versions of the resonator share: the command line, the dielectric, the antenna and the output. */
#pragma once

enum { STEPS_BETWEEN = 20 };

typedef struct {
    long nx, ny, nz, steps;
    long antenna[3];
    float courant, width;
} Model;

/* An array of cells from (0, 0, 0) to (nx, ny, nz), whose rows and planes may be padded. */
typedef struct {
    float *cells;
    long row, plane;
} Field;

/* Exits if the command line is wrong. */
Model read_arguments(int argc, char **argv);
void fill_gain(const Model *model, Field gain);
/* These print two blocks for gnuplot: a line for each reading of the probe, and then the middle plane. */
void print_probe(const Model *model, long step, Field ez);
void print_plane(const Model *model, Field ez);
