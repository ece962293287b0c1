/* wave.stc as a plain loop on dense arrays, for the callers to compare with. */
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                        \
        }                                                                   \
    } while (0)

enum { NX = 83, NY = 401, ROW = NX + 2, CELLS = ROW * (NY + 2) };

typedef struct {
    float level[3][CELLS], c[NX * NY];
} Wave;

/* With `own_borders`, each level has a border of its own, which then has to rotate with it. */
static inline void fill_wave(Wave *wave, int own_borders)
{
    for (int i = 0; i < CELLS; i++)
        for (int level = 0; level < 3; level++) {
            int x = i % ROW, y = i / ROW, inside = x >= 1 && x <= NX && y >= 1 && y <= NY;
            wave->level[level][i] = (float)((i * 7 + (inside || own_borders) * level * 3) % 23) / 23;
        }
    for (int i = 0; i < NX * NY; i++)
        wave->c[i] = 1 + (float)(i % 5) / 8;
}

/* Leaves the newest level in level[(steps + 1) % 3]. */
static inline void run_plain(Wave *wave, int steps)
{
    for (int t = 1; t <= steps; t++) {
        const float *old = wave->level[(t - 1) % 3], *u = wave->level[t % 3];
        for (int y = 1; y <= NY; y++)
            for (int x = 1, i = y * ROW + 1; x <= NX; x++, i++)
                wave->level[(t + 1) % 3][i] =
                    0.9f * u[i] - 0.5f * old[i] + (float)t / 1000 +
                    0.25f * wave->c[(y - 1) * NX + x - 1] *
                        (0.1f * u[i - 1] + 0.2f * u[i + 1] + 0.3f * u[i - ROW] + 0.4f * u[i + ROW]);
    }
}

static inline int same_level(const float *expected, const float *got, long pitch)
{
    for (int i = 0; i < CELLS; i++)
        if (!(fabsf(expected[i] - got[i / ROW * pitch + i % ROW]) < 1e-5f))
            return 0;
    return 1;
}
