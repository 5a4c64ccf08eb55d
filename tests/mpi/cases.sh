# shellcheck shell=bash
# MPI jobs under the preload. A job costs more to start than most behaviours take, so each runs many.

launch=$SOURCE/tests/mpi/launch

known_answers=(integers_wrap unsigned_compares_as_unsigned logical_operators_give_0_or_1
    sums_go_in_rank_order ties_take_the_lowest_index denormals_zeros_and_infinities
    one_nan_wins_min_and_max)
values=(every_type_and_operator "${known_answers[@]}" any_offset_and_small_count
    around_powers_of_two random_sizes)
rules=(waiting_drives_progress count_0_needs_no_buffers wildcard_receives_match_nothing_of_ours
    attribute_callbacks_are_not_run a_duplicate_outlives_its_original a_mismatch_fails_on_all_ranks
    calls_work_inside_finalize)
races=(overlapping_communicators_with_a_late_rank freeing_while_a_peer_is_in_its_last_call)
stress=(largest=1024 steps=150 stress steps=50 stress_in_threads)
laps=(patience=170 largest=128 calm=16)
small_chunks=(ALLFOLD_HOST_CHUNK=2K ALLFOLD_HOST_STREAM_FROM=4K)

# The pattern of a line of the report. reported ROUTE DETAIL
reported() {
    echo "^allfold: $1 +[1-9][0-9]* +[0-9]+ +[0-9.]+ +.*$2"
}

tagged sanitize test_case host/values "$launch" 4 -- "${values[@]}" float_mode_is_ignored_and_kept
tagged mpich,openmpi5 \
    test_case host/values-of-two-ranks "$launch" 2 -- every_type_and_operator around_powers_of_two \
    random_sizes
optional_types=(every_optional_type chars_have_the_mpis_sign)
tagged mpich,openmpi5,sanitize test_case host/optional-types "$launch" 2 -- "${optional_types[@]}" \
    all_128_bits_count what_the_mpi_rejects_gets_its_error
test_case host/optional-types-across-nodes "$launch" 3 ALLFOLD_SPLIT_NODE=2 \
    -- route=nodes order=any "${optional_types[@]}"
test_case host/any-rank-count "$launch" 8 -- any_rank_count_and_order both_sides_of_each_threshold
tagged mpich,openmpi5,sanitize test_case host/rules "$launch" 3 \
    --says 'mismatch of count: rank 0 passed 10, rank 1 passed 11, rank 2 passed 10' \
    --says 'mismatch of datatype: rank 0 passed MPI_FLOAT, ranks 1-2 passed MPI_INT' \
    --says 'mismatch of operator: rank 0 passed MPI_SUM, rank 1 passed MPI_MAX' \
    -- "${rules[@]}" shared_memory_is_bounded_and_nameless
tagged mpich test_case host/polling-peer "$launch" 2 -- a_rank_that_comes_last_drives_progress \
    form=nonblocking a_rank_that_comes_last_drives_progress
tagged mpich,sanitize \
    test_case host/delete-callback "$launch" 2 -- patience=20 \
    a_delete_callback_can_use_its_communicator a_delete_callback_can_do_so_among_many_attributes
test_case host/partly-in-place "$launch" 3 ALLFOLD_CHECK=nan -- only_one_rank_works_in_place
test_case host/other-jobs "$launch" 1 --program other_jobs --two-jobs ALLFOLD_CHECK=nan \
    --says '^passed other_jobs' --says 'NaN in the send buffer of rank 0' --
tagged sanitize test_case host/races "$launch" 4 -- largest=1024 "${races[@]}"
tagged sanitize \
    test_case host/threads "$launch" 3 TEST_THREADS=1 -- largest=1024 \
    threads_on_their_own_communicators
tagged sanitize test_case host/stress "$launch" 4 TEST_THREADS=1 -- "${stress[@]}"
test_case host/stress-stays-flat "$launch" 3 TEST_THREADS=1 -- "${laps[@]}" calls=15000 stress_stays_flat
test_case host/stress-in-the-chain "$launch" 3 TEST_THREADS=1 ALLFOLD_HOST_ALGORITHM=chain \
    "${small_chunks[@]}" -- "${stress[@]}"
tagged mpich test_case host/many-communicators "$launch" 2 -- patience=150 \
    a_communicator_takes_at_most_64_kib communicators_come_and_go_100000_times over_1000_communicators_are_held
test_case host/steady-state "$launch" 2 --program steady_state \
    -- small_calls_neither_allocate_nor_enter_the_kernel
test_case host/own-pages "$launch" 3 --program own_pages -- each_rank_allocates_its_own_shared_memory

if (($(awk '/^MemAvailable/ { print int($2 / 2^20) }' /proc/meminfo) >= 11)); then
    test_case host/huge-messages "$launch" 2 -- patience=150 messages_over_2_and_4_gib
else
    skip_case host/huge-messages "needs 11 GiB of free memory"
fi

for simd in portable avx2 avx512; do
    if [[ $simd != portable ]] && ! grep -qw "${simd/512/512bw}" /proc/cpuinfo; then
        skip_case "host/simd-$simd" "this CPU lacks $simd"
        continue
    fi
    test_case "host/simd-$simd" "$launch" 4 "ALLFOLD_SIMD=$simd" "${small_chunks[@]}" \
        ALLFOLD_REPORT=1 --says "SIMD: $simd" -- largest=128 "${values[@]}"
done

algorithms=$(sed -n '/define HOST_ALGORITHMS/,/^$/s/.*"\(.*\)".*/\1/p' \
    "$SOURCE/src/config/settings.h")
for algorithm in ${algorithms:-none-found}; do
    sample=''
    [[ $algorithm != whole ]] || sample=sanitize
    tagged "$sample" test_case "host/$algorithm" "$launch" 8 "ALLFOLD_HOST_ALGORITHM=$algorithm" \
        -- "algorithm=$algorithm" any_rank_count_and_order around_powers_of_two
    tagged sanitize \
        test_case "host/$algorithm-in-small-chunks" "$launch" 4 \
        "ALLFOLD_HOST_ALGORITHM=$algorithm" \
        "${small_chunks[@]}" -- "algorithm=$algorithm" largest=128 every_type_and_operator \
        any_rank_count_and_order both_sides_of_each_threshold around_powers_of_two \
        "${races[@]}" float_mode_is_ignored_and_kept
done

tagged mpich,openmpi5,sanitize \
    test_case host/exchange "$launch" 2 ALLFOLD_ROUTE=exchange -- route=exchange \
    every_type_and_operator any_offset_and_small_count around_powers_of_two "${rules[@]}" \
    float_mode_is_ignored_and_kept
tagged sanitize \
    test_case host/no-shared-memory "$launch" 4 ALLFOLD_SHARED_MEMORY=0 ALLFOLD_REPORT=1 \
    --says "$(reported exchange 'no shared memory')" \
    -- route=exchange sums_go_in_rank_order ties_take_the_lowest_index any_rank_count_and_order
# Among 17 ranks, 4 KiB is too much to gather whole, and its slices are small enough to travel in hops.
test_case host/exchange-in-hops "$launch" 17 ALLFOLD_ROUTE=exchange -- route=exchange largest=4 \
    a_few_calls largest=4096 a_few_calls

tagged sanitize test_case host/passed-on "$launch" 3 ALLFOLD_REPORT=1 \
    --says "$(reported mpi "not one for this")" --says "$(reported mpi derived)" \
    --says "$(reported mpi intercommunicator)" --says "$(reported mpi invalid)" \
    -- other_calls_go_to_mpi invalid_arguments_get_the_mpis_error
test_case host/report "$launch" 2 ALLFOLD_REPORT=1 --says "$(reported host sliced)" \
    --says '^allfold: set-up: [0-9.]*[1-9][0-9]* seconds' \
    --says '^allfold: held: 2[0-9]{6} bytes shared, 0 pinned, 0 of' \
    ALLFOLD_HOST_CHUNK=512K -- largest=4096 around_powers_of_two
tagged mpich,openmpi5 test_case host/disabled "$launch" 2 ALLFOLD_DISABLE=1 ALLFOLD_REPORT=1 \
    --says "$(reported mpi ALLFOLD_DISABLE)" -- route=mpi integer_sums
tagged mpich,openmpi5 test_case host/fatal-mismatch "$launch" 2 --aborts \
    --says 'MPI_COMM_WORLD: mismatch of count: rank 0 passed 5, rank 1 passed 6' \
    -- a_mismatch_is_fatal_by_default
tagged sanitize test_case host/timeout "$launch" 4 ALLFOLD_TIMEOUT=1s \
    --says 'rank [01] timed out after 1 s .* waiting for ranks 2-3 on [^ ]+; none on this node has died$' \
    --says 'rank 3 comes too late' -- a_missing_rank_times_out
tagged sanitize test_case host/settings-differ "$launch" 2 1:ALLFOLD_DISABLE=1 1:ALLFOLD_REPROT=1 \
    0:ALLFOLD_HOST_CHUNK=64k --says 'ALLFOLD_REPROT is no setting' \
    --says 'ALLFOLD_DISABLE differs between ranks 0 and 1' \
    --says "ALLFOLD_HOST_CHUNK differs between ranks 0 and 1; all ranks use rank 0's 64K, not auto" \
    -- a_few_calls
test_case host/settings-faults "$launch" 3 ALLFOLD_REPROT=1 1:ALLFOLD_TIMOUT=5 1:ALLFOLD_CHECK=nans \
    2:ALLFOLD_TIMOUT=6 2:ALLFOLD_GPU_CACHE=lots --says-once 'ALLFOLD_REPROT is no setting' \
    --says-once 'ALLFOLD_TIMOUT is no setting' --says-once 'ALLFOLD_CHECK="nans" is ignored' \
    --says-once 'ALLFOLD_GPU_CACHE="lots" is ignored' -- a_few_calls

# The GPU routes. on_both NAME RANKS ARGUMENT... runs a job on the stand-in driver and on a real one.
stand_in_case() {
    cuda_case "stand-in/$1" "$launch" "$2" --stand-in "${@:3}"
}

on_both() {
    stand_in_case "$@"
    gpu_case "gpu/$1" "$launch" "${@:2}"
}

direct=(memory=device route=gpu-direct)
via_host=(memory=device route=gpu-via-host)

tagged sanitize \
    on_both direct 4 ALLFOLD_ROUTE=gpu-direct TEST_THREADS=1 -- "${direct[@]}" "${values[@]}" \
    any_rank_count_and_order default_stream_work_comes_first a_reused_address_is_never_stale \
    "${rules[@]}" largest=128 "${races[@]}" threads_on_their_own_communicators
on_both optional-types 3 ALLFOLD_ROUTE=gpu-direct -- "${direct[@]}" "${optional_types[@]}"
on_both programs 3 TEST_THREADS=1 -- "${direct[@]}" no_stray_context buffers_earn_their_mappings \
    interior_pointers_share_a_mapping a_reused_address_is_never_stale kinds_of_memory_mix device_reset_midway \
    'route=gpu-via-host|gpu-workspace' reason='no IPC handle' memory=pool random_sizes \
    default_stream_work_comes_first memory=vmm random_sizes memory=host-vmm random_sizes \
    memory=managed random_sizes \
    default_stream_work_comes_first reason= route=host memory=pinned random_sizes \
    "${direct[@]}" device_reset_before_finalize
tagged sanitize on_both via-host 2 ALLFOLD_ROUTE=gpu-via-host TEST_THREADS=1 -- "${via_host[@]}" \
    every_type_and_operator around_powers_of_two default_stream_work_comes_first \
    a_thread_needs_no_context the_context_stack_is_kept waiting_drives_progress \
    a_mismatch_fails_on_all_ranks
tagged sanitize \
    on_both stress 3 TEST_THREADS=1 ALLFOLD_GPU_CACHE=12M -- memory=device "${stress[@]}"
stand_in_case stress-stays-flat 2 TEST_THREADS=1 -- memory=device "${laps[@]}" calls=4500 \
    stress_stays_flat
stand_in_case stress-direct 3 TEST_THREADS=1 ALLFOLD_ROUTE=gpu-direct ALLFOLD_GPU_CACHE=6M \
    FAKE_CUDA_DEVICES=2 -- devices=2 memory=device "${stress[@]}"
on_both capture 2 -- "${direct[@]}" a_global_capture_and_the_calls_both_work \
    a_graph_capture_survives_a_burst
on_both frees 3 -- "${direct[@]}" no_name_of_the_drivers_is_taken \
    memory_is_free_when_the_free_returns a_capture_that_is_never_ended_holds_nothing_up \
    frees_are_seen_however_the_driver_is_found memory_is_free_when_a_reset_returns \
    dlsym_still_knows_its_caller dlsym_waits_for_no_list_of_objects \
    ucx_finds_the_drivers_own_functions
on_both frees-held-up 2 ALLFOLD_ROUTE=gpu-direct -- "${direct[@]}" \
    a_free_that_a_peer_holds_up_completes_by_itself an_allocation_waits_for_a_free_that_is_held_up
on_both frees-piling-up 2 ALLFOLD_ROUTE=gpu-direct -- "${direct[@]}" \
    frees_that_are_held_up_do_not_pile_up
on_both frees-unseen 3 0:TEST_PAST_HOOKS=1 -- "${direct[@]}" 'reason=does not see' \
    memory_is_free_when_the_free_returns
on_both busy 2 -- "${direct[@]}" set_up_waits_for_no_kernel largest=1024 a_full_gpu_is_passed_by \
    a_local_fold_passes_a_full_gpu_by "${via_host[@]}" small_calls_need_no_multiprocessor \
    memory=managed small_calls_need_no_multiprocessor
on_both busy-with-graphs 2 -- "${direct[@]}" folds_of_any_kind_follow_each_other largest=1024 \
    set_up_waits_for_no_kernel a_full_gpu_is_passed_by a_global_capture_and_the_calls_both_work \
    largest=16384 memory_is_free_when_a_reset_returns
stand_in_case busy-and-unseen 2 TEST_PAST_HOOKS=1 -- "${direct[@]}" set_up_waits_for_no_kernel
stand_in_case fills-midway 2 ALLFOLD_ROUTE=gpu-direct ALLFOLD_CHECK=nan -- "${direct[@]}" \
    launches_go_before_the_programs largest=4096 steps=3 a_gpu_may_fill_at_any_launch
stand_in_case another-gpu-is-current 2 FAKE_CUDA_DEVICES=2 -- devices=2 route=gpu-via-host \
    memory=managed the_current_gpus_default_stream_comes_first \
    memory=vmm vmm_memory_needs_no_context_on_its_gpu
no_cache=(2 ALLFOLD_ROUTE=gpu-direct ALLFOLD_GPU_CACHE=0 TEST_THREADS=1 -- "${direct[@]}"
    memory_is_free_when_the_free_returns a_thread_needs_no_context the_context_stack_is_kept)
stand_in_case no-cache "${no_cache[@]}"
gpu_case gpu/no-cache "$launch" "${no_cache[@]}" messages_over_2_and_4_gib

vmm=(memory=shared-vmm route=gpu-direct)
pieces=(buffers_begin_and_end_in_any_piece a_reservation_grows_shrinks_and_is_remapped
    one_piece_that_does_not_export_keeps_a_buffer_from_peers a_piece_is_free_when_its_unmap_returns)
tagged sanitize on_both vmm 3 ALLFOLD_ROUTE=gpu-direct TEST_THREADS=1 -- "${vmm[@]}" \
    "${pieces[@]}" random_sizes largest=128 "${races[@]}" threads_on_their_own_communicators
on_both vmm-by-default 2 -- "${vmm[@]}" buffers_earn_their_mappings \
    a_piece_is_free_when_its_unmap_returns many_pieces_leave_no_descriptor \
    a_global_capture_and_the_calls_both_work
on_both vmm-held-up 2 ALLFOLD_ROUTE=gpu-direct -- "${vmm[@]}" \
    a_new_piece_waits_for_one_that_a_peer_holds
on_both vmm-reset 2 ALLFOLD_ROUTE=gpu-direct -- "${vmm[@]}" a_reset_closes_mappings_of_pieces
stand_in_case vmm-several-devices 4 FAKE_CUDA_DEVICES=3 ALLFOLD_ROUTE=gpu-direct \
    -- devices=3 "${vmm[@]}" "${pieces[@]}" mapped_pieces_cost_no_driver_call
stand_in_case vmm-no-cache 3 ALLFOLD_ROUTE=gpu-direct ALLFOLD_GPU_CACHE=0 -- "${vmm[@]}" \
    no_piece_outlives_its_call
stand_in_case vmm-unseen 2 TEST_PAST_HOOKS=1 -- memory=shared-vmm route=gpu-workspace \
    no_piece_outlives_its_call
stand_in_case vmm-hidden-cards 2 FAKE_CUDA_DEVICES=2 0:CUDA_VISIBLE_DEVICES=0 \
    1:CUDA_VISIBLE_DEVICES=1 ALLFOLD_GPU_PEER_LEVEL=any -- memory=shared-vmm \
    'reason=could not open' pieces_that_do_not_map_take_the_workspace
tagged sanitize \
    stand_in_case vmm-fails 2 -- memory=shared-vmm a_failure_at_any_step_leaks_nothing

for pml in ob1 ucx; do
    gpu_case "gpu/cuda-aware-$pml" "$launch" 2 --cuda-aware "$pml" ALLFOLD_ROUTE=gpu-direct \
        -- patience=10 "${direct[@]}" the_mpis_own_ipc_keeps_working random_sizes \
        kinds_of_memory_mix waiting_drives_progress
    gpu_case "gpu/replaced-buffer-$pml" "$launch" 2 --cuda-aware "$pml" \
        -- patience=10 "${direct[@]}" the_mpi_sends_what_replaced_a_mapped_buffer
done
gpu_case gpu/ucx-keeps-its-cache "$launch" 2 --cuda-aware ucx UCX_LOG_LEVEL=diag UCX_MEM_LOG_LEVEL=diag \
    --never-says 'failed to patch|could not create UCP registration cache' \
    -- patience=10 "${direct[@]}" the_mpis_own_ipc_keeps_working memory_is_free_when_the_free_returns

stand_in_case managed-under-mps 2 --program stand_in FAKE_CUDA_MPS=1 \
    -- memory=managed route=gpu-via-host under_mps_the_host_copies_managed_memory
stand_in_case driver-calls 3 --program stand_in ALLFOLD_ROUTE=gpu-direct \
    -- "${direct[@]}" direct_calls_map_once_and_stage_nothing \
    folds_become_graphs_if_the_driver_lets_them graphs_are_destroyed_before_a_reset
stand_in_case no-unseen-mapping-is-kept 2 --program stand_in ALLFOLD_ROUTE=gpu-direct \
    TEST_PAST_HOOKS=1 -- "${direct[@]}" no_mapping_outlives_its_call
stand_in_case no-mapping-is-kept 3 --program stand_in ALLFOLD_ROUTE=gpu-direct ALLFOLD_GPU_CACHE=0 \
    -- "${direct[@]}" no_mapping_outlives_its_call
tagged sanitize \
    on_both replaced-buffer 2 -- "${direct[@]}" a_library_opens_what_replaced_a_mapped_buffer
tagged sanitize \
    stand_in_case small-cache 2 ALLFOLD_GPU_CACHE=16M -- "${direct[@]}" \
    memory_is_free_when_the_free_returns
stand_in_case no-shared-memory 3 ALLFOLD_SHARED_MEMORY=0 -- "${via_host[@]}" random_sizes
stand_in_case several-devices 4 FAKE_CUDA_DEVICES=3 -- devices=3 "${direct[@]}" no_stray_context \
    a_reused_address_is_never_stale device_reset_midway
stand_in_case several-devices-direct 5 FAKE_CUDA_DEVICES=3 ALLFOLD_ROUTE=gpu-direct \
    -- devices=3 "${direct[@]}" around_powers_of_two any_rank_count_and_order \
    default_stream_work_comes_first largest=128 "${races[@]}"
stand_in_case over-32-ranks 34 ALLFOLD_ROUTE=gpu-direct -- "${direct[@]}" largest=16 a_few_calls
stand_in_case timeout 2 ALLFOLD_ROUTE=gpu-direct ALLFOLD_TIMEOUT=1s --aborts \
    --says 'waiting for rank 1 on .*; aborting' -- "${direct[@]}" a_timeout_with_buffers_offered_aborts

# falls_back NAME REASON SETTING...: of three ranks on two GPUs, one cannot do its part.
falls_back() {
    stand_in_case "$1" 3 FAKE_CUDA_DEVICES=2 ALLFOLD_ROUTE=gpu-direct ALLFOLD_REPORT=1 "${@:3}" \
        --says "$(reported gpu-via-host "$2")" -- devices=2 "${via_host[@]}" "reason=$2" random_sizes
}
tagged sanitize falls_back export-fails 'could not export' FAKE_CUDA_FAIL=cuIpcGetMemHandle@1
tagged sanitize falls_back open-fails 'could not open' FAKE_CUDA_FAIL=cuIpcOpenMemHandle@0
tagged sanitize falls_back load-fails 'could not load' FAKE_CUDA_FAIL=cuModuleLoadData@0
falls_back no-stream 'could not create a CUDA stream' FAKE_CUDA_FAIL=cuStreamCreate@2
falls_back no-peer-access 'no peer access' 'FAKE_CUDA_LINKS=*-*:none'
stand_in_case confined-cards 2 --program stand_in FAKE_CUDA_DEVICES=2 ALLFOLD_ROUTE=gpu-direct \
    FAKE_CUDA_LINKS=0-1:confined ALLFOLD_GPU_PEER_LEVEL=any -- devices=2 "${via_host[@]}" \
    'reason=may not use' a_lasting_failure_is_tried_once
stand_in_case card-without-code 2 --program stand_in FAKE_CUDA_DEVICES=2 ALLFOLD_ROUTE=gpu-direct \
    FAKE_CUDA_FAIL=cuModuleLoadData@0 -- devices=2 "${via_host[@]}" 'reason=could not load' \
    a_lasting_failure_is_tried_once

stand_in_case any-failure-direct 3 --program stand_in FAKE_CUDA_DEVICES=2 ALLFOLD_ROUTE=gpu-direct \
    -- devices=2 "${direct[@]}" largest=4 ranks_fail_or_fall_back_together \
    largest=1024 ranks_fail_or_fall_back_together
stand_in_case any-failure-lasting-or-in-shares 2 --program stand_in ALLFOLD_ROUTE=gpu-direct \
    -- "${direct[@]}" largest=4 a_gpu_that_dies_at_any_call_hangs_nobody \
    shares_fail_or_fall_back_together
tagged sanitize \
    stand_in_case pinning-fails 2 ALLFOLD_ROUTE=gpu-direct 'FAKE_CUDA_FAIL=cuMemHost*@0' \
    ALLFOLD_REPORT=1 \
    ALLFOLD_CHECK=nan ALLFOLD_CHECK_ACTION=warn --says "no pinned memory on the node's rank 0" \
    --says "$(reported gpu-via-host 'could not pin')" \
    -- memory=device 'route=gpu-direct|gpu-via-host' largest=16 random_sizes
tagged sanitize stand_in_case any-failure-via-host 2 --program stand_in ALLFOLD_ROUTE=gpu-via-host \
    -- "${via_host[@]}" largest=4 ranks_fail_or_fall_back_together \
    a_gpu_that_dies_at_any_call_hangs_nobody shares_fail_or_fall_back_together \
    largest=3072 ranks_fail_or_fall_back_together
