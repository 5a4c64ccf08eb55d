#include "tests/totals/trial.h"

#include <stdlib.h>

struct trial trial_open(enum test_memory of_x, enum test_memory of_y)
{
    return (struct trial){
        .buffers = {buffer_allocate(of_x, job.largest), buffer_allocate(of_y, job.largest)}};
}

void trial_close(struct trial *trial)
{
    buffer_free(&trial->buffers[0]);
    buffer_free(&trial->buffers[1]);
}

bool trial_applies(struct element element, enum fold_total total)
{
    return family_of(element) != FOLD_FAMILY_COMPLEX || total == FOLD_TOTAL_SQUARES;
}

static size_t below(size_t bound)
{
    return reference_random(&job.seed) % bound;
}

void trial_pick(struct trial *trial, struct element element, enum fold_total total)
{
    static const allfold_op ops[FOLD_TOTAL_COUNT] = {[FOLD_TOTAL_SUM] = ALLFOLD_SUM,
                                                     [FOLD_TOTAL_SQUARES] = ALLFOLD_SUM_OF_SQUARES,
                                                     [FOLD_TOTAL_MIN] = ALLFOLD_MIN,
                                                     [FOLD_TOTAL_MAX] = ALLFOLD_MAX};
    const size_t room = job.largest / fold_traits(element.type)->size;
    const size_t scalar = fold_traits(fold_traits(element.type)->scalar)->size;
    trial->element = element;
    trial->total = total;
    trial->op = ops[total];
    trial->count = below(3) == 0 ? below(room < 70 ? room : 70) : room - below(room / 2);
    for (size_t rank = 0, first = 0; rank < (size_t)job.ranks; rank++) {
        const size_t left = trial->count - first;
        const size_t own = rank + 1 == (size_t)job.ranks ? left
                           : below(5) == 0               ? 0
                                                         : below(left + 1);
        const size_t offsets[] = {below(3) * below(4) * scalar, below(2) * below(4) * scalar};
        if (rank == (size_t)job.rank) {
            trial->first = first;
            trial->own = (MPI_Count)own;
            trial->buffers[0].offset = offsets[0];
            trial->buffers[1].offset = offsets[1];
        }
        first += own;
    }
    trial->x = trial->own > 0 ? buffer_data(&trial->buffers[0]) : NULL;
    trial->y = trial->own > 0 ? buffer_data(&trial->buffers[1]) : NULL;
    trial_fill(trial);
}

void trial_fill(struct trial *trial)
{
    static struct reference_total reference;
    const enum fold_type type = trial->element.type;
    const size_t size = fold_traits(type)->size;
    char *whole[2] = {NULL, NULL};
    trial->seed = reference_random(&job.seed);
    for (int i = 0; i < (trial->total == FOLD_TOTAL_DOT ? 2 : 1); i++) {
        if ((whole[i] = malloc(trial->count * size + 1)) == NULL)
            give_up("no memory");
        reference_fill_terms(type, trial->seed + (uint64_t)i, trial->count, whole[i]);
        if (trial->own > 0)
            test_memory_write(trial->buffers[i].kind, buffer_data(&trial->buffers[i]),
                              whole[i] + trial->first * size, (size_t)trial->own * size);
    }
    reference_total_start(&reference, trial->total);
    reference_total_add(&reference, type, trial->count, whole[0], whole[1]);
    trial->answer = reference_total_result(&reference);
    free(whole[0]);
    free(whole[1]);
}

const char *trial_from(const struct trial *trial, const char *array, MPI_Count first)
{
    return array != NULL ? array + (size_t)first * fold_traits(trial->element.type)->size : NULL;
}

void trial_expect(const struct trial *trial, int error, double result)
{
    expect(error == MPI_SUCCESS &&
               reference_first_difference(FOLD_F64, 1, &trial->answer, &result) == 1,
           "%s of %zu %s, %lld of them here, seed %llu: error %d, %a and not %a",
           fold_total_name(trial->total), trial->count, fold_traits(trial->element.type)->name,
           (long long)trial->own, (unsigned long long)trial->seed, error, result, trial->answer);
}

void *zeros_in(enum test_memory kind, size_t bytes)
{
    void *zeros = calloc(1, bytes);
    if (kind != TEST_HOST)
        start_gpu();
    void *memory = test_memory_allocate(kind, bytes);
    test_memory_write(kind, memory, zeros, bytes);
    free(zeros);
    return memory;
}
