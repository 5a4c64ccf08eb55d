# shellcheck shell=bash
# MPI_Barrier, MPI_Bcast, MPI_Allgather and MPI_Allgatherv.

# moves_job KIND NAME RANKS ARGUMENT...
moves_job() {
    "$1" "$2" "$SOURCE/tests/mpi/launch" "$3" --program ../moves/behaviours "${@:4}"
}

moves_case() {
    moves_job test_case "moves/$1" "${@:2}"
}

moves_on_stand_in() {
    moves_job cuda_case "moves/stand-in-$1" "$2" --stand-in "${@:3}"
}

moves_on_both() {
    moves_on_stand_in "$@"
    moves_job gpu_case "gpu/moves-$1" "${@:2}"
}

moves_results=(dense_buffers_get_every_block blocks_may_have_gaps_and_any_order
    ranks_differ_in_their_datatypes)

tagged mpich,openmpi5,sanitize \
    moves_case host 3 -- a_huge_element_takes_no_memory largest=600 steps=150 "${moves_results[@]}" \
    a_communicator_of_one_rank_copies absolute_addresses_serve_as_buffers a_move_is_no_reduction \
    too_much_to_pack_goes_to_the_mpi largest=2048 steps=6 large_blocks_arrive
tagged mpich,sanitize moves_case pair 2 -- largest=200 steps=30 \
    two_ranks_leave_large_blocks_to_the_mpi
moves_case streaming 2 ALLFOLD_ROUTE=host ALLFOLD_HOST_STREAM_FROM=4K \
    -- largest=600 steps=20 large_blocks_arrive
moves_case groups 10 ALLFOLD_HOST_GROUPS_FROM_RANKS=9 -- largest=40 steps=30 "${moves_results[@]}" \
    no_rank_leaves_a_barrier_before_the_last_comes steps=200 moves_mix_with_reductions
tagged mpich,sanitize \
    moves_case order 3 -- a_root_runs_a_thousand_calls_ahead a_root_cannot_overrun_a_slow_receiver \
    communicators_without_a_ring_still_broadcast no_rank_leaves_a_barrier_before_the_last_comes \
    a_waiting_rank_moves_its_messages largest=100 steps=3000 moves_mix_with_reductions
moves_case probe 2 -- a_barrier_takes_in_earlier_messages
moves_case threads 3 TEST_THREADS=1 -- largest=100 steps=300 threads_move_at_once \
    a_busy_staging_area_sends_a_move_to_the_mpi
moves_case page-faults 2 -- a_root_takes_no_page_faults_along_its_ring
tagged mpich,openmpi5 moves_case errors 3 \
    --says 'Bcast call 1 on wrong: mismatch of count: rank 0, the root, passed 1000 bytes, rank 2 passed 10 bytes' \
    --says 'count: ranks 0-1 passed 50000 bytes, rank 2 passed 10 bytes' \
    --says 'mismatch of root: ranks 0-1 passed 0, rank 2 passed 1' \
    --says 'collective: ranks 0-1 called MPI_Bcast, rank 2 called MPI_Barrier' \
    --says 'collective: ranks 0-1 called MPI_Allreduce, rank 2 called MPI_Barrier' \
    --says 'MPI_Allgather call 1 on wrong: mismatch of count: ranks 0-1 passed 8 bytes, rank 2 passed 12' \
    --says 'MPI_Allgatherv call 1 on wrong: mismatch of recvcounts: ranks 0-1 passed a list' \
    -- mismatches_are_named a_root_may_send_less_than_the_others_expect \
    some_ranks_may_leave_out_an_empty_call invalid_arguments_get_the_mpis_error an_intercommunicator_goes_to_the_mpi
moves_case empty-and-compared 3 ALLFOLD_COMPARE=1 \
    -- patience=20 'route=host|mpi' some_ranks_may_leave_out_an_empty_call
moves_case empty-and-watched 3 ALLFOLD_TIMEOUT=10s ALLFOLD_SPLIT_NODE=2 \
    -- route=mpi some_ranks_may_leave_out_an_empty_call
moves_case no-shared-memory 3 ALLFOLD_SHARED_MEMORY=0 -- route=mpi largest=64 steps=20 \
    "${moves_results[@]}" no_rank_leaves_a_barrier_before_the_last_comes
for interface in MPIF_H USE_mpi USE_mpi_f08; do
    tagged mpich,openmpi5 test_case "moves/languages-${interface#USE_}" \
        bash "$SOURCE/tests/moves/languages.sh" languages_meet "$interface"
done

tagged sanitize \
    moves_on_both direct 3 ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct largest=300 \
    steps=20 dense_buffers_get_every_block largest=2048 steps=4 large_blocks_arrive
moves_on_stand_in one-launch 4 ALLFOLD_ROUTE=gpu-direct -- memory=device \
    an_allgather_launches_once_and_then_as_a_graph
moves_among_folds=(3 ALLFOLD_ROUTE=gpu-direct -- memory=device moves_and_folds_follow_each_other)
moves_on_stand_in among-folds "${moves_among_folds[@]}" most_launches_were_graphs
moves_job gpu_case gpu/moves-among-folds "${moves_among_folds[@]}"
# More ranks than one launch has pointers for.
moves_on_stand_in many-ranks 34 ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct largest=2 \
    steps=8 dense_buffers_get_every_block
moves_on_both by-default 3 -- memory=device 'route=gpu-direct gpu-via-host' largest=600 steps=25 \
    "${moves_results[@]}" too_much_to_pack_goes_to_the_mpi
moves_pair=(largest=100 steps=40 two_ranks_mix_memory_and_datatypes two_ranks_still_pack_from_a_gpu
    too_much_to_pack_goes_to_the_mpi)
moves_on_both pair 2 -- memory=device "${moves_pair[@]}"
moves_on_stand_in pair-aware 2 --program ../moves/claims_awareness -- memory=managed \
    "${moves_pair[@]}" an_aware_mpi_comes_after_the_default_stream
moves_on_both pool 2 -- memory=pool route=gpu-via-host largest=600 steps=6 large_blocks_arrive
moves_on_stand_in busy 2 TEST_THREADS=1 -- memory=pool a_busy_staging_area_sends_a_move_to_the_mpi
moves_on_stand_in failed-copy 3 'FAKE_CUDA_FAIL=cuMemcpy*Async@1' -- memory=device \
    a_rank_that_cannot_pack_fails_all
tagged openmpi5 moves_job gpu_case gpu/moves-cuda-aware 2 --cuda-aware ob1 -- memory=device \
    a_datatype_may_span_allocations an_aware_mpi_comes_after_the_default_stream \
    two_ranks_still_pack_from_a_gpu
moves_on_both slices 4 ALLFOLD_SPLIT_GPU=3 ALLFOLD_ROUTE=gpu-direct -- memory=device \
    route=gpu-direct 'reason=one slice per GPU' largest=3072 steps=4 large_blocks_arrive
moves_on_both across-nodes 3 ALLFOLD_SPLIT_NODE=2 -- memory=device route=mpi 'reason=several nodes' \
    largest=64 steps=20 "${moves_results[@]}"
