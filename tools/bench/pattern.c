#include "tools/bench/pattern.h"

#include <string.h>

/* The SplitMix64 finalizer. */
uint64_t pattern_hash(uint64_t key)
{
    key += 0x9e3779b97f4a7c15U;
    key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9U;
    key = (key ^ (key >> 27)) * 0x94d049bb133111ebU;
    return key ^ (key >> 31);
}

/* Where random values from all ranks would overflow or give a constant, one rank draws the element
 * and the others pass the operator's identity. */
static double draw(const struct recipe *recipe, bool owner, uint32_t random)
{
    uint32_t largest = (1U << element_precision(recipe->layout)) - 1;
    switch (recipe->op) {
    case FOLD_SUM:
        if (largest < (uint32_t)recipe->ranks)
            return owner ? random & largest : 0;
        return random % (largest / (uint32_t)recipe->ranks + 1);
    case FOLD_PROD:
        return owner ? random & largest : 1;
    case FOLD_LAND:
        return owner ? random & 1 : 1;
    case FOLD_LOR:
        return owner ? random & 1 : 0;
    case FOLD_LXOR:
        return random & 1;
    case FOLD_BAND:
        return owner ? random & largest : largest;
    case FOLD_BOR:
        return owner ? random & largest : 0;
    default:
        return random & largest;
    }
}

static struct value input_of(const struct recipe *recipe, int rank, int index)
{
    uint64_t random =
        pattern_hash(pattern_hash(recipe->seed) + (uint64_t)rank * PATTERN_PERIOD + index);
    enum fold_family family = fold_traits(recipe->layout)->family;
    bool owner = index % recipe->ranks == rank;
    struct value value = {draw(recipe, owner, (uint32_t)random), 0};
    if (family == FOLD_FAMILY_PAIR)
        value.second = rank;
    if (family == FOLD_FAMILY_COMPLEX && (recipe->op == FOLD_SUM || owner))
        value.second = draw(recipe, owner, (uint32_t)(random >> 32));
    return value;
}

static struct value combine(enum fold_op op, struct value a, struct value b)
{
    switch (op) {
    case FOLD_SUM:
        return (struct value){a.first + b.first, a.second + b.second};
    case FOLD_PROD:
        return (struct value){a.first * b.first - a.second * b.second,
                              a.first * b.second + a.second * b.first};
    case FOLD_MIN:
    case FOLD_MINLOC:
        return b.first < a.first ? b : a;
    case FOLD_MAX:
    case FOLD_MAXLOC:
        return b.first > a.first ? b : a;
    case FOLD_LAND:
    case FOLD_BAND:
        return (struct value){(uint32_t)a.first & (uint32_t)b.first, 0};
    case FOLD_LOR:
    case FOLD_BOR:
        return (struct value){(uint32_t)a.first | (uint32_t)b.first, 0};
    default:
        return (struct value){(uint32_t)a.first ^ (uint32_t)b.first, 0};
    }
}

void pattern_make(const struct recipe *recipe, int rank, struct pattern *pattern)
{
    pattern->element_size = fold_traits(recipe->layout)->size;
    memset(pattern->input, 0, sizeof pattern->input);
    for (int i = 0; i < PATTERN_PERIOD; i++) {
        element_store(recipe->layout, input_of(recipe, rank, i),
                      pattern->input + i * pattern->element_size);
        struct value result = input_of(recipe, 0, i);
        for (int other = 1; other < recipe->folded; other++)
            result = combine(recipe->op, result, input_of(recipe, other, i));
        pattern->result[i] = result;
    }
}

void pattern_write(const struct pattern *pattern, size_t shift, size_t count, void *data)
{
    size_t size = pattern->element_size;
    size_t from = shift % PATTERN_PERIOD;
    for (size_t done = 0; done < count; from = 0) {
        size_t piece = count - done < PATTERN_PERIOD - from ? count - done : PATTERN_PERIOD - from;
        memcpy((char *)data + done * size, pattern->input + from * size, piece * size);
        done += piece;
    }
}
