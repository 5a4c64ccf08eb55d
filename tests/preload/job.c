/* A job for any MPI, as a program or as a module of host.c. Rank 0 prints what it has seen.
 *
 *   job [pmpi-init | nonblocking] */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *last_route(void)
{
    const char *(*function)(void);
    *(void **)&function = dlsym(RTLD_DEFAULT, "allfold_last_route");
    return function != NULL ? function() : "";
}

static void expect(int condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "FAILED: %s\n", what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Calls that Allfold only hands on. */
static void make_other_calls(int own)
{
    MPI_Comm part;
    MPI_Request request;
    int again = 0;
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &part);
    PMPI_Comm_set_errhandler(part, MPI_ERRORS_RETURN);
    expect(MPI_Allreduce(&own, &again, 1, MPI_FLOAT, MPI_BAND, part) != MPI_SUCCESS,
           "the MPI's error for an invalid operator");
    MPI_Iallreduce(&own, &again, 1, MPI_INT, MPI_MIN, part, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(again == 1, "the nonblocking minimum");
    MPI_Bcast(&own, 1, MPI_INT, 0, part);
    expect(own == 1, "the broadcast");
    PMPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT, MPI_SUM, part);
    MPI_Comm_free(&part);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    const char *variant = argc > 1 ? argv[1] : "";
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank = 0;
    int sum = 0;
    (strcmp(variant, "pmpi-init") == 0 ? PMPI_Init : MPI_Init)(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int own = rank + 1;
    if (strcmp(variant, "nonblocking") == 0) {
        MPI_Request request;
        int values[4] = {0};
        MPI_Iallreduce(MPI_IN_PLACE, values, 4, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Get_library_version(version, &(int){0});
    if (rank == 0)
        printf("%.*s\nsum %d on route '%s'\nthe MPI is %s\n", (int)strcspn(version, "\n"), version,
               sum, last_route(),
               dlsym(dlopen(NULL, RTLD_NOW), "MPI_Comm_rank") ? "global" : "local");
    make_other_calls(own);
    return MPI_Finalize();
}
