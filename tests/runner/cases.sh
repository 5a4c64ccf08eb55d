# shellcheck shell=bash
# tests/run itself.

runner_case() { test_case "runner/${1//_/-}" bash "$SOURCE/tests/runner/runner.sh" "$1"; }

for behaviour in chooses_by_tags_and_name refuses_an_unknown_tag fails_an_unexpected_skip \
    counts_no_failure_as_a_skip a_job_that_crashes_after_its_skip_fails \
    runs_waiting_tests_side_by_side; do
    runner_case "$behaviour"
done
for behaviour in leaves_no_process_behind leaves_none_when_interrupted keeps_the_input_open; do
    tagged waits runner_case "$behaviour"
done
