#include "src/shm/whereabouts.h"

#include "src/base/deadline.h"
#include "src/base/stack.h"
#include "src/shm/call_log.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { RANKS_WITH_STACKS = 8, MOST_THREADS = 4, POLL_NS = 2000000 };

#define BEING_TOLD UINT64_MAX
#define LONGEST_TELLING_NS (10 * NS_PER_SECOND)

static void begin_line(const struct missing_rank *missing, struct message *message)
{
    message_begin(message);
    message_add(message, "  rank %d ", missing->rank);
    if (missing->rank != missing->host->job_rank)
        message_add(message, "= world rank %d ", missing->host->job_rank);
}

static void tell_call(const struct missing_rank *missing, const struct log_entry *entry)
{
    const uint64_t now = clock_ns();
    const double ago = now > entry->since ? (double)(now - entry->since) / NS_PER_SECOND : 0;
    const struct logged_call *call = &entry->call;
    char name[TRANSPORT_NAME_BYTES];
    transport_word_name(call->name, call->ranks, name);
    struct message message;
    begin_line(missing, &message);
    if (call_phase_of(atomic_load_explicit(&entry->state, memory_order_relaxed)) == PHASE_AWAITING)
        message_add(&message, "has been waiting for");
    else if (call_log_is_inside(entry))
        message_add(&message, "has been in");
    else
        message_add(&message, "was last in");
    message_add(&message, " %s call %" PRIu64 " on %s", collective_kind_name(call->id.collective),
                call->id.number, name);
    message_add(&message, call_log_is_inside(entry) ? " for %.1f s" : ", %.1f s ago", ago);
    message_send(&message);
}

/* The first thread, and those that have made the calls told. */
struct threads {
    int count;
    int id[MOST_THREADS];
};

static void add_thread(struct threads *threads, int id)
{
    for (int i = 0; i < threads->count; i++)
        if (threads->id[i] == id)
            return;
    if (threads->count < MOST_THREADS)
        threads->id[threads->count++] = id;
}

/* Each call that it is in; or else the last that it has left. */
static void tell_calls(const struct missing_rank *missing, const struct call_log *log,
                       struct threads *threads)
{
    struct log_entry copies[2];
    const struct log_entry *last = NULL;
    bool is_in_any = false;
    for (int i = 0; i < CALL_LOG_ENTRIES; i++) {
        struct log_entry *entry = &copies[last == &copies[0]];
        if (!call_log_read(&log->entries[i], entry))
            continue;
        add_thread(threads, entry->thread);
        is_in_any |= call_log_is_inside(entry);
        if (call_log_is_inside(entry))
            tell_call(missing, entry);
        else if (last == NULL || entry->since > last->since)
            last = entry;
    }
    if (!is_in_any && last != NULL)
        tell_call(missing, last);
    struct message message;
    begin_line(missing, &message);
    if (atomic_load_explicit(&log->is_closed, memory_order_relaxed))
        message_add(&message, "has called MPI_Finalize");
    else if (!is_in_any && last == NULL)
        message_add(&message, "has entered no collective");
    else
        return;
    message_send(&message);
}

/* Yama lets a process be traced only by its ancestors, and by one that it names. Asking comes
 * second, since the name replaces what the MPI may have allowed for its single copies. */
static bool ask_for_leave(struct call_log *log)
{
    enum { POLLS = 100 };
    atomic_store_explicit(&log->tracer, getpid(), memory_order_relaxed);
    for (int polls = 0; polls < POLLS; polls++, clock_sleep(POLL_NS))
        if (atomic_load_explicit(&log->tracer, memory_order_acquire) == 0)
            return true;
    return false;
}

void whereabouts_admit_tracer(void)
{
    struct call_log *log = call_log_own();
    const int32_t tracer = atomic_load_explicit(&log->tracer, memory_order_relaxed);
    if (tracer <= 0)
        return;
    (void)prctl(PR_SET_PTRACER, (unsigned long)tracer, 0UL, 0UL, 0UL);
    atomic_store_explicit(&log->tracer, 0, memory_order_release);
}

/* Without Yama there is no such leave; nor does it help against a debugger that is there first. */
static int tell_stack(const struct rank_host *host, int thread, struct call_log *log)
{
    const int error = stack_say_of(&host->process, thread, host->job_rank);
    return error == EPERM && log != NULL && !process_is_debugged(thread) && ask_for_leave(log)
               ? stack_say_of(&host->process, thread, host->job_rank)
               : error;
}

static void tell_stacks(const struct missing_rank *missing, const struct threads *threads,
                        struct call_log *log)
{
    for (int i = 0; i < threads->count; i++) {
        if (!process_has_thread(&missing->host->process, threads->id[i]))
            continue;
        struct message message;
        begin_line(missing, &message);
        message_add(&message, "has this stack, in %s %d:", i == 0 ? "process" : "thread",
                    threads->id[i]);
        message_send(&message);
        const int error = tell_stack(missing->host, threads->id[i], log);
        if (error == ELIBACC)
            message_say("    its stack cannot be read without libdw");
        else if (error == ETIMEDOUT)
            message_say("    its stack cannot be read: it is stuck in the kernel");
        else if (error != 0)
            message_say("    its stack cannot be read by ptrace: %s", strerror(error));
    }
}

/* A peer's words of half a timeout ago are about this same hang. */
static bool claim(struct call_log *log)
{
    uint64_t told = atomic_load_explicit(&log->told, memory_order_relaxed);
    return told != BEING_TOLD && (told == 0 || clock_ns() - told > deadline_timeout() / 2) &&
           atomic_compare_exchange_strong_explicit(&log->told, &told, BEING_TOLD,
                                                   memory_order_relaxed, memory_order_relaxed);
}

static void tell(const struct missing_rank *missing, bool with_stacks)
{
    const struct process *process = &missing->host->process;
    struct call_log *log = call_log_of(missing->host->node_rank);
    struct threads threads = {1, {(int)process->pid}};
    if (log != NULL && !claim(log))
        return;
    if (log != NULL)
        tell_calls(missing, log, &threads);
    const enum fate fate = process_fate(process);
    if (with_stacks && (fate == FATE_ALIVE || fate == FATE_STOPPED))
        tell_stacks(missing, &threads, log);
    if (log != NULL)
        atomic_store_explicit(&log->told, clock_ns(), memory_order_relaxed);
}

/* Its teller may have died. */
static void await_teller(const struct missing_rank *missing, uint64_t until)
{
    const struct call_log *log = call_log_of(missing->host->node_rank);
    while (log != NULL && clock_ns() < until &&
           atomic_load_explicit(&log->told, memory_order_relaxed) == BEING_TOLD)
        clock_sleep(POLL_NS);
}

/* One after the other, so that the lines of two ranks do not mix. */
void whereabouts_tell(const struct missing *missing)
{
    const uint64_t until = clock_ns() + LONGEST_TELLING_NS;
    for (int i = 0; i < missing->nearby; i++) {
        tell(&missing->near[i], i < RANKS_WITH_STACKS);
        await_teller(&missing->near[i], until);
    }
}
