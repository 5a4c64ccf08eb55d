# shellcheck shell=bash
# GPU buffers in calls that go to the MPI, MPI_Iallreduce and MPI_Reduce_local.

launch=$SOURCE/tests/mpi/launch
program=(--program ../staging/behaviours)

# staging_on_stand_in NAME RANKS ARGUMENT...
staging_on_stand_in() {
    cuda_case "stand-in/staging-$1" "$launch" "$2" --stand-in "${@:3}"
}

staging_on_both() {
    staging_on_stand_in "$@"
    gpu_case "gpu/staging-$1" "$launch" "${@:2}"
}

tagged mpich,openmpi5 \
    test_case staging/host "$launch" 2 "${program[@]}" -- every_completion_brings_the_result \
    local_types_and_operators local_sizes_and_offsets local_rounding_mode_is_ignored_and_kept
test_case staging/portable "$launch" 1 "${program[@]}" ALLFOLD_SIMD=portable \
    -- local_types_and_operators local_sizes_and_offsets
test_case staging/report "$launch" 2 "${program[@]}" ALLFOLD_REPORT=1 \
    --says '^allfold: MPI_Iallreduce, summed' --says '^allfold: host +(18|24) .*board$' \
    --says '^allfold: MPI_Reduce_local, summed' --says '^allfold: host +4 +4000 .*local$' \
    -- every_completion_brings_the_result local_rounding_mode_is_ignored_and_kept

tagged sanitize \
    staging_on_both passed-on 2 "${program[@]}" -- memory=device route=gpu-via-host \
    any_datatype_is_staged large_datatypes_are_staged holes_are_never_written route=mpi \
    an_intercommunicator_is_staged route=gpu-direct \
    every_completion_brings_the_result host_and_gpu_buffers_mix
tagged sanitize \
    staging_on_both requests 2 "${program[@]}" ALLFOLD_ROUTE=mpi -- route=mpi memory=device \
    every_completion_brings_the_result host_and_gpu_buffers_mix \
    freeing_a_request_goes_as_with_host_buffers
tagged sanitize staging_on_stand_in more-requests 3 "${program[@]}" TEST_THREADS=1 ALLFOLD_ROUTE=mpi \
    -- route=mpi memory=device a_failed_upload_is_an_error_of_the_completion calls_of_one_rank_complete \
    threads_complete_their_own_requests
tagged sanitize \
    staging_on_both local 1 "${program[@]}" -- route=gpu-direct reason=local memory=device \
    local_sizes_and_offsets local_default_stream_work_comes_first \
    memory=pool local_sizes_and_offsets memory=vmm local_sizes_and_offsets \
    memory=managed local_sizes_and_offsets \
    route=gpu-via-host reason= memory=device local_host_and_gpu_mix

tagged sanitize staging_on_stand_in more 3 "${program[@]}" TEST_THREADS=1 -- memory=device \
    a_users_local_operator_gets_the_programs_pointers \
    errors_stay_the_mpis_own calls_of_one_rank_complete threads_complete_their_own_requests \
    route=gpu-direct local_types_and_operators \
    memory=managed route=gpu-via-host any_datatype_is_staged route=gpu-direct \
    memory=pool host_and_gpu_buffers_mix
if [[ $MAIN_ABI == openmpi ]]; then
    staging_on_stand_in aliases 1 "${program[@]}" -- memory=device local_aliases_reach_the_mpi_on_the_host
fi
staging_on_stand_in driver-comes-first 1 "${program[@]}" TEST_GPU_FIRST=1 \
    -- memory=device route=gpu-direct local_types_and_operators
staging_on_stand_in no-kernel 1 "${program[@]}" FAKE_CUDA_FAIL=cuModuleLoadData@0 \
    -- memory=device route=gpu-via-host 'reason=could not load' local_sizes_and_offsets
staging_on_stand_in route-mpi 2 ALLFOLD_ROUTE=mpi -- memory=device route=mpi reason=staged \
    integer_sums
staging_on_stand_in datatypes-by-the-mpi 2 "${program[@]}" ALLFOLD_ROUTE=mpi -- memory=device \
    route=mpi any_datatype_is_staged large_datatypes_are_staged holes_are_never_written
staging_on_stand_in not-across-nodes 2 ALLFOLD_SPLIT_NODE=2 ALLFOLD_ACROSS_NODES=0 \
    -- memory=device route=mpi reason=staged integer_sums

# The MPI cannot reach the stand-in's device memory, but it can its managed memory.
staging_aware=(route=mpi an_aware_mpi_gets_what_it_can_fold
    a_call_that_is_passed_on_waits_for_the_default_stream)
staging_on_stand_in aware 2 --program ../staging/claims_awareness ALLFOLD_ROUTE=mpi \
    -- memory=managed "${staging_aware[@]}"
staging_on_stand_in aware-compared 2 --program ../staging/claims_awareness ALLFOLD_COMPARE=1 \
    -- memory=managed either_turn_waits_for_the_default_stream
for pml in ob1 ucx; do
    gpu_case "gpu/staging-aware-$pml" "$launch" 2 "${program[@]}" --cuda-aware "$pml" \
        ALLFOLD_ROUTE=mpi -- patience=10 memory=device "${staging_aware[@]}"
done
gpu_case gpu/staging-aware-compared "$launch" 2 "${program[@]}" --cuda-aware ob1 \
    ALLFOLD_COMPARE=1 -- memory=device either_turn_waits_for_the_default_stream

cuda_case stand-in/staging-use-mpi bash "$SOURCE/tests/staging/fortran.sh" USE_MPI
tagged sanitize \
    cuda_case stand-in/staging-use-mpi-f08 bash "$SOURCE/tests/staging/fortran.sh" USE_MPI_F08
