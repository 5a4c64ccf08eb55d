/* Allfold's clock leaps at each reading, so that it holds back no warning. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    static atomic_int leaps;
    const int result = (int)syscall(SYS_clock_gettime, clock, now);
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) != 0 &&
        strstr(caller.dli_fname, "/allfold/") != NULL)
        now->tv_sec += (time_t)11 * ++leaps;
    return result;
}
