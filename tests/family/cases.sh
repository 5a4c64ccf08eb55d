# shellcheck shell=bash
# MPI_Reduce, the reduce-scatters and the scans.
# The stress runs of tests/mpi and tests/nodes make them too.

family=$SOURCE/tests/mpi/launch
family_job=(--program ../family/behaviours)
family_large=(large_shares_in_and_out_of_place a_share_moves_over_its_own_input)

# family_case NAME RANKS ARGUMENT...
family_case() {
    test_case "family/$1" "$family" "$2" "${family_job[@]}" "${@:3}"
}

family_on_stand_in() {
    cuda_case "family/stand-in-$1" "$family" "$2" --stand-in "${family_job[@]}" "${@:3}"
}

family_on_both() {
    family_on_stand_in "$@"
    gpu_case "gpu/family-$1" "$family" "$2" "${family_job[@]}" "${@:3}"
}

tagged mpich,openmpi5,sanitize \
    family_case host 3 ALLFOLD_REPORT=1 --says '^allfold: MPI_Reduce_scatter_block, summed over 3' \
    --says 'MPI_Reduce call 1 on MPI_COMM_WORLD: mismatch of root: ranks 0-1 passed 0, rank 2 passed 1' \
    --says 'collective: rank 0 called MPI_Reduce, rank 1 called MPI_Allreduce, rank 2 called MPI_Reduce' \
    --says 'MPI_Reduce_scatter call 1 .* mismatch of recvcounts: rank 0 passed a list' \
    --says 'MPI_Reduce_scatter_block call 1 .* count: rank 0 passed 7, ranks 1-2 passed 8' \
    --says 'mismatch of count: ranks 0-1 passed 6, rank 2 passed 6000' \
    --says 'MPI_Reduce call [34] on MPI_COMM_WORLD: mismatch of root: rank 0 passed 1, rank 1 passed 2' \
    --says 'MPI_Reduce call 1 on freed: mismatch of root' \
    -- mismatches_are_named ranks_that_stay_see_a_mismatch a_reduce_without_a_root_is_named_later \
    invalid_arguments_get_the_mpis_error each_rank_gets_its_share "${family_large[@]}" \
    only_the_root_waits ranks_cannot_overrun_a_slow_root a_users_operator_may_call_mpi
family_case ahead 3 -- ranks_run_a_thousand_calls_ahead_of_the_root \
    a_freed_communicator_hands_its_ring_on communicators_without_a_ring_still_reduce \
    a_full_ring_makes_a_rank_wait
family_case ahead-without-a-root 3 --says-once 'MPI_Reduce call 1001 on round: mismatch of root' \
    -- a_reduce_without_a_root_is_named_when_the_ring_comes_round
family_case count-0 3 --says 'Allreduce call 2 on uneven: .* count: ranks 0-1 passed 2, rank 2 passed 0' \
    --says-once 'Reduce call 1 on uneven: .* count: ranks 0-1 passed 3, rank 2 passed 0' \
    --says-once 'Reduce call 2 on uneven: .* count: rank 0 passed 0, ranks 1-2 passed 4' \
    --says-once 'Reduce call 3 on uneven: .* count: rank 0 passed 0, ranks 1-2 passed 5' \
    -- a_count_of_0_waits_for_nobody a_count_of_0_is_named_if_the_others_passed_more
family_case count-0-across-nodes 3 ALLFOLD_SPLIT_NODE=2 -- route=nodes a_count_of_0_waits_for_nobody
family_case one-rank 3 -- one_rank_meets_nobody
family_case unchecked-alias 3 OMPI_MCA_mpi_param_check=0 \
    -- a_root_with_one_buffer_works_in_place_if_the_mpi_allows_it
tagged mpich family_case large-counts 2 -- large_count_forms_meet_the_others
for algorithm in sliced chain; do
    family_case "$algorithm" 4 "ALLFOLD_HOST_ALGORITHM=$algorithm" ALLFOLD_HOST_CHUNK=2K \
        ALLFOLD_HOST_STREAM_FROM=4K -- largest=128 steps=40 each_rank_gets_its_share \
        "${family_large[@]}"
done
tagged mpich family_case half-scans 4 ALLFOLD_HOST_ALGORITHM=chain \
    -- scans_of_half_floats_round_once
family_case exchange 3 ALLFOLD_ROUTE=exchange -- route=exchange steps=30 each_rank_gets_its_share \
    "${family_large[@]}"
tagged openmpi5,sanitize \
    family_case nodes 5 ALLFOLD_SPLIT_NODE=3 ALLFOLD_ROUTE=nodes -- route=nodes order=any steps=20 \
    each_rank_gets_its_share largest=3072 "${family_large[@]}"
family_case nodes-reproducible 3 ALLFOLD_SPLIT_NODE=2 ALLFOLD_REPRODUCIBLE=1 -- route=nodes \
    steps=20 each_rank_gets_its_share "${family_large[@]}"

tagged sanitize \
    family_on_both direct 3 ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct largest=256 \
    steps=15 each_rank_gets_its_share largest=3072 "${family_large[@]}" a_users_operator_may_call_mpi
family_on_both via-host 2 ALLFOLD_ROUTE=gpu-via-host -- memory=device route=gpu-via-host \
    largest=256 steps=15 each_rank_gets_its_share only_the_root_waits largest=3072 \
    "${family_large[@]}"
family_on_both workspace 3 ALLFOLD_ROUTE=gpu-workspace ALLFOLD_GPU_WORKSPACE=256K -- memory=pool \
    route=gpu-workspace largest=600 steps=8 each_rank_gets_its_share "${family_large[@]}"
family_on_both half-scans-direct 4 ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct \
    scans_of_half_floats_round_once
family_on_both five-ranks 5 ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct largest=64 \
    steps=6 each_rank_gets_its_share "${family_large[@]}"
family_on_stand_in slices 4 ALLFOLD_SPLIT_GPU=3 -- memory=device route=gpu-direct \
    'reason=one slice per GPU' largest=3072 "${family_large[@]}"
family_on_stand_in nodes 3 ALLFOLD_SPLIT_NODE=2 ALLFOLD_ROUTE=nodes -- memory=device route=nodes \
    order=any steps=10 each_rank_gets_its_share largest=3072 "${family_large[@]}"
family_on_stand_in nodes-by-the-mpi 3 ALLFOLD_SPLIT_NODE=2 -- route=mpi order=any \
    'reason=several nodes' "${family_large[@]}" memory=device "${family_large[@]}"
family_on_stand_in mapped-beside-workspace 3 FAKE_CUDA_DEVICES=3 ALLFOLD_GPU_WORKSPACE=3M \
    -- devices=3 memory=device route=gpu-workspace largest=20000 one_rank_has_pool_memory
test_case family/beside-another-vendor bash "$SOURCE/tests/family/other_vendor.sh"
