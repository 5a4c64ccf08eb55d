/* job FILE GPUS: makes the calls that a file lists, and prints the routes that they take on rank 0.
 *
 * A line is COLLECTIVE TYPE OP MEMORY yes|no BYTES CALLS, with allfold-info's names; yes is in
 * place. It gets new buffers. Its answer is a line of "CALL ROUTE: DETAIL|" for each change. */
#include "tests/support/gpu.h"
#include "tools/bench/collective.h"
#include "tools/bench/sizes.h"
#include "tools/common/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 64, WORD_BYTES = 32 };

static int rank;
static int ranks;

static void require(bool holds, const char *problem)
{
    if (holds)
        return;
    fprintf(stderr, "job: %s\n", problem);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static int member(const char *word, namer *name)
{
    char error[WORDS_ERROR_BYTES] = "";
    int found = words_member(error, word, strlen(word), name);
    require(found >= 0, error);
    return found;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static void keep(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
}

static void call(const struct arguments *a)
{
    const void *send =
        a->in_place && (a->collective != REDUCE || rank == 0) ? MPI_IN_PLACE : a->send;
    MPI_Datatype type = a->type->datatype;
    if (a->collective == ALLREDUCE)
        MPI_Allreduce(send, a->receive, a->count, type, a->op, a->comm);
    else if (a->collective == REDUCE)
        MPI_Reduce(send, a->receive, a->count, type, a->op, 0, a->comm);
    else if (a->collective == REDUCE_SCATTER)
        MPI_Reduce_scatter(send, a->receive, a->counts, type, a->op, a->comm);
    else if (a->collective == REDUCE_SCATTER_BLOCK)
        MPI_Reduce_scatter_block(send, a->receive, a->count / ranks, type, a->op, a->comm);
    else if (a->collective == SCAN || a->collective == EXSCAN)
        (a->collective == SCAN ? MPI_Scan : MPI_Exscan)(send, a->receive, a->count, type, a->op,
                                                        a->comm);
    else if (a->collective == REDUCE_LOCAL)
        MPI_Reduce_local(send, a->receive, a->count, type, a->op);
    else if (a->collective == API_WEIGHTED)
        allfold_weighted_sum(send, a->receive, a->count, a->api_type, 1, a->comm);
    else
        allfold_allreduce(send, a->receive, a->count, a->api_type,
                          a->collective == API ? a->api_op : ALLFOLD_AVG, a->comm);
}

static void follow(const struct arguments *arguments, long calls)
{
    char shown[256] = "";
    for (long number = 1; number <= calls; number++) {
        char path[sizeof(shown)];
        call(arguments);
        snprintf(path, sizeof(path), "%s: %s", allfold_last_route(), allfold_last_detail());
        if (rank == 0 && strcmp(path, shown) != 0)
            printf("%ld %s|", number, path);
        memcpy(shown, path, sizeof(shown));
    }
    if (rank == 0)
        putchar('\n');
}

/* Only what the host may read is written: the stand-in folds untouched memory at no cost. */
static void *allocate(enum test_memory memory, size_t bytes)
{
    void *data = test_memory_allocate(memory, bytes);
    return memory == TEST_HOST ? memset(data, 0, bytes) : data;
}

static void run_line(char words[7][WORD_BYTES], MPI_Op user)
{
    static const enum test_memory memories[] = {[MEMORY_HOST] = TEST_HOST,
                                                [MEMORY_GPU] = TEST_DEVICE,
                                                [MEMORY_POOL] = TEST_POOL,
                                                [MEMORY_VMM] = TEST_SHARED_VMM,
                                                [MEMORY_MANAGED] = TEST_MANAGED};
    int counts[MOST_RANKS];
    struct arguments a = {.collective = (enum collective)member(words[0], collective_name),
                          .type = element_type(member(words[1], element_type_name)),
                          .op = user,
                          .comm = MPI_COMM_WORLD,
                          .in_place = strcmp(words[4], "yes") == 0,
                          .counts = counts};
    a.api_type = element_api_type(a.type);
    if (strcmp(words[2], "user") != 0) {
        enum fold_op op = (enum fold_op)member(words[2], element_op_name);
        a.op = element_op(op);
        a.api_op = element_api_op(op);
    }
    size_t bytes = 0;
    require(size_parse(words[5], &bytes) == NULL, words[5]);
    a.count = (int)(bytes / fold_traits(a.type->layout)->size);
    a.count -= a.collective == REDUCE_SCATTER_BLOCK ? a.count % ranks : 0;
    bytes = (size_t)a.count * fold_traits(a.type->layout)->size;
    for (int i = 0; i < ranks; i++)
        counts[i] = a.count / ranks + (i < a.count % ranks);

    enum test_memory memory = memories[member(words[3], memory_name)];
    a.send = allocate(memory, bytes);
    a.receive = allocate(memory, bytes);
    follow(&a, strtol(words[6], NULL, 10));
    allfold_release(MPI_COMM_WORLD);
    test_memory_free(memory, a.send, bytes);
    test_memory_free(memory, a.receive, bytes);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    FILE *file = argc == 3 && ranks <= MOST_RANKS ? fopen(argv[1], "r") : NULL;
    if (file == NULL) {
        require(false, "usage: job FILE GPUS");
        return 1;
    }
    int gpus = (int)strtol(argv[2], NULL, 10);
    require(gpus == 0 || test_gpu_start(rank % gpus), "no GPU");
    MPI_Op user = MPI_OP_NULL;
    MPI_Op_create(keep, 1, &user);
    char words[7][WORD_BYTES];
    while (fscanf(file, "%31s %31s %31s %31s %31s %31s %31s", words[0], words[1], words[2],
                  words[3], words[4], words[5], words[6]) == 7)
        run_line(words, user);
    fclose(file);
    MPI_Op_free(&user);
    return MPI_Finalize();
}
