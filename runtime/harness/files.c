/* Moves grids to and from .npy files, a little at a time, so that no second copy is ever in memory. A rank reads and
 * writes only its own cells. */
#define _POSIX_C_SOURCE 200809L
#include "harness.h"
#include "npy.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* An array holds a grid's whole extents, as [element..., z, y, x]. */
static npy_header header_for(const harness_bench *bench, int grid)
{
    const harness_grid *about = &harness.grids[grid];
    npy_header header = {.kind = 'f', .bytes = harness.kernel->grids[grid].storage.element_bytes};
    for (; header.rank < about->rank; header.rank++)
        header.shape[header.rank] = about->lengths[header.rank];
    for (int axis = harness.kernel->axes; axis-- > 0;)
        header.shape[header.rank++] = patus_length(&bench->wholes[1 + grid], axis);
    return header;
}

/* Goes through the rank's part of an array in the file's order, one run of its fastest subscript at a time. */
typedef struct {
    const harness_bench *bench;
    const npy_header *header;
    int grid;
    bool more;
    long subscripts[NPY_MAX_RANK], first[NPY_MAX_RANK], end[NPY_MAX_RANK];
    long position; /* the element that the file is at */
} cursor;

static cursor first_run(const harness_bench *bench, const npy_header *header, int grid)
{
    const patus_box *own = &bench->own[1 + grid], *whole = &bench->wholes[1 + grid];
    cursor at = {.bench = bench, .header = header, .grid = grid, .more = patus_volume(own) > 0};
    memcpy(at.end, header->shape, sizeof at.end);
    for (int axis = 0, i = header->rank - 1; axis < harness.kernel->axes; axis++, i--) {
        at.subscripts[i] = at.first[i] = own->low[axis] - whole->low[axis];
        at.end[i] = own->end[axis] - whole->low[axis];
    }
    return at;
}

static int fastest(const npy_header *header, int place)
{
    return header->fortran_order ? place : header->rank - 1 - place;
}

static void advance(cursor *at, long count)
{
    for (int place = 0; place < at->header->rank; place++, count = 1) {
        int i = fastest(at->header, place);
        if ((at->subscripts[i] += count) < at->end[i])
            return;
        at->subscripts[i] = at->first[i];
    }
    at->more = false;
}

/* Skips what is other ranks', for the next `count` elements to be moved. */
static bool seek(cursor *at, FILE *file, long count)
{
    long position = 0;
    for (int place = at->header->rank; place-- > 0;)
        position =
            position * at->header->shape[fastest(at->header, place)] + at->subscripts[fastest(at->header, place)];
    const long skipped = position - at->position;
    at->position = position + count;
    return !skipped || fseek(file, skipped * at->header->bytes, SEEK_CUR) == 0;
}

static int field_at(const cursor *at)
{
    const harness_grid *about = &harness.grids[at->grid];
    long element = 0;
    for (int i = 0; i < about->rank; i++)
        element = element * about->lengths[i] + at->subscripts[i];
    return about->first_field + (int)element;
}

static long offset_at(const cursor *at, int field)
{
    long cell[PATUS_MAX_AXES] = {0};
    for (int axis = 0; axis < harness.kernel->axes; axis++)
        cell[axis] = at->bench->wholes[1 + at->grid].low[axis] + at->subscripts[at->header->rank - 1 - axis];
    return patus_offset(harness_layout(at->bench, field), cell);
}

/* How many of the next elements lie in one field, up to `most`, and how far apart. */
static long run_length(const cursor *at, long most, long *stride)
{
    const npy_header *header = at->header;
    int i = fastest(header, 0), axis = header->rank - 1 - i;
    bool spatial = axis < harness.kernel->axes && !(axis == 0 && harness.kernel->grids[at->grid].storage.run);
    *stride = spatial ? harness_layout(at->bench, field_at(at))->pitch[axis] : 1;
    return spatial ? patus_lesser(most, at->end[i] - at->subscripts[i]) : 1;
}

static bool read_array(const harness_bench *bench, const harness_file *input, FILE *file, const npy_header *header)
{
    enum { CHUNK = 4096 };
    static unsigned char chunk[CHUNK * sizeof(long double)];
    long count, stride;
    for (cursor at = first_run(bench, header, input->grid); at.more; advance(&at, count)) {
        count = run_length(&at, CHUNK, &stride);
        if (!seek(&at, file, count) || fread(chunk, (size_t)header->bytes, (size_t)count, file) != (size_t)count)
            return false;
        int field = field_at(&at), bytes = harness_element_bytes(field);
        bool verbatim = header->kind == 'f' && header->bytes == bytes && !header->swapped && stride == 1;
        for (int level = 0; level < harness.kernel->fields[field].levels; level++) {
            if (!input->all_levels && level != input->level - harness.fields[field].oldest)
                continue;
            char *cells = harness_buffer(bench, field, level) + offset_at(&at, field) * bytes;
            if (verbatim)
                memcpy(cells, chunk, (size_t)(count * bytes));
            for (long i = 0; i < count && !verbatim; i++)
                harness_set(cells, bytes, i * stride, npy_decode(header, chunk + i * header->bytes));
        }
    }
    return true;
}

bool harness_read(harness_bench *bench, const harness_file *input)
{
    npy_header header = {0}, wanted = header_for(bench, input->grid);
    FILE *file = fopen(input->path, "rb");
    const char *problem = file ? npy_read_header(file, &header) : strerror(errno);
    if (!problem && (header.rank != wanted.rank || memcmp(header.shape, wanted.shape, sizeof header.shape) != 0))
        problem = "its shape is not the grid's";
    if (!problem && !read_array(bench, input, file, &header))
        problem = "it is truncated";
    if (file)
        fclose(file);
    return harness_agree(bench, !problem || harness_fail(bench, "cannot read '%s': %s", input->path, problem));
}

/* The first rank makes the file. Each writes the header, which is the same, and none reads, so that a network file
 * system has no stale copy of another's cells to write back. */
static FILE *open_output(harness_bench *bench, const char *path)
{
    FILE *file = bench->rank == 0 ? fopen(path, "wb") : NULL;
    if (!harness_agree(bench,
                       bench->rank || file || harness_fail(bench, "cannot write '%s': %s", path, strerror(errno))))
        return NULL;
    const int descriptor = bench->rank ? open(path, O_WRONLY) : -1;
    file = descriptor < 0 ? file : fdopen(descriptor, "wb");
    if (harness_agree(bench, file || harness_fail(bench, "cannot write '%s': %s", path, strerror(errno))))
        return file;
    if (file)
        fclose(file);
    return NULL;
}

/* An element that the stencil never uses has no cells, and is written as zeros. */
bool harness_write(harness_bench *bench, const harness_file *output)
{
    static const double zero;
    const npy_header header = header_for(bench, output->grid);
    const size_t bytes = (size_t)header.bytes;
    FILE *file = open_output(bench, output->path);
    if (!file)
        return false;
    bool written = npy_write_header(file, &header);
    long count, stride;
    for (cursor at = first_run(bench, &header, output->grid); at.more && written; advance(&at, count)) {
        int field = field_at(&at), kept = patus_kept_levels(&harness.kernel->fields[field]);
        count = run_length(&at, kept ? PATUS_FAR : 1, &stride);
        const void *cells =
            kept ? harness_buffer(bench, field, kept - 1) + offset_at(&at, field) * header.bytes : (const void *)&zero;
        written = seek(&at, file, count) && fwrite(cells, bytes, (size_t)count, file) == (size_t)count;
    }
    if (fclose(file) != 0)
        written = false;
    return harness_agree(bench, written || harness_fail(bench, "cannot write '%s': %s", output->path, strerror(errno)));
}
