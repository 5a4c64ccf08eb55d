# shellcheck shell=bash
# allfold.h

# api_job KIND NAME RANKS ARGUMENT...: KIND is test_case, cuda_case or gpu_case.
api_job() {
    "$1" "$2" "$SOURCE/tests/mpi/launch" "$3" --program ../api/behaviours "${@:4}"
}

api_totals=(totals_of_every_type single_elements_are_seen every_type_is_searched)
api_values=(every_type_folds a_narrow_sum_keeps_its_small_terms
    averages_and_weighted_sums one_rank_still_scales "${api_totals[@]}")
api_errors=(unsupported_pairs_are_named one_ranks_bad_buffer_fails_all)

tagged openmpi5,sanitize api_job test_case api/host 3 \
    --says 'operator: rank 0 passed a weight, rank 1 passed ALLFOLD_AVG, rank 2 passed MPI_SUM' \
    --says 'datatype: rank 0 passed ALLFOLD_BFLOAT16, ranks 1-2 passed ALLFOLD_FLOAT16' \
    -- largest=300 "${api_values[@]}" "${api_errors[@]}" scaled_and_plain_sums_mismatch \
    intercommunicators_take_what_mpi_has statistics_count_by_route statistics_say_what_is_held \
    the_version_is_the_packages
api_job test_case api/portable-and-never-the-chain 3 ALLFOLD_SIMD=portable \
    ALLFOLD_HOST_ALGORITHM=chain -- largest=40 "${api_values[@]}" algorithm=sliced \
    averages_and_weighted_sums_of_one_size
api_job test_case api/avx2-and-checks 3 ALLFOLD_SIMD=avx2 ALLFOLD_CHECK=nan \
    --says 'NaN in the send buffer of rank 1' -- largest=40 checks_cover_the_interface \
    "${api_totals[@]}"
tagged mpich,openmpi5,sanitize \
    api_job test_case api/nodes 3 ALLFOLD_SPLIT_NODE=2 -- largest=100 route=exchange \
    a_float_average_crosses_nodes_as_a_sum what_mpi_lacks_keeps_rank_order "${api_totals[@]}" \
    "${api_errors[@]}"
api_job test_case api/nodes-in-groups 15 ALLFOLD_SPLIT_NODE=2 ALLFOLD_REPRODUCIBLE=1 -- largest=100 \
    route=exchange what_mpi_lacks_keeps_rank_order
api_job test_case api/nodes-left-to-mpi 3 ALLFOLD_SPLIT_NODE=2 ALLFOLD_ACROSS_NODES=0 \
    -- largest=20 route=exchange what_mpi_lacks_keeps_rank_order single_elements_are_seen
api_job test_case api/disabled 3 ALLFOLD_DISABLE=1 -- largest=100 route=exchange \
    averages_and_weighted_sums what_mpi_lacks_keeps_rank_order "${api_totals[@]}" \
    "${api_errors[@]}" intercommunicators_take_what_mpi_has release_drops_mappings_and_calls_go_on

for level in funneled serialized; do
    tagged mpich api_job test_case "api/threads-$level" 1 "TEST_THREADS=$level" \
        --says 'is no allfold_find; this thread may not call' -- a_worker_thread_never_calls_mpi
done
api_job test_case api/threads-multiple 1 TEST_THREADS=1 -- a_worker_thread_gets_the_error_handler
api_job cuda_case api/stand-in/threads 1 --stand-in TEST_THREADS=funneled ALLFOLD_TIMEOUT=100s \
    -- memory=device a_worker_thread_never_calls_mpi

api_direct=(3 ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct largest=100
    "${api_values[@]}" release_drops_mappings_and_calls_go_on a_large_total
    a_misaligned_total_needs_no_kernel)
tagged sanitize api_job cuda_case api/stand-in/direct 3 --stand-in "${api_direct[@]:1}" \
    release_closes_every_mapping
api_job gpu_case gpu/api "${api_direct[@]}"
api_job cuda_case api/stand-in/workspace 3 --stand-in ALLFOLD_ROUTE=gpu-workspace \
    ALLFOLD_GPU_WORKSPACE=16K -- memory=pool route=gpu-workspace largest=40 \
    averages_and_weighted_sums_of_one_size release_drops_mappings_and_calls_go_on \
    statistics_say_what_is_held
api_job cuda_case api/stand-in/slices 3 --stand-in ALLFOLD_ROUTE=gpu-direct ALLFOLD_SPLIT_GPU=2 \
    -- memory=device route=gpu-direct algorithm=slice largest=512 \
    averages_and_weighted_sums_of_one_size
api_job cuda_case api/stand-in/nodes 3 --stand-in ALLFOLD_SPLIT_NODE=2 -- memory=device \
    route=gpu-via-host largest=600 a_float_average_crosses_nodes_as_a_sum largest=20 \
    what_mpi_lacks_keeps_rank_order totals_of_every_type
api_job gpu_case gpu/api-nodes 3 ALLFOLD_SPLIT_NODE=2 -- memory=device largest=600 \
    a_float_average_crosses_nodes_as_a_sum
api_job cuda_case api/stand-in/disabled 2 --stand-in ALLFOLD_DISABLE=1 -- memory=device \
    route=gpu-via-host largest=20 what_mpi_lacks_keeps_rank_order single_elements_are_seen
api_by_mpi=(largest=20 what_mpi_has_goes_to_it what_mpi_lacks_keeps_rank_order
    single_elements_are_seen)
api_job test_case api/route-mpi 3 ALLFOLD_ROUTE=mpi -- route=exchange "${api_by_mpi[@]}" \
    averages_and_weighted_sums_of_one_size totals_of_every_type "${api_errors[@]}"
api_job cuda_case api/stand-in/route-mpi 3 --stand-in ALLFOLD_ROUTE=mpi -- memory=device \
    route=gpu-via-host "${api_by_mpi[@]}" averages_and_weighted_sums_of_one_size
api_job cuda_case api/stand-in/over-32-ranks 33 --stand-in ALLFOLD_ROUTE=gpu-direct -- patience=90 \
    many_ranks_round_once memory=device route=gpu-via-host many_ranks_round_once

# The MPI's own 16-bit floats, on one node.
api_halves=("$SOURCE/tests/mpi/launch" 3 ALLFOLD_ROUTE=gpu-direct)
api_on_gpu=(-- memory=device route=gpu-direct half_floats_round_once)
tagged mpich,openmpi5 test_case api/half-floats "${api_halves[@]:0:2}" -- half_floats_round_once
cuda_case api/stand-in/half-floats "${api_halves[@]}" --stand-in "${api_on_gpu[@]}"
gpu_case gpu/api-half-floats "${api_halves[@]}" "${api_on_gpu[@]}"

tagged mpich \
    test_case api/example "$SOURCE/tests/mpi/launch" 3 --program ../../examples/weighted_mean \
    --says '^mean of 6 points: 2.500, 3.500, ...; distance 93.541; route host$' --
# Unanchored: on a GPU, Open MPI can leave stray bytes on the line.
gpu_case gpu/api-example "$SOURCE/tests/mpi/launch" 2 --program ../../examples/gradients \
    --says 'finite; norm 3072\.0; route gpu-direct' --
