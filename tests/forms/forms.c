/* Makes every collective in each of its forms on 3 ranks, and writes what it has received to the
 * file results.RANK. The two sides of a call differ in their counts, displacements and datatypes.
 * Rank 1 is the root, and sends NaNs.
 *
 * With -DLARGE it makes the calls for large counts, under the same names. */
#include <assert.h>
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

enum { RANKS = 3, ROOT = 1, PITCH = 16, VALUES = (RANKS + 1) * PITCH };

#ifdef LARGE
typedef MPI_Count count;
typedef MPI_Aint displacement;
#else
typedef int count;
typedef int displacement;
#endif

struct side {
    void *buffer;
    count each;
    const count *counts;
    const displacement *displacements, *bytes;
    const MPI_Aint *addresses;
    MPI_Datatype type;
    const MPI_Datatype *types;
};

static struct side s, r;
static count own, shares[RANKS];
static const count *sizes;
static int root;
static MPI_Comm comm;

/* Each as P(type, argument). */
#define BUFFER(P, side) P(void *, side.buffer)
#define TYPE(P, side) P(MPI_Datatype, side.type)
#define EQUAL(P, side) BUFFER(P, side), P(count, side.each), TYPE(P, side)
#define LISTED(P, side, list)                                                             \
    BUFFER(P, side), P(const count *, list), P(const displacement *, side.displacements), \
        TYPE(P, side)
#define TYPED(P, side, Type, list)                                              \
    BUFFER(P, side), P(const count *, side.counts), P(const Type *, side.list), \
        P(const MPI_Datatype *, side.types)
#define FOLD(P, counts) \
    BUFFER(P, s), BUFFER(P, r), counts, P(MPI_Datatype, MPI_DOUBLE), P(MPI_Op, MPI_SUM)
#define TO(P) P(int, root)

#define ALLREDUCE(P) FOLD(P, P(count, 6))
#define REDUCE(P) ALLREDUCE(P), TO(P)
#define REDUCE_SCATTER_BLOCK(P) FOLD(P, P(count, shares[0]))
#define REDUCE_SCATTER(P) FOLD(P, P(const count *, shares))
#define BCAST(P) EQUAL(P, r), TO(P)
#define ALLGATHER(P) EQUAL(P, s), EQUAL(P, r)
#define ALLGATHERV(P) BUFFER(P, s), P(count, 2 * own), TYPE(P, s), LISTED(P, r, sizes)
#define GATHER(P) ALLGATHER(P), TO(P)
#define GATHERV(P) ALLGATHERV(P), TO(P)
#define SCATTERV(P) \
    LISTED(P, s, sizes), BUFFER(P, r), P(count, own), P(MPI_Datatype, MPI_DOUBLE), TO(P)
#define ALLTOALLV(P) LISTED(P, s, s.counts), LISTED(P, r, r.counts)
#define ALLTOALLW(P) TYPED(P, s, displacement, bytes), TYPED(P, r, displacement, bytes)
#define NEIGHBOR_ALLTOALLW(P) TYPED(P, s, MPI_Aint, addresses), TYPED(P, r, MPI_Aint, addresses)

enum way { SCAN, AMONG_ALL, FROM_ROOT, TO_ROOT, BROADCAST, NEIGHBOURS };

#define COLLECTIVES(X)                                                              \
    X(Allreduce, Iallreduce, AMONG_ALL, ALLREDUCE)                                  \
    X(Reduce, Ireduce, TO_ROOT, REDUCE)                                             \
    X(Reduce_scatter_block, Ireduce_scatter_block, AMONG_ALL, REDUCE_SCATTER_BLOCK) \
    X(Reduce_scatter, Ireduce_scatter, AMONG_ALL, REDUCE_SCATTER)                   \
    X(Scan, Iscan, SCAN, ALLREDUCE)                                                 \
    X(Exscan, Iexscan, SCAN, ALLREDUCE)                                             \
    X(Bcast, Ibcast, BROADCAST, BCAST)                                              \
    X(Allgather, Iallgather, AMONG_ALL, ALLGATHER)                                  \
    X(Allgatherv, Iallgatherv, AMONG_ALL, ALLGATHERV)                               \
    X(Gather, Igather, TO_ROOT, GATHER)                                             \
    X(Gatherv, Igatherv, TO_ROOT, GATHERV)                                          \
    X(Scatter, Iscatter, FROM_ROOT, GATHER)                                         \
    X(Scatterv, Iscatterv, FROM_ROOT, SCATTERV)                                     \
    X(Alltoall, Ialltoall, AMONG_ALL, ALLGATHER)                                    \
    X(Alltoallv, Ialltoallv, AMONG_ALL, ALLTOALLV)                                  \
    X(Alltoallw, Ialltoallw, AMONG_ALL, ALLTOALLW)                                  \
    X(Neighbor_allgather, Ineighbor_allgather, NEIGHBOURS, ALLGATHER)               \
    X(Neighbor_allgatherv, Ineighbor_allgatherv, NEIGHBOURS, ALLGATHERV)            \
    X(Neighbor_alltoall, Ineighbor_alltoall, NEIGHBOURS, ALLGATHER)                 \
    X(Neighbor_alltoallv, Ineighbor_alltoallv, NEIGHBOURS, ALLTOALLV)               \
    X(Neighbor_alltoallw, Ineighbor_alltoallw, NEIGHBOURS, NEIGHBOR_ALLTOALLW)

enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define INIT(Name) MPI_##Name##_init
#else
#define INIT(Name) MPIX_##Name##_init
#endif

#define TYPE_OF(type, argument) type
#define ARGUMENT(type, argument) argument

/* Weak, as in a module that probes for them. */
#ifdef LARGE
#define DECLARE(Name, Iname, way, LIST)                                                         \
    int large_##Name(LIST(TYPE_OF), MPI_Comm) __asm__("MPI_" #Name "_c") __attribute__((weak)); \
    int large_##Iname(LIST(TYPE_OF), MPI_Comm, MPI_Request *) __asm__("MPI_" #Iname "_c")       \
        __attribute__((weak));                                                                  \
    int large_init_##Name(LIST(TYPE_OF), MPI_Comm, MPI_Info,                                    \
                          MPI_Request *) __asm__("MPI_" #Name "_init_c") __attribute__((weak));
COLLECTIVES(DECLARE)
#define FOUND(function) (assert((function) != NULL), function)
#define CALL(Name) FOUND(large_##Name)
#define CALL_INIT(Name) FOUND(large_init_##Name)
#else
#define CALL(Name) MPI_##Name
#define CALL_INIT INIT
#endif

#define CALLER(Name, Iname, way, LIST)                                        \
    static int call_##Name(enum form form, MPI_Request *request)              \
    {                                                                         \
        if (form == BLOCKING)                                                 \
            return CALL(Name)(LIST(ARGUMENT), comm);                          \
        if (form == NONBLOCKING)                                              \
            return CALL(Iname)(LIST(ARGUMENT), comm, request);                \
        return CALL_INIT(Name)(LIST(ARGUMENT), comm, MPI_INFO_NULL, request); \
    }
COLLECTIVES(CALLER)

static int call_barrier(enum form form, MPI_Request *request)
{
    if (form == BLOCKING)
        return MPI_Barrier(comm);
    return form == NONBLOCKING ? MPI_Ibarrier(comm, request)
                               : INIT(Barrier)(comm, MPI_INFO_NULL, request);
}

#define ROW(Name, Iname, way, LIST) {{#Name, #Iname, #Name "_init"}, call_##Name, way},

static const struct collective {
    const char *names[FORMS];
    int (*call)(enum form form, MPI_Request *request);
    enum way way;
} collectives[] = {
    COLLECTIVES(ROW){{"Barrier", "Ibarrier", "Barrier_init"}, call_barrier, AMONG_ALL}};

static int world_rank;
static MPI_Datatype pair;
static FILE *results;
static double sent[VALUES], received[VALUES];
static int last_form = PERSISTENT;

/* `peers` are the ranks that blocks go to and come from. They lie in reverse order, with gaps. */
static void lay_out(const int *peers, int number)
{
    static count counts[2][RANKS], listed_sizes[RANKS];
    static displacement displacements[2][RANKS], bytes[2][RANKS];
    static MPI_Aint addresses[2][RANKS];
    static MPI_Datatype types[2][RANKS];
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    own = rank + 2;
    sizes = listed_sizes;
    for (int i = 0; i < number; i++) {
        const int peer = peers[i] == MPI_PROC_NULL ? 0 : peers[i];
        listed_sizes[i] = peer + 2;
        for (int side = 0; side < 2; side++) {
            const int first = (number - 1 - i) * PITCH + 2 * side;
            counts[side][i] = (count)(rank + peer + 1) * (2 - side);
            displacements[side][i] = first / (1 + side);
            addresses[side][i] = bytes[side][i] = first * (int)sizeof(double);
            types[side][i] = side == 0 ? MPI_DOUBLE : pair;
        }
    }
    s = (struct side){sent,         4,          counts[0], displacements[0], bytes[0],
                      addresses[0], MPI_DOUBLE, types[0]};
    r = (struct side){received,     2,    counts[1], displacements[1], bytes[1],
                      addresses[1], pair, types[1]};
}

static void fill(int round)
{
    for (int i = 0; i < VALUES; i++) {
        const bool is_bad = world_rank == ROOT && i % 2 == 1;
        sent[i] = is_bad ? NAN : 1000 * round + 100 * world_rank + i;
        received[i] = is_bad ? NAN : -(1000 * round + 100 * world_rank + i);
    }
}

/* Where MPI defines none, MPIs and Allfold may leave anything. */
static int defined_values(const struct collective *collective, bool in_place)
{
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    if (collective->call == call_Exscan && rank == 0)
        return 0;
    if (in_place && collective->call == call_Reduce_scatter_block)
        return (int)shares[0];
    return in_place && collective->call == call_Reduce_scatter ? (int)shares[rank] : VALUES;
}

static void run(const struct collective *collective, enum form form, const char *among,
                bool in_place)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int error = form == PERSISTENT ? collective->call(form, &request) : MPI_SUCCESS;
    /* MPICH 4.0 cannot start a scatter twice. */
    const int rounds = form == PERSISTENT && collective->call != call_Scatter ? 2 : 1;
    for (int round = 1; round <= rounds; round++) {
        fill(round);
        error |= form == PERSISTENT ? MPI_Start(&request) : collective->call(form, &request);
        error |= MPI_Wait(&request, MPI_STATUS_IGNORE);
        fprintf(results, "MPI_%s %s%s: error %d,", collective->names[form], among,
                in_place ? " in place" : "", error);
        for (int i = 0; i < defined_values(collective, in_place); i++)
            fprintf(results, " %g", isnan(received[i]) ? 0.5 : received[i]);
        fputc('\n', results);
    }
    if (form == PERSISTENT)
        MPI_Request_free(&request);
}

/* What the call must then ignore is wild. */
static bool go_in_place(const struct collective *collective)
{
    void *const wild = (void *)64;
    if (collective->way == FROM_ROOT && world_rank == ROOT)
        r.buffer = MPI_IN_PLACE;
    else if (collective->way <= AMONG_ALL || (collective->way == TO_ROOT && world_rank == ROOT))
        s = (struct side){MPI_IN_PLACE, 0, wild, wild, wild, wild, MPI_DATATYPE_NULL, wild};
    return collective->way < BROADCAST;
}

static void run_all(const char *among, const int *peers, int number, enum way least, enum way most)
{
    int inter = 0;
    MPI_Comm_test_inter(comm, &inter);
    for (size_t i = 0; i < sizeof collectives / sizeof *collectives; i++) {
        const struct collective *collective = &collectives[i];
        for (int form = 0; form <= last_form && collective->way >= least && collective->way <= most;
             form++) {
            lay_out(peers, number);
            run(collective, form, among, false);
            if (!inter && go_in_place(collective))
                run(collective, form, among, true);
        }
    }
    MPI_Comm_free(&comm);
}

static void run_on_topologies(void)
{
    const int others[] = {(world_rank + 1) % RANKS, (world_rank + 2) % RANKS};
    int sides[2];
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){RANKS}, (int[]){0}, 0, &comm);
    MPI_Cart_shift(comm, 0, 1, &sides[0], &sides[1]);
    run_all("on a line", sides, 2, NEIGHBOURS, NEIGHBOURS);
    MPI_Graph_create(MPI_COMM_WORLD, RANKS, (int[]){2, 4, 6}, (int[]){1, 2, 2, 0, 0, 1}, 0, &comm);
    run_all("on a graph", others, 2, NEIGHBOURS, NEIGHBOURS);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, others, (int[]){1, 1}, 2, others,
                                   (int[]){1, 1}, MPI_INFO_NULL, 0, &comm);
    run_all("on a distributed graph", others, 2, NEIGHBOURS, NEIGHBOURS);
}

void make_calls(bool persistent);
void make_calls(bool persistent)
{
    char name[32];
    last_form = persistent ? PERSISTENT : NONBLOCKING;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    snprintf(name, sizeof name, "results.%d", world_rank);
    results = fopen(name, "w");
    MPI_Type_contiguous(2, MPI_DOUBLE, &pair);
    MPI_Type_commit(&pair);

    root = ROOT;
    memcpy(shares, (count[]){2, 3, 4}, sizeof shares);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    run_all("within a group", (int[]){0, 1, 2}, RANKS, SCAN, BROADCAST);

    /* Ranks 0 and 1 face rank 2. */
    MPI_Comm half = MPI_COMM_NULL;
    const bool is_alone = world_rank == 2;
    root = is_alone ? ROOT : world_rank == ROOT ? MPI_ROOT : MPI_PROC_NULL;
    memcpy(shares, (count[]){is_alone ? 4 : 2, 2, 0}, sizeof shares);
    MPI_Comm_split(MPI_COMM_WORLD, is_alone, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, is_alone ? 0 : 2, 0, &comm);
    MPI_Comm_free(&half);
    run_all("between groups", (int[]){0, 1}, is_alone ? 2 : 1, AMONG_ALL, BROADCAST);

    run_on_topologies();
    MPI_Type_free(&pair);
    fclose(results);
}

/* With a module's name, it leaves the calls to that; and makes no persistent ones, whose standard
 * names an MPI without large counts lacks. */
int main(int argc, char **argv)
{
    void (*function)(bool) = make_calls;
    MPI_Init(NULL, NULL);
    if (argc > 1)
        *(void **)&function = dlsym(dlopen(argv[1], RTLD_NOW), "make_calls");
    function(argc == 1);
    return MPI_Finalize();
}
