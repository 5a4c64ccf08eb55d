# shellcheck shell=bash
# Calls across nodes. Most jobs split this machine; those with ranks such as 3,1,2 run on test hosts.

# nodes_job KIND NAME RANKS ARGUMENT...: KIND is test_case, cuda_case or gpu_case.
nodes_job() {
    "$1" "$2" "$SOURCE/tests/mpi/launch" "${@:3}"
}

# on_nodes NAME RANKS NODES ARGUMENT...
on_nodes() {
    nodes_job test_case "nodes/$1" "$2" "ALLFOLD_SPLIT_NODE=$3" "${@:4}"
}

on_nodes_stand_in() {
    nodes_job cuda_case "nodes/stand-in/$1" "$2" "ALLFOLD_SPLIT_NODE=$3" --stand-in "${@:4}"
}

on_nodes_gpu() {
    nodes_job gpu_case "gpu/nodes/$1" "$2" "ALLFOLD_SPLIT_NODE=$3" "${@:4}"
}

across=(route=nodes order=any)
in_rank_order=(route=nodes order=rank)
by_size=(around_leaders_and_chunks inexact_results_have_equal_bits_on_all_ranks)
by_placement=(ranks_dealt_round_robin any_placement)

on_nodes values 4 2 ALLFOLD_REPORT=1 --says '^allfold: nodes +[1-9].* mpi' -- "${across[@]}" \
    every_type_and_operator any_offset_and_small_count integers_wrap ties_take_the_lowest_index \
    unsigned_compares_as_unsigned logical_operators_give_0_or_1 one_nan_wins_min_and_max \
    float_mode_is_ignored_and_kept largest=4096 "${by_size[@]}" around_powers_of_two
tagged mpich,openmpi5 \
    on_nodes one-rank-each 2 2 ALLFOLD_ROUTE=nodes -- "${across[@]}" every_type_and_operator "${by_size[@]}" \
    random_sizes
tagged sanitize \
    on_nodes three-uneven 7 3 -- "${across[@]}" every_type_and_operator_with_several_leaders \
    largest=3072 "${by_size[@]}" random_sizes "${by_placement[@]}"
on_nodes four 8 4 -- "${across[@]}" "${by_size[@]}" "${by_placement[@]}"
on_nodes five 6 5 -- "${across[@]}" "${by_size[@]}" random_sizes
on_nodes seven 7 7 ALLFOLD_ROUTE=nodes -- "${across[@]}" "${by_size[@]}" any_placement
on_nodes many-lanes 10 2 -- "${across[@]}" largest=2560 "${by_size[@]}" \
    largest=1536 one_node_is_larger_than_the_others ranks_dealt_round_robin

on_nodes by-exchange 7 3 ALLFOLD_ENGINE=exchange -- "${across[@]}" reason=exchange \
    every_type_and_operator_with_several_leaders largest=3072 "${by_size[@]}" "${by_placement[@]}"
on_nodes by-exchange-of-two 2 2 ALLFOLD_ENGINE=exchange -- "${across[@]}" reason=exchange \
    "${by_size[@]}"
tagged openmpi5 on_nodes with-a-timeout 5 3 ALLFOLD_TIMEOUT=100s ALLFOLD_ROUTE=nodes \
    -- "${across[@]}" every_type_and_operator_with_several_leaders largest=3072 "${by_size[@]}" \
    steps=60 stress
on_nodes voting-first 5 3 ALLFOLD_NODES_VOTE_FIRST_FROM=0 ALLFOLD_ROUTE=nodes -- "${across[@]}" \
    every_type_and_operator largest=256 steps=200 stress
tagged mpich,openmpi5,sanitize on_nodes shares 7 3 -- "${across[@]}" largest=6000 \
    all_shares_but_a_small_reduce_take_the_stages
tagged mpich,openmpi5 on_nodes alone 2 2 -- "${across[@]}" \
    ranks_alone_on_their_nodes_leave_small_sums_to_the_mpi
for ranks in 2 3; do
    on_nodes "no-set-up-$ranks" $ranks 2 --program ../timeout/behaviours \
        -- route=nodes calls_that_go_to_the_mpi_set_nothing_up
done
on_nodes stored-tuning 4 2 ALLFOLD_NODES_LEAST_SHARE=32K ALLFOLD_NODES_DOUBLING_UP_TO=64K \
    ALLFOLD_NODES_CHUNK=128K ALLFOLD_NODES_VOTE_FIRST_FROM=768K \
    --says-once 'ALLFOLD_NODES_DOUBLING_UP_TO is ignored: .* Tune again' -- "${across[@]}" random_sizes
tagged mpich,openmpi5 on_nodes communicators 2 2 -- "${across[@]}" patience=150 \
    leaders_take_few_of_the_mpis_communicators an_mpi_without_a_communicator_left_is_no_error
tagged mpich,openmpi5 on_nodes beside-a-thread 4 2 TEST_THREADS=1 \
    -- "${across[@]}" a_first_call_passes_another_threads_constructor
tagged mpich,openmpi5 on_nodes beside-an-idup 4 2 -- "${across[@]}" a_first_call_passes_an_idup
tagged openmpi5 on_nodes beside-partitions 4 2 -- "${across[@]}" a_first_call_passes_a_partitioned_send

on_nodes rules 3 2 -- "${across[@]}" waiting_drives_progress count_0_needs_no_buffers \
    wildcard_receives_match_nothing_of_ours attribute_callbacks_are_not_run \
    a_duplicate_outlives_its_original a_delete_callback_can_use_its_communicator \
    only_one_rank_works_in_place shared_memory_is_bounded_and_nameless other_calls_go_to_mpi \
    invalid_arguments_get_the_mpis_error patience=150 over_1000_communicators_are_held \
    calls_work_inside_finalize
on_nodes many-communicators 2 2 ALLFOLD_ROUTE=nodes -- "${across[@]}" patience=150 \
    communicators_come_and_go_100000_times
on_nodes races 5 3 TEST_THREADS=1 ALLFOLD_ROUTE=nodes -- "${across[@]}" largest=1024 \
    overlapping_communicators_with_a_late_rank freeing_while_a_peer_is_in_its_last_call \
    threads_on_their_own_communicators steps=100 stress steps=30 stress_in_threads

tagged sanitize on_nodes reproducible 5 3 ALLFOLD_REPRODUCIBLE=1 ALLFOLD_REPORT=1 \
    --says '^allfold: exchange +[1-9].* ALLFOLD_REPRODUCIBLE' -- "${in_rank_order[@]}" \
    sums_go_in_rank_order denormals_zeros_and_infinities random_sizes "${by_placement[@]}"
# Of 15 ranks, each node has a group. Of 47, the first two have two, and the last a short one too.
in_groups=(ALLFOLD_REPRODUCIBLE=1 ALLFOLD_REPORT=1 --says '^allfold: nodes +[1-9].* exchange')
on_nodes reproducible-in-groups 15 2 "${in_groups[@]}" -- "${in_rank_order[@]}" largest=2560 \
    random_sizes largest=200 steps=30 stress
on_nodes reproducible-in-more-groups 47 3 "${in_groups[@]}" -- "${in_rank_order[@]}" patience=150 \
    largest=4096 groups_cross_as_partial_results
tagged mpich,openmpi5 on_nodes half-floats 3 2 -- "${across[@]}" half_floats_round_once
on_nodes no-shared-memory 4 2 ALLFOLD_SHARED_MEMORY=0 ALLFOLD_ROUTE=nodes ALLFOLD_REPORT=1 \
    --says '^allfold: nodes +[1-9].* mpi' -- "${across[@]}" random_sizes any_placement
on_nodes switched-off 2 2 ALLFOLD_ACROSS_NODES=0 -- route=mpi reason='several nodes' integer_sums

tagged mpich,openmpi5,sanitize on_nodes mismatch 4 2 \
    --says 'mismatch of count: rank 2 passed 600000, rank 3 passed 600001' \
    --says 'mismatch of datatype: rank 0 passed MPI_FLOAT, rank 1 passed MPI_INT' \
    --says 'mismatch of operator: rank 2 passed MPI_MAX, rank 3 passed MPI_SUM' \
    -- "${across[@]}" a_mismatch_on_one_node_fails_on_both a_large_mismatch_between_nodes_fails_on_both
for kib in 0 4096; do
    on_nodes "mismatch-of-$kib-kib" 3 2 ALLFOLD_TIMEOUT=1s --aborts --says 'out of step' \
        --says "mismatch of count: rank 0 passed $((kib * 256)), rank 1 passed 5" \
        --says 'rank 2 timed out after 1 s .* waiting for ranks 0-1 on.* aborting' \
        -- "${across[@]}" largest=$kib a_node_that_cannot_tell_the_others_fails_alone
done
on_nodes mismatch-between-nodes 2 2 ALLFOLD_ROUTE=nodes --aborts \
    --says 'rank [01] got a message of the wrong size from another node' \
    -- "${across[@]}" a_mismatch_is_fatal_by_default
on_nodes mismatch-with-checks 3 3 ALLFOLD_CHECK=nan ALLFOLD_CHECK_ACTION=warn \
    --says 'mismatch of operator: rank 0 passed MPI_SUM, rank 1 passed MPI_MAX' \
    -- "${across[@]}" a_mismatch_fails_on_all_ranks

checked=(--program ../checks/behaviours)
with_checks=(the_call_after_a_nan_works the_first_of_several_holders_speaks
    what_the_fold_makes_is_told_apart huge_finite_values_pass)
on_nodes checks 3 2 "${checked[@]}" ALLFOLD_CHECK=finite -- "${across[@]}" "${with_checks[@]}" \
    a_nan_of_every_type_is_named infinities_are_bad_only_under_finite
on_nodes checks-warn 4 3 "${checked[@]}" ALLFOLD_CHECK=nan ALLFOLD_CHECK_ACTION=warn \
    -- "${across[@]}" "${with_checks[@]}"

on_gpus=("${across[@]}" memory=device)
mixed=(kinds_of_memory_mix nodes_differ_in_their_kind_of_memory)
# Not with threads, under which the detail names the engine's reason instead.
large=(a_node_folds_and_spreads_on_its_gpus it_does_so_beside_a_node_without_gpus)
on_nodes_stand_in values 4 2 TEST_THREADS=1 -- "${on_gpus[@]}" every_type_and_operator \
    largest=3072 "${by_size[@]}" default_stream_work_comes_first a_thread_needs_no_context \
    the_context_stack_is_kept "${mixed[@]}"
on_nodes_stand_in large 4 2 -- "${on_gpus[@]}" largest=3072 "${large[@]}"
on_nodes_stand_in large-uneven 5 3 FAKE_CUDA_DEVICES=2 -- devices=2 "${on_gpus[@]}" largest=3072 \
    "${large[@]}"
on_nodes_stand_in three-uneven 5 3 FAKE_CUDA_DEVICES=2 TEST_THREADS=1 ALLFOLD_ROUTE=nodes \
    -- devices=2 "${on_gpus[@]}" \
    largest=3072 "${by_size[@]}" "${by_placement[@]}" nodes_differ_in_their_kind_of_memory \
    largest=1024 steps=60 stress steps=20 stress_in_threads
on_nodes_stand_in reproducible-in-groups 15 2 "${in_groups[@]}" ALLFOLD_ROUTE=gpu-direct \
    -- "${in_rank_order[@]}" memory=device 'reason=exchange; a node folds' largest=2048 one_large_call
on_nodes_stand_in reproducible 3 2 ALLFOLD_REPRODUCIBLE=1 -- "${in_rank_order[@]}" memory=device \
    random_sizes ranks_dealt_round_robin
tagged sanitize on_nodes_stand_in checks 3 2 "${checked[@]}" ALLFOLD_CHECK=nan -- "${on_gpus[@]}" \
    "${with_checks[@]}" host_and_gpu_ranks_are_checked_together
tagged sanitize on_nodes_stand_in any-failure 3 2 --program stand_in -- "${across[@]}" \
    one_invalid_buffer_sends_all_ranks_to_the_mpi memory=device \
    largest=4 ranks_fail_or_fall_back_together
on_nodes_stand_in failed-copies 6 3 --program stand_in -- "${on_gpus[@]}" \
    reason='mpi; GPU buffers go through the host' largest=1040 a_failed_copy_is_an_error
on_nodes_stand_in trouble-in-any-fold 4 3 --program stand_in ALLFOLD_ROUTE=nodes -- "${on_gpus[@]}" \
    any_fold_tells_other_nodes_of_a_failed_copy
on_nodes_stand_in any-failure-on-gpus 4 2 --program stand_in ALLFOLD_ROUTE=gpu-direct \
    -- "${on_gpus[@]}" patience=150 reason='on its GPUs' largest=2048 ranks_fail_or_fall_back_together
cuda_case nodes/stand-in/beside-another-vendor bash "$SOURCE/tests/nodes/other_vendor.sh"
on_nodes_stand_in no-peer-access 4 2 FAKE_CUDA_DEVICES=2 'FAKE_CUDA_LINKS=*-*:none' \
    -- devices=2 "${on_gpus[@]}" reason='through the host' largest=3072 random_sizes

by_engine=(large_calls_stay_on_the_gpus what_the_engine_cannot_take_crosses_on_the_host)
gpu_mpi="LD_PRELOAD=$BUILD/.libs/liballfold.so:$BUILD/tests/nodes/.libs/gpu_mpi.so"
on_nodes_stand_in mpi-gpu-of-cray 5 3 "$gpu_mpi" 'TEST_MPI_VERSION=CRAY MPICH version 8' \
    MPICH_GPU_SUPPORT_ENABLED=1 -- "${on_gpus[@]}" largest=3072 algorithm=mpi-gpu "${by_engine[@]}"
on_nodes_stand_in mpi-gpu-of-mvapich 4 2 "$gpu_mpi" TEST_MPI_VERSION=MVAPICH2 MV2_USE_CUDA=1 \
    ALLFOLD_TIMEOUT=100s ALLFOLD_REPORT=1 --says '^allfold: nodes +[1-9].* mpi-gpu' \
    -- "${on_gpus[@]}" largest=3072 algorithm=mpi-gpu large_calls_stay_on_the_gpus
on_nodes_stand_in mpi-gpu-on-one-rank 4 2 "$gpu_mpi" TEST_MPI_VERSION=MVAPICH2 0:MV2_USE_CUDA=1 \
    -- "${on_gpus[@]}" largest=3072 a_node_folds_and_spreads_on_its_gpus
on_nodes_stand_in mpi-gpu-unaware 3 2 ALLFOLD_ENGINE=mpi-gpu -- "${on_gpus[@]}" largest=2048 \
    'reason=mpi; the MPI takes no GPU buffers' one_large_call

stand_ins=$BUILD/tests/fake_cuda/.libs:$BUILD/tests/programs/.libs
fake_nccl=(ALLFOLD_ENGINE=nccl "LD_LIBRARY_PATH=$stand_ins${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
on_streams=(--program ../streams/behaviours -- memory=device)
tagged sanitize on_nodes_stand_in nccl 3 2 "${fake_nccl[@]}" ALLFOLD_NODES_VOTE_FIRST_FROM=64K \
    ALLFOLD_REPORT=1 --says '^allfold: nodes +[1-9].* nccl' -- "${on_gpus[@]}" largest=128 \
    algorithm=nccl nccl_communicators_are_few_and_end_with_their_own 'reason=lacks this reduction' \
    "${by_engine[@]}"
on_nodes_stand_in nccl-after-a-reset 2 2 "${fake_nccl[@]}" -- "${on_gpus[@]}" largest=2048 \
    algorithm=nccl nccl_is_not_used_after_a_reset
on_nodes_stand_in nccl-on-streams 3 2 "${fake_nccl[@]}" \
    --says 'mismatch of count: rank 0 passed 250, rank 1 passed 0' "${on_streams[@]}" route=nodes \
    algorithm=nccl nccl_enqueues_and_replays_every_collective what_nccl_lacks_waits_or_is_refused \
    a_mismatch_beside_nccl_fails_on_all_ranks
on_nodes_stand_in nccl-checked 2 2 "${fake_nccl[@]}" ALLFOLD_CHECK=nan "${on_streams[@]}" \
    'reason=cannot check' without_nccl_a_call_waits
on_nodes_stand_in nccl-reproducible 2 2 "${fake_nccl[@]}" ALLFOLD_REPRODUCIBLE=1 \
    "${on_streams[@]}" reason=ALLFOLD_REPRODUCIBLE without_nccl_a_call_waits
cuda_case nodes/stand-in/nccl-is-missing bash "$SOURCE/tests/nodes/nccl.sh" is_missing
on_nodes_stand_in nccl-fails-to-start 3 2 "${fake_nccl[@]}" 2:FAKE_NCCL=refuses \
    --says-once 'NCCL has failed to start \(rank 2: invalid usage' -- "${on_gpus[@]}" largest=2048 \
    'reason=mpi; NCCL has failed to start' one_large_call one_large_call
on_nodes_stand_in nccl-stalls 2 2 "${fake_nccl[@]}" FAKE_NCCL=stalls ALLFOLD_TIMEOUT=2s --aborts \
    --says 'timed out after 2 s.* aborting' -- "${on_gpus[@]}" largest=2048 one_large_call
on_nodes_stand_in nccl-loses-a-peer 2 2 "${fake_nccl[@]}" FAKE_NCCL=lost --aborts \
    --says 'NCCL has failed: remote process exited' -- "${on_gpus[@]}" largest=2048 one_large_call

gpu_case gpu/nodes/nccl-2x1 bash "$SOURCE/tests/nodes/nccl.sh" on_a_gpu 2 2 21800
gpu_case gpu/nodes/nccl-2x2 bash "$SOURCE/tests/nodes/nccl.sh" on_a_gpu 4 2 23000
tagged openmpi5 on_nodes_gpu mpi-gpu 3 2 --cuda-aware ob1 ALLFOLD_ENGINE=mpi-gpu \
    -- "${on_gpus[@]}" largest=4096 algorithm=mpi-gpu 'reason=lacks this reduction' "${by_engine[@]}"
tagged openmpi5 on_nodes_gpu mpi-gpu-by-ucc 4 2 --cuda-aware ucx OMPI_MCA_coll_ucc_enable=1 \
    OMPI_MCA_coll_ucc_priority=100 -- "${on_gpus[@]}" patience=120 largest=4096 algorithm=mpi-gpu \
    "${by_engine[@]}"
on_nodes_gpu values 4 2 TEST_THREADS=1 -- "${on_gpus[@]}" largest=16384 around_leaders_and_chunks \
    random_sizes inexact_results_have_equal_bits_on_all_ranks default_stream_work_comes_first \
    a_thread_needs_no_context "${mixed[@]}"
on_nodes_gpu large 4 2 -- "${on_gpus[@]}" largest=16384 "${large[@]}"
on_nodes_gpu three-uneven 5 3 -- "${on_gpus[@]}" largest=16384 a_few_calls ranks_dealt_round_robin \
    "${by_size[@]}" largest=4096 a_node_folds_and_spreads_on_its_gpus
on_nodes_gpu reproducible 3 2 ALLFOLD_REPRODUCIBLE=1 ALLFOLD_CHECK=nan ALLFOLD_CHECK_ACTION=warn \
    -- "${in_rank_order[@]}" memory=device random_sizes

nodes_job test_case nodes/hosts/uneven 3,1,2 TEST_THREADS=1 -- "${across[@]}" "${by_size[@]}" \
    any_placement waiting_drives_progress largest=1024 threads_on_their_own_communicators
tagged mpich,openmpi5 \
    nodes_job test_case nodes/hosts/round-robin 2,2 --round-robin ALLFOLD_REPRODUCIBLE=1 \
    -- "${in_rank_order[@]}" sums_go_in_rank_order random_sizes
test_case nodes/hosts/traffic-of-three bash "$SOURCE/tests/nodes/traffic.sh" 2,3,2
test_case nodes/hosts/traffic-of-four bash "$SOURCE/tests/nodes/traffic.sh" 2,2,1,1 --round-robin
test_case nodes/hosts/bench bash "$SOURCE/tests/nodes/bench.sh"
tagged openmpi5 \
    test_case nodes/hosts/bench-on-loopback bash "$SOURCE/tests/nodes/bench.sh" --loopback
