# shellcheck shell=bash
# The calls on a stream. Behaviours ask the driver whether ranks run at once, so those on a real card
# hold with and without MPS. TEST_STREAM_CALLS is the length of the stress test.

# streams_on_stand_in NAME RANKS ARGUMENT...
streams_on_stand_in() {
    cuda_case "stand-in/streams/$1" "$SOURCE/tests/mpi/launch" "$2" --stand-in \
        --program ../streams/behaviours "${@:3}"
}

# With a timeout, a fault leaves no kernel spinning. Later settings win.
streams_on_gpu() {
    gpu_case "gpu/streams/$1" "$SOURCE/tests/mpi/launch" "$2" --program ../streams/behaviours \
        ALLFOLD_TIMEOUT=10s "${@:3}"
}

# On the stand-in, where ranks that share a card take turns, and under MPS.
streams_both_ways() {
    streams_on_stand_in "$1-time-sliced" "${@:2}"
    streams_on_stand_in "$1-mps" "$2" FAKE_CUDA_MPS=1 "${@:3}"
}

on_stream=(memory=device route=gpu-stream largest=256 steps=40)
stream_values=(every_type_and_operator short_blocks_at_any_offset random_calls any_rank_count
    every_kind_of_memory kinds_of_memory_differ_by_rank)
stream_in_place=(the_ways_of_nccl_work_in_place any_other_overlap_fails_on_all_ranks)
stream_sizes=(largest=16384 both_sides_of_each_size largest=256)
stream_order=(a_warm_call_returns_while_its_stream_is_held default_streams_are_streams_too
    calls_keep_their_order_across_streams the_host_runs_far_ahead
    a_communicator_is_freed_with_calls_in_the_stream)
stream_graphs=(a_first_call_is_captured_in_any_mode any_call_is_replayed a_capture_forks_and_joins
    graphs_and_communicators_run_side_by_side an_instance_outlives_all_else)
stream_errors=(a_mismatch_fails_on_all_ranks one_rank_alone_captures bad_arguments_are_named
    an_intercommunicator_is_refused a_handle_needs_ranks_that_run_at_once)
stream_mismatches=(--says 'mismatch of count: rank 0 passed 10, rank 1 passed 25000'
    --says 'mismatch of root: rank 0 passed 0, rank 1 passed 1'
    --says 'mismatch of capture: .* rank 1 passed a stream that is being captured')
stream_waits=(a_call_that_would_wait_leaves_the_capture_valid a_call_that_waits_comes_behind_its_stream
    "${stream_in_place[@]}")
stream_on_host=(memory=host route=waiting reason=host "${stream_waits[@]}" reason=)
stream_mix=("${on_stream[@]}" "${stream_graphs[@]}" "${stream_order[@]}" random_calls
    kinds_of_memory_differ_by_rank largest=1024 both_sides_of_each_size)

tagged sanitize streams_both_ways values 3 -- "${on_stream[@]}" "${stream_values[@]}"
streams_both_ways sizes 2 -- "${on_stream[@]}" patience=90 "${stream_sizes[@]}" memory=pool \
    "${stream_sizes[@]}"
tagged sanitize streams_both_ways order 3 -- "${on_stream[@]}" "${stream_order[@]}" memory=pool \
    "${stream_order[@]}"
tagged sanitize streams_both_ways graphs 3 -- "${on_stream[@]}" "${stream_graphs[@]}" \
    memory=shared-vmm "${stream_graphs[@]}" memory=pool "${stream_graphs[@]}"
tagged sanitize streams_both_ways lifetimes 2 -- "${on_stream[@]}" a_warm_call_sets_nothing_up \
    nothing_outlasts_its_graph_and_communicator hundreds_of_graphs_come_and_go \
    the_channels_run_out_with_an_error a_context_that_is_never_idle_maps_new_buffers \
    a_captured_buffer_may_be_unknown_to_the_driver a_context_is_reset_midway
tagged mpich,openmpi5,sanitize streams_both_ways errors 2 "${stream_mismatches[@]}" \
    -- "${on_stream[@]}" "${stream_errors[@]}" "${stream_on_host[@]}"
streams_on_gpu one-card 3 "${stream_mismatches[@]}" -- "${on_stream[@]}" "${stream_graphs[@]}" \
    "${stream_values[@]}" "${stream_sizes[@]}" "${stream_order[@]}" "${stream_errors[@]}" \
    hundreds_of_graphs_come_and_go memory=shared-vmm an_instance_outlives_all_else memory=pool \
    "${stream_sizes[@]}" any_call_is_replayed a_capture_forks_and_joins \
    calls_keep_their_order_across_streams "${stream_on_host[@]}" "${on_stream[@]}" \
    a_context_is_reset_midway

# streams_everywhere NAME RANKS ARGUMENT...
streams_everywhere() {
    tagged sanitize streams_both_ways "$@"
    streams_on_gpu "$@"
}
streams_everywhere in-place 3 -- "${on_stream[@]}" "${stream_in_place[@]}" memory=pool \
    "${stream_in_place[@]}" memory=shared-vmm "${stream_in_place[@]}"
streams_everywhere in-flight 2 --says 'the calls have ended after MPI_Finalize' \
    -- "${on_stream[@]}" a_call_comes_while_channels_close \
    a_host_function_comes_while_channels_close a_send_buffer_is_freed_with_its_call_in_flight \
    a_call_that_waits_comes_behind_other_streams mpi_ends_with_calls_in_flight
streams_everywhere new-graphs 2 -- "${on_stream[@]}" patience=70 steps=100 \
    a_release_follows_a_capture_at_once graphs_come_and_go_beside_a_kernel
streams_everywhere update 2 -- "${on_stream[@]}" an_instance_is_updated_from_a_new_capture
streams_everywhere created-context 2 -- "${on_stream[@]}" memory=shared-vmm \
    vmm_buffers_in_a_created_context_are_staged no_kernel_waits_beside_a_created_context
streams_everywhere pairs 4 -- "${on_stream[@]}" ranks_outside_the_communicator_count
streams_on_stand_in pairs-on-two-cards 4 FAKE_CUDA_DEVICES=2 -- devices=2 "${on_stream[@]}" \
    ranks_outside_the_communicator_count
# Threads keep no order, so their streams must not share a hardware queue.
streams_everywhere threads 2 TEST_THREADS=1 CUDA_DEVICE_MAX_CONNECTIONS=32 -- "${on_stream[@]}" \
    threads_enqueue_on_their_own_communicators

tagged sanitize streams_on_stand_in a-card-each 3 FAKE_CUDA_DEVICES=3 -- devices=3 \
    "${stream_mix[@]}" a_handle_needs_ranks_that_run_at_once a_context_is_reset_midway
streams_both_ways two-ranks-a-card 4 FAKE_CUDA_DEVICES=2 -- devices=2 "${stream_mix[@]}" \
    largest=256 any_rank_count a_handle_needs_ranks_that_run_at_once
streams_both_ways split-gpu 3 ALLFOLD_SPLIT_GPU=2 -- "${stream_mix[@]}"
streams_on_gpu split-gpu 3 ALLFOLD_SPLIT_GPU=2 -- "${stream_mix[@]}"
streams_on_stand_in pair-in-turns 2 -- "${on_stream[@]}" steps=2 a_pair_takes_turns_to_fold
streams_on_stand_in pair-checked 2 ALLFOLD_CHECK=nan -- "${on_stream[@]}" steps=1 \
    a_pair_takes_turns_to_fold
streams_on_stand_in asked-for-mapped 2 FAKE_CUDA_MPS=1 ALLFOLD_ROUTE=gpu-direct \
    -- "${on_stream[@]}" algorithm=mapped short_blocks_at_any_offset
streams_on_stand_in asked-for-staged 2 FAKE_CUDA_MPS=1 ALLFOLD_ROUTE=gpu-workspace \
    -- "${on_stream[@]}" algorithm=staged short_blocks_at_any_offset

# stream_waits_for NAME REASON RANKS DEVICES SETTING...
stream_waits_for() {
    streams_on_stand_in "waiting-$1" "$3" "FAKE_CUDA_DEVICES=$4" "${@:5}" -- "devices=$4" \
        memory=device route=waiting "reason=$2" "${stream_waits[@]}"
}
tagged sanitize stream_waits_for nodes nodes 3 1 ALLFOLD_SPLIT_NODE=2
stream_waits_for no-peer-access 'peer access' 2 2 'FAKE_CUDA_LINKS=*-*:none'
stream_waits_for disabled ALLFOLD_DISABLE 2 1 ALLFOLD_DISABLE=1
stream_waits_for asked ALLFOLD_ROUTE 2 1 ALLFOLD_ROUTE=gpu-via-host
streams_on_gpu waiting 2 ALLFOLD_SPLIT_NODE=2 -- memory=device route=waiting reason=nodes \
    "${stream_waits[@]}"

stream_findings=(ALLFOLD_CHECK=nan)
for element in 101 102 103 104 257 20101 20102 20103 20104 25007; do
    stream_findings+=(--says "NaN in the send buffer of rank 1, at element $element \(ALLFOLD_FLOAT32")
done
stream_checks=(the_next_call_names_a_nan a_nan_in_a_later_block_is_named)
tagged sanitize streams_both_ways checks 3 "${stream_findings[@]}" -- "${on_stream[@]}" \
    "${stream_checks[@]}"
streams_on_stand_in checks-staged 3 "${stream_findings[@]}" -- "${on_stream[@]}" memory=pool \
    "${stream_checks[@]}"
streams_on_stand_in checks-a-card-each 3 FAKE_CUDA_DEVICES=3 "${stream_findings[@]}" \
    -- devices=3 "${on_stream[@]}" "${stream_checks[@]}"
streams_both_ways warning 2 ALLFOLD_CHECK=nan ALLFOLD_CHECK_ACTION=warn \
    --says 'NaN in the send buffer of rank 1, at element 77 ' -- "${on_stream[@]}" largest=1 \
    a_warning_stops_no_call
streams_both_ways small-cache 2 ALLFOLD_GPU_CACHE=8M -- "${on_stream[@]}" \
    an_instance_outlives_all_else

stream_timeouts=(ALLFOLD_TIMEOUT=1s)
for name in small large graph unequal; do
    stream_timeouts+=(--says "on $name: .*timed out .*waiting for rank 1")
done
stream_stalls=(a_small_call_times_out a_large_call_times_out a_graph_times_out
    a_graph_is_replayed_unequally_often)
tagged sanitize streams_both_ways timeouts 3 "${stream_timeouts[@]}" -- "${on_stream[@]}" \
    "${stream_stalls[@]}"
streams_on_stand_in timeouts-a-card-each 2 FAKE_CUDA_DEVICES=2 "${stream_timeouts[@]}" \
    -- devices=2 "${on_stream[@]}" "${stream_stalls[@]}"
streams_on_gpu checks-and-timeouts 2 "${stream_findings[@]}" "${stream_timeouts[@]}" \
    ALLFOLD_TIMEOUT=2s ALLFOLD_GPU_CACHE=8M -- "${on_stream[@]}" "${stream_stalls[@]}" "${stream_checks[@]}" \
    an_instance_outlives_all_else

# stream_death NAME KIB SETTING...
stream_death() {
    streams_on_stand_in "death-$1" 2 1:TEST_UNREAPED=1 "${@:3}" --aborts --says 'rank 1, which has died' \
        --says 'the next call has failed' -- "${on_stream[@]}" "largest=$2" \
        a_rank_dies_with_a_call_in_its_stream
}
stream_death in-a-push 1 FAKE_CUDA_MPS=1
stream_death in-a-meeting 100 FAKE_CUDA_MPS=1
stream_death time-sliced 100

streams_both_ways any-failure 2 -- "${on_stream[@]}" patience=150 \
    any_driver_call_may_fail

streams_on_gpu in-kernels 3 --program ../streams/kernels ALLFOLD_TIMEOUT=2s -- \
    any_group_reduces_a_value any_group_reduces_an_array a_kernel_times_out
for way in 1 2; do
    streams_on_gpu "cooperative-$way" 3 --program ../streams/kernels ALLFOLD_TIMEOUT=2s -- \
        "steps=$way" a_cooperative_launch_gets_the_whole_card
done
streams_on_gpu cooperative-late 2 --program ../streams/kernels ALLFOLD_TIMEOUT=30s -- patience=50 \
    an_older_graph_does_not_hang_a_cooperative_launch
streams_on_stand_in cooperative-late 10 FAKE_CUDA_MPS=1 FAKE_CUDA_DEVICES=5 \
    --says "rank 0's kernel kept rank 1's cooperative launch from starting" \
    --says "rank 0's kernel waited 20 s for rank 1, .* another process's cooperative launch" \
    -- devices=5 "${on_stream[@]}" patience=60 only_what_could_be_a_deadlock_fails_a_call
streams_on_gpu strangers 3 --program ../streams/kernels -- a_stranger_gets_the_whole_card
tagged sanitize streams_on_stand_in strangers 3 FAKE_CUDA_MPS=1 -- "${on_stream[@]}" \
    kernels_wait_only_while_no_stranger_is_on_the_card
streams_on_stand_in strangers-untold 2 FAKE_CUDA_MPS=1 1:FAKE_NVML_FAIL=1 -- "${on_stream[@]}" \
    no_kernel_waits_where_nvml_tells_nothing
streams_on_stand_in cooperative-outside 3 FAKE_CUDA_MPS=1 ALLFOLD_GPU_CACHE=0 -- "${on_stream[@]}" \
    a_launch_outside_the_communicator_counts
streams_on_stand_in cooperative-unseen 3 FAKE_CUDA_MPS=1 2:TEST_PAST_HOOKS=1 -- "${on_stream[@]}" \
    algorithm=staged a_launch_outside_the_communicator_counts
streams_on_stand_in cooperative-elsewhere 2 FAKE_CUDA_DEVICES=2 -- devices=2 "${on_stream[@]}" \
    a_launch_does_not_count_a_rank_on_a_card_that_was_only_current
streams_on_gpu graph-memory 2 --program ../streams/kernels -- a_graph_allocates_its_buffers
stream_stress=(--program ../streams/kernels -- "calls=${TEST_STREAM_CALLS:-1000}"
    "patience=$((30 + ${TEST_STREAM_CALLS:-0} / 500))" replays_give_no_wrong_bit)
streams_on_gpu stress 4 "${stream_stress[@]}"
streams_on_gpu stress-pair 2 "${stream_stress[@]}"
streams_on_gpu stress-split-gpu 3 ALLFOLD_SPLIT_GPU=2 "${stream_stress[@]}"
gpu_case gpu/streams/memcheck "$SOURCE/tests/streams/memcheck.sh"
