#include "tools/bench/trial_check.h"

#include "src/base/sizes.h"
#include "tools/bench/job.h"
#include "tools/bench/move.h"

enum { CHECK_WINDOW = 16, LARGEST_WINDOW = 64 << 10 };

/* A stretch of the result that follows the pattern. */
struct block {
    size_t offset, count; /* in elements */
    size_t shift;
};

static bool is_right(const struct trial *trial, enum contestant who, double folded, double got)
{
    return who == ALLFOLD ? collective_gives(&trial->call, folded, got) : got == folded;
}

static struct value right_result(const struct trial *trial, enum contestant who, size_t place)
{
    if (!mode_is_loop(trial->mode))
        return trial->pattern.result[place];
    struct value start = element_load(FOLD_F32, trial->pattern.input + place * sizeof(float));
    return (struct value){loop_result(&trial->loops[who], start.first), 0};
}

static void tell_wrong(const struct trial *trial, enum contestant who, size_t element,
                       struct value got, struct value right)
{
    static const char *const names[CONTESTANT_COUNT] = {[ALLFOLD] = "Allfold",
                                                        [PEER] = "the peer",
                                                        [NCCL] = "NCCL",
                                                        [NCCL_WINDOW] = "NCCL with windows"};
    if (collective_reduces(trial->call.collective))
        job_wrong_result(who != ALLFOLD,
                         "wrong result from %s on rank %d: %s %s, element %zu of %d is "
                         "(%.17g, %.17g), where the inputs fold to (%.17g, %.17g)",
                         names[who], job.world_rank, trial->call.type->name,
                         fold_op_name(trial->op), element, trial->call.counts[job.rank], got.first,
                         got.second, right.first, right.second);
    else
        job_wrong_result(who != ALLFOLD,
                         "wrong result from %s on rank %d: %s of %s, element %zu is "
                         "(%.17g, %.17g), where (%.17g, %.17g) was sent",
                         names[who], job.world_rank, collective_name(trial->call.collective),
                         trial->call.type->name, element, got.first, got.second, right.first,
                         right.second);
}

/* False at the first wrong element. */
static bool check_window(const struct trial *trial, enum contestant who, struct block block,
                         size_t start, size_t count)
{
    static _Alignas(max_align_t) unsigned char window[LARGEST_WINDOW * PATTERN_LARGEST_ELEMENT];
    static struct value rights[PATTERN_PERIOD];
    const void *result =
        mode_is_loop(trial->mode) ? trial->loops[who].args.result : trial->call.receive;
    size_t size = trial->pattern.element_size;
    trial->memory->read(window, (const char *)result + (block.offset + start) * size, count * size);
    for (size_t i = 0; i < count; i++) {
        struct value got = element_load(trial->call.type->layout, window + i * size);
        struct value *right = &rights[i % PATTERN_PERIOD];
        if (i < PATTERN_PERIOD)
            *right = right_result(trial, who, (block.shift + start + i) % PATTERN_PERIOD);
        if (!is_right(trial, who, right->first, got.first) ||
            !is_right(trial, who, right->second, got.second)) {
            tell_wrong(trial, who, block.offset + start + i, got, *right);
            return false;
        }
    }
    return true;
}

static void check_whole_block(const struct trial *trial, enum contestant who, struct block block)
{
    for (size_t start = 0; start < block.count; start += LARGEST_WINDOW)
        if (!check_window(trial, who, block, start, size_min(block.count - start, LARGEST_WINDOW)))
            return;
}

/* Looks at both ends, and at a place between them that differs by rank and by call. */
static void check_block(const struct trial *trial, enum contestant who, struct block block)
{
    if (who == BASELINE || block.count == 0)
        return;
    if (trial->checks_every_element || block.count <= (size_t)3 * CHECK_WINDOW) {
        check_whole_block(trial, who, block);
        return;
    }
    size_t last = block.count - CHECK_WINDOW;
    check_window(trial, who, block, 0, CHECK_WINDOW);
    check_window(trial, who, block, pattern_hash(trial->shift * job.ranks + job.rank) % last,
                 CHECK_WINDOW);
    check_window(trial, who, block, last, CHECK_WINDOW);
}

void trial_check(const struct trial *trial, enum contestant who)
{
    const struct arguments *call = &trial->call;
    if (collective_reduces(call->collective)) {
        check_block(trial, who,
                    (struct block){0, (size_t)call->counts[job.rank], trial->shift + call->first});
        return;
    }
    for (int i = 0; i < move_blocks(call->collective); i++)
        check_block(trial, who,
                    (struct block){(size_t)call->offsets[i], (size_t)call->counts[i],
                                   trial_shifted(trial, i)});
}
