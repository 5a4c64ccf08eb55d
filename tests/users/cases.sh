# shellcheck shell=bash
# Users' operators.

users_job=(--program ../users/behaviours)
users_large=(large_messages_are_packed_in_pieces an_element_may_be_larger_than_any_chunk)

# users_case NAME RANKS ARGUMENT...
users_case() {
    test_case "users/$1" "$SOURCE/tests/mpi/launch" "$2" "${users_job[@]}" "${@:3}"
}

users_on_both() {
    cuda_case "users/stand-in-$1" "$SOURCE/tests/mpi/launch" "$2" --stand-in "${users_job[@]}" "${@:3}"
    gpu_case "gpu/users-$1" "$SOURCE/tests/mpi/launch" "$2" "${users_job[@]}" "${@:3}"
}

tagged mpich,openmpi5,sanitize users_case two-ranks 2 \
    --says 'mismatch of count: rank 0 passed 16 bytes, rank 1 passed 12 bytes' \
    --says 'mismatch of operator: rank 0 passed MPI_SUM, rank 1 passed a user-defined one' \
    --says 'mismatch of collective: rank 0 called MPI_Exscan, rank 1 called MPI_Scan' \
    -- largest=256 steps=14 any_datatype_folds_in_rank_order "${users_large[@]}" \
    the_operator_keeps_the_rounding_mode one_rank_needs_no_operator an_operator_may_reduce \
    ranks_may_count_in_different_units an_uncommitted_datatype_gets_the_mpis_error \
    the_buffer_may_be_mpi_bottom a_predefined_pair_keeps_its_padding \
    an_empty_datatype_needs_no_buffers mismatches_are_named
users_case vast 1 -- a_vast_datatype_goes_to_the_mpi
users_case five-ranks 5 -- largest=256 steps=14 any_datatype_folds_in_rank_order "${users_large[@]}"
for algorithm in whole sliced chain; do
    users_case "$algorithm" 4 "ALLFOLD_HOST_ALGORITHM=$algorithm" ALLFOLD_HOST_CHUNK=2K \
        -- largest=32 steps=14 any_datatype_folds_in_rank_order
done
users_case exchange 3 ALLFOLD_ROUTE=exchange -- route=exchange largest=256 steps=14 \
    any_datatype_folds_in_rank_order
users_case checked 3 ALLFOLD_CHECK=nan ALLFOLD_TIMEOUT=100 -- largest=16 steps=14 \
    any_datatype_folds_in_rank_order ranks_may_count_in_different_units
users_case timeout 3 ALLFOLD_TIMEOUT=2s ALLFOLD_HOST_ALGORITHM=chain ALLFOLD_HOST_CHUNK=2K \
    --says 'MPI_Scan call 1 .* rank [01] timed out .* rank 2 ' -- a_rank_that_stalls_in_a_scan_is_named
users_case nodes 3 ALLFOLD_SPLIT_NODE=2 -- several_nodes_leave_it_to_the_mpi
users_requests=(largest=256 steps=14 form=nonblocking any_datatype_folds_in_rank_order form=persistent
    any_datatype_folds_in_rank_order any_rank_finishes_alone_with_freed_handles)
tagged mpich,openmpi5,sanitize users_case requests 3 -- "${users_requests[@]}" \
    the_operator_keeps_the_rounding_mode the_buffer_may_be_mpi_bottom \
    a_datatype_ends_with_its_last_request a_busy_staging_area_is_not_waited_for
users_case requests-in-chunks 5 ALLFOLD_HOST_CHUNK=2K -- largest=32 steps=14 form=nonblocking \
    any_datatype_folds_in_rank_order
users_case checked-requests 3 ALLFOLD_CHECK=nan ALLFOLD_TIMEOUT=100 \
    --says 'MPI_Iallreduce call 1 .*NaN in the in-place buffer of rank 1 .*element 2 of 3' \
    -- a_nan_fails_the_completion_on_all_ranks "${users_requests[@]}"
tagged mpich,openmpi5 users_case large-elements 2 -- very_large_elements_go_to_the_mpi
tagged sanitize users_on_both requests 2 -- memory=device route=gpu-via-host "${users_requests[@]}" \
    one_rank_has_host_memory very_large_elements_go_to_the_mpi
tagged mpich users_case large-counts 2 -- an_operator_may_take_large_counts
tagged sanitize users_on_both device 3 -- memory=device route=gpu-via-host largest=64 steps=14 \
    any_datatype_folds_in_rank_order "${users_large[@]}" one_rank_has_host_memory \
    one_rank_needs_no_operator memory=managed steps=4 any_datatype_folds_in_rank_order
