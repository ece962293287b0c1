/* Part of the patus runtime: plans, and the arrays that go with them. The kernel sets PATUS_SIZES and the like to at
 * least the length of each of its lists, so that nothing here needs the heap but `create` and `allocate`. */
#ifndef PATUS_PLAN_H
#define PATUS_PLAN_H

#include "patus_kernel.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef _OPENMP
#include <omp.h>
#define PATUS_OMP(...) _Pragma(#__VA_ARGS__)
#define PATUS_IF_OMP(value, otherwise) (value)
#else
#define PATUS_OMP(...)
#define PATUS_IF_OMP(value, otherwise) (otherwise)
#endif

#define PATUS_LARGEST ((double)(1L << 44)) /* coordinate, number of cells or step; so that no index overflows */

typedef struct patus_plan {
    const patus_kernel *kernel;
    double sizes[PATUS_SIZES];
    int config[PATUS_CONFIG];
    patus_box boxes[1 + PATUS_GRIDS]; /* the domain, then each grid's extents */
    long steps;
    struct patus_program *program; /* on a GPU */

    /* A distributed plan's boxes are those of one rank, and it has its own way to run. */
    struct patus_team *team;
    const long *pitches; /* PATUS_MAX_AXES for each grid that is allocated, or NULL */
    patus_status (*run)(const struct patus_plan *plan, void *grids, const void *params, patus_mode mode,
                        long first_step, long steps, void *results, void *stream);
} patus_plan;

/* PATUS_TUNED_FOR for a pitch. Those of a rank depend on its config, so even the harness must look. */
#ifdef PATUS_MPI
#define PATUS_TUNED_FOR_PITCH(tuned, actual) ((tuned) != 0 && (tuned) == (actual))
#else
#define PATUS_TUNED_FOR_PITCH PATUS_TUNED_FOR
#endif

static inline int patus_option_of(const patus_plan *plan, patus_option option)
{
    const int place = PATUS_TUNABLES + plan->kernel->tunable_count + (int)option;
    return place < plan->kernel->config_count ? plan->config[place] : 0;
}

static inline bool patus_in_range(const patus_box *box)
{
    bool fits = patus_volume(box) <= PATUS_LARGEST;
    for (int axis = 0; axis < PATUS_AXES; axis++)
        fits &= fabs((double)box->low[axis]) <= PATUS_LARGEST && fabs((double)box->end[axis]) <= PATUS_LARGEST;
    return fits;
}

/* A config that nobody has changed since the kernel was generated gives way to the one for the domain's size. Tiles
 * depend most on the length of a row, so a large, flat domain counts as the cube with its rows. */
static inline void patus_fit_default(patus_plan *plan)
{
    const patus_kernel *kernel = plan->kernel;
    const size_t bytes = (size_t)(kernel->config_count - PATUS_UNROLL) * sizeof(int);
    if (!kernel->default_count || memcmp(plan->config + PATUS_UNROLL, kernel->defaults[0].config, bytes) != 0)
        return;
    const double points = patus_volume(&plan->boxes[0]), large = 4e6;
    double cube = 1;
    for (int axis = 0; axis < kernel->axes && points > large; axis++)
        cube *= (double)patus_length(&plan->boxes[0], 0);
    for (int i = 1; i < kernel->default_count; i++)
        if (patus_max(points, cube) <= kernel->defaults[i].points)
            memcpy(plan->config + PATUS_UNROLL, kernel->defaults[i].config, bytes);
}

/* `sizes` and `config` are the interface's structs; a NULL config is the tuned one. */
static inline patus_status patus_plan_init(patus_plan *plan, const patus_kernel *kernel, const void *sizes,
                                           const void *config)
{
    if (!sizes && kernel->size_count)
        return PATUS_NULL_POINTER;
    memset(plan, 0, sizeof *plan);
    plan->kernel = kernel;
    memcpy(plan->config, config ? config : kernel->config, (size_t)kernel->config_count * sizeof(int));
    const int limits[] = {PATUS_MAX_THREADS + 1, kernel->block_count, PATUS_GROUPINGS};
    for (int i = 0; i < kernel->config_count; i++)
        if (i < PATUS_TUNABLES ? plan->config[i] < 0 || plan->config[i] >= limits[i]
                               : i >= PATUS_TUNABLES + kernel->tunable_count && plan->config[i] < 0)
            return PATUS_BAD_CONFIG;
    for (int i = 0; i < kernel->size_count; i++)
        plan->sizes[i] = (double)*PATUS_MEMBER(const long, sizes, i * sizeof(long));
    plan->steps = patus_greater(patus_whole(kernel->bounds(plan->sizes, plan->boxes)), 0);
    for (int i = 0; i <= kernel->grid_count; i++)
        if (!patus_in_range(&plan->boxes[i]))
            return PATUS_BAD_SIZE;
    patus_fit_default(plan);
    return PATUS_CPU_SUFFICES ? PATUS_OK : PATUS_UNSUPPORTED_CPU;
}

static inline patus_status patus_create(void *created, const patus_kernel *kernel, const void *sizes,
                                        const void *config)
{
    if (!created)
        return PATUS_NULL_POINTER;
    patus_plan *plan = (patus_plan *)malloc(sizeof *plan);
    patus_status status = plan ? patus_plan_init(plan, kernel, sizes, config) : PATUS_NO_MEMORY;
    if (status != PATUS_OK) {
        free(plan);
        plan = NULL;
    }
    memcpy(created, &plan, sizeof plan);
    return status;
}

/* How many threads the work of a call pays for. */
static inline long patus_threads_worth(const patus_plan *plan, long steps)
{
    enum { CELLS_FOR_EACH = 16384 };
    const double cells = patus_volume(&plan->boxes[0]) * plan->kernel->field_count;
    return patus_at_least_one(cells * (double)patus_lesser(steps, 2) / CELLS_FOR_EACH);
}

/* How many threads a call asks for. */
static inline int patus_threads_for(const patus_plan *plan, long steps)
{
    if (plan->config[PATUS_THREADS])
        return plan->config[PATUS_THREADS];
    const long offered = patus_lesser(PATUS_IF_OMP(omp_get_max_threads(), 1), PATUS_MAX_THREADS);
    return (int)patus_lesser(offered, patus_threads_worth(plan, steps));
}

static inline void **patus_levels_of(const void *grids, const patus_field *field)
{
    return PATUS_MEMBER(void *, grids, field->levels_offset);
}

static inline patus_layout *patus_layout_of(const patus_kernel *kernel, const void *grids, int grid)
{
    return PATUS_MEMBER(patus_layout, grids, kernel->grids[grid].layout_offset);
}

static inline void patus_mark_newest(void *grids, const patus_field *field)
{
    if (field->levels)
        *PATUS_MEMBER(void *, grids, field->newest_offset) =
            patus_levels_of(grids, field)[patus_kept_levels(field) - 1];
}

/* Clears the interface's struct of grids, and fills in each layout. */
static inline void patus_describe(const patus_plan *plan, void *grids, bool padded)
{
    const patus_kernel *kernel = plan->kernel;
    memset(grids, 0, kernel->memory_offset + sizeof(void *));
    for (int i = 0; i < kernel->grid_count; i++) {
        patus_layout *layout = patus_layout_of(kernel, grids, i);
        *layout = patus_lay_out(&plan->boxes[1 + i], kernel->grids[i].storage, padded);
        if (padded && plan->pitches)
            memcpy(layout->pitch, plan->pitches + i * PATUS_MAX_AXES, sizeof layout->pitch);
    }
}

/* The bytes to leave before a buffer's first cell, for the domain's first cell to be aligned. */
static inline long patus_lead(const patus_plan *plan, const patus_field *field, long alignment)
{
    if (plan->kernel->grids[field->grid].storage.run)
        return 0;
    long halo = plan->boxes[0].low[0] - plan->boxes[1 + field->grid].low[0];
    return -halo * plan->kernel->grids[field->grid].storage.element_bytes & (alignment - 1);
}

/* The first field of a structure that has a level. The array is allocated with that one. */
static inline const patus_field *patus_holder(const patus_kernel *kernel, const patus_field *field, int level)
{
    const patus_field *first = field->structure ? kernel->fields : field;
    while (first->structure != field->structure || first->levels <= level)
        first++;
    return first;
}

/* The bytes from the start of an array to a field's first cell. */
static inline long patus_member_bytes(const patus_layout *layout, const patus_field *field)
{
    return patus_member_offset(layout, field->member) * layout->bytes;
}

/* Points every level into `memory`, if that is not NULL, and returns how many bytes they take under any padding. Each
 * buffer has free bytes on both sides, starts at its own place in a page, and has the domain's first cell at the start
 * of a line. */
static inline size_t patus_place_buffers(const patus_plan *plan, void *grids, char *memory)
{
    enum { PAGE = 4096, STAGGER = 21, GUARD = 4 * PATUS_LINE };
    const patus_kernel *kernel = plan->kernel;
    const long stagger = (STAGGER + (long)patus_option_of(plan, PATUS_PADDING)) * PATUS_LINE;
    long used = 0;
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++) {
        const patus_layout *layout = patus_layout_of(kernel, grids, field->grid);

        for (int level = 0; level < field->levels; level++) {
            const patus_field *holder = patus_holder(kernel, field, level);
            const long start =
                used + GUARD + (field->first_buffer + level) * stagger % PAGE + patus_lead(plan, field, PATUS_LINE);
            if (memory)
                patus_levels_of(grids, field)[level] =
                    (holder == field
                         ? memory + start
                         : (char *)patus_levels_of(grids, holder)[level] - patus_member_bytes(layout, holder)) +
                    patus_member_bytes(layout, field);
            if (holder == field)
                used += patus_round_up(patus_array_span(layout) * layout->bytes + 2L * GUARD, PAGE) + PAGE;
        }
        patus_mark_newest(grids, field);
    }
    return (size_t)used;
}

static inline patus_status patus_allocate(const patus_plan *plan, void *grids)
{
    enum { HUGE_PAGE = 2 << 20 };
    if (!plan || !grids)
        return PATUS_NULL_POINTER;
    const patus_kernel *kernel = plan->kernel;
    patus_describe(plan, grids, true);
    size_t bytes = patus_place_buffers(plan, grids, NULL), alignment = bytes >= HUGE_PAGE / 2 ? HUGE_PAGE : 4096;
    bytes = (size_t)patus_round_up((long)bytes, (long)alignment);
    char *memory = (char *)aligned_alloc(alignment, bytes);
    if (!memory)
        return PATUS_NO_MEMORY;
#ifdef MADV_HUGEPAGE
    if (alignment == HUGE_PAGE)
        madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    patus_place_buffers(plan, grids, memory);
    *PATUS_MEMBER(void *, grids, kernel->memory_offset) = memory;

    /* Each thread is the first to touch a part of each buffer, which spreads the pages over the memory nodes. */
    PATUS_OMP(omp parallel num_threads(patus_threads_for(plan, 1)))
    for (const patus_field *field = kernel->fields; field < kernel->fields + kernel->field_count; field++) {
        const patus_layout *layout = patus_layout_of(kernel, grids, field->grid);
        long all = patus_array_span(layout) * layout->bytes;
        long each = patus_divide_up(all, PATUS_IF_OMP(omp_get_num_threads(), 1));
        long start = patus_lesser(each * PATUS_IF_OMP(omp_get_thread_num(), 0), all);
        for (int level = 0; level < field->levels; level++)
            if (patus_holder(kernel, field, level) == field)
                memset((char *)patus_levels_of(grids, field)[level] - patus_member_bytes(layout, field) + start, 0,
                       (size_t)patus_lesser(each, all - start));
    }
    return PATUS_OK;
}

static inline void patus_free(const patus_kernel *kernel, void *grids)
{
    if (!grids)
        return;
    free(*PATUS_MEMBER(void *, grids, kernel->memory_offset));
    memset(grids, 0, kernel->memory_offset + sizeof(void *));
}

#endif
