# shellcheck shell=bash

report_case() {
    test_case "report/${1//_/-}" python3 "$SOURCE/tests/report/check.py" "$1"
}

tagged sanitize report_case counts_by_collective_route_and_size
tagged sanitize report_case spans_nodes
for behaviour in names_the_late_rank writes_only_the_file keeps_the_figures_without_a_file \
    spares_the_file_of_a_parent_job keeps_the_log_that_it_is_sent_to survives_output_that_fails \
    shows_any_names_and_a_huge_job shows_calls_to_a_profiler; do
    report_case "$behaviour"
done
test_case report/messages-leave-signals-alone "$BUILD/tests/report/signals"
