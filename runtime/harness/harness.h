/* The harness: one program that times and validates any kernel. table.c, which is generated, tells it which. */
#ifndef HARNESS_H
#define HARNESS_H

#include "../patus_kernel.h"

#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#else
PATUS_SCALAR_MATH(long double, l)
#endif

typedef enum {
    HARNESS_CONSTANT,
    HARNESS_SIZE,
    HARNESS_PARAM,
    HARNESS_STEP,
    HARNESS_AXIS,
    HARNESS_LOAD,
    HARNESS_CAST,
    HARNESS_NEGATE,
    HARNESS_ADD,
    HARNESS_SUBTRACT,
    HARNESS_MULTIPLY,
    HARNESS_DIVIDE,
    HARNESS_CALL,
    HARNESS_SELECT,
    HARNESS_LESS,
    HARNESS_LESS_EQUAL,
    HARNESS_EQUAL,
    HARNESS_NOT_EQUAL,
    HARNESS_AND,
    HARNESS_OR,
    HARNESS_NOT,
} harness_op;

/* An operation of the stencil as written. Operands are earlier nodes; those of a load are its fixed coordinates, or -1.
 */
typedef struct {
    harness_op op;
    enum { HARNESS_EXACT, HARNESS_FLOAT, HARNESS_DOUBLE } type;
    int arity, operands[PATUS_MAX_AXES];
    int index; /* of the size, param, axis or field; for a call, 1 if the function is the user's */
    int level, offset[PATUS_MAX_AXES];
    double value;
    long double (*function)(const long double *operands);
} harness_node;

typedef struct {
    int cell; /* the load of what is overwritten, or -1 */
    int result, value;
} harness_effect;

typedef struct {
    int node_count;
    const harness_node *nodes;
    int bounds[2 * PATUS_MAX_AXES];
    int effect_count;
    const harness_effect *effects;
    const char *text;
} harness_stage;

typedef struct {
    const char *name;
    int rank, lengths[PATUS_MAX_AXES]; /* of an array of grids */
    int first_field;
} harness_grid;

typedef struct {
    int oldest;
    bool read, initialised;
} harness_field;

typedef struct {
    const char *name;
    const patus_kernel *kernel;
    int flops;
    bool validates, endless;
    double tolerance;
    size_t grids_bytes, params_bytes;
    const char *const *size_names, *const *param_names, *const *result_names, *const *config_names; /* end with NULL */
    const harness_grid *grids;
    const harness_field *fields;
    const harness_node *default_nodes;
    const int *defaults; /* for each param, a node or -1 */
    const harness_stage *stages;
} harness_table;

extern const harness_table harness;

enum { HARNESS_MOST = 4096 }; /* sizes, params, results or tuning values */

typedef struct {
    const char *path;
    int grid;
    bool all_levels;
    int level;
} harness_file;

typedef struct {
    long first, end;
} harness_stretch;

/* A kernel with its sizes, params and arrays. */
typedef struct {
    long sizes[HARNESS_MOST];
    double params[HARNESS_MOST];
    int config[HARNESS_MOST]; /* as the runtime orders it */
    long steps;
    harness_file inputs[HARNESS_MOST];
    int input_count;

    void *plan, *grids, *packed_params;    /* with a GPU, the grids are the host's copy */
    harness_stretch touched[HARNESS_MOST]; /* by buffer: the cells that were made up for the next probe */
    double seconds; /* of the last run, by a device's timer or, if it left tiles out, by estimate; otherwise 0 */
    double hopeless_seconds; /* a run that is heading for more may be given up; 0 if none may */
    double window_seconds;   /* a run may be timed for only so long, in its middle; 0 if none may */
    double busy_seconds;     /* spent in runs so far */
    bool guarded;            /* the gaps between rows hold guards */

    /* With MPI, each rank has a bench, whose arrays hold its own cells and a halo of its neighbours'. */
    const patus_box *boxes;  /* the whole domain, then the extents of each grid's arrays */
    const patus_box *wholes; /* the same, with each grid's whole extents */
    const patus_box *own;    /* this rank's points, then each grid's cells that are its own */
    int rank, allocations;
    struct {
        long steps;
        double values[HARNESS_MOST];
    } results;
    char problem[1024]; /* why the last function failed */
} harness_bench;

/* Each function that can fail returns false and leaves the reason in `problem`. */
bool harness_fail(harness_bench *bench, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The threads to fill and check the grids with. */
int harness_threads(const harness_bench *bench);

/* host_bridge.h or device_bridge.h: the runtime, which is private to the kernel's file. */
/* Makes the plan anew for the current config, and returns the stencil's own step count in `steps`. */
bool harness_plan(harness_bench *bench, long *steps);
bool harness_allocate(harness_bench *bench);
bool harness_run(harness_bench *bench, patus_mode mode, long steps);
/* The box of a piece of a stage as written; false after the last. */
bool harness_piece(harness_bench *bench, int stage, int piece, patus_box *box);
/* Computes one stage on a box with the configured register block, and leaves its reductions in `results`. */
bool harness_probe(harness_bench *bench, int stage, const patus_box *box, long step);
/* Copies cells of a buffer to a GPU, or back. The grids of a CPU are never copied. */
bool harness_move(harness_bench *bench, int field, int level, long first, long end, bool to_device);
/* Makes ready what some configs need, side by side; they are `stride` ints apart. */
void harness_prepare(harness_bench *bench, const int *configs, int count, int stride);
/* A GPU's bytes of shared memory, threads in a block, multiprocessors and name. */
bool harness_describe_device(harness_bench *bench, char *text, size_t bytes);

/* alone.h or mpi_bridge.h: the other ranks, if there are any. All ranks call each of these together. */
/* Starts MPI, and ends it. */
bool harness_begin(harness_bench *bench, int *argc, char ***argv);
void harness_end(void);
/* Whether all ranks have succeeded. If not, all have the problem of the first that has not. */
bool harness_agree(harness_bench *bench, bool succeeded);
/* The mean over the ranks, or the most. */
double harness_mean(double value);
double harness_most(double value);
/* Gives the others the first rank's text. */
void harness_broadcast(char *text, size_t bytes);

static inline bool harness_on_any_rank(bool holds)
{
    return harness_most(holds) > 0;
}

/* data.c */
enum { HARNESS_FAMILIES = 5, HARNESS_NOISY_REAL = 1 };
typedef struct {
    uint64_t hash;
    double finite, varied; /* shares of the domain's cells */
    bool guards_intact;
} harness_digest;

static inline const patus_layout *harness_layout(const harness_bench *bench, int field)
{
    return PATUS_MEMBER(patus_layout, bench->grids,
                        harness.kernel->grids[harness.kernel->fields[field].grid].layout_offset);
}

static inline int harness_element_bytes(int field)
{
    return harness.kernel->grids[harness.kernel->fields[field].grid].storage.element_bytes;
}

static inline char *harness_buffer(const harness_bench *bench, int field, int level)
{
    return PATUS_MEMBER(char *, bench->grids, harness.kernel->fields[field].levels_offset)[level];
}

static inline double harness_get(const void *buffer, int element_bytes, long index)
{
    return element_bytes == sizeof(float) ? ((const float *)buffer)[index] : ((const double *)buffer)[index];
}

static inline void harness_set(void *buffer, int element_bytes, long index, double value)
{
    if (element_bytes == sizeof(float))
        ((float *)buffer)[index] = (float)value;
    else
        ((double *)buffer)[index] = value;
}

/* A made-up value, which differs from cell to cell and from buffer to buffer. Families differ in their range. */
double harness_made_up(int family, int field, int level, const long *at);
/* Fills all grids from a family, and the gaps between their rows with guards. Levels get equal borders. */
bool harness_fill(harness_bench *bench, int family);
/* Fills the grids for a real run: from `initial` and the input files, and otherwise with made-up values. */
bool harness_fill_real(harness_bench *bench);
/* Puts numbers in place of the guards, so that the buffers can move a little and still be fit for timing. */
void harness_drop_guards(harness_bench *bench);
/* Sets the cells that are other ranks' to one wrong value, so that only an exchange can make them right. */
void harness_spoil_halos(const harness_bench *bench);
/* Copies all grids to a GPU, or back. */
bool harness_move_all(harness_bench *bench, bool to_device);
/* Sums up one level of a field. */
harness_digest harness_digest_of(const harness_bench *bench, int field, int level);

/* files.c */
bool harness_read(harness_bench *bench, const harness_file *file);
bool harness_write(harness_bench *bench, const harness_file *file);

/* reference.c: an expression's value in long double, and how far rounding may take a kernel from it. */
typedef struct {
    long double value;
    long double magnitude; /* the value, if no term cancelled another */
    long double roundings; /* of at most that magnitude, in whichever order the terms are taken */
    long double carried;   /* the error of the terms themselves; infinite if a comparison could go either way */
} harness_value;

typedef struct {
    harness_bench *bench;
    long at[PATUS_MAX_AXES], step;
    int family; /* a load first writes a value of this family to its cell; -1 to load nothing */
} harness_point;

void harness_evaluate(const harness_node *nodes, int count, const harness_point *point, harness_value *values);
long double harness_error(const harness_node *node, const harness_value *value);

/* arithmetic.c and schedule.c: the two checks. Both overwrite the grids. */
bool harness_check_arithmetic(harness_bench *bench);
bool harness_check_schedule(harness_bench *bench, long steps);

/* timing.c */
double harness_now(void);
/* Makes the plan for the current config, and new grids if it needs others. */
bool harness_set_up(harness_bench *bench, long *steps);
/* Runs some steps, again and again if they take less than `least` seconds, and gives the shortest time. */
bool harness_time(harness_bench *bench, long steps, double least, double *seconds);
/* Answers the tuner, a line for a line: "time STEPS VALUES... THREADS HOPELESS_SECONDS", "check STEPS VALUES...
 * THREADS", "prepare COUNT VALUES...", "device" and "quit". A reply is "failed" and why, or "ok", the seconds that it
 * spent in runs, and the answer. */
void harness_serve(harness_bench *bench);
/* Where the value of this place in `config_names` is in `config`. */
int harness_config_place(int index);

#ifdef __cplusplus
}
#endif

#endif
