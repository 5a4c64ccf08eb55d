#include "src/base/trace.h"

#include "config.h"

#ifdef HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>

static bool attached;
static nvtxDomainHandle_t domain; /* a profiler may give NULL, the default domain */

bool trace_start(void)
{
    const char *profiler = getenv("NVTX_INJECTION64_PATH");
    attached = profiler != NULL && *profiler != '\0';
    if (attached)
        domain = nvtxDomainCreateA("Allfold");
    return attached;
}

static nvtxEventAttributes_t event_named(const char *name)
{
    return (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = name};
}

void trace_push(const char *name)
{
    if (!attached)
        return;
    const nvtxEventAttributes_t event = event_named(name);
    nvtxDomainRangePushEx(domain, &event);
}

void trace_pop(void)
{
    if (attached)
        nvtxDomainRangePop(domain);
}

void trace_mark_route(const char *route, const char *detail, uint64_t bytes)
{
    if (!attached)
        return;
    char name[160] = "failed";
    if (*route != '\0')
        (void)snprintf(name, sizeof(name), "%s: %s", route, detail);
    nvtxEventAttributes_t event = event_named(name);
    event.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
    event.payload.ullValue = bytes;
    nvtxDomainMarkEx(domain, &event);
}

#else

bool trace_start(void)
{
    return false;
}

void trace_push(const char *name)
{
    (void)name;
}

void trace_pop(void)
{
}

void trace_mark_route(const char *route, const char *detail, uint64_t bytes)
{
    (void)route, (void)detail, (void)bytes;
}

#endif
