#include "src/cuda/captures.h"

#include <pthread.h>
#include <stdatomic.h>

/* Beyond these, captures are only counted. */
enum { MOST_KNOWN = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUstream streams[MOST_KNOWN]; /* threads' default streams share a handle */
static int known;
static _Atomic int count;

void captures_begin(CUstream stream)
{
    pthread_mutex_lock(&lock);
    if (known < MOST_KNOWN)
        streams[known++] = stream;
    count++;
    pthread_mutex_unlock(&lock);
}

void captures_end(CUstream stream)
{
    if (!captures_exist())
        return;
    pthread_mutex_lock(&lock);
    int index = 0;
    while (index < known && streams[index] != stream)
        index++;
    if (index < known || count > known)
        count--;
    if (index < known)
        streams[index] = streams[--known];
    pthread_mutex_unlock(&lock);
}

void captures_end_all(void)
{
    if (!captures_exist())
        return;
    pthread_mutex_lock(&lock);
    count = known = 0;
    pthread_mutex_unlock(&lock);
}

bool captures_exist(void)
{
    return count > 0;
}
