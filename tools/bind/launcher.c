#include "tools/bind/launcher.h"

#include "src/base/digest.h"
#include "src/base/sizes.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static bool skip(const char **text, const char *word)
{
    if (strncmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    return true;
}

static bool take_number(const char **text, size_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    *number = strtoul(*text, &end, 10);
    *text = end;
    return *number <= INT_MAX;
}

static bool read_number(const char *text, size_t *number)
{
    return take_number(&text, number) && *text == '\0';
}

/* "2(x3),1" is three nodes with two tasks each, and then one node with one. */
static bool read_tasks_on_node(const char *list, size_t node, size_t *tasks)
{
    do {
        size_t nodes = 1;
        if (!take_number(&list, tasks))
            return false;
        if (skip(&list, "(x") && !(take_number(&list, &nodes) && skip(&list, ")")))
            return false;
        if (node < nodes)
            return *list == '\0' || *list == ',';
        node -= nodes;
    } while (skip(&list, ","));
    return false;
}

/* 0 if it is not set. */
static uint64_t digest_of(const char *variable)
{
    const char *text = getenv(variable);
    return text != NULL ? digest_text(text, strlen(text)) : 0;
}

static uint64_t open_mpi_job(void)
{
    return digest_of("PMIX_NAMESPACE");
}

/* No variable names the job, but one process on each node has made all its ranks' PMI sockets. */
static uint64_t mpich_job(void)
{
    const char *text = getenv("PMI_FD");
    size_t fd = 0;
    struct ucred maker = {0};
    if (text == NULL || !read_number(text, &fd) ||
        getsockopt((int)fd, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof(maker)}) != 0)
        return 0;
    return (uint64_t)maker.pid;
}

static uint64_t slurm_job(void)
{
    uint64_t job = digest_of("SLURM_JOB_ID");
    uint64_t step = digest_of("SLURM_STEP_ID");
    /* Mixed alone, they would commute. */
    return job != 0 && step != 0 ? digest_mix(digest_mix(job, 0), step) : 0;
}

/* Slurm comes last: an mpirun within its job passes on the variables of its own daemon. */
static const struct launcher {
    const char *rank;
    const char *ranks;
    const char *node; /* if `ranks` lists all nodes */
    uint64_t (*job)(void);
} launchers[] = {
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", NULL, open_mpi_job},
    {"MPI_LOCALRANKID", "MPI_LOCALNRANKS", NULL, mpich_job},
    {"SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", "SLURM_NODEID", slurm_job},
};

static bool read_variables(const struct launcher *launcher, const char *rank,
                           struct local_rank *local)
{
    local->job = launcher->job();
    local->variable = launcher->rank;
    if (!read_number(rank, &local->rank))
        return false;
    const char *ranks = getenv(launcher->ranks);
    if (ranks == NULL)
        return true;
    if (launcher->node == NULL) {
        local->variable = launcher->ranks;
        return read_number(ranks, &local->ranks) && local->rank < local->ranks;
    }

    const char *node_text = getenv(launcher->node);
    size_t node = 0;
    if (node_text == NULL)
        return true;
    local->variable = launcher->node;
    if (!read_number(node_text, &node))
        return false;
    local->variable = launcher->ranks;
    return read_tasks_on_node(ranks, node, &local->ranks) && local->rank < local->ranks;
}

enum launcher_answer launcher_local_rank(struct local_rank *local)
{
    *local = (struct local_rank){0};
    for (size_t i = 0; i < LENGTH_OF(launchers); i++) {
        const char *rank = getenv(launchers[i].rank);
        if (rank != NULL)
            return read_variables(&launchers[i], rank, local) ? LAUNCHER_FOUND
                                                              : LAUNCHER_BAD_VARIABLE;
    }
    return LAUNCHER_NONE;
}
