/* NVTX ranges in the domain "Allfold". These do nothing unless trace_start has found a profiler,
 * which a build without the NVTX headers never does. */
#ifndef ALLFOLD_BASE_TRACE_H
#define ALLFOLD_BASE_TRACE_H

#include <stdbool.h>
#include <stdint.h>

/* Before any call is timed. False if no profiler is attached; finding out is one getenv. */
bool trace_start(void);

void trace_push(const char *name);
void trace_pop(void);

/* A range is named when it begins, but the route is certain only at the end. So it is a mark. A
 * call that has failed has no route. */
void trace_mark_route(const char *route, const char *detail, uint64_t bytes);

#endif
