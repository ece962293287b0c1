/* A stencil and a strategy compiled for a target: all that the emitters and the tuner need. */
#pragma once

#include "codegen/target.h"
#include "dsl/ir/dependence.h"
#include "dsl/ir/strategy.h"
#include "dsl/layout.h"
#include "runtime/patus_box.h"

/* How many vectors along x, and rows along y and z, are computed together. */
typedef struct {
    int size[3];
} Block;

/* One way to group a step into stages, and how its time tiles lean. runtime/patus_kernel.h explains the numbers. */
typedef struct {
    GPtrArray *stages;
    GPtrArray *accesses, *dependences;
    int *overwrites; /* by field: see overwrites_from */
    int lean[2][MAX_AXES];
    int (*phase)[2][MAX_AXES]; /* by stage */
} Form;

typedef enum { GROUPING_WRITTEN, GROUPING_FUSED, GROUPING_SPLIT, GROUPINGS } Grouping;

/* A kernel's config is an array: the strategy's tunables, then these. A GPU has only the first two. */
enum {
    CONFIG_UNROLL,
    CONFIG_GROUPING,
    CONFIG_STREAMING,
    CONFIG_PREFETCH,
    CONFIG_PADDING,
    CONFIG_STRIP,
    CONFIG_PART,
    CONFIG_EXTRAS,
    MAX_CONFIG = MAX_TUNABLES + CONFIG_EXTRAS
};

/* With MPI it goes on with the patus_rank_options: so many, and then one for each axis. */
enum { RANK_OPTIONS = 4 };

/* What takes the place of an untuned config on domains of at most this many points. */
typedef struct {
    double points;
    int config[MAX_CONFIG];
} SmallerDefault;

typedef struct Mapping Mapping;

typedef struct {
    Stencil *stencil;
    const Strategy *strategy;
    const Target *target;
    Form *forms[GROUPINGS]; /* one that makes no difference is the same pointer as the first */
    Form *initial;
    Loop *nest;
    bool parallel, distributed;
    bool insisted; /* the user named the strategy, so it is used even where it is unlikely to pay */
    GArray *blocks;
    int config[MAX_CONFIG];    /* the defaults, or the tuned values */
    GPtrArray *smaller;        /* of SmallerDefault, by falling size; NULL if the sizes are known */
    long (*pitches)[MAX_AXES]; /* by grid: the pitches to specialise for, or NULL */
    GPtrArray *log;            /* a line for each pass */
    GPtrArray *remarks;        /* where the strategy was weakened to be legal, and why */
    const Layout *layout;      /* may be NULL */
    const Mapping *mapping;    /* on a GPU */
} Kernel;

/* Optimises a stencil. The kernel has no strategy yet. */
Kernel *kernel_new(Stencil *stencil, const Target *target);
/* Lowers a strategy, or reports the dependence that forbids it. With `weaken`, axes that a time tile may not cut are
 * left whole instead, as long as one remains. */
bool kernel_set_strategy(Kernel *kernel, const Strategy *strategy, bool weaken, Diagnostics *diag);

/* The number of values in a config, and the name of each. */
int config_length(const Kernel *kernel);
const char *config_name(const Kernel *kernel, int index);
/* Where CONFIG_UNROLL or another extra is in a config. */
int config_index(const Kernel *kernel, int extra);
/* Where a patus_rank_option is. */
int rank_index(const Kernel *kernel, int option);
/* The greatest value that a config may have at an index. */
int config_most(const Kernel *kernel, int index);

/* What a strategy's expressions are evaluated with. `tunables` is room for MAX_CONFIG values. */
Values config_values(const Kernel *kernel, const long *sizes, const int *config, long *tunables);

/* The points of a vector, for the stencil's narrowest grid. */
int kernel_lanes(const Kernel *kernel);
/* How a grid is stored, and whether any is interleaved with another. */
patus_storage grid_storage(const Kernel *kernel, const Argument *grid);
bool kernel_interleaves(const Kernel *kernel);
/* What the grids that share an array have in common; 0 for one that has its own. */
int structure_number(const Kernel *kernel, const Argument *grid);
/* How the kernel's file is built. */
const Dialect *kernel_language(const Kernel *kernel);
/* A copy without the variants that its config does not use, which compiles much sooner. */
Kernel only_configured(const Kernel *whole);
