/* Part of the patus runtime: the table that describes a kernel. The rest of the runtime is driven by it. */
#ifndef PATUS_KERNEL_H
#define PATUS_KERNEL_H

#include "patus_box.h"
#include "patus_scalar.h"

enum { PATUS_STEPS_IF_ENDLESS = 1000 }; /* for timing a stencil that has no bound on t */

/* What a piece's code needs in one step. */
typedef struct {
    void *const *buffers;        /* by field, oldest level first */
    const patus_layout *layouts; /* by grid */
    const double *invariants;
    double step;
    bool reporting; /* this step's results are wanted */
    patus_total *totals;
    int streaming, prefetch;
} patus_sweep;

/* Computes a box that is a whole number of register blocks along y and z. `piece` is the box of the whole piece. */
typedef void patus_code(const patus_sweep *sweep, const patus_box *box, const patus_box *piece);

/* A part of a stage that has one box and one body. */
typedef struct {
    int box;
    int write_count;
    const int *writes;          /* fields and buffers, in turn */
    patus_code *single;         /* on a CPU, row by row */
    patus_code *const *blocked; /* for each register block; NULL if the piece is too thin to gain */
    int entry;                  /* on a GPU, the place of its kernel among the entries */
    int reporting;              /* if 1 or -1, it runs only in steps whose results are wanted, or only in the others */
} patus_piece;

/* In a time tile, a point of step s and of this stage counts as lying s * lean + phase further along each axis.
 * Index 1 is the same for the opposite direction, which is how far a periodic axis turns. */
typedef struct {
    int piece_count;
    const patus_piece *pieces;
    int phase[2][PATUS_MAX_AXES];
} patus_stage;

/* One way to group a step's statements into stages. All give the same bits. */
typedef struct {
    int stage_count;
    const patus_stage *stages;
    int lean[2][PATUS_MAX_AXES];
    const int *overwrites; /* by field: on a domain at least this long, the new level may replace the oldest; or 0 */
} patus_form;

/* Offsets are into the structs of the kernel's interface. */
typedef struct {
    patus_storage storage;
    size_t layout_offset;
} patus_grid;

typedef struct {
    int grid, first_buffer, levels;
    bool written;
    size_t levels_offset, newest_offset;
    int structure, member; /* fields that share their arrays have the same structure, which is not 0 */
} patus_field;

typedef struct {
    int bytes;
    size_t offset;
} patus_param;

/* A kernel's config is these ints, followed by the strategy's parameters and, on a CPU, the options. */
enum { PATUS_THREADS, PATUS_UNROLL, PATUS_GROUPING, PATUS_TUNABLES };
typedef enum {
    PATUS_STREAMING, /* 1 to store past the caches */
    PATUS_PREFETCH,  /* bytes ahead along a row; 0 for none */
    PATUS_PADDING,   /* cache lines that are added between one allocated buffer and the next */
    PATUS_STRIP,     /* a sweep takes rows in strips of this many points; 0 for whole */
    PATUS_PART,      /* a time tile is taken in parts this wide; 0 for whole */
} patus_option;
enum { PATUS_GROUPINGS = 3, PATUS_MAX_THREADS = 1024 };

typedef enum {
    PATUS_TUNED,      /* the strategy; levels end up in whichever of their buffers is fastest */
    PATUS_ROTATING,   /* the strategy; levels end up where rotating after each step puts them */
    PATUS_SIMPLEST,   /* whole stages in turn, row by row: what validation compares the strategy with */
    PATUS_INITIALIZE, /* the statements of `initial` */
} patus_mode;

/* An untuned config, less its threads, for domains of at most this many points. */
typedef struct {
    double points;
    const int *config;
} patus_default;

typedef struct patus_worker patus_worker;
typedef struct patus_tile patus_tile;
typedef struct patus_gpu_code patus_gpu_code;
typedef struct patus_distribution patus_distribution;

typedef struct {
    int axes, size_count, grid_count, field_count, param_count, result_count, config_count, tunable_count, block_count;
    size_t memory_offset;
    const patus_grid *grids;
    const patus_field *fields;
    const patus_param *params;
    const patus_reducer *reducers;
    const int (*blocks)[3];
    const int *config;
    /* If it was generated without sizes: the config that it was given then, and those for ever smaller domains. */
    int default_count;
    const patus_default *defaults;
    bool periodic[PATUS_MAX_AXES];
    bool parallel; /* the strategy has a parallel loop */
    int check_every;
    const patus_form *forms[PATUS_GROUPINGS], *initial;

    /* Fills in the domain and then each grid's extents, and returns the step count. */
    double (*bounds)(const double *sizes, patus_box *boxes);
    /* Fills in the invariants and the pieces' boxes. Returns what is wrong with the sizes or params, or NULL. */
    const char *(*prepare)(const double *sizes, const double *params, double *invariants, patus_box *boxes);
    /* The convergence test; NULL if there is none. */
    bool (*go_on)(const double *sizes, const double *params, const double *results, double step);
    /* The strategy, on a CPU. */
    void (*traverse)(patus_worker *worker, const patus_tile *run, const double *sizes, const int *config);
    const patus_gpu_code *gpu;
    const patus_distribution *distribution; /* with MPI */
} patus_kernel;

/* Whether a pipeline cuts rows that its strategy leaves whole, to give each thread a column. Neighbours then share a
 * cache line in every row. So short rows stay whole, in bands that trail each other by a step, unless a pass has too
 * few steps for that to occupy the threads. */
static inline bool patus_shares_rows(long length, long threads, long steps, int stages)
{
    return length >= 128 * threads && (length >= 2500 || (steps * stages > 1 && steps < 2 * threads));
}

/* How many levels of a field carry over from one step to the next. The last of them is the newest. */
static inline int patus_kept_levels(const patus_field *field)
{
    return field->levels - (field->written && field->levels > 1);
}

/* The member at an offset of one of the interface's structs. */
#define PATUS_MEMBER(Type, object, offset) ((Type *)(void *)((char *)(object) + (offset))) // NOLINT(*-parentheses)

#endif
