/* NumPy's .npy files. */
#ifndef NPY_H
#define NPY_H

#include <stdbool.h>
#include <stdio.h>

enum { NPY_MAX_RANK = 12 };

typedef struct {
    char kind; /* 'f', 'i', 'u' or 'b' */
    int bytes;
    bool swapped, fortran_order;
    int rank;
    long shape[NPY_MAX_RANK];
} npy_header;

/* Reads a header and leaves the file at the data, all of which must be there. Returns NULL, or what is wrong. */
const char *npy_read_header(FILE *file, npy_header *header);
/* Writes the header of an array of floats in C order. */
bool npy_write_header(FILE *file, const npy_header *header);
/* One element as a number. */
double npy_decode(const npy_header *header, const unsigned char *bytes);

#endif
