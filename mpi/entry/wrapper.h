/* A back end's side of the front's entries:
 *
 *     WRAPPER(int, MPI_Comm_free, MPI_Comm *comm)
 *     {
 *         return NEXT(MPI_Comm_free)(comm);
 *     }
 *
 * The program's call goes on to NEXT, which may be a tool's wrapper. Allfold's own calls go to
 * pmpi.
 */
#ifndef ALLFOLD_MPI_ENTRY_WRAPPER_H
#define ALLFOLD_MPI_ENTRY_WRAPPER_H

#include "mpi/front/interface.h"

/* For a function that needs NEXT ahead of the wrapper's body. */
#define WRAPPER_AHEAD(result, symbol, ...)                                            \
    static result wrap_##symbol(__VA_ARGS__);                                         \
    static struct wrapper own_##symbol = {.function = (any_function *)wrap_##symbol}; \
    EXPORTED extern struct wrapper wrapper_##symbol __attribute__((alias("own_" #symbol)));

#define WRAPPER_BODY(result, symbol, ...) static result wrap_##symbol(__VA_ARGS__)

#define WRAPPER(result, symbol, ...) \
    WRAPPER_AHEAD(result, symbol, __VA_ARGS__) WRAPPER_BODY(result, symbol, __VA_ARGS__)

#define NEXT(symbol) ((__typeof__(wrap_##symbol) *)own_##symbol.next)

#endif
