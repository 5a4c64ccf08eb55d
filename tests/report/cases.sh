# shellcheck shell=bash

report_case() {
    test_case "report/${1//_/-}" python3 "$SOURCE/tests/report/check.py" "$1"
}

tagged sanitize report_case counts_by_collective_route_and_size
tagged sanitize report_case spans_nodes
tagged mpich,openmpi5,sanitize report_case covers_all_collectives
tagged mpich,openmpi5,sanitize report_case compares_by_turns
for behaviour in names_the_rest finds_a_slower_mpi finds_no_gain_in_the_same_calls \
    counts_the_same_bytes_when_disabled counts_no_wait_as_a_gain \
    says_why_nothing_was_compared explains_its_words \
    names_the_late_rank writes_only_the_file keeps_the_figures_without_a_file \
    spares_the_file_of_a_parent_job keeps_the_log_that_it_is_sent_to survives_output_that_fails \
    shows_any_names_and_a_huge_job shows_calls_to_a_profiler; do
    report_case "$behaviour"
done
test_case report/uncertainty-covers-the-truth "$BUILD/tests/report/estimates"

# Results stay right whoever has the turn. compared NAME RANKS SETTING... -- BEHAVIOUR...
compared() {
    "${case:-test_case}" "report/compared-$1" "$SOURCE/tests/mpi/launch" "$2" ALLFOLD_COMPARE=1 \
        --says "the MPI's turn" --says '^allfold: compare: ' "${@:3}"
}

tagged mpich,openmpi5 compared types 2 -- order=any values=ordinary 'route=host|mpi' every_type_and_operator \
    integers_wrap unsigned_compares_as_unsigned
compared with-a-timeout 3 ALLFOLD_TIMEOUT=1min -- order=any values=ordinary 'route=host|mpi' largest=256 random_sizes \
    attribute_callbacks_are_not_run calls_work_inside_finalize
compared in-threads 3 TEST_THREADS=1 -- order=any values=ordinary 'route=host|mpi' largest=64 steps=50 stress_in_threads
case=cuda_case compared on-the-stand-in 2 --stand-in --says 'turn.*staged on the host' -- memory=device \
    order=any values=ordinary 'route=mpi|gpu-direct|gpu-via-host' largest=256 random_sizes
case=gpu_case compared on-a-gpu 2 -- memory=device order=any values=ordinary 'route=mpi|gpu-direct|gpu-via-host' \
    largest=256 random_sizes

test_case report/messages-leave-signals-alone "$BUILD/tests/report/signals"
