#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/capture.h"
#include "tests/fake_cuda/context.h"
#include "tests/fake_cuda/fake_cuda.h"
#include "tests/fake_cuda/graph.h"
#include "tests/fake_cuda/object.h"
#include "tests/fake_cuda/space.h"
#include "tests/fake_cuda/vmm.h"

#include <fnmatch.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FUNCTIONS = 192, MOST_RULES = 16, LONGEST_NAME = 48 };

static struct counter {
    const char *function; /* its __func__ */
    char name[LONGEST_NAME];
    uint64_t calls;
} counters[MOST_FUNCTIONS];

static struct rule {
    char pattern[LONGEST_NAME];
    uint64_t first, last; /* the matching calls that fail, counted from 1 */
    uint64_t seen;
} rules[MOST_RULES];
static int rule_count = -1; /* until the environment has been read */

static const char *first_failure = "";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local bool called_back;

void die(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "fake_cuda (process %d): %s\n", (int)getpid(), message);
    abort();
}

void *zeroed(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        die("out of host memory");
    return memory;
}

void call_lock(void)
{
    pthread_mutex_lock(&lock);
}

void call_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void call_in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, function, argument) != 0)
        die("cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_detach(thread);
}

void call_back(CUhostFn function, void *argument)
{
    called_back = true;
    function(argument);
    called_back = false;
}

static long own_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *rank = getenv(names[i]);
        if (rank)
            return strtol(rank, NULL, 10);
    }
    return 0;
}

/* Reads PATTERN[:N[+]][@RANK], and returns what follows its comma. */
static char *add_rule(char *text)
{
    struct rule rule = {.first = 1, .last = UINT64_MAX};
    size_t length = strcspn(text, ":@,");
    char *end = text + length;
    if (*end == ':') {
        rule.first = strtoull(end + 1, &end, 10);
        if (*end == '+')
            end++;
        else
            rule.last = rule.first;
    }
    bool applies = *end != '@' || strtol(end + 1, &end, 10) == own_rank();
    if (length == 0 || length >= LONGEST_NAME || rule.first == 0 || (*end && *end != ',') ||
        rule_count == MOST_RULES)
        die("FAKE_CUDA_FAIL: expected up to %d of PATTERN[:N[+]][@RANK] at '%s'", MOST_RULES, text);
    memcpy(rule.pattern, text, length);
    if (applies)
        rules[rule_count++] = rule;
    return *end ? end + 1 : end;
}

static void set_rules(const char *text)
{
    rule_count = 0;
    first_failure = "";
    for (char *rest = (char *)text; rest && *rest;)
        rest = add_rule(rest);
}

static bool must_fail(const char *name)
{
    bool fail = false;
    if (rule_count < 0)
        set_rules(getenv("FAKE_CUDA_FAIL"));
    for (struct rule *rule = rules; rule < rules + rule_count; rule++) {
        if (fnmatch(rule->pattern, name, 0) == 0) {
            rule->seen++;
            fail |= rule->seen >= rule->first && rule->seen <= rule->last;
        }
    }
    if (fail && *first_failure == '\0')
        first_failure = name;
    return fail;
}

static struct counter *counter_of(const char *function)
{
    struct counter *counter = counters;
    while (counter->function && counter->function != function)
        counter++;
    if (!counter->function) {
        counter->function = function;
        memcpy(counter->name, function, strcspn(function, "_"));
    }
    return counter;
}

CUresult call_enter(const char *function, enum needs needs)
{
    if (called_back)
        die("%s is called by a host function or a user object's destructor", function);
    pthread_mutex_lock(&lock);
    struct counter *counter = counter_of(function);
    counter->calls++;
    if (must_fail(counter->name))
        return CALL_INJECTED;
    if (needs != NEEDS_NOTHING && device_count() == 0)
        return CUDA_ERROR_NOT_INITIALIZED;
    CUresult allowed = capture_check_function(counter->name);
    if (allowed != CUDA_SUCCESS)
        return allowed;
    return needs == NEEDS_CONTEXT ? context_status(context_current()) : CUDA_SUCCESS;
}

void call_leave(const CUresult *entered)
{
    (void)entered;
    pthread_mutex_unlock(&lock);
}

uint64_t fake_cuda_calls(const char *pattern)
{
    uint64_t calls = 0;
    pthread_mutex_lock(&lock);
    for (const struct counter *counter = counters; counter->function; counter++)
        if (fnmatch(pattern, counter->name, 0) == 0)
            calls += counter->calls;
    pthread_mutex_unlock(&lock);
    return calls;
}

static uint64_t held(const char *what)
{
    if (strcmp(what, "mappings") == 0)
        return space_count(MEMORY_IMPORTED);
    if (strcmp(what, "imports") == 0)
        return vmm_count_imports();
    if (strcmp(what, "registrations") == 0)
        return space_count(MEMORY_REGISTERED);
    if (strcmp(what, "modules") == 0)
        return object_count(OBJECT_MODULE);
    if (strcmp(what, "streams") == 0)
        return object_count(OBJECT_STREAM);
    if (strcmp(what, "events") == 0)
        return object_count(OBJECT_EVENT);
    if (strcmp(what, "allocations") == 0)
        return space_count(MEMORY_DEVICE) + space_count(MEMORY_POOL) + space_count(MEMORY_MANAGED);
    if (strcmp(what, "host allocations") == 0)
        return space_count(MEMORY_PINNED);
    if (strcmp(what, "graphs") == 0)
        return graph_count();
    if (strcmp(what, "user objects") == 0)
        return graph_count_user_objects();
    die("fake_cuda_held does not count '%s'", what);
}

uint64_t fake_cuda_held(const char *what)
{
    pthread_mutex_lock(&lock);
    uint64_t count = held(what);
    pthread_mutex_unlock(&lock);
    return count;
}

void fake_cuda_fail(const char *text)
{
    pthread_mutex_lock(&lock);
    set_rules(text);
    pthread_mutex_unlock(&lock);
}

const char *fake_cuda_first_failure(void)
{
    pthread_mutex_lock(&lock);
    const char *name = first_failure;
    pthread_mutex_unlock(&lock);
    return name;
}

#define NAME(result)     \
    case result:         \
        *pStr = #result; \
        return CUDA_SUCCESS

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    *pStr = NULL;
    ENTER(NEEDS_NOTHING);
    switch (error) {
        NAME(CUDA_SUCCESS);
        NAME(CUDA_ERROR_ALREADY_MAPPED);
        NAME(CUDA_ERROR_CAPTURED_EVENT);
        NAME(CUDA_ERROR_CONTEXT_IS_DESTROYED);
        NAME(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
        NAME(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
        NAME(CUDA_ERROR_ILLEGAL_STATE);
        NAME(CUDA_ERROR_INVALID_CONTEXT);
        NAME(CUDA_ERROR_INVALID_DEVICE);
        NAME(CUDA_ERROR_INVALID_HANDLE);
        NAME(CUDA_ERROR_INVALID_IMAGE);
        NAME(CUDA_ERROR_INVALID_VALUE);
        NAME(CUDA_ERROR_NO_DEVICE);
        NAME(CUDA_ERROR_NOT_FOUND);
        NAME(CUDA_ERROR_NOT_INITIALIZED);
        NAME(CUDA_ERROR_NOT_READY);
        NAME(CUDA_ERROR_OUT_OF_MEMORY);
        NAME(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
        NAME(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
        NAME(CUDA_ERROR_STREAM_CAPTURE_MERGE);
        NAME(CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        NAME(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
        NAME(CUDA_ERROR_UNKNOWN);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}
