/* The calls of moves.F90, among 3 ranks; with large counts if MPI has them and there is an
 * argument. */
#include <mpi.h>
#include <stdbool.h>

static bool with_int_counts(int rank)
{
    int word = 40 + rank;
    int all[3];
    int reversed[3];
    MPI_Bcast(&word, 1, MPI_INTEGER, 1, MPI_COMM_WORLD);
    MPI_Allgather(&rank, 1, MPI_INTEGER, all, 1, MPI_INTEGER, MPI_COMM_WORLD);
    MPI_Allgatherv(&rank, 1, MPI_INTEGER, reversed, (int[]){1, 1, 1}, (int[]){2, 1, 0}, MPI_INTEGER,
                   MPI_COMM_WORLD);
    return word == 41 && all[0] == 0 && all[2] == 2 && reversed[0] == 2 && reversed[2] == 0;
}

static bool with_large_counts(int rank)
{
#if MPI_VERSION >= 4
    int word = 40 + rank;
    int all[3];
    int reversed[3];
    MPI_Bcast_c(&word, 1, MPI_INTEGER, 1, MPI_COMM_WORLD);
    MPI_Allgather_c(&rank, 1, MPI_INTEGER, all, 1, MPI_INTEGER, MPI_COMM_WORLD);
    MPI_Allgatherv_c(&rank, 1, MPI_INTEGER, reversed, (MPI_Count[]){1, 1, 1}, (MPI_Aint[]){2, 1, 0},
                     MPI_INTEGER, MPI_COMM_WORLD);
    return word == 41 && all[0] == 0 && all[2] == 2 && reversed[0] == 2 && reversed[2] == 0;
#else
    return with_int_counts(rank);
#endif
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    const bool is_right = argc > 1 ? with_large_counts(rank) : with_int_counts(rank);
    MPI_Finalize();
    return !is_right;
}
