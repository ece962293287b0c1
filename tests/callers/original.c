/* The original's interface, as a code written for the original calls it: with its own prototypes. */
#include "plain_wave.h"

void wave(float **U_0_1_out, float *U_0_m1, float *U_0_0, float *U_0_1, float *c_0_0, float k, int nx, int ny,
          int steps);
void wave_parm(float **U_0_1_out, float *U_0_m1, float *U_0_0, float *U_0_1, float *c_0_0, float k, int nx, int ny,
               int steps, int depth, int cb_x, int cb_y, int unroll);
void initialize_wave(float *U_0_m1, float *U_0_0, float *U_0_1, float *c_0_0, float k, int nx, int ny, int steps);

static Wave expected, own;
#define ARRAYS own.level[0], own.level[1], own.level[2], own.c

/* Every buffer ends as rotating would leave it, whether or not the kernel has taken steps in place on the way. */
static void check_steps(int steps, int own_borders, int threads)
{
    float *out = NULL;
    fill_wave(&expected, own_borders);
    own = expected;
    run_plain(&expected, steps);
    if (threads) {
#pragma omp parallel num_threads(threads)
        wave_parm(&out, ARRAYS, 0.25f, NX, NY, steps, 4, 32, 5, steps % 4);
    } else {
        wave(&out, ARRAYS, 0.25f, NX, NY, steps);
    }
    CHECK(out == own.level[(steps + 1) % 3]);
    for (int level = 0; level < 3; level++)
        CHECK(same_level(expected.level[level], own.level[level], ROW));
}

int main(int argc, char **argv)
{
    float *out;
    if (argc > 1 && argv[1])
        wave(&out, own.level[0], own.level[1], own.level[1], own.c, 0.25f, NX, NY, 1);
    for (int steps = 0; steps <= 14; steps++)
        for (int threads = 0; threads <= 3; threads++)
            check_steps(steps, steps % 5 == 3, threads);
#pragma omp parallel
    initialize_wave(ARRAYS, 0.25f, NX, NY, 1);
    CHECK(fabsf(own.level[2][ROW + 4] - sinf(6)) < 1e-6f && own.c[NX + 49] == 1.5f);
    puts("ok");
    return 0;
}
