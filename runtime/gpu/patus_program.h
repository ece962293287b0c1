/* Part of the patus runtime: a plan's kernels, compiled for its device and shape. */
#ifndef PATUS_PROGRAM_H
#define PATUS_PROGRAM_H

#include "patus_arguments.h"
#include "patus_device.h"
#include "patus_shape.h"

typedef struct {
    const char *name;
    const void *compiled; /* by nvcc, or NULL */
} patus_entry;

/* The numbers that a time tile is compiled for. */
typedef struct {
    long depth, threads_x, threads_y, cells_x, cells_y;
} patus_variant;

/* The GPU's part of a kernel's table. */
struct patus_gpu_code {
    int entry_count;
    const patus_entry *entries; /* patus_match, and then the sweeps */
    patus_entry tiles;
    patus_variant compiled_for;
    const char *prelude, *sweep_text, *tile_text; /* for a compiler at run time; NULL where there is no use for it */
    patus_overlap overlap;
    void (*shape)(const double *sizes, const int *config, patus_shape *shape);
};

typedef struct patus_program {
    patus_device device;
    patus_variant variant;
    void *sweep_module, *tile_module;
    void *entries[PATUS_ENTRIES], *tiles;
} patus_program;

static inline patus_shape patus_shape_of(const patus_plan *plan)
{
    patus_shape shape;
    for (int axis = 0; axis < PATUS_MAX_AXES; axis++)
        shape.tile[axis] = shape.cells[axis % 3] = 1;
    plan->kernel->gpu->shape(plan->sizes, plan->config, &shape);
    return shape;
}

static inline patus_variant patus_variant_of(const patus_plan *plan)
{
    const patus_shape shape = patus_shape_of(plan);
    const patus_variant none = {0, 0, 0, 0, 0};
    const patus_variant variant = {shape.depth, patus_threads_along(&shape, 0),
                                   plan->kernel->axes > 2 ? patus_threads_along(&shape, 1) : 1, shape.cells[0],
                                   shape.cells[1]};
    return shape.depth ? variant : none;
}

static inline bool patus_same_variant(patus_variant a, patus_variant b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

static inline void patus_check_shape(patus_queue *queue, const patus_plan *plan)
{
    const patus_shape shape = patus_shape_of(plan);
    const long most = patus_lesser(queue->device->threads, PATUS_MOST_THREADS);
    const double threads = patus_block_threads(&shape, plan->kernel->axes);
    const double bytes = patus_shared_bytes(&plan->kernel->gpu->overlap, &shape, plan->kernel->axes);
    if (shape.depth && threads > (double)most)
        patus_refuse(queue, PATUS_BAD_CONFIG, "a block would have %.0f threads, but the limit is %ld", threads, most);
    if (shape.depth && bytes > (double)queue->device->shared_bytes)
        patus_refuse(queue, PATUS_BAD_CONFIG, "a block would need %.0f bytes of shared memory, but this device has %ld",
                     bytes, queue->device->shared_bytes);
}

/* The caller frees it. */
static inline char *patus_variant_text(patus_queue *queue, const patus_gpu_code *code, const char *kernels,
                                       patus_variant variant)
{
    const char *prelude = code->prelude ? code->prelude : "", *rest = kernels ? kernels : "";
    const size_t bytes = 400 + strlen(prelude) + strlen(rest);
    char *text = (char *)malloc(bytes);
    if (!text) {
        patus_refuse(queue, PATUS_NO_MEMORY, "out of memory");
        return NULL;
    }
    snprintf(text, bytes,
             "#define PATUS_DEPTH %ld\n#define PATUS_THREADS_X %ld\n#define PATUS_THREADS_Y %ld\n"
             "#define PATUS_CELLS_X %ld\n#define PATUS_CELLS_Y %ld\n%s%s",
             variant.depth, variant.threads_x, variant.threads_y, variant.cells_x, variant.cells_y, prelude, rest);
    return text;
}

static inline void *patus_compile_variant(patus_queue *queue, const patus_gpu_code *code, const char *kernels,
                                          patus_variant variant)
{
    char *text = patus_variant_text(queue, code, kernels, variant);
    void *module = text ? patus_compile(queue, text) : NULL;
    free(text);
    return module;
}

static inline void patus_free_program(const patus_kernel *kernel, patus_program *program)
{
    if (!program)
        return;
    patus_queue queue = {&program->device, NULL, PATUS_OK};
    if (program->sweep_module)
        patus_free_module(&queue, program->sweep_module, program->entries, kernel->gpu->entry_count);
    if (program->tile_module)
        patus_free_module(&queue, program->tile_module, &program->tiles, 1);
    patus_close_device(&program->device);
    free(program);
}

/* Gives a plan its program, on the device of a stream. */
static inline patus_status patus_make_program(patus_plan *plan, void *stream)
{
    const patus_gpu_code *code = plan->kernel->gpu;
    const patus_variant none = {0, 0, 0, 0, 0};
    patus_program *program = (patus_program *)calloc(1, sizeof *program);
    if (!program)
        return PATUS_NO_MEMORY;
    patus_queue queue = {&program->device, stream, PATUS_OK};
    program->variant = patus_variant_of(plan);
    patus_open_device(&queue, &program->device);
    patus_check_shape(&queue, plan);
    if (code->sweep_text)
        program->sweep_module = patus_compile_variant(&queue, code, code->sweep_text, none);
    for (int i = 0; i < code->entry_count; i++)
        program->entries[i] = code->sweep_text ? patus_find_entry(&queue, program->sweep_module, code->entries[i].name)
                                               : (void *)code->entries[i].compiled;
    if (patus_same_variant(program->variant, code->compiled_for)) {
        program->tiles = (void *)code->tiles.compiled;
    } else if (program->variant.depth) {
        program->tile_module = patus_compile_variant(&queue, code, code->tile_text, program->variant);
        program->tiles = patus_find_entry(&queue, program->tile_module, code->tiles.name);
    }
    if (queue.status != PATUS_OK)
        patus_free_program(plan->kernel, program);
    plan->program = queue.status == PATUS_OK ? program : NULL;
    return queue.status;
}

static inline patus_queue patus_queue_of(const patus_plan *plan, void *stream)
{
    const patus_queue queue = {&plan->program->device, stream, PATUS_OK};
    patus_device_problem[0] = 0;
    return queue;
}

static inline void patus_gpu_destroy(patus_plan *plan)
{
    if (plan)
        patus_free_program(plan->kernel, plan->program);
    free(plan);
}

static inline patus_status patus_gpu_create(void *created, const patus_kernel *kernel, const void *sizes,
                                            const void *config, void *stream)
{
    patus_plan *plan = NULL;
    patus_device_problem[0] = 0;
    patus_status status = created ? patus_create(&plan, kernel, sizes, config) : PATUS_NULL_POINTER;
    if (status == PATUS_OK && (status = patus_make_program(plan, stream)) != PATUS_OK) {
        patus_gpu_destroy(plan);
        plan = NULL;
    }
    if (created)
        memcpy(created, &plan, sizeof(void *));
    return status;
}

#endif
