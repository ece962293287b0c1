/* The plan of a GPU's time tile (runtime/gpu/patus_column.h): what each thread keeps in registers, and for how long.
 *
 * A block's front moves one plane at a time. At each front, every step computes one plane of each group of stages,
 * `lean` planes behind the step before it and `phase` planes behind the front. Each group makes a new version of the
 * fields that it writes: the version before, with the cells of its pieces replaced. */
#pragma once

#include "codegen/kernel.h"
#include "runtime/gpu/patus_shape.h"

/* The newest planes of a version, or of a buffer that is only read; one queue for each step. */
typedef struct {
    int id;
    const Expr *cell; /* the load of its field and level at the point */
    int group;        /* that computes it, or for which it is loaded */
    int lag;          /* its plane at place 0, counted back from the front in the first step */
    int length;
    int earlier; /* a field's last version also has queues for this many steps before the pass */
} Queue;

/* Planes from memory: of a buffer that is only read, in every step, or of a level from `age` + 1 steps before the pass.
 */
typedef struct {
    const Queue *queue;
    int age;
    int place;    /* the first that is read, where they enter the queue */
    int inset[3]; /* how far from the tile's edges its readers start to need them */
} Load;

/* How a group sees one level of a field. */
typedef struct {
    const Expr *cell;
    Queue *queue;
    int back;  /* steps from the queue's to the reader's */
    int place; /* of the plane of the point itself; the plane before it is one place on */
    Reach reach;
    bool shared; /* it reads other threads' cells, */
    int shown;   /* at most this many planes ahead; only that plane goes through shared memory, */
    int plane;   /* which has this place among a step's planes of its type */
} View;

/* A part of an expression that reads one plane, behind the one that is shown. It is worked out while its plane is
 * shown, and waits in a queue of its own. That is how a box stencil keeps partial sums in place of its inputs. */
typedef struct {
    int id;
    const Expr *value; /* as at the plane that is shown */
    int length;
} Partial;

typedef struct {
    const Expr *node;
    const Partial *partial;
    int place;
} PartialUse;

/* Stages in a row, of which none reads what another writes. */
typedef struct {
    GPtrArray *statements, *pieces;
    GPtrArray *views, *writes; /* of View and Queue */
    GPtrArray *partials, *uses;
    int phase;
    int margin[3][2]; /* how far from the tile's edges its values are right, in the first step */
} Group;

typedef struct {
    GPtrArray *groups, *queues, *loads;
    patus_overlap overlap;
    int planes[2];                 /* in shared memory for each step: of doubles, and of floats */
    int step_words, input_words;   /* registers for each cell: in each step, and once */
    int operations, scratch_words; /* of a point in one step */
    bool doubles;
    int direct_bytes; /* that a step reads at each point, past the queues */
} Stream;

/* Plans a time tile for the stages as written. Returns NULL and says why in `problem` if the stencil cannot have one.
 */
const Stream *plan_stream(const Kernel *kernel, const char **problem);
/* An estimate of the registers of a thread with so many cells. */
double stream_registers(const Stream *stream, long depth, long cells);
/* Whether a piece takes a cell straight from memory, not from a queue. */
bool loads_directly(const Stencil *stencil, const Piece *piece, const Cell *cell);
/* The plane that enters a queue in the first step, counted back from the front. */
int load_lag(const Stream *stream, const Load *load);
/* A group's view of a cell's level. */
View *find_view(const Group *group, const Cell *cell);
/* Whether a cell lies in the column of the point itself. */
bool in_own_column(const Stencil *stencil, const Cell *cell);
/* partials.c: fills in a group's partials and their uses, numbering them from `count` on. */
void find_partials(const Stencil *stencil, Group *group, int *count);
