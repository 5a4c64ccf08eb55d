#include "mpi/pmpi.h"

#include "src/base/sizes.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

struct pmpi pmpi;
static void *library;

/* Open MPI 4 makes itself global in its MPI_Init, even if another MPI is the served one. */
static bool is_another_mpi_global(void)
{
    const void *global = dlsym(RTLD_DEFAULT, "PMPI_Get_version");
    return global != NULL && global != dlsym(library, "PMPI_Get_version");
}

void *pmpi_symbol(const char *name)
{
    void *symbol = is_another_mpi_global() ? NULL : dlsym(RTLD_DEFAULT, name);
    if (symbol == NULL)
        symbol = dlsym(library, name);
    (void)dlerror(); /* the program must not find our misses there */
    return symbol;
}

#define ROW(name) {"PMPI_" #name, "the MPI has no PMPI_" #name, (void *)&pmpi.name},

const char *pmpi_bind(void *mpi)
{
    static const struct {
        const char *name;
        const char *complaint;
        void *field;
    } rows[] = {PMPI_FUNCTIONS(ROW)};
    library = mpi;
    for (size_t i = 0; i < LENGTH_OF(rows); i++) {
        void *function = pmpi_symbol(rows[i].name);
        if (function == NULL)
            return rows[i].complaint;
        memcpy(rows[i].field, (const void *)&function, sizeof(function));
    }
    return NULL;
}
