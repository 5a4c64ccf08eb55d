/* The copy of gpu_direct_alone, after an allreduce. Where that has not taken gpu-direct, it must
 * write nothing. */
#include <stdlib.h>
#include <string.h>

#include "tests/faults/imports.h"
#include "tests/mpi/trial.h"
#include "tests/slices/spread_entry.h"

enum { MOST_OWNERS = 5 };

/* A rank's data, with other padding than its peers'. */
static unsigned char *image_of(const struct trial *trial, int rank)
{
    size_t bytes = trial->count * fold_traits(trial->type->fold)->size;
    unsigned char *image = malloc(bytes);
    if (image == NULL)
        give_up("out of memory");
    memset(image, rank, bytes);
    reference_fill(trial->type->fold, trial->op, REFERENCE_ORDINARY, trial->seed + (uint64_t)rank,
                   trial->count, image);
    return image;
}

static void copy_pieces(const struct trial *trial, const struct spread *spread,
                        unsigned char *image)
{
    for (size_t i = 0; i < (size_t)spread->owners && i * spread->stride < trial->count; i++) {
        size_t left = trial->count - i * spread->stride;
        size_t offset = i * spread->stride * fold_traits(spread->type)->size;
        unsigned char *owners = image_of(trial, spread->owner[i]);
        const void *source = owners + offset;
        reference_fold(spread->type, spread->op, left < spread->stride ? left : spread->stride, 1,
                       &source, image + offset);
        free(owners);
    }
}

static void spread_and_check(struct trial *trial, bool possible)
{
    int owner[MOST_OWNERS];
    int owners = 1 + (int)(reference_random(&trial->seed) % MOST_OWNERS);
    for (int i = 0; i < owners; i++)
        owner[i] = (int)(reference_random(&trial->seed) % (uint64_t)job.ranks);
    /* The pieces may end before the buffer does, or the last ones be empty. */
    size_t stride = 1 + reference_random(&trial->seed) % (2 * trial->count) / (size_t)owners;
    const struct spread spread = {buffer_data(&trial->receive),
                                  trial->count,
                                  trial->type->fold,
                                  trial->op,
                                  owners,
                                  owner,
                                  stride};

    size_t bytes = fold_span(spread.type, spread.count);
    unsigned char *wanted = image_of(trial, job.rank);
    unsigned char *seen = image_of(trial, job.rank);
    test_memory_write(job.memory, spread.buffer, wanted, bytes);
    bool done = !possible;
    __typeof__(&spread_enter) enter = back_end_symbol("spread_enter");
    expect(enter(trial->comm, &spread, &done) && done == possible, "done is %d", done);
    if (possible)
        copy_pieces(trial, &spread, wanted);
    test_memory_read(job.memory, seen, spread.buffer, bytes);
    expect(memcmp(seen, wanted, bytes) == 0, "%s, count %zu, %d owners, stride %zu: element %zu",
           trial->type->name, spread.count, owners, stride,
           reference_first_difference(spread.type, spread.count, wanted, seen));
    free(seen);
    free(wanted);
}

BEHAVIOUR(pieces_reach_every_rank)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest);
    for (unsigned call = 0; call < job.steps; call++) {
        trial_shuffle(&trial, call % 2 == 0 ? job.largest : random_size(&trial.seed, job.largest));
        /* A copy by a logical operator's kernel may turn "true" into 1, as the fold has already. */
        if (trial.op == FOLD_LAND || trial.op == FOLD_LOR || trial.op == FOLD_LXOR)
            continue;
        trial_run(&trial);
        spread_and_check(&trial, took("gpu-direct"));
    }
    trial_close(&trial);
}
