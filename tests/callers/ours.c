/* Our interface, as a simulation would call it. The argument names the case. */
#include "kernel.h"
#include "plain_wave.h"

#include <float.h>
#include <omp.h>
#include <string.h>
#include <sys/mman.h>

static const wave_params params = {0.25f};
static Wave expected, own[2];
static wave_plan *plan;

static wave_grids grids_of(Wave *wave)
{
    wave_grids grids;
    wave_describe(plan, &grids);
    for (int level = 0; level < 3; level++)
        grids.U.level[level] = wave->level[level];
    grids.c.level[0] = wave->c;
    return grids;
}

static void check_run(Wave *wave, int own_borders, const int *parts)
{
    fill_wave(wave, own_borders);
    wave_grids grids = grids_of(wave);
    wave_results results;
    for (int t = 1; *parts >= 0; t += *parts++) {
        CHECK(wave_run(plan, &grids, &params, t, *parts, &results) == PATUS_OK);
        CHECK(results.steps == *parts && grids.U.newest == grids.U.level[1]);
    }
    CHECK(same_level(expected.level[(7 + 1) % 3], grids.U.newest, ROW));
    CHECK(same_level(expected.level[7 % 3], grids.U.level[0], ROW));
    memmove(wave->level[0], grids.U.newest, sizeof wave->level[0]);
}

static void expect_seven_steps(int own_borders)
{
    fill_wave(&expected, own_borders);
    run_plain(&expected, 7);
}

static void parity(void)
{
    for (int own_borders = 0; own_borders < 2; own_borders++) {
        expect_seven_steps(own_borders);
        check_run(&own[0], own_borders, (const int[]){7, -1});
        check_run(&own[1], own_borders, (const int[]){0, 3, 0, 1, 3, -1});
        CHECK(memcmp((const char *)own[0].level[0], (const char *)own[1].level[0], sizeof own[0].level[0]) == 0);
    }
}

/* Two threads share one plan, and each gets one thread where it asked for several. */
static void nested(void)
{
    expect_seven_steps(0);
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++)
        check_run(&own[i], 0, (const int[]){7, -1});
}

/* Each array lies against an unmapped page, at its start or at its end, and has an odd pitch. */
static void pitched(void)
{
    enum {
        PITCH = ROW + 6,
        SPAN = PITCH * (NY + 1) + ROW,
        PAGE = 4096,
        BYTES = (SPAN * sizeof(float) / PAGE + 1) * PAGE
    };
    expect_seven_steps(0);
    fill_wave(&own[0], 0);
    for (int at_end = 0; at_end < 2; at_end++) {
        wave_grids grids = grids_of(&own[0]);
        grids.U.layout.pitch[1] = PITCH;
        for (int level = 0; level < 3; level++) {
            char *pages = (char *)mmap(NULL, BYTES + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
            CHECK(mprotect(pages, BYTES, PROT_READ | PROT_WRITE) == 0);
            grids.U.level[level] = at_end ? (float *)(pages + BYTES) - SPAN : (float *)pages;
            for (int i = 0; i < CELLS; i++)
                grids.U.level[level][wave_index(&grids.U.layout, i % ROW, i / ROW)] = own[0].level[level][i];
        }
        CHECK(wave_run(plan, &grids, &params, 1, 7, NULL) == PATUS_OK);
        CHECK(same_level(expected.level[(7 + 1) % 3], grids.U.newest, PITCH));
    }
}

static void allocated(void)
{
    wave_grids grids;
    const wave_params defaults = wave_default_params(plan);
    CHECK(wave_allocate(plan, &grids) == PATUS_OK && defaults.k == 0.25f && wave_steps(plan) == 7);
    CHECK((size_t)&grids.U.newest[wave_index(&grids.U.layout, 1, 5)] % 64 == 0);
    CHECK(wave_initialize(plan, &grids, &defaults) == PATUS_OK);
    for (int level = 0; level < 3; level++)
        CHECK(fabsf(grids.U.level[level][wave_index(&grids.U.layout, NX + 1, 3)] - sinf(NX + 1 + 6)) < 1e-6f);
    wave_free(&grids);
}

static void two_buffers(void)
{
    expect_seven_steps(0);
    fill_wave(&own[0], 0);
    wave_grids grids = grids_of(&own[0]);
    grids.U.level[2] = grids.U.level[0];
    CHECK(wave_run(plan, &grids, &params, 1, 1, NULL) == PATUS_OK &&
          wave_run(plan, &grids, &params, 2, 6, NULL) == PATUS_OK);
    CHECK(same_level(expected.level[(7 + 1) % 3], grids.U.newest, ROW));
}

static void errors(void)
{
    fill_wave(&own[0], 0);
    own[1] = own[0];
    const wave_grids sound = grids_of(&own[0]);
    wave_grids grids[5] = {sound, sound, sound, sound, sound};
    grids[0].U.level[2] = sound.U.level[1];
    grids[1].c.level[0] = sound.U.level[2] + 100;
    grids[2].c.level[0] = NULL;
    grids[3].U.layout.pitch[1] = ROW - 1;
    const patus_status statuses[] = {PATUS_ALIASED, PATUS_ALIASED, PATUS_NULL_POINTER, PATUS_BAD_PITCH, PATUS_BAD_SIZE};
    for (int i = 0; i < 5; i++)
        CHECK(wave_run(plan, &grids[i], &params, 1, i < 4 ? 3 : -1, NULL) == statuses[i]);
    CHECK(memcmp((const char *)&own[0], (const char *)&own[1], sizeof own[0]) == 0);

    wave_plan *other;
    wave_config config = wave_tuned_config();
    config.unroll = 99;
    CHECK(wave_create(&other, &(wave_sizes){NX, NY, 1}, &config) == PATUS_BAD_CONFIG && !other);
    CHECK(wave_create(&other, &(wave_sizes){1L << 40, 1L << 40, 1}, NULL) == PATUS_BAD_SIZE && !other);
}

static void denormals(void)
{
    memset(&own[0], 0, sizeof own[0]);
    own[0].level[0][ROW + 1] = 1;
    wave_grids grids = grids_of(&own[0]);
    CHECK(wave_run(plan, &grids, &params, 1, 7, NULL) == PATUS_OK);
#pragma omp parallel num_threads(3)
    {
        volatile float tiny = FLT_MIN;
        tiny /= 4;
        CHECK(tiny * 8 == 2 * FLT_MIN);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"parity", parity},           {"nested", nested}, {"pitched", pitched},    {"allocated", allocated},
                 {"two_buffers", two_buffers}, {"errors", errors}, {"denormals", denormals}};
    wave_config config = wave_tuned_config();
    config.threads = 3;
    config.depth = 3;
    CHECK(argc == 2 && wave_create(&plan, &(wave_sizes){NX, NY, 7}, &config) == PATUS_OK);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            puts("ok");
        }
    wave_destroy(plan);
    return 0;
}
