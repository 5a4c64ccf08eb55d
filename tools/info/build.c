#include "config.h"

#include "src/simd/simd.h"
#include "tools/bench/sizes.h"
#include "tools/info/parts.h"

#include <hwloc.h>
#include <stdio.h>
#include <string.h>

#ifdef HAVE_CUDA
#include <cuda.h>
#endif
#if __has_include(<mpi-ext.h>) && defined(OPEN_MPI)
#include <mpi-ext.h>
#endif

#ifdef __clang__
#define COMPILER "clang " __clang_version__
#else
#define COMPILER "gcc " __VERSION__
#endif

/* MPI allows these two calls before MPI_Init, but not its query for CUDA support. */
static void print_mpi(void)
{
    char name[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    int major = 0;
    int minor = 0;
    PMPI_Get_library_version(name, &length);
    PMPI_Get_version(&major, &minor);
    for (char *tab = name; (tab = strchr(tab, '\t')) != NULL;)
        *tab = ' ';
    printf("MPI          %.*s (MPI %d.%d)", (int)strcspn(name, ",\n"), name, major, minor);
#ifdef MPIX_CUDA_AWARE_SUPPORT
    printf(", built %s CUDA support", MPIX_CUDA_AWARE_SUPPORT ? "with" : "without");
#endif
    putchar('\n');
}

static void print_cuda(const struct machine *machine)
{
#ifdef HAVE_CUDA
    int version = machine->driver_version;
    printf("kernels      from CUDA %d.%d, for compute capabilities " CUDA_ARCHITECTURES "\n",
           CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
    printf("driver       ");
    if (version > 0)
        printf("for CUDA %d.%d; ", version / 1000, version % 1000 / 10);
    if (machine->card_count > 0)
        printf("%d GPU%s\n", machine->card_count, plural((size_t)machine->card_count));
    else
        printf("%.*s\n", (int)machine->no_cards.length, machine->no_cards.text);
#else
    (void)machine;
    puts("kernels      none: built without CUDA, so calls on GPU buffers go to the MPI");
#endif
}

static void print_simd(const struct settings *settings)
{
    simd_select(SIMD_BEST);
    const char *best = simd_name();
    bool has_it = simd_select((enum simd_set)settings->simd);
    printf("SIMD         %s", simd_name());
    if (!has_it)
        printf(", since this CPU lacks what ALLFOLD_SIMD asks for");
    else if (strcmp(best, simd_name()) != 0)
        printf(", as ALLFOLD_SIMD asks; this CPU has %s", best);
    putchar('\n');
}

static void print_topology(const struct machine *machine)
{
    const struct topology *topology = &machine->topology;
    char private_cache[SIZE_TEXT];
    char shared_cache[SIZE_TEXT];
    size_format(topology->private_cache, private_cache);
    size_format(topology->shared_cache, shared_cache);
    printf("machine      %u core%s, %u package%s, %u NUMA node%s", topology->cores,
           plural(topology->cores), topology->packages, plural(topology->packages),
           topology->numa_nodes, plural(topology->numa_nodes));
    if (machine->described_by != NULL)
        printf(", from %s", machine->described_by);
    printf("\ncaches       %s for each core, %u x %s shared\n", private_cache,
           topology->shared_caches, shared_cache);
}

void print_build(const struct machine *machine, const struct settings *settings)
{
    printf("Allfold      " PACKAGE_VERSION ", built with " COMPILER);
#ifdef HWLOC_VERSION
    printf(" and hwloc " HWLOC_VERSION);
#endif
    putchar('\n');
    puts("back ends   " BACK_ENDS);
    print_mpi();
    print_cuda(machine);
    print_simd(settings);
    print_topology(machine);
}
