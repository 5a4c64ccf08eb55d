/* How allfold_total and allfold_check have read this process's buffers. */
#ifndef ALLFOLD_MPI_ENTRY_API_BUFFERS_H
#define ALLFOLD_MPI_ENTRY_API_BUFFERS_H

#include <stdint.h>

enum reading { READ_ON_HOST, READ_BY_KERNEL, READ_VIA_HOST, READINGS };

uint64_t api_bytes_read(enum reading reading);

#endif
