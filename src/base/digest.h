/* Short stand-ins for values that ranks compare. Not for secrets. */
#ifndef ALLFOLD_BASE_DIGEST_H
#define ALLFOLD_BASE_DIGEST_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t digest_mix(uint64_t digest, uint64_t value)
{
    return (digest ^ value) * UINT64_C(0x100000001b3);
}

static inline uint64_t digest_text(const char *text, size_t length)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < length; i++)
        digest = digest_mix(digest, (unsigned char)text[i]);
    return digest;
}

#endif
