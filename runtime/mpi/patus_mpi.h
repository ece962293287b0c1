/* Part of the patus runtime: what the distributed interfaces of all kernels share. Valid C and C++. */
#ifndef PATUS_MPI_H
#define PATUS_MPI_H

#include "patus.h"

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

/* A rank's part of the domain, in the stencil's coordinates. */
typedef struct {
    long low[PATUS_MAX_AXES], high[PATUS_MAX_AXES];    /* inclusive bounds; all that is read of a share that you give */
    long ranks[PATUS_MAX_AXES], place[PATUS_MAX_AXES]; /* the process grid, and this rank's place in it, from 0 */
    long halo;                                         /* the steps between exchanges */
} patus_mpi_share;

#endif
