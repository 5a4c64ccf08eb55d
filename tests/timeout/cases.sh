# shellcheck shell=bash
# Ranks that stay away, stop, die, or disagree. tests/mpi and tests/nodes have the plainest cases.

# stall_case KIND NAME RANKS ARGUMENT...
stall_case() {
    "$1" "timeout/$2" "$SOURCE/tests/mpi/launch" "$3" --program ../timeout/behaviours "${@:4}"
}

# aborts_case NAME RANKS REGEX ARGUMENT...
aborts_case() {
    stall_case test_case "$1" "$2" ALLFOLD_TIMEOUT=1s --aborts --says "$3" \
        --never-says mismatch "${@:4}"
}

timed_out="timed out after 1 s \(ALLFOLD_TIMEOUT\) waiting for"
here="on $(uname -n)"

cmocka_case timeout/words "$BUILD/tests/timeout/test_missing"

stall_case test_case start-of-init 2 0:ALLFOLD_TIMEOUT=100ms --aborts \
    --says "MPI_Init $here: rank 0 timed out .* load Allfold" \
    1:TEST_STALL_IN=PMPI_Comm_split_type -- a_rank_dies
aborts_case end-of-init 3 "MPI_Init: rank [02] $timed_out rank 1 $here;" \
    1:TEST_STALL_IN=PMPI_Iallgather -- a_rank_dies
aborts_case first-call 4 \
    "MPI_Reduce_scatter_block call 1 on reversed: rank [01] $timed_out ranks 2-3 $here;" \
    -- ranks_miss_the_first_call
tagged mpich aborts_case first-calls-in-different-orders 2 \
    "call 1 on (one: rank 0 $timed_out rank 1|other: rank 1 $timed_out rank 0) .* in another call" \
    -- first_calls_come_in_different_orders
aborts_case unnamed-in-different-orders 2 'cannot name; all that it asked are in a call like this one' \
    -- unnamed_communicators_come_in_different_orders
aborts_case among-threads 6 "call 2 on MPI_COMM_WORLD: rank . $timed_out rank 5 $here;" \
    TEST_THREADS=1 ALLFOLD_ROUTE=exchange --never-says 'waiting for (ranks|rank [0-4])' \
    -- the_last_rank_is_missing_among_threads
aborts_case message-after-giving-up 4 'rank 0 has error 0 and sum 4' TEST_THREADS=1 \
    ALLFOLD_SPLIT_NODE=2 --says 'rank 0 comes too late' -- a_node_gives_up_before_the_other_sends
aborts_case exchange 3 "call 2 on MPI_COMM_WORLD: rank [01] $timed_out rank 2 $here;" \
    ALLFOLD_ROUTE=exchange -- the_last_rank_misses_the_second_call
# Rank 0 waits for a node that waits for the culprit's, and rank 1 for rank 0.
aborts_case behind-another-node 5 "call 2 on MPI_COMM_WORLD: rank . $timed_out rank 4 $here;" \
    ALLFOLD_SPLIT_NODE=4 --never-says 'waiting for (ranks|rank [0-3])' \
    -- the_last_rank_misses_the_second_call
aborts_case hwloc 2 "$timed_out rank [01] $here; .* asking hwloc" -- a_rank_stalls_in_hwloc
tagged mpich \
    aborts_case death 2 "call 2 .* $timed_out rank 1 $here; rank 1 \(pid [0-9]+\) has died" \
    1:TEST_UNREAPED=1 -- a_rank_dies
stall_case cuda_case handles 3 --stand-in ALLFOLD_TIMEOUT=1s ALLFOLD_ROUTE=gpu-direct --aborts \
    --says "call 1 on MPI_COMM_WORLD: rank [02] $timed_out rank 1 $here;.* inside MPI" \
    -- memory=device route=gpu-direct a_rank_stalls_as_handles_travel
for algorithm in sliced chain; do
    stall_case test_case "within-$algorithm" 3 ALLFOLD_TIMEOUT=1s ALLFOLD_HOST_CHUNK=64K \
        "ALLFOLD_HOST_ALGORITHM=$algorithm" --says "call 2 on stopped: rank 0 $timed_out rank 1 $here" \
        --says "rank 2 $timed_out rank 1 $here" --says 'rank 1 comes too late' \
        -- "algorithm=$algorithm" a_rank_stops_within_a_call
done
stall_case test_case beside-a-stopped-rank 3 ALLFOLD_TIMEOUT=1s ALLFOLD_HOST_ALGORITHM=whole \
    --never-says 'timed out' -- a_stopped_rank_holds_up_no_other_communicator
stall_case test_case after-coming-late 3 ALLFOLD_TIMEOUT=1s ALLFOLD_HOST_ALGORITHM=whole \
    -- a_late_rank_goes_on_with_other_communicators
stall_case test_case small-reduce 3 ALLFOLD_TIMEOUT=1s --says "rank 0 $timed_out rank 1 $here" \
    --says 'rank 1 comes too late' --says 'rank 2 cannot go on' -- a_rank_misses_a_small_reduce
stall_case test_case moves-afterwards 3 ALLFOLD_TIMEOUT=1s \
    --says "MPI_Barrier call 1 on .*$timed_out rank 1 $here" -- moves_go_on_after_a_missed_barrier \
    a_root_has_run_past_a_timeout
aborts_case own-operator-across-nodes 4 "call 1 on MPI_COMM_WORLD: rank . $timed_out rank 1 $here;" \
    ALLFOLD_SPLIT_NODE=2 -- a_rank_passes_its_own_operator
aborts_case after-the-stop 2 "rank 0 $timed_out peers that it cannot name" TEST_OUTLIVE=1 \
    -- a_rank_stalls_in_finalize
tagged waits stall_case test_case suspended 2 ALLFOLD_TIMEOUT=2s \
    -- time_in_suspension_does_not_count
tagged waits stall_case test_case suspended-inside-mpi 2 ALLFOLD_TIMEOUT=2s ALLFOLD_ROUTE=exchange \
    -- time_in_suspension_does_not_count

# Collectives that go to the MPI. Without libdw, a stack's place is taken by a line that says so.
frame_in() {
    if grep -q '^#define HAVE_LIBDW' "$BUILD/config.h"; then
        echo "^allfold:     \[1\] #[0-9]+ .* in $1"
    else
        echo 'cannot be read without libdw'
    fi
}
only_the_culprit=(--never-says 'waiting for (ranks|rank [^1]|peers)')
away=(--says-once "$(frame_in stay_away)")
tagged mpich,openmpi5,sanitize \
    aborts_case gather 4 "MPI_Gather call 1 on gathering: rank 0 $timed_out rank 1 $here; none" \
    "${only_the_culprit[@]}" "${away[@]}" \
    --says-once '  rank 1 was last in MPI_Alltoall call 1 on gathering, [0-9.]+ s ago' \
    -- a_rank_misses_a_gather
aborts_case computing 3 '  rank 1 has entered no collective' "${only_the_culprit[@]}" \
    --says-once "$(frame_in a_rank_computes_for_ever)" --never-says 'is stopped' \
    -- a_rank_computes_for_ever
aborts_case stopped-before-the-mpis-call 2 'rank 1 \(pid [0-9]+\) is stopped' \
    --says "$(frame_in a_rank_is_stopped)" -- a_rank_is_stopped
aborts_case finalized 2 '  rank 1 has called MPI_Finalize' -- a_rank_finalizes_early
aborts_case different-collectives 3 "MPI_Alltoall call 1 .* rank [02] $timed_out rank 1 $here" \
    --says '  rank 0 has been in MPI_Alltoall call 1 on MPI_COMM_WORLD for ' \
    -- ranks_call_different_collectives
aborts_case different-communicators 2 "on one: rank 0 $timed_out rank 1 .* each is elsewhere" \
    --says '  rank 1 has been in MPI_Alltoall call 1 on other ' -- ranks_take_different_communicators
aborts_case different-roots 2 'MPI_Scatter .* all ranks are in a call like this one' \
    -- ranks_take_each_other_for_the_root
aborts_case sum-in-the-mpi 2 "MPI_Allreduce call 1 .* rank 0 $timed_out rank 1 $here" \
    ALLFOLD_ROUTE=mpi "${away[@]}" -- a_rank_misses_a_sum
tagged mpich aborts_case between-groups 3 "on between: rank . $timed_out rank 0 .* the remote group" \
    --says '  rank 0 = world rank 1 has entered no' "${away[@]}" -- the_other_group_stays_away
aborts_case between-groups-across-nodes 3 "on between: rank . $timed_out rank 0 .* the remote group" \
    ALLFOLD_SPLIT_NODE=3 "${away[@]}" -- the_other_group_stays_away
aborts_case within-a-group-across-nodes 3 "unnamed .* rank 0 $timed_out rank 1 $here" \
    ALLFOLD_SPLIT_NODE=3 "${only_the_culprit[@]}" \
    -- a_rank_of_one_group_stays_away
aborts_case beside-a-busy-thread 3 "MPI_Alltoall call 1 on MPI_COMM_WORLD: rank . $timed_out rank 1 " \
    TEST_THREADS=1 "${only_the_culprit[@]}" "${away[@]}" --says 'has this stack, in thread' \
    -- a_rank_is_missing_beside_a_busy_thread
tagged mpich,openmpi5,sanitize \
    aborts_case wait-for-all 3 "MPI_Ibarrier call 1 on freed: rank [02] $timed_out rank 1 $here" \
    TEST_FREES=1 "${only_the_culprit[@]}" "${away[@]}" -- a_rank_misses_a_nonblocking_barrier
aborts_case wait-for-any 2 "MPI_Iallreduce call 1 on new: rank 0 $timed_out rank 1 $here" \
    -- a_rank_misses_all_of_several_requests
tagged mpich,openmpi5 \
    aborts_case persistent 2 "MPI_Barrier_init call 1 .* rank 0 $timed_out rank 1 $here" \
    --never-says elsewhere -- a_rank_misses_a_second_start
for elsewhere in ALLFOLD_SPLIT_NODE=4 ALLFOLD_SHARED_MEMORY=0; do
    aborts_case "gather-with-${elsewhere,,}" 4 "MPI_Gather call 1 .* rank . $timed_out rank 1 $here" \
        "$elsewhere" "${only_the_culprit[@]}" "${away[@]}" -- a_rank_misses_a_gather
done
aborts_case gather-on-hosts 1,2,1 "MPI_Gather call 1 .* rank . $timed_out rank 1 on test-host-1" \
    "${only_the_culprit[@]}" --says "$(frame_in stay_away)" \
    --says '  rank 1 was last in MPI_Alltoall call 1 on gathering' -- a_rank_misses_a_gather
aborts_case wait-across-nodes 3 "MPI_Ibarrier call 1 on freed: rank [02] $timed_out rank 1 $here" \
    ALLFOLD_SPLIT_NODE=3 "${only_the_culprit[@]}" -- a_rank_misses_a_nonblocking_barrier
aborts_case under-yama 2 "$(frame_in stay_away)" "TEST_YAMA=$BUILD/tests" -- a_rank_misses_a_gather
aborts_case ptrace-refused 2 'cannot be read (by ptrace: Operation not permitted|without libdw)' \
    TEST_YAMA=/nonexistent -- a_rank_misses_a_gather
stall_case test_case undisturbed 3 ALLFOLD_TIMEOUT=1s \
    --says-once "$(frame_in a_look_at_a_rank_does_not_disturb_it)" --never-says 'is stopped' \
    --says-once '  rank 1 was last in MPI_Allreduce call 1 on looked at' \
    -- a_look_at_a_rank_does_not_disturb_it
patient=(ALLFOLD_TIMEOUT=2s TEST_THREADS=1 --never-says allfold: -- slow_ranks_are_waited_for
    a_request_may_be_old_and_tested_for_long a_wait_for_a_message_has_no_deadline
    a_wait_for_any_finds_a_request_that_is_long_over threads_are_watched_side_by_side)
tagged mpich,openmpi5,sanitize stall_case test_case patient 2 "${patient[@]}"
test_case timeout/other-jobs "$SOURCE/tests/mpi/launch" 1 --program other_jobs --two-jobs \
    ALLFOLD_TIMEOUT=100s --never-says allfold: --says '^passed other_jobs' --
stall_case test_case patient-across-nodes 2 ALLFOLD_SPLIT_NODE=2 "${patient[@]}"
tagged mpich,openmpi5,waits test_case timeout/escapes bash "$SOURCE/tests/timeout/escapes.sh"
tagged waits stall_case cuda_case busy-gpu 2 --stand-in ALLFOLD_TIMEOUT=2s ALLFOLD_ROUTE=mpi \
    --never-says allfold: -- memory=device a_wait_for_the_own_gpu_has_no_deadline
for elsewhere in ALLFOLD_SPLIT_NODE=2 ALLFOLD_SHARED_MEMORY=0; do
    stall_case test_case "compared-with-${elsewhere,,}" 4 ALLFOLD_TIMEOUT=100s ALLFOLD_COMPARE=1 \
        "$elsewhere" -- 'route=nodes|exchange|mpi' a_compared_call_has_no_barrier_of_the_timeouts
    aborts_case "compared-sum-with-${elsewhere,,}" 3 "call 2 .* rank [01] $timed_out rank 2 $here;" \
        ALLFOLD_COMPARE=1 "$elsewhere" -- 'route=nodes|exchange|mpi' the_last_rank_misses_the_second_call
done

beside_idup=(ALLFOLD_TIMEOUT=100s --never-says 'allfold: [^A]') # but ALLFOLD_CHECK's line at exit
idups=(reductions_overlap_an_idup a_parent_is_freed_right_after_its_idup)
tagged mpich,openmpi5 \
    stall_case test_case idup 2 "${beside_idup[@]}" -- "${idups[@]}" \
    attribute_callbacks_run_as_usual
tagged openmpi5 stall_case test_case idup-in-exchange 3 "${beside_idup[@]}" ALLFOLD_ROUTE=exchange \
    -- route=exchange "${idups[@]}"
tagged openmpi5 \
    stall_case test_case idup-across-nodes 3 "${beside_idup[@]}" ALLFOLD_SPLIT_NODE=2 \
    ALLFOLD_CHECK=nan -- route=nodes "${idups[@]}" attribute_callbacks_run_as_usual
tagged openmpi5 stall_case test_case idup-between-groups 2 "${beside_idup[@]}" ALLFOLD_CHECK=nan \
    -- route=mpi reductions_between_groups_overlap_an_idup
aborts_case after-idup 3 "call 1 on parent: rank [02] $timed_out rank 1 $here;" \
    -- a_rank_misses_the_call_after_an_idup
stall_case test_case waits-inside-mpi 2 ALLFOLD_TIMEOUT=100s ALLFOLD_ROUTE=exchange \
    -- a_wait_inside_mpi_keeps_the_core
stall_case test_case own-communicator-in-exchange 3 ALLFOLD_ROUTE=exchange \
    -- route=exchange only_a_first_call_uses_the_programs_communicator
stall_case test_case own-communicator-across-nodes 3 ALLFOLD_TIMEOUT=100s ALLFOLD_SPLIT_NODE=2 \
    ALLFOLD_CHECK=nan -- route=nodes only_a_first_call_uses_the_programs_communicator

differences=(any_mismatch_of_any_reduction_writes_nothing two_names_of_one_type_go_through)
who_passed_what=(--says 'Reduce call .* root: ranks 0-1 passed 0, rank 2 passed 1'
    --says 'scatter call .* datatype: ranks 0-1 passed MPI_INT, rank 2 passed MPI_UNSIGNED'
    --says 'block call .* operator: ranks 0-1 passed MPI_SUM, rank 2 passed MPI_BXOR')
stall_case test_case mismatches 3 "${who_passed_what[@]}" -- "${differences[@]}"
stall_case test_case mismatches-in-exchange 3 "${who_passed_what[@]}" ALLFOLD_ROUTE=exchange \
    -- route=exchange "${differences[@]}"
stall_case cuda_case mismatches-on-gpus 3 --stand-in "${who_passed_what[@]}" \
    ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct "${differences[@]}"
stall_case test_case mismatches-as-passed 3 \
    --says 'call 1 .* datatype: rank 0 passed MPI_BYTE, rank 1 passed MPI_UNSIGNED_CHAR, rank 2' \
    --says 'call 2 .* operator: ranks 0-1 passed MPI_LAND, rank 2 passed MPI_LOR' \
    --says 'call 3 .* datatype: ranks 0-1 passed MPI_LOGICAL, rank 2 passed MPI_INT' \
    --says 'call 4 .* operator: ranks 0-1 passed MPI_SUM, rank 2 passed MPI_MAX' \
    --never-says 'call [13] .* operator|call [24] .* datatype' -- a_mismatch_is_told_as_it_was_passed

# Each of these changes which messages a rank sends or waits for. Rank 0's hold, set or not.
odd_settings=(ALLFOLD_TIMEOUT=100s ALLFOLD_REPORT=1 ALLFOLD_CHECK=nan ALLFOLD_SHARED_MEMORY=0
    ALLFOLD_ROUTE=exchange)
stall_case test_case settings-of-rank-0 2 "${odd_settings[@]/#/0:}" 1:ALLFOLD_SPLIT_NODE=2 \
    --says 'differs between ranks 0 and 1' -- route=exchange "${differences[@]}"
stall_case test_case settings-of-rank-2 3 "${odd_settings[@]/#/2:}" 2:ALLFOLD_SPLIT_NODE=2 \
    --says 'differs between ranks 0 and 2' -- "${differences[@]}"
