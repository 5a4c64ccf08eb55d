#include "mpi/front/entries.h"

#include <string.h>

#define NAME(symbol, count) #symbol,

const char *entry_name(enum entry entry)
{
    static const char *const names[ENTRY_COUNT] = {ENTRIES(NAME) "allfold_weighted_sum"};
    return names[entry];
}

enum entry entry_of_mpis(const char *name)
{
    enum entry entry = entry_is_named_like_mpis(name) ? 0 : ENTRY_COUNT;
    while (!entry_is_own(entry) && strcmp(name, entry_name(entry)) != 0)
        entry++;
    return entry;
}
