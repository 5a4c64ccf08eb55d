/* allfold-bench: Allfold beside the MPI's own collectives and a plain copy, in one process. */
#include "config.h"

#include "mpi/allfold.h"
#include "tools/bench/job.h"
#include "tools/bench/machine_check.h"
#include "tools/bench/nccl.h"
#include "tools/bench/output.h"
#include "tools/bench/peer.h"
#include "tools/bench/plot.h"
#include "tools/bench/tune.h"
#include "tools/common/ending.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

/* A GPU buffer that Allfold hands on would crash an MPI that is not CUDA-aware. */
static void require_own_route(void)
{
    int token = 0;
    MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (strcmp(allfold_last_route(), "mpi") == 0)
        job_fail("Allfold hands its calls to the MPI (%s), which cannot take GPU buffers",
                 allfold_last_detail());
}

static void run_row(const struct options *options, struct trial *trial, size_t bytes,
                    bool new_buffers)
{
    size_t size = fold_traits(trial->call.type->layout)->size;
    struct measurement measurement;
    trial->call.count = collective_count(trial->call.collective, bytes / size);
    trial->staged = peer_is_staged(options, trial->mode, &trial->call);
    trial->bytes = (size_t)trial->call.count * size;
    measure(options, trial, new_buffers, &measurement);
    if (job.rank == 0)
        output_measurement(options, trial, &measurement);
    if (job.rank == 0 && options->plot != NULL && trial->bytes > 0)
        plot_add(trial, &measurement);
}

static bool runs_placement(const struct options *options, const struct trial *trial,
                           enum placement placement)
{
    bool can_be_in_place =
        trial->mode != MODE_PASS_THROUGH && collective_can_be_in_place(trial->call.collective);
    return set_has(options->placements, (int)placement) &&
           (can_be_in_place || placement == OUT_OF_PLACE);
}

/* Open MPI names some types that it was built without. `--type all` leaves them out. */
static bool mpi_has(const struct options *options, const struct element_type *type)
{
    int size = 1;
    if (type->datatype != MPI_DATATYPE_NULL)
        MPI_Type_size(type->datatype, &size);
    if (size == 0 && options->types != UINT64_MAX)
        job_fail("this MPI was built without %s", type->name);
    return size > 0;
}

/* Such buffers share blocks. UCC keeps a freed one mapped, and then whatever takes its place cannot
 * be: the row would time the fallback. So they live until the end. */
enum { KEPT_GPU_BYTES = 1 << 20 };

/* All types and operators share one pair of buffers, which Allfold then maps only once. */
static void run_size(const struct options *options, struct trial *trial, size_t bytes)
{
    const enum collective collective = trial->call.collective;
    size_t least = (size_t)collective_count(collective, 0) * PATTERN_LARGEST_ELEMENT;
    size_t capacity = bytes < least ? least : bytes;
    size_t result = collective_gathers(collective) ? capacity * (size_t)job.ranks : capacity;
    bool new_buffers = true;
    if (trial->mode != MODE_FRESH) {
        trial->call.send = trial->memory->allocate(capacity);
        trial->call.receive = trial->memory->allocate(result);
    }
    for (int type = 0; (trial->call.type = element_type(type)); type++) {
        for (trial->op = 0; trial->op < FOLD_OP_COUNT; trial->op++) {
            for (enum placement placement = OUT_OF_PLACE; placement <= IN_PLACE; placement++) {
                if (!options_select(options, collective, type, trial->op) ||
                    (collective == BARRIER && !new_buffers) ||
                    !options_mode_takes(trial->mode, trial->call.type, trial->op) ||
                    !runs_placement(options, trial, placement) ||
                    !mpi_has(options, trial->call.type))
                    continue;
                trial->call.in_place = placement == IN_PLACE;
                run_row(options, trial, bytes, new_buffers);
                new_buffers = false;
            }
        }
    }
    if (trial->mode != MODE_FRESH && !(options->gpu && capacity <= KEPT_GPU_BYTES)) {
        trial->memory->release(trial->call.send, capacity);
        trial->memory->release(trial->call.receive, result);
    }
}

static void run_mode(const struct options *options, struct trial *trial)
{
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        if (!options_have_row(options, trial->mode, collective))
            continue;
        if (job.ranks == 1 && (mode_is_late(trial->mode) ||
                               (trial->mode == MODE_PASS_THROUGH && collective == ALLREDUCE))) {
            if (options->modes != UINT64_MAX)
                job_fail("--mode %s needs 2 ranks or more", options_mode_name(trial->mode));
            continue;
        }
        const struct sizes sizes = options_sizes(options, trial->mode, collective);
        trial->call.collective = collective;
        if (job.rank == 0)
            output_mode(options, trial);
        for (int i = 0; i < sizes.count; i++)
            run_size(options, trial, sizes.bytes[i]);
    }
}

static size_t largest_loop_bytes(const struct options *options)
{
    size_t largest = sizeof(float);
    for (enum mode mode = MODE_BLOCKING; mode < MODE_COUNT; mode++) {
        struct sizes sizes = options_sizes(options, mode, ALLREDUCE);
        for (int i = 0; set_has(options->modes, (int)mode) && i < sizes.count; i++)
            largest = sizes.bytes[i] > largest ? sizes.bytes[i] : largest;
    }
    return largest;
}

static void run(const struct options *options, const struct memory *memory)
{
    static struct trial trial;
    bool staged =
        peer_is_staged(options, MODE_COLLECTIVE, &(struct arguments){.collective = ALLREDUCE});
    trial.memory = memory;
    trial.late_seconds = options->late_seconds;
    trial.largest_loop_bytes = largest_loop_bytes(options);
    if (staged && !peer_is_cuda_aware() && set_has(options->contestants, ALLFOLD))
        require_own_route();
    bool plots = job.rank == 0 && options->plot != NULL;
    if (plots)
        plot_start(options->plot);
    if (job.rank == 0)
        output_start(options, memory, staged);
    for (trial.mode = 0; trial.mode < MODE_COUNT; trial.mode++)
        run_mode(options, &trial);
    nccl_finish();
    if (plots)
        plot_finish();
}

static bool run_or_tune(const struct options *options)
{
    const struct memory *memory = options->gpu ? memory_gpu(options->memory) : memory_host();
    MPI_Init(NULL, NULL);
    job_enter(MPI_COMM_WORLD);
    job_connect_all_pairs();
    peer_start();
    bool done = true;
    if (options->tune_seconds > 0)
        done = tune(options, memory);
    else
        run(options, memory);
    job_leave();
    MPI_Finalize();
    return done;
}

/* Answers without MPI, through one rank of each node. */
static int answer(enum request request, const struct options *options)
{
    if (job_launcher_rank() != 0) {
        /* A launcher ends all ranks when one fails: let the first speak before that. */
        if (request == REQUEST_INVALID)
            sleep(2);
    } else if (request == REQUEST_HELP) {
        options_print_help();
    } else if (request == REQUEST_VERSION) {
        puts("allfold-bench " PACKAGE_VERSION);
    } else {
        ending_refuse("allfold-bench", options->error);
    }
    if (request == REQUEST_INVALID)
        return EXIT_USAGE;
    return ending_flush("allfold-bench") ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    struct options options;
    enum request request = options_parse(argc, argv, &options);
    if (request != REQUEST_RUN)
        return answer(request, &options);
    bool done = options.check_seconds > 0 ? machine_check(&options) : run_or_tune(&options);
    return ending_flush("allfold-bench") && done ? EXIT_SUCCESS : EXIT_FAILURE;
}
