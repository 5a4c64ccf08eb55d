/* Ranks that branched on different settings would wait for each other for ever. */
#include "mpi/init.h"
#include "mpi/net/own_comm.h"
#include "src/base/digest.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { NO_FAULT = INT_MAX };

/* Laid out as MPI_2INT. */
struct fault {
    int key; /* stands for the variable's name */
    int rank;
};

static bool is_faulty(char *variable, bool complain)
{
    struct settings unused;
    return settings_read((char *const[]){variable, NULL}, complain, &unused) > 0;
}

/* This rank's faulty variable with the least key above `after`. */
static int next_fault(int after, char **variable)
{
    int least = NO_FAULT;
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        int key = (int)(digest_text(*entry, strcspn(*entry, "=")) % NO_FAULT);
        if (key > after && key < least && is_faulty(*entry, false)) {
            least = key;
            *variable = *entry;
        }
    }
    return least;
}

/* One round for each name. Of the ranks that have it wrong, the lowest speaks. */
static void name_faults(int rank)
{
    for (struct fault fault = {.key = -1}; fault.key != NO_FAULT;) {
        char *variable = NULL;
        fault = (struct fault){next_fault(fault.key, &variable), rank};
        pmpi.Allreduce(MPI_IN_PLACE, &fault, 1, MPI_2INT, MPI_MINLOC, own_comm());
        if (fault.rank == rank && variable != NULL)
            is_faulty(variable, true);
    }
}

void job_settings_agree(struct settings *settings)
{
    int rank = 0;
    int size = 0;
    pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    pmpi.Comm_size(MPI_COMM_WORLD, &size);
    struct settings mine;
    int faults = settings_read(environ, false, &mine);
    *settings = mine;
    pmpi.Bcast(settings, sizeof(mine), MPI_BYTE, 0, own_comm());
    settings_reset_invalid(settings);

    /* The lowest rank that differs in each setting, and the lowest with a fault. */
    int first[SETTINGS_COUNT + 1];
    for (size_t i = 0; i < SETTINGS_COUNT; i++)
        first[i] = settings_get(&mine, i) != settings_get(settings, i) ? rank : size;
    first[SETTINGS_COUNT] = faults > 0 ? rank : size;
    pmpi.Allreduce(MPI_IN_PLACE, first, SETTINGS_COUNT + 1, MPI_INT, MPI_MIN, own_comm());
    if (first[SETTINGS_COUNT] < size)
        name_faults(rank);
    for (size_t i = 0; i < SETTINGS_COUNT; i++)
        if (first[i] == rank)
            settings_say_overruled(i, rank, &mine, settings);
}
