#include "src/base/missing.h"

#include "src/base/deadline.h"

#include <string.h>

static void add_to_runs(struct missing *missing, int rank, const char *host)
{
    int last = missing->runs - 1;
    if (last >= 0 && missing->run[last].last == rank - 1 &&
        strcmp(missing->run[last].host, host) == 0) {
        missing->run[last].last = rank;
    } else if (missing->runs < MISSING_MOST_RUNS) {
        missing->run[missing->runs].first = missing->run[missing->runs].last = rank;
        missing->run[missing->runs++].host = host;
    } else {
        return;
    }
    missing->named++;
}

void missing_add(struct missing *missing, int rank, const struct rank_host *rank_host)
{
    missing->ranks++;
    add_to_runs(missing, rank, rank_host != NULL ? rank_host->host : "an unknown host");
    enum fate fate = rank_host != NULL ? process_fate(&rank_host->process) : FATE_UNKNOWN;
    if (rank_host != NULL && (fate != FATE_UNKNOWN || rank_host->node_rank >= 0) &&
        missing->nearby < MISSING_MOST_NEARBY)
        missing->near[missing->nearby++] = (struct missing_rank){rank, rank_host};
    missing->watched += fate != FATE_UNKNOWN;
    if (fate == FATE_UNKNOWN || fate == FATE_ALIVE || missing->fates == MISSING_MOST_FATES)
        return;
    missing->fate[missing->fates].rank = rank;
    missing->fate[missing->fates].pid = rank_host->process.pid;
    missing->fate[missing->fates++].fate = fate;
}

static void tell_runs(const struct missing *missing, struct message *message)
{
    message_add(message, missing->ranks == 1 ? "rank" : "ranks");
    for (int i = 0; i < missing->runs; i++) {
        message_add(message, i == 0 ? " %d" : ", %d", missing->run[i].first);
        if (missing->run[i].last != missing->run[i].first)
            message_add(message, "-%d", missing->run[i].last);
        if (i + 1 == missing->runs || strcmp(missing->run[i].host, missing->run[i + 1].host) != 0)
            message_add(message, " on %s", missing->run[i].host);
    }
    if (missing->named < missing->ranks)
        message_add(message, " and %d more", missing->ranks - missing->named);
}

void missing_tell(const struct missing *missing, int rank, struct message *message)
{
    message_add(message, "rank %d timed out after %g s (ALLFOLD_TIMEOUT) waiting for ", rank,
                (double)deadline_timeout() / NS_PER_SECOND);
    if (missing->ranks == 0)
        message_add(message, "peers that it cannot name");
    else
        tell_runs(missing, message);
    if (missing->ranks > 0 && missing->are_remote)
        message_add(message, " in the remote group");
    for (int i = 0; i < missing->fates; i++)
        message_add(message,
                    missing->fate[i].fate == FATE_DEAD ? "; rank %d (pid %lld) has died"
                                                       : "; rank %d (pid %lld) is stopped",
                    missing->fate[i].rank, (long long)missing->fate[i].pid);
    if (missing->watched > 0 && missing->fates == 0)
        message_add(message, "; none on this node has died");
}
