/* What a rank touches of the node's shared memory. Its mapping is closed, so that each access
 * faults. */
#include "tests/groups/node.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { MOST_PLACES = 4096, TRAP_FLAG = 1 << 8 };

#define PAGE_TABLE_SPAN (2 * MIB)

static size_t grain;
static char *volatile places[MOST_PLACES];
static volatile size_t count;

static void protect(int protection)
{
    mprotect(node.runtime.arena.base, node.runtime.arena.bytes, protection);
}

/* Has the instruction that faulted end in a trap, or the next ones not. */
static void step(void *context, bool traps)
{
#ifdef __x86_64__
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = traps ? *flags | TRAP_FLAG : *flags & ~(greg_t)TRAP_FLAG;
#else
    (void)context, (void)traps;
#endif
}

/* A line is open for one instruction, and a page table's span for good. */
static void note_access(int number, siginfo_t *info, void *context)
{
    const struct arena *arena = &node.runtime.arena;
    const size_t offset = (uintptr_t)info->si_addr - (uintptr_t)arena->base;
    if (offset >= arena->bytes || count == MOST_PLACES) {
        (void)signal(number, SIG_DFL);
        return;
    }
    char *place = arena->base + offset / grain * grain;
    size_t index = 0;
    while (index < count && places[index] != place)
        index++;
    places[index] = place;
    count += index == count;
    const size_t opened = size_max(grain, 4 * KIB);
    const size_t start = offset / opened * opened;
    mprotect(arena->base + start, size_min(opened, arena->bytes - start), PROT_READ | PROT_WRITE);
    step(context, grain == CACHE_LINE);
}

static void close_again(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    protect(PROT_NONE);
    step(context, false);
}

static void watch(size_t bytes)
{
    grain = bytes;
    count = 0;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = note_access, .sa_flags = SA_SIGINFO},
              NULL);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = close_again, .sa_flags = SA_SIGINFO},
              NULL);
    protect(PROT_NONE);
}

static void sum(size_t elements)
{
    static float data[64 * KIB];
    const struct call call = sum_of(data, data, elements);
    require(make_call(&call, &(struct decision){0}) == STATUS_OK, "the call fails");
}

static bool is_own(const char *line)
{
    const struct member *own = &node.team->members[node.rank];
    return (uintptr_t)line - (uintptr_t)own->mailbox < sizeof(struct mailbox) ||
           (uintptr_t)line - (uintptr_t)own->relays < ARENA_RELAYS_BYTES;
}

static void tell(const char *what, int64_t own, int64_t least, int64_t most)
{
    const int64_t found = greatest(own);
    if (node.rank == 0)
        fprintf(stderr, "a rank %s: %d\n", what, (int)found);
    barrier();
    require(node.rank > 0 || (found >= least && found <= most), "that is not from %d to %d",
            (int)least, (int)most);
}

/* A long wait also looks at lines that no call writes. Those stay in its cache. */
void a_small_call_reads_few_lines(void)
{
#ifndef __x86_64__
    if (node.rank == 0)
        fprintf(stderr, "skipped: needs x86's single steps\n");
    barrier();
    _Exit(77);
#endif
    static char before[MOST_PLACES][CACHE_LINE];
    watch(CACHE_LINE);
    sum(8);
    protect(PROT_READ | PROT_WRITE);
    barrier();
    for (size_t i = 0; i < count; i++)
        memcpy(before[i], places[i], CACHE_LINE);
    barrier();
    sum(8);
    sum(8);
    int64_t remote = 0;
    for (size_t i = 0; i < count; i++)
        remote += !is_own(places[i]) && memcmp(before[i], places[i], CACHE_LINE) != 0;
    tell("reads so many remote cache lines", remote, ORDER_GROUP, 32);
}

/* Two communicators in turn, since the staging area then changes hands. */
void few_page_tables_serve_a_rank(void)
{
    watch(PAGE_TABLE_SPAN);
    for (int turn = 0; turn < 2; turn++) {
        team_release(node.team);
        node.team = team_of_all();
        sum(1);
        sum(48 * KIB);
    }
    protect(PROT_READ | PROT_WRITE);
    tell("needs so many page tables", (int64_t)count, ORDER_GROUP, 64);
}

void mailboxes_are_used_again(void)
{
    for (int turn = 0; turn < 8; turn++) {
        team_release(node.team);
        node.team = team_of_all();
        for (int call = 0; call < turn % 3; call++)
            sum(1 + (size_t)turn);
    }
    require(node.runtime.mailboxes.allocated <= 3, "it has %d", node.runtime.mailboxes.allocated);
}
