# shellcheck shell=bash
# Exact totals. tests/unit/simd_total_checks.c has the host's loops, in each instruction set.

# totals_job KIND NAME RANKS ARGUMENT...: KIND is test_case, cuda_case or gpu_case.
totals_job() {
    "$1" "$2" "$SOURCE/tests/mpi/launch" "$3" --program ../totals/behaviours "${@:4}"
}

# totals_script KIND NAME FUNCTION [ARGUMENT]
totals_script() {
    "$1" "$2" bash "$SOURCE/tests/totals/totals.sh" "${@:3}"
}

totals_blocking=(largest=24 steps=1 every_type_is_exact steps=24 doubles_are_exact
    fields_are_added_block_by_block ranks_round_nothing)
tagged mpich,openmpi5,sanitize totals_job test_case totals/host 2 --says 'mismatch of count' \
    -- "${totals_blocking[@]}" ordinary_fields_take_one_meeting bad_arguments_are_named
for ranks in 1 7 11; do
    totals_job test_case "totals/ranks-$ranks" "$ranks" -- "${totals_blocking[@]}"
done
totals_job test_case totals/nodes 5 ALLFOLD_SPLIT_NODE=2 -- "${totals_blocking[@]}"
totals_job test_case totals/disabled 3 ALLFOLD_DISABLE=1 -- "${totals_blocking[@]}"

totals_by_kernel=(ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct "${totals_blocking[@]}"
    arrays_may_lie_anywhere)
tagged sanitize totals_job cuda_case totals/stand-in/by-kernel 2 --stand-in "${totals_by_kernel[@]}"
totals_job cuda_case totals/stand-in/via-host 2 --stand-in ALLFOLD_ROUTE=gpu-via-host \
    -- memory=device route=gpu-via-host "${totals_blocking[@]}" largest=3000 steps=4 doubles_are_exact
totals_job gpu_case gpu/totals/by-kernel 3 "${totals_by_kernel[@]}" largest=300 steps=3 \
    every_type_is_exact steps=100 doubles_are_exact
# A thread's bins fill up only in an array that gives each thread of the card over 128 terms.
totals_job gpu_case gpu/totals/long 1 ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct \
    patience=150 largest=300000 steps=6 doubles_are_exact

totals_enqueued=(every_type_is_enqueued fields_are_enqueued totals_keep_apart_on_several_streams
    one_ranks_null_pointer_fails_all_enqueued_totals)
totals_on_stream=(-- memory=device route=gpu-stream largest=100 fields_are_replayed totals_are_replayed
    "${totals_enqueued[@]}" arrays_that_no_kernel_reads_wait_for_the_stream a_rank_totals_alone
    a_call_that_waits_loses_no_other_streams_terms memory=pool totals_are_replayed fields_are_replayed)
for ranks in 1 3; do
    totals_job cuda_case "totals/stand-in/stream-$ranks" "$ranks" --stand-in "${totals_on_stream[@]}"
    totals_job gpu_case "gpu/totals/stream-$ranks" "$ranks" ALLFOLD_TIMEOUT=10s "${totals_on_stream[@]}"
done
tagged sanitize totals_job cuda_case totals/stand-in/stream-mps 3 --stand-in FAKE_CUDA_MPS=1 \
    "${totals_on_stream[@]}"
totals_job cuda_case totals/stand-in/stream-cards 2 --stand-in FAKE_CUDA_DEVICES=2 \
    ALLFOLD_ROUTE=gpu-direct -- devices=2 "${totals_on_stream[@]:1}"
totals_job cuda_case totals/stand-in/no-pinned-memory 1 --stand-in FAKE_CUDA_FAIL=cuMemHostAlloc,cuMemHostRegister \
    --says 'on the GPU: no pinned memory' -- memory=device a_call_that_no_kernel_can_add_fails
totals_job cuda_case totals/stand-in/no-kernels 1 --stand-in 'FAKE_CUDA_FAIL=cuModuleLoad*' \
    --says 'on the GPU: .* load the kernel' -- memory=device a_call_that_no_kernel_can_add_fails
totals_job cuda_case totals/stand-in/waiting 3 --stand-in ALLFOLD_SPLIT_NODE=2 \
    -- memory=device route=waiting largest=24 "${totals_enqueued[@]}" memory=host "${totals_enqueued[@]}"
totals_job cuda_case totals/stand-in/disabled 2 --stand-in ALLFOLD_DISABLE=1 \
    -- memory=device route=waiting largest=24 "${totals_enqueued[@]}"
totals_job cuda_case totals/stand-in/nccl 3 ALLFOLD_SPLIT_NODE=2 ALLFOLD_ENGINE=nccl \
    "LD_LIBRARY_PATH=$BUILD/tests/fake_cuda/.libs:$BUILD/tests/programs/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
    -- memory=device route=nodes largest=24 fields_are_enqueued fields_are_replayed route=waiting \
    every_type_is_enqueued one_ranks_null_pointer_fails_all_enqueued_totals

for set in portable avx2 avx512; do
    totals_script test_case "totals/fsum-$set" fsum "$set"
done
totals_script gpu_case gpu/totals/fsum fsum_on_gpu

tagged openmpi5 totals_script test_case totals/fortran-mpi fortran_module USE_MPI
tagged mpich,openmpi5 totals_script test_case totals/fortran-mpi-f08 fortran_module USE_MPI_F08
totals_script test_case totals/fortran-is-complete fortran_module_has_all_of_the_header

totals_script test_case totals/solver solver_keeps_its_bits
totals_script test_case totals/solver-without solver_drifts_without_the_option
totals_script gpu_case gpu/totals/solver solver_keeps_its_bits -cuda
totals_script gpu_case gpu/totals/solver-graph solver_keeps_its_bits -graph
totals_script test_case totals/benchmark benchmark
