/* Part of the patus runtime: what the interfaces of all kernels share. Valid C and C++. */
#ifndef PATUS_H
#define PATUS_H

#include <stddef.h>

#ifdef __GNUC__
#define PATUS_MAY_BE_UNUSED __attribute__((unused))
#else
#define PATUS_MAY_BE_UNUSED
#endif

enum { PATUS_MAX_AXES = 6 };

/* After any status but PATUS_OK and PATUS_DEVICE_FAILED, the caller's arrays are as they were. */
typedef enum {
    PATUS_OK,
    PATUS_NULL_POINTER,
    PATUS_BAD_SIZE,
    PATUS_BAD_CONFIG,
    PATUS_BAD_PITCH,
    PATUS_OUT_OF_BOUNDS,
    PATUS_ALIASED,
    PATUS_NO_MEMORY,
    PATUS_UNSUPPORTED_CPU,
    PATUS_NO_DEVICE,
    PATUS_DEVICE_FAILED,
    PATUS_NOT_RESERVED,
    PATUS_BAD_RANKS,
    PATUS_THIN_SHARE,
    PATUS_RANKS_DISAGREE,
    PATUS_MPI_FAILED
} patus_status;

/* Where a grid's cells are. Its arrays start at the cell whose coordinates are `low`. */
typedef struct {
    long low[PATUS_MAX_AXES], high[PATUS_MAX_AXES]; /* inclusive bounds; for the caller's use, a run ignores them */
    long pitch[PATUS_MAX_AXES];                     /* elements from a cell to the next along each axis; 0 for dense */
    long bytes;                                     /* of a cell; a run ignores this and the rest too */
    long members; /* the fields that share the array, under a layout file; otherwise 1 */
    long run; /* if not 0, they take turns along x with this many cells each, and pitch[0] holds only within those */
} patus_layout;

/* How many elements lie before cell `i` of a row, beyond `i` times the pitch. */
PATUS_MAY_BE_UNUSED
static inline long patus_skipped(const patus_layout *layout, long i)
{
    return layout->run ? i / layout->run * layout->run * (layout->members - 1) : 0;
}

static inline const char *patus_status_text(patus_status status)
{
    switch (status) {
    case PATUS_OK: return "success";
    case PATUS_NULL_POINTER: return "a pointer is null";
    case PATUS_BAD_SIZE: return "a size or step count is out of range";
    case PATUS_BAD_CONFIG: return "a tuning value or thread count is out of range";
    case PATUS_BAD_PITCH: return "a pitch is too small for its grid, or that of x is wrong";
    case PATUS_OUT_OF_BOUNDS: return "with these sizes and params, an access leaves its grid";
    case PATUS_ALIASED: return "an array that is written overlaps another";
    case PATUS_NO_MEMORY: return "out of memory";
    case PATUS_UNSUPPORTED_CPU: return "this processor lacks the instructions that the kernel was generated for";
    case PATUS_NO_DEVICE: return "there is no device, or no driver for it";
    case PATUS_DEVICE_FAILED: return "the device reported an error";
    case PATUS_NOT_RESERVED: return "these grids have no workspace on the device; call the kernel's _reserve first";
    case PATUS_BAD_RANKS: return "the domain cannot be cut into these shares";
    case PATUS_THIN_SHARE: return "a share is thinner than its halo";
    case PATUS_RANKS_DISAGREE: return "the ranks disagree on an argument that they must share";
    case PATUS_MPI_FAILED: return "MPI is not running, or cannot do what the config asks";
    }
    return "unknown status";
}

#endif
