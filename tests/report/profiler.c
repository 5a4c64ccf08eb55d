/* What NVTX_INJECTION64_PATH names in a profiler's place. It writes a line for each event to
 * $TEST_PROFILE.PID. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static FILE *profile;
static char our_domain;

static nvtxDomainHandle_t create_domain(const char *name)
{
    fprintf(profile, "domain %s\n", name);
    return (nvtxDomainHandle_t)&our_domain;
}

static void note(const char *kind, nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    bool valid =
        domain == (nvtxDomainHandle_t)&our_domain &&
        (event == NULL || (event->version == NVTX_VERSION && event->size == sizeof(*event) &&
                           event->messageType == NVTX_MESSAGE_TYPE_ASCII));
    fputs(valid ? kind : "invalid", profile);
    if (valid && event != NULL)
        fprintf(profile, " %s", event->message.ascii);
    if (valid && event != NULL && event->payloadType == NVTX_PAYLOAD_TYPE_UNSIGNED_INT64)
        fprintf(profile, " = %" PRIu64, event->payload.ullValue);
    fputc('\n', profile);
}

static int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    note("push", domain, event);
    return 0;
}

static int pop(nvtxDomainHandle_t domain)
{
    note("pop", domain, NULL);
    return 0;
}

static void mark(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    note("mark", domain, event);
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    char path[4096];
    snprintf(path, sizeof(path), "%s.%ld", getenv("TEST_PROFILE"), (long)getpid());
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    if (profile == NULL)
        profile = fopen(path, "w");
    if (profile == NULL || !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size))
        return 0;
    *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)create_domain;
    *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop;
    *table[NVTX_CBID_CORE2_DomainMarkEx] = (NvtxFunctionPointer)mark;
    return 1;
}
