# shellcheck shell=bash
# More ranks than a group has.

groups_case() {
    test_case "groups/$1" "$SOURCE/tests/groups/run" "${@:2}"
}

# groups_results NAME RANKS CALLS WAYS SETTING...
groups_results() {
    groups_case "$1" "TEST_CALLS=$3" "TEST_WAYS=$4" ALLFOLD_HOST_CROWDED_WHOLE_TOTAL_UP_TO=16K \
        "${@:5}" "$2" results_match_the_reference
}

groups_chunks=(ALLFOLD_HOST_CHUNK=8K ALLFOLD_HOST_STREAM_FROM=16K)

tagged sanitize groups_results 9-ranks 9 280 board,whole,sliced
tagged sanitize groups_results 17-ranks 17 280 board,sliced,tree "${groups_chunks[@]}"
groups_results 16-ranks 16 140 board,sliced,tree ALLFOLD_HOST_GROUPS_FROM_RANKS=9
groups_results 64-ranks 64 84 board,sliced,tree
groups_results 65-ranks 65 84 board,sliced,tree "${groups_chunks[@]}"
groups_results 260-ranks 260 28 board,sliced,tree
groups_results 521-ranks 521 10 board,tree
groups_results each-with-every-other 17 56 board,sliced ALLFOLD_HOST_GROUPS_FROM_RANKS=1000
groups_results whole 17 56 whole ALLFOLD_HOST_ALGORITHM=whole "${groups_chunks[@]}"
groups_results sliced 65 28 sliced ALLFOLD_HOST_ALGORITHM=sliced "${groups_chunks[@]}"
for ranks in 3 12; do
    groups_results "tree-of-$ranks" $ranks 140 tree ALLFOLD_HOST_ALGORITHM=tree "${groups_chunks[@]}"
done
for ranks in 9 16 26; do
    groups_results "chain-of-$ranks" $ranks 112 chain ALLFOLD_HOST_ALGORITHM=chain ALLFOLD_HOST_CHUNK=512
done

groups_case accuracy 256 float_sums_are_within_4_ulp
groups_case lines 256 a_small_call_reads_few_lines
groups_case lines-are-counted --fails --says 'cache lines: 39$' ALLFOLD_HOST_GROUPS_FROM_RANKS=1000 \
    40 a_small_call_reads_few_lines
groups_case page-tables 256 few_page_tables_serve_a_rank

for ranks in 17 75; do
    odd="rank $((ranks - 2))"
    groups_case "faults-of-$ranks" --says "call 1 .* count: ranks 0-$((ranks - 3)) passed 2, $odd passed 3," \
        --says "call 3 .* count: ranks 0-7 passed 5, ranks 8-$((ranks - 1)) passed 6" \
        --says "call 4 .* $odd called MPI_Iallreduce" --says "call 5 .* $odd passed 0" \
        --says "call 6 .* $odd called MPI_Reduce" $ranks mailboxes_are_used_again mismatches_are_named \
        a_bad_value_stops_all_ranks a_task_ends_while_all_peers_are_stopped
done
groups_case timeouts ALLFOLD_TIMEOUT=3s --says 'rank 0 timed out .* waiting for rank 9' \
    --says 'rank 9 comes too late' --never-says 'waiting for (ranks|rank [0-8])' \
    17 a_rank_that_stops_after_its_post_is_passed_by a_missing_rank_is_named

# The same through an MPI.
groups_job=("$SOURCE/tests/mpi/launch" 10 ALLFOLD_HOST_GROUPS_FROM_RANKS=9)
test_case groups/values "${groups_job[@]}" ALLFOLD_REPORT=1 -- largest=256 every_type_and_operator \
    random_sizes
test_case groups/requests "${groups_job[@]}" --program ../requests/behaviours -- largest=64 \
    a_rank_in_a_receive_holds_up_no_peer a_blocking_call_comes_after_pending_ones
test_case groups/users "${groups_job[@]}" --program ../users/behaviours -- largest=32 steps=14 \
    any_datatype_folds_in_rank_order one_large_element_folds_in_order form=nonblocking \
    any_datatype_folds_in_rank_order
test_case groups/exchange "${groups_job[@]}" --program ../family/behaviours ALLFOLD_ROUTE=exchange \
    -- route=exchange largest=128 steps=12 each_rank_gets_its_share
cuda_case groups/stand-in "${groups_job[@]}" --stand-in --program ../family/behaviours \
    ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct largest=16 steps=12 each_rank_gets_its_share
gpu_case gpu/groups "${groups_job[@]}" --program ../family/behaviours \
    ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct largest=16 steps=12 each_rank_gets_its_share
