#include "mpi/front/entries.h"

#include "mpi/front/loader.h"
#include "src/base/objects.h"

#include <dlfcn.h>
#include <string.h>

#define NAME(symbol, count) #symbol,

const char *entry_name(enum entry entry)
{
    static const char *const names[ENTRY_COUNT] = {ENTRIES(NAME) "allfold_weighted_sum"};
    return names[entry];
}

const char *entry_file_ahead(enum entry entry)
{
    const void *function = loader_dlsym(RTLD_DEFAULT, entry_name(entry));
    return object_defines(function) && object_file(function) != object_file(entry_name(entry))
               ? object_file(function)
               : NULL;
}

enum entry entry_of_mpis(const char *name)
{
    enum entry entry = entry_is_named_like_mpis(name) ? 0 : ENTRY_COUNT;
    while (!entry_is_own(entry) && strcmp(name, entry_name(entry)) != 0)
        entry++;
    return entry;
}
