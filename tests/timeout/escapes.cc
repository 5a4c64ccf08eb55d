// Error handlers that do not return. ALLFOLD_TIMEOUT is 1 s.
#include <mpi.h>
#include <setjmp.h>
#include <stdio.h>
#include <unistd.h>

static jmp_buf way_back;

static void jump(MPI_Comm *, int *, ...)
{
    longjmp(way_back, 1);
}

static void raise(MPI_Comm *, int *error, ...)
{
    throw *error;
}

static void fail_with(MPI_Comm_errhandler_function *function)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(function, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    int values[2] = {0};
    MPI_Gather(values, 0, MPI_INT, values + 1, 0, MPI_INT, 99, MPI_COMM_WORLD);
}

int main()
{
    MPI_Init(NULL, NULL);
    try {
        fail_with(raise);
    } catch (int) {
        puts("caught");
    }
    // It passes the place of the first call, of which nothing may be left.
    if (setjmp(way_back) == 0)
        fail_with(jump);
    else
        puts("jumped");
    sleep(3);
    return MPI_Finalize();
}
