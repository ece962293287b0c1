/* A program with a distributed wave13 kernel: `ranks [SCENE HALO]...`. Each rank writes what its calls said to the file
 * SCENE-HALO.RANK. */
#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank;

/* MPI's profiling interface lets a program see what the kernel sends. */
int MPI_Send_init(const void *start, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
    int bytes;
    MPI_Type_size(type, &bytes);
    if (rank == 0)
        printf("send %d %d\n", tag, count * bytes);
    return PMPI_Send_init(start, count, type, peer, tag, comm, request);
}

static int say(const char *call, patus_status status)
{
    if (status != PATUS_OK)
        printf("%s: %s: %s\n", call, patus_status_text(status), wave13_mpi_problem());
    return status == PATUS_OK;
}

static double value_at(const wave13_grids *grids, long x, long y, long z)
{
    return grids->u.newest[wave13_index(&grids->u.layout, x, y, z)];
}

/* On dense arrays of the program's own, against the same on one process. */
static void simulate(const wave13_plan *plan, const wave13_sizes *sizes, const char *scene, int halo)
{
    const patus_mpi_share share = wave13_mpi_share(plan);
    wave13_plan *alone;
    wave13_grids grids, whole;
    wave13_create(&alone, sizes, NULL);
    wave13_allocate(alone, &whole);
    wave13_describe(plan, &grids);
    const long *high = grids.u.layout.high, cells = wave13_index(&grids.u.layout, high[0], high[1], high[2]) + 1;
    float *memory = calloc(3 * (size_t)cells, sizeof *memory);
    for (int level = 0; level < 3; level++)
        grids.u.level[level] = memory + level * cells;
    wave13_params params = wave13_default_params(plan);
    wave13_initialize(alone, &whole, &params);
    wave13_run(alone, &whole, &params, 1, 2 * halo, NULL);
    say("initialize", wave13_initialize(plan, &grids, &params));

    const double before = value_at(&grids, share.low[0], share.low[1], share.low[2]);
    const long steps = 2 * halo + (rank == 1 && strcmp(scene, "steps") == 0);
    if (rank == 1 && strcmp(scene, "null") == 0)
        grids.u.level[0] = NULL;
    long wrong = 0;
    if (!say("run", wave13_run(plan, strcmp(scene, "grids") ? &grids : &whole, &params, 1, steps, NULL)))
        wrong = value_at(&grids, share.low[0], share.low[1], share.low[2]) != before;
    else
        for (long z = share.low[2]; z <= share.high[2]; z++)
            for (long y = share.low[1]; y <= share.high[1]; y++)
                for (long x = share.low[0]; x <= share.high[0]; x++)
                    wrong += value_at(&grids, x, y, z) != value_at(&whole, x, y, z);
    printf("%ld wrong\n", wrong);
    free(memory);
    wave13_free(&whole);
    wave13_destroy(alone);
}

static void play(const char *scene, int halo, int size)
{
    wave13_sizes sizes = {.nx = 24, .ny = 20, .nz = 16 + (rank == 1 && strcmp(scene, "sizes") == 0)};
    wave13_config config = wave13_tuned_config();
    config.halo = halo + (rank == 1 && strcmp(scene, "halos") == 0);
    config.ranks_x = config.ranks_y = config.ranks_z = size == 8 ? 2 : strcmp(scene, "grid") == 0 ? 3 : 0;
    const patus_mpi_share gaps = {{1, 1, 1 + 6 * rank}, {24, 20, 4 + 6 * rank}};
    wave13_plan *plan;
    if (say("create", wave13_mpi_create(&plan, &sizes, &config, MPI_COMM_WORLD, strcmp(scene, "gaps") ? NULL : &gaps)))
        simulate(plan, &sizes, scene, halo);
    wave13_destroy(plan);
}

int main(int argc, char **argv)
{
    int provided, size;
    wave13_plan *plan;
    say("too soon", wave13_mpi_create(&plan, &(wave13_sizes){9, 9, 9}, NULL, MPI_COMM_WORLD, NULL));
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i + 1 < argc; i += 2) {
        char name[64];
        snprintf(name, sizeof name, "%s-%s.%d", argv[i], argv[i + 1], rank);
        if (!freopen(name, "w", stdout))
            MPI_Abort(MPI_COMM_WORLD, 1);
        play(argv[i], (int)strtol(argv[i + 1], NULL, 10), size);
    }
    return MPI_Finalize();
}
