/* On two ranks, prints the microseconds that a short message takes one way, and the GB/s of a long one. */
#include <mpi.h>
#include <stdio.h>

static double one_way_seconds(int rank, int bytes)
{
    enum { WARM_UP = 5, TRIPS = 40 };
    static char message[1 << 20];
    double begun = 0;
    for (int leg = -2 * WARM_UP; leg < 2 * TRIPS; leg++) {
        begun = leg == 0 ? MPI_Wtime() : begun;
        if ((leg + rank) % 2)
            MPI_Recv(message, bytes, MPI_CHAR, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        else
            MPI_Send(message, bytes, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
    }
    return (MPI_Wtime() - begun) / (2 * TRIPS);
}

int main(int argc, char **argv)
{
    enum { LONG_BYTES = 160 << 10 }; /* about a deep halo's */
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const double latency = one_way_seconds(rank, 8), more = one_way_seconds(rank, LONG_BYTES) - latency;
    if (rank == 0)
        printf("%g %g\n", 1e6 * latency, 1e-9 * LONG_BYTES / (more > 1e-6 ? more : 1e-6));
    return MPI_Finalize();
}
