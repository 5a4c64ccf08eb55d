#include "src/base/tags.h"

#include <stdatomic.h>
#include <stdint.h>

enum { TAGS_PER_WORD = 64 };

static _Atomic uint64_t taken_tags[TAG_COUNT / TAGS_PER_WORD];

/* In turn, so that a tag rests for long: a faulty program can skip a call that others have sent
 * for. */
int tag_take(void)
{
    static atomic_uint turn;
    for (int tries = 0; tries < TAG_COUNT; tries++) {
        unsigned tag = atomic_fetch_add_explicit(&turn, 1, memory_order_relaxed) % TAG_COUNT;
        uint64_t mask = UINT64_C(1) << tag % TAGS_PER_WORD;
        _Atomic uint64_t *word = &taken_tags[tag / TAGS_PER_WORD];
        if (!(atomic_fetch_or_explicit(word, mask, memory_order_relaxed) & mask))
            return (int)tag;
    }
    return NO_TAG;
}

void tag_put_back(int tag)
{
    if (tag != NO_TAG)
        atomic_fetch_and_explicit(&taken_tags[tag / TAGS_PER_WORD],
                                  ~(UINT64_C(1) << tag % TAGS_PER_WORD), memory_order_relaxed);
}
