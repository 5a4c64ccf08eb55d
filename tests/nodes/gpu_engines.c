/* The engines for GPU memory. The job's `algorithm` is the whole detail of a call that one takes.
 */
#include <dlfcn.h>
#include <string.h>

#include "tests/mpi/nodes.h"
#include "tests/mpi/trial.h"

static void open_large(struct trial *trial, MPI_Comm comm)
{
    trial_open(trial, comm, job.largest);
    trial->route = NULL;
    trial->count = job.largest / sizeof(float);
}

static bool took_the_engine(void)
{
    return took("nodes") && strcmp(last_detail(), job.algorithm) == 0;
}

/* A node folds on its GPUs only once the buffers have earned their mappings. */
static void run_until_taken(struct trial *trial)
{
    int everywhere = 0;
    for (int call = 0; call < 64 && !everywhere; call++) {
        trial_run(trial);
        everywhere = took_the_engine();
        PMPI_Allreduce(MPI_IN_PLACE, &everywhere, 1, MPI_INT, MPI_LAND, trial->comm);
    }
    expect(everywhere, "the calls take %s (%s)", last_route(), last_detail());
}

static void run_with(struct trial *trial, MPI_Datatype datatype, enum fold_op op)
{
    const size_t bytes = job.largest - reference_random(&trial->seed) % (job.largest / 4);
    trial->type = mpi_type_of(datatype);
    trial->op = op;
    trial->count = bytes / fold_traits(trial->type->fold)->size;
    trial->values = bytes % 2 == 0 ? REFERENCE_SPECIAL : REFERENCE_ORDINARY;
    trial_run(trial);
}

BEHAVIOUR(large_calls_stay_on_the_gpus)
{
    const struct {
        MPI_Datatype datatype;
        enum fold_op op;
    } folds[] = {{MPI_FLOAT, FOLD_SUM},           {MPI_DOUBLE, FOLD_PROD},
                 {MPI_INT32_T, FOLD_MIN},         {MPI_INT64_T, FOLD_MAX},
                 {MPI_UINT32_T, FOLD_SUM},        {MPI_UINT64_T, FOLD_PROD},
                 {MPI_C_DOUBLE_COMPLEX, FOLD_SUM}};
    struct trial trial;
    open_large(&trial, MPI_COMM_WORLD);
    run_until_taken(&trial);
    for (size_t i = 0; i < 2 * LENGTH(folds); i++) {
        trial.in_place = i % 2 == 1;
        trial.send.offset = trial.receive.offset = i % 3 == 0 ? 8 * (size_t)(job.rank % 2) : 0;
        run_with(&trial, folds[i / 2].datatype, folds[i / 2].op);
        expect(took_the_engine(), "%s takes %s (%s)", trial.type->name, last_route(),
               last_detail());
    }
    trial_close(&trial);
}

static void expect_host_engine(const char *call, const char *reason)
{
    expect(took("nodes") && strncmp(last_detail(), "mpi", 3) == 0 && last_detail()[3] != '-' &&
               strstr(last_detail(), reason) != NULL,
           "%s takes %s (%s)", call, last_route(), last_detail());
}

/* The job's `reason` is given for a fold that the engine lacks. */
BEHAVIOUR(what_the_engine_cannot_take_crosses_on_the_host)
{
    struct trial trial;
    open_large(&trial, MPI_COMM_WORLD);
    run_until_taken(&trial);
    run_with(&trial, MPI_FLOAT, FOLD_MAX);
    expect_host_engine("a maximum of floats", job.reason);
    run_with(&trial, MPI_INT16_T, FOLD_SUM);
    expect_host_engine("a sum of shorts", job.reason);

    trial.receive.offset = job.rank == job.ranks - 1 ? 2 : 0;
    run_with(&trial, MPI_FLOAT, FOLD_SUM);
    expect_host_engine("a call with a misaligned buffer", "do not suit");
    trial.receive.offset = 0;

    struct trial mixed = trial;
    mixed.send = buffer_allocate(node_of(job.rank) == 0 ? TEST_HOST : TEST_DEVICE, job.largest);
    mixed.receive = buffer_allocate(mixed.send.kind, job.largest);
    run_with(&mixed, MPI_FLOAT, FOLD_SUM);
    expect_host_engine("a call beside host buffers", node_of(job.rank) == 0 ? "" : "do not suit");
    trial_close(&mixed);

    run_until_taken(&trial);
    trial_close(&trial);
}

/* Needs the stand-in NCCL. */
BEHAVIOUR(nccl_communicators_are_few_and_end_with_their_own)
{
    enum { MOST = 16 };
    MPI_Comm comms[MOST + 1];
    struct trial trial;
    open_large(&trial, MPI_COMM_WORLD);
    for (int i = 0; i <= MOST; i++) {
        PMPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        trial.comm = comms[i];
        trial_run(&trial);
        expect(i < MOST ? took_the_engine() : strstr(last_detail(), "too many NCCL") != NULL,
               "communicator %d takes %s", i, last_detail());
    }
    int (*held)(void);
    *(void **)&held = dlsym(dlopen("libnccl.so.2", RTLD_NOW | RTLD_NOLOAD), "fake_nccl_held");
    for (int i = 0; i <= MOST; i++)
        MPI_Comm_free(&comms[i]);
    expect(held() == 0, "%d are left", held());
    trial.comm = MPI_COMM_WORLD;
    run_until_taken(&trial);
    trial_close(&trial);
}

/* The new context has the old one's handle, and nothing of NCCL's. */
BEHAVIOUR(nccl_is_not_used_after_a_reset)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct trial trial;
    open_large(&trial, comm);
    run_until_taken(&trial);
    if (job.rank == 0) {
        test_gpu_reset();
        trial.send = buffer_allocate(job.memory, job.largest);
        trial.receive = buffer_allocate(job.memory, job.largest);
    }
    trial_run(&trial);
    expect_host_engine("a call after a reset", "do not suit");
    MPI_Comm_free(&comm);
    trial.comm = MPI_COMM_WORLD;
    run_until_taken(&trial);
    trial_close(&trial);
}
