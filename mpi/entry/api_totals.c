/* allfold.h's totals that block. Each rank reads its own arrays, and then comes an allreduce: of a
 * double for a minimum or a maximum, and of an accumulator's words for a sum. */
#include "mpi/entry/api_totals.h"

#include "mpi/call.h"
#include "mpi/entry/api_buffers.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/fallback/fallback.h"
#include "mpi/threads.h"

#include <stdlib.h>

/* What can go wrong on one rank. Each has a mark in the allreduce, so that all ranks fail. */
enum trouble { INVALID, UNREADABLE, FAILED, TROUBLES, NO_TROUBLE = TROUBLES };

static int refuse(MPI_Comm comm, enum trouble trouble)
{
    if (trouble == NO_TROUBLE)
        return MPI_SUCCESS;
    if (trouble == INVALID)
        return api_refuse_arguments(comm);
    return trouble == UNREADABLE ? api_refuse_memory(comm) : error_raise(comm, STATUS_GPU_FAILED);
}

static enum trouble trouble_with(enum memory memory)
{
    return api_has_moved(memory) ? NO_TROUBLE : memory == MEMORY_UNKNOWN ? UNREADABLE : FAILED;
}

static enum fold_total total_for(const allfold_op *op)
{
    if (op == NULL)
        return FOLD_TOTAL_DOT;
    switch (*op) {
    case ALLFOLD_SUM:
        return FOLD_TOTAL_SUM;
    case ALLFOLD_MIN:
        return FOLD_TOTAL_MIN;
    case ALLFOLD_MAX:
        return FOLD_TOTAL_MAX;
    case ALLFOLD_SUM_OF_SQUARES:
        return FOLD_TOTAL_SQUARES;
    default:
        return FOLD_TOTAL_COUNT;
    }
}

int api_describe_terms(const struct api_terms *given, bool only_sums, MPI_Comm comm,
                       struct terms *terms, bool *is_valid)
{
    const struct api_type *element = api_type_find(given->type);
    const bool is_complex =
        element != NULL && fold_traits(element->type)->family == FOLD_FAMILY_COMPLEX;
    *terms = (struct terms){.total = total_for(given->op), .x = given->x, .y = given->y};
    *is_valid = api_is_valid(given->x, given->count) && api_is_valid(given->y, given->count);
    if (element == NULL || terms->total == FOLD_TOTAL_COUNT ||
        (is_complex && terms->total != FOLD_TOTAL_SQUARES) ||
        (only_sums && !terms_are_summed(terms)))
        return api_refuse_pair(comm, given->function, given->type, given->op);
    terms->type = fold_traits(element->type)->scalar;
    terms->count = *is_valid ? (size_t)given->count * (is_complex ? 2 : 1) : 0;
    return MPI_SUCCESS;
}

/* Into `subtotal`, or without one into the accumulator `on_gpu`. */
static enum trouble total_here(const struct terms *terms, struct subtotal *subtotal,
                               const struct gpu_buffer *on_gpu)
{
    struct gpu_buffer x;
    struct gpu_buffer y = gpu_buffer_of_host(terms->y);
    const enum memory of_x = api_open(terms->x, terms->count, &x);
    enum memory of_y = of_x;
    bool by_kernel = false;
    if (terms->y == terms->x)
        y.context = x.context;
    else if (terms->count > 0 && api_has_moved(of_x))
        of_y = gpu_buffer_locate(fallback_runtime()->gpu, terms->y, &y);
    enum trouble trouble = trouble_with(of_y);
    if (trouble == NO_TROUBLE &&
        !(subtotal != NULL ? gpu_buffer_total(terms, &x, &y, subtotal, &by_kernel)
                           : gpu_buffer_add_terms(terms, &x, &y, on_gpu)))
        trouble = FAILED;
    gpu_buffer_close(&y);
    gpu_buffer_close(&x);
    const size_t bytes = terms->count * fold_traits(terms->type)->size;
    if (trouble == NO_TROUBLE) {
        api_count_read(of_x, by_kernel, bytes);
        api_count_read(of_y, by_kernel, terms_bytes(terms) - bytes);
    }
    return trouble;
}

static int allreduce(void *data, size_t count, allfold_type type, enum fold_op op, MPI_Comm comm)
{
    return call_enter_own(comm, &(struct call){.send = data,
                                               .receive = data,
                                               .count = count,
                                               .type = api_type_find(type)->type,
                                               .op = op,
                                               .label = (uint8_t)(API_FIRST_LABEL + type)});
}

static int meet_with_extreme(double *extreme, enum fold_op op, enum trouble trouble, MPI_Comm comm)
{
    double ballot[TROUBLES + 1] = {[TROUBLES] = *extreme};
    if (trouble != NO_TROUBLE)
        ballot[trouble] = op == FOLD_MIN ? -1 : 1;
    const int error = allreduce(ballot, LENGTH_OF(ballot), ALLFOLD_FLOAT64, op, comm);
    for (trouble = 0; trouble < TROUBLES && ballot[trouble] == 0;)
        trouble++;
    *extreme = ballot[TROUBLES];
    return error != MPI_SUCCESS ? error : refuse(comm, trouble);
}

/* Most sums have no bits outside 2^-242 to 2^174. With a mark, those digits fill two cache lines of
 * a rank's mailbox, where all would take ten. The rest follow only if some rank has any. */
enum { FIRST_COMMON = 26, COMMON = 13 };

static bool has_rare_words(const allfold_accumulator *sum)
{
    int64_t any = 0;
    for (int k = 0; k < FIRST_COMMON; k++)
        any |= sum->words[k];
    for (int k = FIRST_COMMON + COMMON; k < ALLFOLD_ACCUMULATOR_WORDS; k++)
        any |= sum->words[k];
    return any != 0;
}

/* Host memory for a meeting. The marks take the place of one more accumulator. */
struct ballots {
    size_t count;
    allfold_accumulator *sums; /* count + 1 */
    int64_t *common;           /* count * COMMON + 1 */
};

static int meet_with_sums(const struct ballots *ballots, enum trouble trouble, MPI_Comm comm)
{
    const size_t count = ballots->count;
    int64_t *needs_all = &ballots->common[count * COMMON];
    *needs_all = trouble != NO_TROUBLE;
    for (size_t i = 0; i < count; i++) {
        *needs_all |= has_rare_words(&ballots->sums[i]);
        memcpy(&ballots->common[i * COMMON], &ballots->sums[i].words[FIRST_COMMON],
               COMMON * sizeof(int64_t));
    }
    int error = allreduce(ballots->common, count * COMMON + 1, ALLFOLD_INT64, FOLD_SUM, comm);
    if (error != MPI_SUCCESS || *needs_all == 0) {
        for (size_t i = 0; i < count; i++)
            memcpy(&ballots->sums[i].words[FIRST_COMMON], &ballots->common[i * COMMON],
                   COMMON * sizeof(int64_t));
        return error;
    }
    int64_t *marks = ballots->sums[count].words;
    for (enum trouble each = 0; each < TROUBLES; each++)
        marks[each] = each == trouble;
    error = allreduce(ballots->sums, count * ALLFOLD_ACCUMULATOR_WORDS + TROUBLES, ALLFOLD_INT64,
                      FOLD_SUM, comm);
    for (trouble = 0; trouble < TROUBLES && marks[trouble] == 0;)
        trouble++;
    return error != MPI_SUCCESS ? error : refuse(comm, trouble);
}

static int put(const void *place, void *host, size_t bytes, MPI_Comm comm)
{
    return refuse(comm, trouble_with(api_move(place, host, bytes, false)));
}

int api_total(const struct terms *terms, bool is_valid, double *total, MPI_Comm comm)
{
    allfold_accumulator sums[2];
    int64_t common[COMMON + 1];
    sums[0] = (allfold_accumulator){0};
    struct subtotal own = {sums, fold_total_identity(terms->total)};
    const enum trouble trouble =
        is_valid && total != NULL ? total_here(terms, &own, NULL) : INVALID;
    const int error =
        terms_are_summed(terms)
            ? meet_with_sums(&(struct ballots){1, sums, common}, trouble, comm)
            : meet_with_extreme(&own.extreme, fold_total_op(terms->total), trouble, comm);
    if (error != MPI_SUCCESS || total == NULL)
        return error;
    double result = terms_are_summed(terms) ? allfold_accumulator_round(sums) : own.extreme;
    /* Beside another vendor's driver, memory of an unknown kind is the host's here. */
    const enum memory memory = api_move(total, &result, sizeof(result), false);
    if (memory == MEMORY_UNKNOWN)
        *total = result;
    return memory == MEMORY_FAILED ? refuse(comm, FAILED) : MPI_SUCCESS;
}

static int total_of(const struct api_terms *given, double *total, MPI_Comm comm)
{
    struct terms terms;
    bool is_valid = false;
    const int error = api_describe_terms(given, false, comm, &terms, &is_valid);
    return error != MPI_SUCCESS ? error : api_total(&terms, is_valid, total, comm);
}

WRAPPER(int, allfold_total, const void *buf, MPI_Count count, allfold_type type, allfold_op op,
        double *total, MPI_Comm comm)
{
    return total_of(&(struct api_terms){"allfold_total", buf, buf, count, type, &op}, total, comm);
}

WRAPPER(int, allfold_dot, const void *x, const void *y, MPI_Count count, allfold_type type,
        double *dot, MPI_Comm comm)
{
    return total_of(&(struct api_terms){"allfold_dot", x, y, count, type, NULL}, dot, comm);
}

static int add_to_copy(const struct terms *terms, allfold_accumulator *sum)
{
    allfold_accumulator copy;
    enum trouble trouble = trouble_with(api_move(sum, &copy, sizeof(copy), true));
    if (trouble == NO_TROUBLE)
        trouble = total_here(terms, &(struct subtotal){.sum = &copy}, NULL);
    return trouble == NO_TROUBLE ? put(sum, &copy, sizeof(copy), MPI_COMM_SELF)
                                 : refuse(MPI_COMM_SELF, trouble);
}

int api_accumulate_shared(const struct terms *terms, allfold_accumulator *sum)
{
    struct gpu_buffer place;
    /* No kernel can be adding to one that is misaligned. */
    const bool by_kernel =
        api_open(sum, 1, &place) == MEMORY_GPU && (uintptr_t)sum % sizeof(int64_t) == 0;
    const enum trouble trouble = by_kernel ? total_here(terms, NULL, &place) : NO_TROUBLE;
    gpu_buffer_close(&place);
    return by_kernel ? refuse(MPI_COMM_SELF, trouble) : add_to_copy(terms, sum);
}

static int accumulate(const struct api_terms *given, allfold_accumulator *sum)
{
    struct terms terms;
    bool is_valid = false;
    const bool was_barred = thread_enter();
    int error = api_describe_terms(given, true, MPI_COMM_SELF, &terms, &is_valid);
    if (error == MPI_SUCCESS)
        error = is_valid && sum != NULL ? add_to_copy(&terms, sum)
                                        : api_refuse_arguments(MPI_COMM_SELF);
    thread_leave(was_barred);
    return error;
}

WRAPPER(int, allfold_accumulate, const void *buf, MPI_Count count, allfold_type type, allfold_op op,
        allfold_accumulator *sum)
{
    return accumulate(&(struct api_terms){"allfold_accumulate", buf, buf, count, type, &op}, sum);
}

WRAPPER(int, allfold_accumulate_dot, const void *x, const void *y, MPI_Count count,
        allfold_type type, allfold_accumulator *sum)
{
    return accumulate(&(struct api_terms){"allfold_accumulate_dot", x, y, count, type, NULL}, sum);
}

int api_totals(allfold_accumulator *sums, size_t count, double *totals, bool meets, MPI_Comm comm)
{
    const size_t bytes = count * sizeof(*sums);
    allfold_accumulator *copies = calloc(count + 1, sizeof(*sums) + COMMON * sizeof(int64_t));
    if (copies == NULL)
        return error_raise(comm, STATUS_NO_MEMORY);
    const struct ballots ballots = {count, copies, (int64_t *)&copies[count + 1]};
    const enum trouble trouble = count == 0 || (sums != NULL && totals != NULL)
                                     ? trouble_with(api_move(sums, copies, bytes, true))
                                     : INVALID;
    int error = meets ? meet_with_sums(&ballots, trouble, comm) : refuse(comm, trouble);
    for (size_t i = 0; error == MPI_SUCCESS && i < count; i++) {
        const double total = allfold_accumulator_round(&copies[i]);
        memcpy(&ballots.common[i], &total, sizeof(total));
    }
    memset(copies, 0, bytes);
    if (error == MPI_SUCCESS)
        error = put(totals, ballots.common, count * sizeof(*totals), comm);
    if (error == MPI_SUCCESS)
        error = put(sums, copies, bytes, comm);
    free(copies);
    return error;
}

WRAPPER(int, allfold_totals, allfold_accumulator *sums, int count, double *totals, MPI_Comm comm)
{
    return count < 0 ? api_refuse_count(comm) : api_totals(sums, (size_t)count, totals, true, comm);
}
