# shellcheck shell=bash
# Nonblocking and persistent calls. tests/staging has every way to complete one, and the stress runs
# mix them with the rest.

launch=$SOURCE/tests/mpi/launch
requests_job=(--program ../requests/behaviours)
requests_orders=(many_calls_start_alone_and_complete_in_any_order a_rank_in_a_receive_holds_up_no_peer
    a_blocking_call_comes_after_pending_ones persistent_calls_start_in_any_order)

requests_case() {
    test_case "requests/$1" "$launch" "$2" "${requests_job[@]}" "${@:3}"
}

requests_on_both() {
    cuda_case "requests/stand-in-$1" "$launch" "$2" --stand-in "${@:3}"
    gpu_case "gpu/requests-$1" "$launch" "${@:2}"
}

tagged mpich,openmpi5,sanitize \
    requests_case host 3 --says 'MPI_Iallreduce call 1 on solver: mismatch of count' \
    --says 'rank 0 called MPI_Allreduce, ranks 1-2 called MPI_Iallreduce' \
    -- largest=2048 "${requests_orders[@]}" a_wait_for_any_returns_whichever_is_done \
    nonblocking_calls_alone_bring_a_communicator_to_the_routes \
    thresholds_stay_while_a_call_is_under_way each_status_holds_its_own_error \
    a_mismatch_fails_the_completion_on_all_ranks an_active_request_is_neither_started_nor_freed
requests_case chain 4 ALLFOLD_HOST_ALGORITHM=chain ALLFOLD_HOST_CHUNK=2K \
    -- largest=128 "${requests_orders[@]}"
tagged mpich,openmpi5 requests_case short-lived 2 -- a_communicator_ends_at_its_free_after_one_call
tagged mpich requests_case listener 2 TEST_THREADS=1 \
    -- a_thread_that_waits_for_a_message_holds_up_no_peer
requests_case one-rank 1 -- largest=64 "${requests_orders[@]}"
tagged mpich requests_case many 2 -- too_many_persistent_calls_go_to_the_mpi
requests_case report 2 ALLFOLD_REPORT=1 --says '^allfold: MPI_Ireduce_scatter, summed' \
    --says '^allfold: MPI_Reduce_init, summed' --says '^allfold: host +12 ' \
    --says '^allfold: MPI_Iscan, summed' --says '^allfold: MPI_Exscan_init, summed' \
    -- every_form_of_an_integer_sum_is_right
tagged sanitize requests_case checked 3 ALLFOLD_CHECK=nan \
    --says 'MPI_Ireduce call 1 on solver: NaN in the send buffer of rank 1 .*element 17 of 30' \
    --says 'MPI_Allreduce_init call 2 on solver: NaN .*element 17 of 200000' \
    -- a_nan_fails_the_completion_on_all_ranks
requests_case timeout 3 ALLFOLD_TIMEOUT=800ms --says 'MPI_Iallreduce call 2 on solver: .*rank 1' \
    -- only_a_wait_times_out
requests_case across-nodes 2 ALLFOLD_SPLIT_NODE=2 \
    -- route=mpi 'reason=several nodes' every_form_of_an_integer_sum_is_right
requests_case other-vendor 3 "TEST_OTHER_DRIVER=$BUILD/tests/requests/.libs/libamdhip64.so" \
    -- another_vendors_driver_may_come_late
requests_case profiler-ahead 2 \
    "1:LD_PRELOAD=$BUILD/tests/requests/.libs/libahead.so:${TEST_LIBRARY:-$BUILD/.libs/liballfold.so}" \
    -- route=mpi 'reason=ahead of Allfold' every_form_of_an_integer_sum_is_right

for form in nonblocking persistent; do
    test_case "requests/$form-values" "$launch" 4 -- "form=$form" every_type_and_operator \
        random_sizes sums_go_in_rank_order float_mode_is_ignored_and_kept
done

for form in nonblocking persistent; do
    tagged mpich,openmpi5 test_case "requests/$form-shares" "$launch" 4 --program ../family/behaviours \
        -- "form=$form" steps=20 each_rank_gets_its_share large_shares_in_and_out_of_place
    requests_on_both "$form-shares" 3 --program ../family/behaviours ALLFOLD_ROUTE=gpu-direct \
        -- "form=$form" memory=device route=gpu-direct largest=256 steps=8 each_rank_gets_its_share
done

requests_gpu=('route=gpu-direct|gpu-via-host|gpu-workspace' largest=2048)
tagged sanitize requests_on_both orders 3 "${requests_job[@]}" -- "${requests_gpu[@]}" \
    memory=device "${requests_orders[@]}" memory=pool "${requests_orders[@]}" \
    memory=vmm "${requests_orders[@]}"
requests_on_both direct 3 "${requests_job[@]}" ALLFOLD_ROUTE=gpu-direct \
    -- route=gpu-direct memory=device every_form_of_an_integer_sum_is_right
requests_on_both default-stream 2 "${requests_job[@]}" ALLFOLD_ROUTE=gpu-direct \
    -- route=gpu-direct memory=device a_call_follows_just_the_earlier_work_of_the_default_stream
requests_on_both checked 2 "${requests_job[@]}" ALLFOLD_CHECK=nan \
    -- "${requests_gpu[@]}" memory=device a_nan_fails_the_completion_on_all_ranks
requests_on_both staged 2 "${requests_job[@]}" ALLFOLD_ROUTE=mpi \
    -- route=mpi reason=staged memory=device every_form_of_an_integer_sum_is_right

for interface in MPIF_H USE_MPI USE_MPI_F08; do
    name=${interface,,}
    tagged mpich,openmpi5 test_case "requests/fortran-${name//_/-}" \
        bash "$SOURCE/tests/requests/languages.sh" fortran "$interface"
done
test_case requests/numpy bash "$SOURCE/tests/requests/languages.sh" numpy

for form in nonblocking persistent; do
    requests_on_both "$form-values" 2 ALLFOLD_ROUTE=gpu-direct -- "form=$form" route=gpu-direct \
        memory=device largest=2048 every_type_and_operator random_sizes default_stream_work_comes_first
done
