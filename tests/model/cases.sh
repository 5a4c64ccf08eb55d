# shellcheck shell=bash
# The protocol holds, and would not without any one of its rules.

model=$SOURCE/tests/model/check

test_case model/slots "$model" holds CALLS=4 STRAYS
test_case model/staging "$model" holds CALLS=3 STRAYS STAGING

# model_breaks MACRO OTHER_MACRO...
model_breaks() {
    local name=${1,,}
    test_case "model/catches-${name//_/-}" "$model" breaks "$@"
}
for flaw in ONE_SLOT NO_FILL_FIRST NO_CATCHING_UP NO_JUDGING_ON_LEAVING NO_LAST_ROUND_RULE; do
    model_breaks "$flaw" CALLS=4 STRAYS
done
for flaw in ONE_HALF NO_HAND_OVER; do
    model_breaks "$flaw" CALLS=3 STAGING
done
