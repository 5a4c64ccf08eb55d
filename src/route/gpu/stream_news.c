/* Tells what earlier calls have met on the GPU. */
#include "src/base/missing.h"
#include "src/check/event.h"
#include "src/cuda/channel_watch.h"
#include "src/route/gpu/route.h"

enum status gpu_stream_health(struct team *team)
{
    const uint32_t failure =
        team->channels_made != 0 && !team->poisoned ? channels_failure(team) : 0;
    if (failure == 0)
        return STATUS_OK;
    const uint32_t cause = failure & ~(uint32_t)UINT16_MAX;
    const int missed = (uint8_t)failure % team->size;
    const int waiter = (uint8_t)(failure >> 8) % team->size;
    struct message message;
    team_begin_message(team, &message);
    message_add(&message, "in an earlier call on the GPU, ");
    if (cause == ALLFOLD_FAILURE_TIMEOUT) {
        struct missing missing = {0};
        missing_add(&missing, team_name_of(team, missed),
                    team->runtime->transport->rank_host(team->group, missed));
        missing_tell(&missing, team_name_of(team, waiter), &message);
    } else if (cause == ALLFOLD_FAILURE_DEAD) {
        message_add(&message, "rank %d waited for rank %d, which has died",
                    team_name_of(team, waiter), team_name_of(team, missed));
    } else if (cause == CHANNEL_FAILURE_DEADLOCK) {
        message_add(&message, "rank %d's kernel kept rank %d's cooperative launch from starting",
                    team_name_of(team, waiter), team_name_of(team, missed));
    } else if (cause == CHANNEL_FAILURE_CARD_HELD) {
        message_add(&message,
                    "rank %d's kernel waited %d s for rank %d, whose GPU work stood still; another "
                    "process's cooperative launch may have held the card",
                    team_name_of(team, waiter), 2 * ALLFOLD_STALL_SECONDS,
                    team_name_of(team, missed));
    } else {
        message_add(&message, "rank %d could not enqueue its part", team_name_of(team, missed));
    }
    const enum status status = team_poison(team, &message);
    if (cause == ALLFOLD_FAILURE_TIMEOUT)
        return status;
    return cause == ALLFOLD_FAILURE_DEAD ? STATUS_DEAD_PEER : STATUS_GPU_FAILED;
}

unsigned gpu_stream_findings(const struct team *team, int64_t *first)
{
    const struct settings *settings = &team->runtime->inputs.settings;
    if (team->channels_made == 0 || settings->check == FOLD_CHECK_OFF)
        return 0;
    uint64_t findings[ARENA_CHANNELS_PER_RANK];
    const int count = channels_take_findings(team, findings);
    for (int index = 0; index < count; index++)
        event_report_enqueued(team, finding_read(findings[index]));
    if (count > 0)
        *first = (int64_t)(findings[0] & INT64_MAX);
    return count > 0 && settings->check_action != CHECK_WARN ? RECORD_FLAGGED : 0;
}
