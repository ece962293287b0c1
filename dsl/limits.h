/* How large an input may be. Past a limit, patus refuses with a located error. docs/limits.md lists them. */
#pragma once

enum {
    MAX_AXES = 6,
    MAX_FILE_BYTES = 4 << 20,
    MAX_TOKENS = 500000,     /* in one file */
    MAX_STENCILS = 256,      /* in one file */
    MAX_NAME = 200,          /* characters */
    MAX_NESTING = 256,       /* brackets, operands and loops inside each other */
    MAX_EXPANSION = 1000000, /* terms that one file may take to expand, sets and local arrays included */
    MAX_OPERATIONS = 50000,  /* distinct values in one stencil */
    MAX_OFFSET = 1024,       /* distance from a point to a cell that it reads */
    MAX_LEVELS = 16,         /* time levels of one grid */
    MAX_ELEMENTS = 4096,     /* of a param or local array */
    MAX_FIELDS = 256,        /* grids and elements of arrays of grids */
    MAX_ARGUMENTS = 256,     /* of a stencil; and as many sizes */
    MAX_STAGES = 256,        /* stages of a step, and statements of `initial` */
    MAX_PIECES = 96,         /* boxes that conditions on coordinates cut one stage into */
    MAX_OPERANDS = 6,        /* of a function */
    MAX_BLOCK_POINTS = 64,   /* vectors in one register block */
    MAX_BLOCKS = 16,         /* register blocks in one kernel */
    MAX_TUNABLES = 30,       /* parameters of a strategy */
    MAX_TUNABLE_VALUES = 4096,
    MAX_DIAGNOSTICS = 100,
};
