# shellcheck shell=bash
# The gpu-workspace route.

# workspace_on_stand_in NAME RANKS ARGUMENT...; workspace_on_both runs it on a real driver too.
workspace_on_stand_in() {
    cuda_case "stand-in/workspace/$1" "$SOURCE/tests/mpi/launch" "$2" --stand-in "${@:3}"
}

workspace_on_both() {
    workspace_on_stand_in "$@"
    gpu_case "gpu/workspace/$1" "$SOURCE/tests/mpi/launch" "${@:2}"
}

workspace_program=(--program ../workspace/behaviours)
workspace_asked=(ALLFOLD_ROUTE=gpu-workspace ALLFOLD_GPU_WORKSPACE=256K)
workspace_pool=(memory=pool route=gpu-workspace)

tagged sanitize \
    workspace_on_both values 2 "${workspace_asked[@]}" ALLFOLD_GPU_CACHE=0 \
    -- "${workspace_pool[@]}" largest=1024 random_sizes default_stream_work_comes_first \
    memory=vmm random_sizes memory=managed random_sizes
workspace_on_both choice 3 "${workspace_program[@]}" ALLFOLD_GPU_WORKSPACE=3M ALLFOLD_REPORT=1 \
    --says 'offered to peers, 12582912 of GPU workspace$' -- "${workspace_pool[@]}" \
    'reason=no IPC handle' only_large_messages_take_the_workspace \
    largest=4096 mapped_buffers_and_workspaces_mix
workspace_on_both checks 2 --program ../checks/behaviours ALLFOLD_CHECK=finite \
    "${workspace_asked[@]}" -- "${workspace_pool[@]}" the_call_after_a_nan_works \
    what_the_fold_makes_is_told_apart

workspace_on_stand_in rules 3 "${workspace_asked[@]}" TEST_THREADS=1 -- "${workspace_pool[@]}" \
    largest=128 every_type_and_operator any_rank_count_and_order a_thread_needs_no_context \
    the_context_stack_is_kept waiting_drives_progress threads_on_their_own_communicators \
    steps=30 stress_in_threads
tagged sanitize workspace_on_stand_in lifetime 2 "${workspace_program[@]}" ALLFOLD_GPU_CACHE=0 \
    -- "${workspace_pool[@]}" it_is_replaced_only_to_grow a_reset_takes_the_workspace_with_it
tagged sanitize \
    workspace_on_stand_in obstacles 2 "${workspace_program[@]}" "${workspace_asked[@]}" \
    TEST_THREADS=1 -- "${workspace_pool[@]}" largest=600 a_failed_allocation_is_tried_again_later \
    a_failed_first_copy_is_no_error a_thread_that_finds_it_taken_goes_through_the_host
workspace_on_stand_in low-memory 2 "${workspace_program[@]}" "${workspace_asked[@]}" \
    -- "${workspace_pool[@]}" it_needs_ample_free_memory
workspace_on_both busy 2 -- "${workspace_pool[@]}" set_up_waits_for_no_kernel \
    largest=4096 a_full_gpu_is_passed_by
workspace_on_stand_in fills-midway 2 "${workspace_asked[@]}" -- "${workspace_pool[@]}" \
    largest=600 steps=9 a_gpu_may_fill_at_any_launch
workspace_on_stand_in time-sliced 2 "${workspace_program[@]}" ALLFOLD_REPORT=1 \
    --says ' 0 of GPU workspace$' -- memory=pool route=gpu-via-host \
    medium_messages_earn_the_workspace
workspace_on_stand_in mps 2 "${workspace_program[@]}" FAKE_CUDA_MPS=1 ALLFOLD_GPU_CACHE=0 \
    -- memory=device route=gpu-workspace medium_messages_earn_the_workspace
workspace_on_stand_in several-devices 3 "${workspace_program[@]}" FAKE_CUDA_DEVICES=3 \
    ALLFOLD_GPU_WORKSPACE=1M -- devices=3 "${workspace_pool[@]}" \
    medium_messages_earn_the_workspace largest=2100 mapped_buffers_and_workspaces_mix
workspace_on_stand_in no-peer-access 2 FAKE_CUDA_DEVICES=2 'FAKE_CUDA_LINKS=*-*:none' \
    "${workspace_asked[@]}" ALLFOLD_REPORT=1 --says ' 0 of GPU workspace$' \
    -- devices=2 memory=pool route=gpu-via-host 'reason=no peer access' largest=64 random_sizes
tagged sanitize workspace_on_stand_in any-failure 2 --program stand_in ALLFOLD_ROUTE=gpu-workspace \
    ALLFOLD_GPU_WORKSPACE=2K -- "${workspace_pool[@]}" largest=4 ranks_fail_or_fall_back_together
workspace_on_stand_in any-failure-checked 2 --program stand_in ALLFOLD_ROUTE=gpu-workspace \
    ALLFOLD_GPU_WORKSPACE=2K ALLFOLD_CHECK=finite ALLFOLD_CHECK_ACTION=warn FAKE_CUDA_DEVICES=2 \
    -- devices=2 "${workspace_pool[@]}" largest=4 ranks_fail_or_fall_back_together
