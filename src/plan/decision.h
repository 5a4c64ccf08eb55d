/* What becomes of a call: a route, the algorithm within it, and the reason if it is not the best.
 */
#ifndef ALLFOLD_PLAN_DECISION_H
#define ALLFOLD_PLAN_DECISION_H

#include "src/config/settings.h"
#include "src/plan/reasons.h"

#define ALGORITHMS(X)                             \
    HOST_ALGORITHMS(X)                            \
    X(BOARD, "board")                             \
    X(RING, "ring")                               \
    X(SERIAL, "serial")                           \
    X(PACKED, "packed")                           \
    X(COPY, "copy")                               \
    X(LOCAL, "local")                             \
    X(MAPPED, "mapped")                           \
    X(MAPPED_SLICES, "mapped, one slice per GPU") \
    X(PUSH, "push")                               \
    X(STAGED, "staged")                           \
    ENGINES(X)                                    \
    X(HOST_COPIES, "GPU buffers are staged on the host")

/* Those of calls on a stream, which no setting can ask for. */
#define STREAM_ROUTES(X) X(GPU_STREAM, "gpu-stream") X(WAITING, "waiting")

#define ROUTE_ENUMERATOR(name, text) ROUTE_##name,
#define ALGORITHM_ENUMERATOR(name, text) ALGORITHM_##name,
#define REASON_ENUMERATOR(name, text, advice) REASON_##name,

/* In a setting, NONE is "auto". The GPU routes go from the fastest to the slowest. */
enum route { ROUTE_NONE, ROUTES(ROUTE_ENUMERATOR) STREAM_ROUTES(ROUTE_ENUMERATOR) ROUTE_COUNT };
enum algorithm { ALGORITHM_NONE, ALGORITHMS(ALGORITHM_ENUMERATOR) ALGORITHM_COUNT };
enum reason { REASON_NONE, REASONS(REASON_ENUMERATOR) REASON_COUNT };

/* One word, without padding. A call that has failed has no route. */
struct decision {
    _Alignas(4) uint8_t route;
    uint8_t algorithm;
    uint16_t reason;
};

static inline struct decision decision_of(enum route route, enum algorithm algorithm)
{
    return (struct decision){(uint8_t)route, (uint8_t)algorithm, REASON_NONE};
}

static inline struct decision decision_for(enum route route, enum reason reason)
{
    return (struct decision){(uint8_t)route, ALGORITHM_NONE, (uint16_t)reason};
}

/* ALGORITHM_NONE for "auto". */
static inline enum algorithm engine_asked(const struct settings *settings)
{
    return settings->engine == 0 ? ALGORITHM_NONE
                                 : (enum algorithm)(ALGORITHM_ENGINE_MPI + settings->engine - 1);
}

static inline bool engine_is_for_gpus(enum algorithm engine)
{
    return engine == ALGORITHM_ENGINE_MPI_GPU || engine == ALGORITHM_ENGINE_NCCL;
}

/* Orders decisions by route, and then by reason. */
static inline uint32_t decision_key(struct decision decision)
{
    return (uint32_t)decision.route << 16 | (uint32_t)decision.reason << 8 | decision.algorithm;
}

static inline struct decision decision_later(struct decision a, struct decision b)
{
    return decision_key(a) > decision_key(b) ? a : b;
}

/* Whether it leaves the call to the code that knows MPI. */
static inline bool route_is_callers(enum route route)
{
    return route == ROUTE_MPI || route == ROUTE_WAITING;
}

/* Whether it needs the staging area. */
static inline bool algorithm_is_staged(enum algorithm algorithm)
{
    return algorithm == ALGORITHM_WHOLE || algorithm == ALGORITHM_SLICED ||
           algorithm == ALGORITHM_CHAIN || algorithm == ALGORITHM_TREE ||
           algorithm == ALGORITHM_SERIAL;
}

static inline enum reason reason_later(enum reason a, enum reason b)
{
    return a > b ? a : b;
}

/* Whether it lasts only as long as some kernels of the program's. */
static inline bool reason_is_passing(enum reason reason)
{
    return reason == REASON_NOT_IDLE || reason == REASON_GPU_FULL;
}

/* These texts last, and are "" for none. The detail is the algorithm and the reason. */
const char *route_name(enum route route);
const char *reason_text(enum reason reason);
const char *decision_detail(struct decision decision);

/* What to change so that such calls are faster; NULL if there is nothing to gain. */
const char *reason_advice(enum reason reason);

#endif
