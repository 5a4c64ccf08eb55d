/* What a program frees is free, although its peers have mapped it. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/mpi/trial.h"
#include "tests/support/gpu_driver.h"
#include "tests/support/resident.h"

#define LARGE (256 * MIB)

static long free_mib(void)
{
    return (long)(test_gpu_free_bytes() / MIB);
}

static bool has_returned(long before)
{
    return free_mib() - before >= (long)(LARGE / MIB) - 32;
}

/* Every rank is late in turn, so that each becomes the executor and maps the others. */
static void reduce_in(const struct buffer *whole)
{
    struct trial trial;
    trial_init(&trial, MPI_COMM_WORLD);
    trial.receive = buffer_inside(whole, 0, 4 * MIB);
    trial.send = buffer_inside(whole, 8 * MIB, 4 * MIB);
    trial.count = MIB;
    for (int call = 0; call < 2 * job.ranks; call++) {
        trial_prepare(&trial);
        if (call % job.ranks == job.rank)
            sleep_microseconds(2000);
        trial_check(&trial, trial_call(&trial));
    }
}

/* All ranks may share the GPU, so the others stand still in the MPI's barrier. Rank 0, which
 * surely has mappings, goes last. */
static void free_in_turn(void (*release)(void *memory), void *memory)
{
    for (int turn = job.ranks - 1; turn >= 0; turn--) {
        wait_for_all();
        if (turn != job.rank)
            continue;
        long before = free_mib();
        release(memory);
        expect(has_returned(before), "only %ld MiB have come back", free_mib() - before);
    }
    wait_for_all();
}

static void free_plainly(void *memory)
{
    CUDA(cuMemFree((CUdeviceptr)memory));
}

BEHAVIOUR(memory_is_free_when_the_free_returns)
{
    for (int round = 0; round < 2; round++) {
        struct buffer whole = buffer_allocate(TEST_DEVICE, LARGE);
        reduce_in(&whole);
        free_in_turn(free_plainly, whole.base);
    }
}

/* The CUDA runtime asks cuGetProcAddress for itself, and that for the rest. */
static void *as_the_runtime_finds(const char *name, int version)
{
    __typeof__(cuda.cuGetProcAddress) look_up = NULL;
    void *function = NULL;
    CUDA(cuGetProcAddress("cuGetProcAddress", (void **)&look_up, 12000, 0, NULL));
    if (look_up(name, &function, version, 0, NULL) != CUDA_SUCCESS || function == NULL)
        give_up("the driver lacks %s", name);
    return function;
}

static __typeof__(cuda.cuMemFree) found_free;

static void free_as_found(void *memory)
{
    expect(found_free((CUdeviceptr)memory) == CUDA_SUCCESS, "the free fails");
}

static void allocate_reduce_and_free(void *allocate, void *release)
{
    CUdeviceptr base = 0;
    found_free = (__typeof__(found_free))release;
    if (((__typeof__(cuda.cuMemAlloc))allocate)(&base, LARGE) != CUDA_SUCCESS)
        give_up("out of GPU memory");
    reduce_in(&(struct buffer){.kind = TEST_DEVICE, .base = (unsigned char *)base, .bytes = LARGE});
    expect(strcmp(last_detail(), "mapped") == 0, "the detail is %s", last_detail());
    free_in_turn(free_as_found, (void *)base);
}

static void *open_plug_in(const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tests/mpi/.libs/%s", getenv("BUILD"), name);
    void *plug_in = dlopen(path, RTLD_LAZY);
    if (plug_in == NULL)
        give_up("%s", dlerror());
    return plug_in;
}

BEHAVIOUR(frees_are_seen_however_the_driver_is_found)
{
    start_gpu();
    allocate_reduce_and_free(as_the_runtime_finds("cuMemAlloc", 3020),
                             as_the_runtime_finds("cuMemFree", 12000));
    allocate_reduce_and_free(dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"),
                             dlsym(RTLD_DEFAULT, "cuMemFree_v2"));
    const char *const plug_ins[] = {"liblinked_lazily.so", "liblinked_now.so"};
    for (size_t i = 0; i < LENGTH(plug_ins); i++) {
        void *plug_in = open_plug_in(plug_ins[i]);
        allocate_reduce_and_free(dlsym(plug_in, "linked_allocate"), dlsym(plug_in, "linked_free"));
    }
}

static void expect_found_in(const char *name, const char *owner)
{
    void *const handles[] = {open_plug_in(name), RTLD_DEFAULT};
    void (*look_up)(void *, const char *, void **) = dlsym(handles[0], "linked_look_up");
    for (size_t i = 0; i < LENGTH(handles); i++) {
        void *found = NULL;
        Dl_info info = {.dli_fname = "nothing"};
        look_up(handles[i], "cuMemFree_v2", &found);
        expect(dladdr(found, &info) != 0 && strstr(info.dli_fname, owner) != NULL,
               "%s finds cuMemFree in %s", name, info.dli_fname);
    }
}

/* It rewrites their code. */
BEHAVIOUR(ucx_finds_the_drivers_own_functions)
{
    start_gpu();
    expect_found_in("libucm_cuda.so", "/libcuda.so");
    expect_found_in("liblinked_now.so", "/liballfold.so");
}

/* A library that loads the driver itself may have a variable of such a name. */
BEHAVIOUR(no_name_of_the_drivers_is_taken)
{
    expect(dlsym(RTLD_DEFAULT, "cuLaunchKernel") == NULL &&
               dlsym(RTLD_DEFAULT, "cuIpcOpenMemHandle_v2") == NULL,
           "one exists before the driver is loaded");
}

BEHAVIOUR(a_capture_that_is_never_ended_holds_nothing_up)
{
    struct buffer whole = buffer_allocate(TEST_DEVICE, LARGE);
    reduce_in(&whole);
    CUstream stream = NULL;
    CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    CUDA(cuStreamDestroy(stream));
    free_in_turn(free_plainly, whole.base);
}

static void free_by_reset(void *memory)
{
    (void)memory;
    test_gpu_reset();
}

BEHAVIOUR(memory_is_free_when_a_reset_returns)
{
    struct buffer whole = buffer_allocate(TEST_DEVICE, LARGE);
    reduce_in(&whole);
    free_in_turn(free_by_reset, whole.base);
}

/* Needs ALLFOLD_ROUTE=gpu-direct, and must come first: rank 0 is then the executor. Rank 1 frees
 * while rank 0 cannot close its mapping. Returns rank 1's free MiB before that. */
static long free_beside_a_kernel(size_t bytes, struct buffer *own, struct resident *resident)
{
    *own = buffer_allocate(TEST_DEVICE, job.rank == 1 ? bytes : 16 * MIB);
    reduce_in(own);
    if (job.rank == 0)
        *resident = resident_launch(false);
    wait_for_all();
    long before = free_mib();
    if (job.rank == 1)
        buffer_free(own);
    wait_for_all();
    return before;
}

static void release_and_free(struct buffer *own, struct resident *resident)
{
    if (job.rank == 0)
        expect(resident_release(resident), "the peer's free has waited for the kernel");
    if (job.rank != 1)
        buffer_free(own);
}

BEHAVIOUR(a_free_that_a_peer_holds_up_completes_by_itself)
{
    struct buffer own;
    struct resident resident;
    long before = free_beside_a_kernel(LARGE, &own, &resident);
    expect(job.rank != 1 || !has_returned(before), "no peer held it, so this shows nothing");
    wait_for_all();
    release_and_free(&own, &resident);
    while (job.rank == 1 && !has_returned(before)) /* or the behaviour has hung */
        sleep_microseconds(1000);
    wait_for_all();
}

/* Rank 0 is never idle, and so cannot let go of what it maps. */
BEHAVIOUR(frees_that_are_held_up_do_not_pile_up)
{
    struct buffer own;
    struct resident resident;
    (void)free_beside_a_kernel(LARGE, &own, &resident);
    long before = free_mib();
    struct trial trial;
    trial_init(&trial, MPI_COMM_WORLD);
    trial.count = MIB;
    trial.in_place = true;
    trial.route = "gpu-via-host";
    for (int round = 0; round < 3; round++) {
        struct buffer whole = job.rank == 1 ? buffer_allocate(TEST_DEVICE, LARGE) : own;
        trial.receive = buffer_inside(&whole, 0, 4 * MIB);
        trial_run(&trial);
        if (job.rank == 1)
            buffer_free(&whole);
    }
    expect(job.rank != 1 || before - free_mib() < 32, "%ld MiB more are held", before - free_mib());
    wait_for_all();
    release_and_free(&own, &resident);
    wait_for_all();
}

BEHAVIOUR(an_allocation_waits_for_a_free_that_is_held_up)
{
    struct buffer own;
    struct resident resident;
    start_gpu();
    size_t most = test_gpu_free_bytes() / 3 * 2;
    (void)free_beside_a_kernel(most, &own, &resident);
    CUdeviceptr again = 0;
    if (job.rank != 1)
        sleep_microseconds(100000);
    else if (expect(cuda.cuMemAlloc(&again, most) == CUDA_SUCCESS, "the memory is still taken"))
        CUDA(cuMemFree(again));
    release_and_free(&own, &resident);
    wait_for_all();
}

static void *look_up_in(void *library)
{
    return dlsym(library, "cuInit");
}

static int await_look_up(struct dl_phdr_info *object, size_t size, void *library)
{
    (void)object, (void)size;
    pthread_t thread;
    return pthread_create(&thread, NULL, look_up_in, library) == 0 &&
                   pthread_join(thread, NULL) == 0
               ? 1
               : -1;
}

/* As in Python, where one thread lists the objects and waits for the interpreter's lock. */
BEHAVIOUR(dlsym_waits_for_no_list_of_objects)
{
    start_gpu();
    const char *const names[] = {"libc.so.6", "libcuda.so.1"};
    for (size_t i = 0; i < LENGTH(names); i++)
        expect(dl_iterate_phdr(await_look_up, dlopen(names[i], RTLD_LAZY | RTLD_NOLOAD)) == 1,
               "no thread for %s", names[i]);
}

/* The next object after the program is Allfold. Seen from Allfold's dlsym, it would be the MPI. */
BEHAVIOUR(dlsym_still_knows_its_caller)
{
    void *next = dlsym(RTLD_NEXT, "allfold_version");
    expect(next != NULL && next == dlsym(RTLD_DEFAULT, "allfold_version"), "RTLD_NEXT skips it");
    start_gpu();
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    expect(dlsym(library, "cuNoSuchFunction") == NULL && dlerror() != NULL, "a miss is no error");
    expect(dlsym(library, "cuMemFree_v2") != NULL && dlerror() == NULL, "a hit leaves an error");
}
