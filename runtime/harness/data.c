/* What the grids are filled with, and what is looked for in them afterwards. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 256, GUARD = 0xFF, SLABS = 64 }; /* as a float or a double, a guard is a NaN */

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15u;
    return hash ^ (hash >> 29);
}

static uint64_t row_seed(int field, int level, const long *at)
{
    uint64_t seed = mix(mix(1, (uint64_t)field), (uint64_t)level);
    for (int axis = 1; axis < PATUS_MAX_AXES; axis++)
        seed = mix(seed, (uint64_t)at[axis]);
    return seed;
}

static inline double draw(uint64_t seed, long x)
{
    return (double)(int32_t)(mix(mix(seed, (uint64_t)x), 0) >> 40) / (1 << 24);
}

/* Grids that are only read are often coefficients, so the first family keeps them small enough for a stable scheme.
 * The family of zeros and ones is for automata and masks. */
static inline double in_family(int family, bool written, double random)
{
    switch (family) {
    case 0: return (0.25 + random / 2) / (written ? 1 : 8);
    case 2: return random < 0.4;
    case 3: return 2 * random - 1;
    case 4: return 1.5 + 2 * random;
    default: return 0.25 + random / 2;
    }
}

double harness_made_up(int family, int field, int level, const long *at)
{
    return in_family(family, harness.kernel->fields[field].written, draw(row_seed(field, level, at), at[0]));
}

/* The part of a row that is in the domain, counted from the row's first cell. */
static void domain_part(const harness_bench *bench, const patus_box *extents, const long *at, long *first, long *end)
{
    const patus_box *domain = &bench->boxes[0];
    long length = patus_length(extents, 0);
    *first = patus_lesser(patus_greater(domain->low[0] - extents->low[0], 0), length);
    *end = patus_lesser(patus_greater(domain->end[0] - extents->low[0], *first), length);
    for (int axis = 1; axis < PATUS_MAX_AXES; axis++)
        if (at[axis] < domain->low[axis] || at[axis] >= domain->end[axis])
            *end = *first;
}

/* The bytes of guard before a level. One that shares its array has none there or between its rows. */
static long guard_before(const patus_layout *layout)
{
    return layout->members > 1 ? 0 : GUARD_BYTES;
}

/* Room for a copy of a row whose cells do not lie together; otherwise NULL. */
static char *row_copy(int field, const patus_box *slab)
{
    const patus_storage *storage = &harness.kernel->grids[harness.kernel->fields[field].grid].storage;
    if (!storage->run || patus_volume(slab) == 0)
        return NULL;
    char *copy = malloc((size_t)(patus_length(slab, 0) * storage->element_bytes));
    if (!copy)
        abort();
    return copy;
}

/* The bytes from the end of a row to the start of the next, or the guard after the last. */
static long gap_after(const patus_layout *layout, const patus_box *extents, patus_row row, int bytes)
{
    long end = patus_offset(layout, row.at) + patus_length(extents, 0);
    patus_next_row(&row, extents);
    return layout->members > 1 ? 0 : row.more ? (patus_offset(layout, row.at) - end) * bytes : GUARD_BYTES;
}

/* Slabs for the threads to share out. A slab has whole rows, so that each gap belongs to one. */
static patus_box slab_of(const patus_box *extents, int slab)
{
    patus_box rows = *extents;
    rows.end[0] = rows.low[0] + 1;
    patus_box part = patus_share(rows, slab, SLABS);
    if (part.end[0] > part.low[0])
        part.end[0] = extents->end[0];
    return part;
}

typedef enum { ZERO, MADE_UP, NOISE } filling;

/* Drawing a value for each cell would take longer than the kernel does. So a row is a stretch of one long list of
 * values, from a place that depends on the row. */
enum { LIST_PLACES = 1 << 15, STRETCH = 1 << 10 };

/* `cells` are `length` of a whole row's, from cell `skip` on. */
static void copy_stretches(char *cells, long skip, long length, const char *list, int bytes, uint64_t seed, long first,
                           long end)
{
    for (long x = first; x < end; x += STRETCH) {
        const long from = patus_greater(x, skip), to = patus_lesser(patus_lesser(x + STRETCH, end), skip + length);
        if (from < to)
            memcpy(cells + (from - skip) * bytes, list + ((long)(draw(seed, x) * LIST_PLACES) + from - x) * bytes,
                   (size_t)((to - from) * bytes));
    }
}

static void fill_level(harness_bench *bench, int field, int level, filling how, int family)
{
    static double list[LIST_PLACES + STRETCH];
    const patus_box *extents = &bench->boxes[1 + harness.kernel->fields[field].grid];
    const patus_layout *layout = harness_layout(bench, field);
    const int bytes = harness_element_bytes(field);
    const patus_box *whole = &bench->wholes[1 + harness.kernel->fields[field].grid];
    const long length = patus_length(extents, 0), skip = extents->low[0] - whole->low[0];
    char *buffer = harness_buffer(bench, field, level);
    for (long i = 0; i < LIST_PLACES + STRETCH && how == MADE_UP; i++)
        harness_set(list, bytes, i, harness_made_up(family, field, 0, (const long[PATUS_MAX_AXES]){i}));
    bench->guarded = true;
    memset(buffer - GUARD_BYTES, GUARD, (size_t)guard_before(layout));
#pragma omp parallel for schedule(static) num_threads(harness_threads(bench))
    for (int slab = 0; slab < SLABS; slab++) {
        const patus_box part = slab_of(extents, slab);
        char *copy = row_copy(field, &part);
        for (patus_row row = patus_rows(&part); row.more; patus_next_row(&row, &part)) {
            char *own = buffer + patus_offset(layout, row.at) * bytes, *cells = copy ? copy : own;
            if (copy && how == NOISE)
                patus_move_row(layout, own, copy, false);
            const uint64_t border = row_seed(field, -1, row.at),
                           seeds[] = {border, row_seed(field, level, row.at), border};
            long cuts[] = {0, 0, 0, patus_length(whole, 0)};
            domain_part(bench, whole, row.at, &cuts[1], &cuts[2]);
            if (how == ZERO)
                memset(cells, 0, (size_t)(length * bytes));
            for (int i = 0; i < 3; i++) {
                if (how == MADE_UP)
                    copy_stretches(cells, skip, length, (const char *)list, bytes, seeds[i], cuts[i], cuts[i + 1]);
                for (long x = patus_greater(cuts[i] - skip, 0);
                     x < patus_lesser(cuts[i + 1] - skip, length) && how == NOISE; x++) {
                    double random = draw(seeds[i], x + skip);
                    harness_set(cells, bytes, x, harness_get(cells, bytes, x) * (1 + random / 256) + random / 1024);
                }
            }
            memset(cells + length * bytes, GUARD, (size_t)gap_after(layout, extents, row, bytes));
            if (copy)
                patus_move_row(layout, own, copy, true);
        }
        free(copy);
    }
}

void harness_drop_guards(harness_bench *bench)
{
    for (int field = 0; field < harness.kernel->field_count && bench->guarded; field++) {
        const patus_box *extents = &bench->boxes[1 + harness.kernel->fields[field].grid];
        const patus_layout *layout = harness_layout(bench, field);
        const int bytes = harness_element_bytes(field), levels = harness.kernel->fields[field].levels;
#pragma omp parallel for schedule(static) num_threads(harness_threads(bench))
        for (int job = 0; job < SLABS * levels; job++) {
            const patus_box part = slab_of(extents, job % SLABS);
            char *buffer = harness_buffer(bench, field, job / SLABS);
            if (job % SLABS == 0)
                memset(buffer - GUARD_BYTES, 0, (size_t)guard_before(layout));
            for (patus_row row = patus_rows(&part); row.more; patus_next_row(&row, &part)) {
                const long last = patus_offset(layout, row.at) + patus_length(extents, 0) - 1;
                for (long i = gap_after(layout, extents, row, bytes) / bytes; i > 0; i--)
                    harness_set(buffer, bytes, last + i, harness_get(buffer, bytes, last));
            }
        }
    }
    bench->guarded = false;
}

static void spoil_row(const patus_layout *layout, char *buffer, const patus_box *box, patus_row row)
{
    row.at[0] = layout->low[0];
    const long start = patus_offset(layout, row.at);
    for (long i = box->low[0] - layout->low[0]; i < box->end[0] - layout->low[0]; i++)
        harness_set(buffer, (int)layout->bytes, start + i * layout->pitch[0] + patus_skipped(layout, i), 0.3125);
}

void harness_spoil_halos(const harness_bench *bench)
{
    for (int field = 0; field < harness.kernel->field_count; field++) {
        const patus_field *about = &harness.kernel->fields[field];
        patus_box halos[2 * PATUS_MAX_AXES];
        for (int i = patus_carve(bench->boxes[1 + about->grid], &bench->own[1 + about->grid], halos); i-- > 0;)
            for (patus_row row = patus_rows(&halos[i]); row.more; patus_next_row(&row, &halos[i]))
                for (int level = 0; level < about->levels; level++)
                    spoil_row(harness_layout(bench, field), harness_buffer(bench, field, level), &halos[i], row);
    }
}

static bool has_input(const harness_bench *bench, int field)
{
    for (int i = 0; i < bench->input_count; i++)
        if (bench->inputs[i].grid == harness.kernel->fields[field].grid)
            return true;
    return false;
}

/* Whole grids first, so that a file for one level overrides them wherever it was named. */
static bool read_inputs(harness_bench *bench)
{
    for (int all_levels = 2; all_levels-- > 0;)
        for (int i = 0; i < bench->input_count; i++)
            if (bench->inputs[i].all_levels == all_levels && !harness_read(bench, &bench->inputs[i]))
                return false;
    return true;
}

bool harness_move_all(harness_bench *bench, bool to_device)
{
    bool moved = true;
    for (int field = 0; field < harness.kernel->field_count; field++)
        for (int level = 0; level < harness.kernel->fields[field].levels && moved; level++)
            moved = harness_move(bench, field, level, 0, patus_span(harness_layout(bench, field)), to_device);
    return harness_agree(bench, moved);
}

bool harness_fill_real(harness_bench *bench)
{
    bool overridden = false;
    for (int field = 0; field < harness.kernel->field_count; field++) {
        const harness_field *about = &harness.fields[field];
        bool unknown = about->read && !about->initialised && !has_input(bench, field);
        overridden |= about->initialised && has_input(bench, field);
        for (int level = 0; level < harness.kernel->fields[field].levels; level++)
            fill_level(bench, field, level, unknown ? MADE_UP : ZERO, 0);
    }
    /* `initial` may read a grid that comes from a file, and a file overrides what `initial` has set. */
    return read_inputs(bench) && harness_move_all(bench, true) && harness_run(bench, PATUS_INITIALIZE, 1) &&
           harness_move_all(bench, false) && (!overridden || (read_inputs(bench) && harness_move_all(bench, true)));
}

bool harness_fill(harness_bench *bench, int family)
{
    if (family == HARNESS_NOISY_REAL && !harness_fill_real(bench))
        return false;
    for (int field = 0; field < harness.kernel->field_count; field++)
        for (int level = 0; level < harness.kernel->fields[field].levels; level++)
            fill_level(bench, field, level, family == HARNESS_NOISY_REAL ? NOISE : MADE_UP, family);
    harness_spoil_halos(bench);
    return harness_move_all(bench, true);
}

static bool is_guard(const char *bytes, long count)
{
    bool intact = true;
    for (long i = 0; i < count; i++)
        intact &= (unsigned char)bytes[i] == GUARD;
    return intact;
}

/* Hashes eight bytes at a time. A row in which an exponent is all ones is hashed cell by cell instead, with all NaNs
 * alike, since which NaN an operation passes on is up to the C compiler. */
static uint64_t hash_row(const char *cells, int bytes, long length, uint64_t seed)
{
    const uint64_t exponents = bytes == sizeof(float) ? 0x7F8000007F800000u : 0x7FF0000000000000u;
    const uint64_t units = exponents & ~(exponents << 1), carries = exponents + units, stride = 0xD1B54A32D192ED03u;
    const long words = length * bytes / 8;
    uint64_t hash = 0, special = 0, key = seed, word;
    for (long i = 0; i < words; i++) {
        memcpy(&word, cells + 8 * i, sizeof word);
        special |= (word & exponents) + units;
        hash += mix(key += stride, word ^ word >> 32);
    }
    hash = special & carries ? 0 : hash;
    for (long x = special & carries ? 0 : words * 8 / bytes; x < length; x++) {
        double value = harness_get(cells, bytes, x);
        memcpy(&word, &value, sizeof word);
        hash += mix(key += stride, isnan(value) ? 1 : word ^ word >> 32);
    }
    return hash;
}

harness_digest harness_digest_of(const harness_bench *bench, int field, int level)
{
    const patus_box *extents = &bench->boxes[1 + harness.kernel->fields[field].grid];
    const patus_layout *layout = harness_layout(bench, field);
    const int bytes = harness_element_bytes(field);
    const long length = patus_length(extents, 0);
    const bool scratch = level >= patus_kept_levels(&harness.kernel->fields[field]);
    char *buffer = harness_buffer(bench, field, level);
    uint64_t hash = 0;
    long cells = 0, finite = 0, varied = 0, damaged = !is_guard(buffer - GUARD_BYTES, guard_before(layout));
#pragma omp parallel for schedule(static) num_threads(harness_threads(bench)) reduction(+ : hash, cells, finite, varied, damaged)
    for (int slab = 0; slab < SLABS; slab++) {
        const patus_box part = slab_of(extents, slab);
        double before = 0;
        char *copy = row_copy(field, &part);
        for (patus_row row = patus_rows(&part); row.more; patus_next_row(&row, &part)) {
            char *own = buffer + patus_offset(layout, row.at) * bytes, *values = copy ? copy : own;
            if (copy)
                patus_move_row(layout, own, copy, false);
            long first, end;
            domain_part(bench, extents, row.at, &first, &end);
            hash += scratch ? 0 : hash_row(values, bytes, length, row_seed(0, 0, row.at));
            for (long x = first; x < end && !scratch; x += 1 + (end - first) / 8) {
                double value = harness_get(values, bytes, x);
                cells++;
                finite += isfinite(value) != 0;
                varied += isfinite(value) && value != before;
                before = value;
            }
            damaged += !is_guard(values + length * bytes, gap_after(layout, extents, row, bytes));
        }
        free(copy);
    }
    return (harness_digest){hash, cells ? (double)finite / (double)cells : 1,
                            cells ? (double)varied / (double)cells : 1, !damaged};
}
