/* The benchmark's own use of MPI. All of it goes through PMPI_, so Allfold sees only the calls
 * that are measured. */
#ifndef ALLFOLD_BENCH_JOB_H
#define ALLFOLD_BENCH_JOB_H

#include <mpi.h>
#include <stdbool.h>

enum { JOB_MESSAGE_BYTES = 512 };

/* This rank's first of each; empty if there was none. */
struct wrong_results {
    char of_allfold[JOB_MESSAGE_BYTES];
    char of_peer[JOB_MESSAGE_BYTES];
};

struct job {
    MPI_Comm comm; /* the ranks that measure together: "all ranks", in this folder */
    int world_rank;
    int rank;
    int ranks;
    int nodes;
    int node_ranks;
    bool oversubscribed; /* the node's ranks outnumber their cores, here or in an earlier `comm` */
    struct wrong_results *wrong_results; /* NULL: one ends the job */
};

extern struct job job;

/* The rank within its node, as the launcher tells it before MPI_Init; 0 if it does not. */
int job_launcher_rank(void);

/* After MPI_Init, and collective over `comm`, which must last until job_leave. */
void job_enter(MPI_Comm comm);
void job_leave(void);

/* So that no contestant pays for that. */
void job_connect_all_pairs(void);

/* Collective over some ranks of one node: the CPUs on which any of them may run. */
int job_count_cpus(MPI_Comm ranks);

/* Lets all ranks go at the same instant, and returns job_clock() at that instant. Nodes share no
 * clock, so on several it is a barrier, whose skew counts against every contestant. */
double job_line_up(void);

/* Seconds, on a clock that a node's ranks share. */
double job_clock(void);

/* Stays out of the MPI until job_clock() has reached `instant`, and returns its reading. */
double job_work_until(double instant);

/* Replaces each value by the largest that any rank has. */
void job_slowest(double *seconds, int count);

/* Collective: whether no rank has a problem. The first that has one says that `who` is left out. */
bool job_can_run(const char *who, const char *problem);

/* Keeps the message in job.wrong_results, or without those fails with it. */
void job_wrong_result(bool of_peer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Ends all ranks with a message and exit status 1. */
_Noreturn void job_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
