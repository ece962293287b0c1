/* Moves grids to and from .npy files, a little at a time, so that no second copy is ever in memory. */
#include "harness.h"
#include "npy.h"

#include <errno.h>
#include <string.h>

/* An array holds a grid's whole extents, as [element..., z, y, x]. */
static npy_header header_for(const harness_bench *bench, int grid)
{
    const harness_grid *about = &harness.grids[grid];
    npy_header header = {.kind = 'f', .bytes = harness.kernel->grids[grid].storage.element_bytes};
    for (; header.rank < about->rank; header.rank++)
        header.shape[header.rank] = about->lengths[header.rank];
    for (int axis = harness.kernel->axes; axis-- > 0;)
        header.shape[header.rank++] = patus_length(&bench->boxes[1 + grid], axis);
    return header;
}

/* Goes through an array in the file's order, one run of its fastest subscript at a time. */
typedef struct {
    const harness_bench *bench;
    const npy_header *header;
    int grid;
    long subscripts[NPY_MAX_RANK];
    bool more;
} cursor;

static cursor first_run(const harness_bench *bench, const npy_header *header, int grid)
{
    return (cursor){bench, header, grid, {0}, patus_volume(&bench->boxes[1 + grid]) > 0};
}

static int fastest(const npy_header *header, int place)
{
    return header->fortran_order ? place : header->rank - 1 - place;
}

static void advance(cursor *at, long count)
{
    for (int place = 0; place < at->header->rank; place++, count = 1) {
        int i = fastest(at->header, place);
        if ((at->subscripts[i] += count) < at->header->shape[i])
            return;
        at->subscripts[i] = 0;
    }
    at->more = false;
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
    long offset = patus_skipped(harness_layout(at->bench, field), at->subscripts[at->header->rank - 1]);
    for (int axis = 0; axis < harness.kernel->axes; axis++)
        offset += at->subscripts[at->header->rank - 1 - axis] * harness_layout(at->bench, field)->pitch[axis];
    return offset;
}

/* How many of the next elements lie in one field, up to `most`, and how far apart. */
static long run_length(const cursor *at, long most, long *stride)
{
    const npy_header *header = at->header;
    int i = fastest(header, 0), axis = header->rank - 1 - i;
    bool spatial = axis < harness.kernel->axes && !(axis == 0 && harness.kernel->grids[at->grid].storage.run);
    *stride = spatial ? harness_layout(at->bench, field_at(at))->pitch[axis] : 1;
    return spatial ? patus_lesser(most, header->shape[i] - at->subscripts[i]) : 1;
}

static bool read_array(const harness_bench *bench, const harness_file *input, FILE *file, const npy_header *header)
{
    enum { CHUNK = 4096 };
    static unsigned char chunk[CHUNK * sizeof(long double)];
    long count, stride;
    for (cursor at = first_run(bench, header, input->grid); at.more; advance(&at, count)) {
        count = run_length(&at, CHUNK, &stride);
        if (fread(chunk, (size_t)header->bytes, (size_t)count, file) != (size_t)count)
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
    return !problem || harness_fail(bench, "cannot read '%s': %s", input->path, problem);
}

/* An element that the stencil never uses has no cells, and is written as zeros. */
bool harness_write(harness_bench *bench, const harness_file *output)
{
    static const double zero;
    const npy_header header = header_for(bench, output->grid);
    const size_t bytes = (size_t)header.bytes;
    FILE *file = fopen(output->path, "wb");
    bool written = file && npy_write_header(file, &header);
    long count, stride;
    for (cursor at = first_run(bench, &header, output->grid); at.more && written; advance(&at, count)) {
        int field = field_at(&at), kept = patus_kept_levels(&harness.kernel->fields[field]);
        count = run_length(&at, kept ? PATUS_FAR : 1, &stride);
        const void *cells =
            kept ? harness_buffer(bench, field, kept - 1) + offset_at(&at, field) * header.bytes : (const void *)&zero;
        written = fwrite(cells, bytes, (size_t)count, file) == (size_t)count;
    }
    if (file && fclose(file) != 0)
        written = false;
    return written || harness_fail(bench, "cannot write '%s': %s", output->path, strerror(errno));
}
