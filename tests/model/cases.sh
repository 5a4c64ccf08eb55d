# shellcheck shell=bash
# The protocols hold, and would not without any one of their rules.

model=$SOURCE/tests/model/check

test_case model/slots "$model" meeting holds CALLS=4 STRAYS
test_case model/staging "$model" meeting holds CALLS=3 STRAYS STAGING
test_case model/relays "$model" relay holds RANKS=4 CALLS=3
test_case model/relays-of-a-short-group "$model" relay holds RANKS=3 CALLS=4
test_case model/run-ahead "$model" run_ahead holds CALLS=3
test_case model/broadcasts "$model" run_ahead holds CALLS=3 BROADCASTS
test_case model/inbox "$model" inbox holds TURNS=7
test_case model/flags "$model" flags holds CALLS=2
test_case model/switching "$model" switching holds CALLS=5
test_case model/turns "$model" turns holds

# model_breaks MODEL MACRO OTHER_MACRO...
model_breaks() {
    local name=${2,,}
    test_case "model/catches-${name//_/-}" "$model" "$1" breaks "${@:2}"
}
for flaw in ONE_SLOT NO_FILL_FIRST; do
    model_breaks meeting "$flaw" CALLS=4 STRAYS
done
for flaw in ONE_HALF NO_HAND_OVER; do
    model_breaks meeting "$flaw" CALLS=3 STAGING
done
for flaw in ONE_RELAY NO_FILL_RELAY_FIRST NO_VERDICT_IN_RELAY NO_FOLLOWING NO_PASSING_BY; do
    model_breaks relay "$flaw" RANKS=4 CALLS=3
done
for flaw in NO_WAIT_FOR_ROOM NO_DISSENT NO_TAKING_BACK NO_KEEPING_AFTER_MISMATCH NO_SETTLING \
    NO_WAIT_TO_SETTLE NO_LOOKING_AT_PEERS; do
    model_breaks run_ahead "$flaw" CALLS=3
done
for flaw in NO_WAIT_FOR_RECEIVERS NO_READING_FIRST NO_LOOKING_AT_ROOT; do
    model_breaks run_ahead "$flaw" CALLS=3 BROADCASTS
done
for flaw in ONE_INBOX_HALF SPLIT_WORD NO_ANSWER_TO_ROOT NO_EQUAL_TURN; do
    model_breaks inbox "$flaw" TURNS=7
done
for flaw in NO_ENTRY NO_EXIT_AMONG_EXECUTORS NO_CLEARING LATE_CLEARING; do
    model_breaks flags "$flaw" CALLS=2
done
for flaw in NO_NOTING NO_NOTING_AT_LAST SPLIT_UPDATE; do
    model_breaks switching "$flaw" CALLS=5
done
for flaw in ALL_AT_ONCE TEAM_ORDER; do
    model_breaks turns "$flaw"
done
