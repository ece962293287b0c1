/* Our interface on a GPU, through OpenCL. Each case is named on the command line, and prints "ok". */
#define CL_TARGET_OPENCL_VERSION 120
#include "opencl/kernel.h"
#include "plain_wave.h"

#include <CL/cl.h>
#include <string.h>

static Wave expected, own;
static const wave_sizes sizes = {.nx = NX, .ny = NY, .steps = 1};
static const wave_params params = {0.25f};

static wave_grids host_grids(const wave_plan *plan, int own_borders)
{
    wave_grids host;
    fill_wave(&expected, own_borders);
    own = expected;
    wave_describe(plan, &host);
    for (int level = 0; level < 3; level++)
        host.U.level[level] = own.level[level];
    host.c.level[0] = own.c;
    return host;
}

/* Some steps and then some more are all of them at once, whether or not the borders allow time tiles. */
static void check_run(const wave_plan *plan, wave_grids *device, int first, int second, void *queue)
{
    const wave_grids host = host_grids(plan, (first + second) % 4 == 3);
    const int steps = first + second;
    wave_results results;
    CHECK(wave_upload(plan, &host, device, queue) == PATUS_OK);
    CHECK(wave_run(plan, device, &params, 1, first, NULL, queue) == PATUS_OK);
    CHECK(wave_run(plan, device, &params, 1 + first, second, &results, queue) == PATUS_OK);
    CHECK(results.steps == second && device->U.newest == device->U.level[1]);
    CHECK(wave_download(plan, &host, device, queue) == PATUS_OK);
    run_plain(&expected, steps);
    CHECK(same_level(expected.level[steps % 3], own.level[0], ROW));
    CHECK(same_level(expected.level[(steps + 1) % 3], own.level[1], ROW));
}

static void allocated(wave_plan *plan)
{
    wave_grids device;
    CHECK(wave_allocate(plan, &device) == PATUS_OK);
    for (int first = 0; first < 4; first++)
        for (int second = 0; second < 10; second++)
            check_run(plan, &device, first, second, NULL);
    wave_free(&device);
}

/* The caller's context, queue and buffers, in which other data lies between the rows. */
static void own_buffers(wave_plan *default_plan)
{
    enum { PITCH = ROW + 3, COUNT = PITCH * (NY + 2) };
    static float cells[COUNT];
    cl_device_id id;
    CHECK(!clGetCommandQueueInfo(wave_queue(default_plan), CL_QUEUE_DEVICE, sizeof(void *), &id, NULL));
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, id, 0, NULL);
    wave_plan *plan;
    wave_grids device;
    CHECK(wave_create_on(&plan, &sizes, NULL, queue) == PATUS_OK);
    wave_describe(plan, &device);
    device.U.layout.pitch[1] = PITCH;
    for (int i = 0; i < COUNT; i++)
        cells[i] = 77;
    for (int i = 0; i < 4; i++)
        *(i < 3 ? &device.U.level[i] : device.c.level) =
            (float *)clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof cells, cells, NULL);
    const wave_grids before = device;
    CHECK(wave_run(plan, &device, &params, 1, 1, NULL, queue) == PATUS_NOT_RESERVED);
    CHECK(wave_reserve(plan, &device) == PATUS_OK);
    for (int steps = 1; steps < 9; steps++)
        check_run(plan, &device, steps, 0, queue);
    for (int i = 0; i < 3; i++) {
        CHECK(device.U.level[i] == before.U.level[0] || device.U.level[i] == before.U.level[1] ||
              device.U.level[i] == before.U.level[2]);
        CHECK(!clEnqueueReadBuffer(queue, (cl_mem)device.U.level[i], CL_TRUE, 0, sizeof cells, cells, 0, NULL, NULL));
        for (int k = 0; k < COUNT; k++)
            CHECK(k % PITCH < ROW || cells[k] == 77);
    }
    device.U.layout.pitch[1] = 2L * PITCH;
    CHECK(wave_reserve(plan, &device) == PATUS_NULL_POINTER && strstr(wave_problem(), "size"));
    wave_free(&device);
    wave_destroy(plan);
}

static void errors(wave_plan *plan)
{
    wave_plan *other;
    wave_grids device;
    wave_config config = wave_tuned_config();
    config.cb_x = 100000;
    CHECK(wave_create(&other, &sizes, &config) == PATUS_BAD_CONFIG && !other && strstr(wave_problem(), "threads"));
    CHECK(wave_create(&other, &(wave_sizes){.nx = 1000000, .ny = 1000000}, NULL) == PATUS_OK);
    CHECK(wave_allocate(other, &device) == PATUS_NO_MEMORY && strstr(wave_problem(), "GB"));
    wave_destroy(other);
    CHECK(wave_allocate(plan, &device) == PATUS_OK);
    device.U.level[2] = device.U.level[1];
    CHECK(wave_run(plan, &device, &params, 1, 1, NULL, NULL) == PATUS_ALIASED);
    device.U.level[2] = NULL;
    CHECK(wave_run(plan, &device, &params, 1, 1, NULL, NULL) == PATUS_NULL_POINTER);
    wave_free(&device);
}

/* One plan, and two threads with grids of their own. */
static void threads(wave_plan *plan)
{
    static Wave waves[2];
    fill_wave(&expected, 0);
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++) {
        wave_grids host, device;
        waves[i] = expected;
        wave_describe(plan, &host);
        for (int level = 0; level < 3; level++)
            host.U.level[level] = waves[i].level[level];
        host.c.level[0] = waves[i].c;
        CHECK(!wave_allocate(plan, &device) && !wave_upload(plan, &host, &device, NULL));
        for (int step = 1; step < 30; step += 3)
            CHECK(!wave_run(plan, &device, &params, step, 3, NULL, NULL));
        CHECK(!wave_download(plan, &host, &device, NULL));
        wave_free(&device);
    }
    run_plain(&expected, 30);
    CHECK(same_level(expected.level[1], waves[0].level[1], ROW) &&
          same_level(expected.level[1], waves[1].level[1], ROW));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(wave_plan *);
    } cases[] = {{"allocated", allocated}, {"own_buffers", own_buffers}, {"errors", errors}, {"threads", threads}};
    wave_plan *plan;
    CHECK(wave_create(&plan, &sizes, NULL) == PATUS_OK);
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run(plan);
            puts("ok");
        }
    wave_destroy(plan);
    return 0;
}
