#include "mpi/front/exports.h"

#include "config.h"
#include "mpi/front/absent.h"
#include "mpi/front/dispatch.h"
#include "mpi/front/rebind.h"

#define WORDS_1(P) P(a)
#define WORDS_2(P) WORDS_1(P), P(b)
#define WORDS_3(P) WORDS_2(P), P(c)
#define WORDS_4(P) WORDS_3(P), P(d)
#define WORDS_5(P) WORDS_4(P), P(e)
#define WORDS_6(P) WORDS_5(P), P(f)
#define WORDS_7(P) WORDS_6(P), P(g)
#define WORDS_8(P) WORDS_7(P), P(h)
#define WORDS_9(P) WORDS_8(P), P(i)
#define WORDS_10(P) WORDS_9(P), P(j)
#define WORDS_11(P) WORDS_10(P), P(k)
#define WORDS_12(P) WORDS_11(P), P(l)
#define PARAMETER(name) word name
#define ARGUMENT(name) name

typedef any_function *finder(enum entry entry, any_function *twin, const void *caller);

static word find_and_call(finder *find, enum entry entry, const void *caller,
                          const word arguments[MOST_ARGUMENTS])
{
    any_function *target = find(entry, exports_twins[entry], caller);
    if (target == NULL)
        return absent_call(entry, exports_twins[entry_int_form(entry)], caller, arguments);
    return call_with_words(target, arguments);
}

/* Apart, so that the entry's function needs no frame. */
#define SLOWLY(count)                                                                 \
    __attribute__((noinline, cold)) static word slowly_##count(                       \
        WORDS_##count(PARAMETER), finder *find, enum entry entry, const void *caller) \
    {                                                                                 \
        return find_and_call(find, entry, caller,                                     \
                             (word[MOST_ARGUMENTS]){WORDS_##count(ARGUMENT)});        \
    }
#define COUNTS(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12)

COUNTS(SLOWLY)

#define BODY(symbol, count, known, find)                                 \
    any_function *target = known;                                        \
    if (target != NULL)                                                  \
        return ((__typeof__(&(symbol)))target)(WORDS_##count(ARGUMENT)); \
    return slowly_##count(WORDS_##count(ARGUMENT), find, ENTRY_##symbol, \
                          __builtin_return_address(0))

#define EXPORT(symbol, count)                                                             \
    EXPORTED word symbol(WORDS_##count(PARAMETER));                                       \
    word symbol(WORDS_##count(PARAMETER))                                                 \
    {                                                                                     \
        BODY(symbol, count, dispatch_recall(ENTRY_##symbol, __builtin_return_address(0)), \
             dispatch_find);                                                              \
    }

#define TWIN(symbol, count)                                                                \
    static word served_##symbol(WORDS_##count(PARAMETER))                                  \
    {                                                                                      \
        BODY(symbol, count, dispatch_recall_served(ENTRY_##symbol), dispatch_find_served); \
    }

ENTRIES(EXPORT)
MPIS_ENTRIES(TWIN)

#define TWIN_ADDRESS(symbol, count) (any_function *)served_##symbol,

any_function *const exports_twins[ENTRY_COUNT] = {MPIS_ENTRIES(TWIN_ADDRESS)};

EXPORTED word allfold_weighted_sum(WORDS_4(PARAMETER), double weight, word comm);
word allfold_weighted_sum(WORDS_4(PARAMETER), double weight, word comm)
{
    any_function *target = dispatch_find(ENTRY_allfold_weighted_sum, NULL, NULL);
    if (target == NULL)
        return absent_call(ENTRY_allfold_weighted_sum, NULL, NULL, NULL);
    return ((__typeof__(&allfold_weighted_sum))target)(WORDS_4(ARGUMENT), weight, comm);
}

EXPORTED const char *allfold_version(void);
const char *allfold_version(void)
{
    return PACKAGE_VERSION;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __asan_init(void);
EXPORTED void __gmon_start__(void);

/* It may run before any constructor, the front's own and a sanitizer's too. */
__attribute__((no_sanitize("address"))) void __gmon_start__(void)
{
#ifdef __SANITIZE_ADDRESS__
    __asan_init();
#endif
    rebind_in_init(__builtin_return_address(0), exports_twins);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

__attribute__((constructor)) static void start(void)
{
    rebind_at_start(exports_twins);
}
