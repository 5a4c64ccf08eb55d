# shellcheck shell=bash
# ALLFOLD_CHECK, in MPI jobs under the preload. The behaviours read the settings that they run with.

# checks_job KIND NAME RANKS ARGUMENT...: KIND is test_case, cuda_case or gpu_case.
checks_job() {
    "$1" "checks/$2" "$SOURCE/tests/mpi/launch" "$3" --program ../checks/behaviours "${@:4}"
}

checks_on_host() {
    checks_job test_case "host/$1" "${@:2}"
}

checks_on_stand_in() {
    checks_job cuda_case "stand-in/$1" "$2" --stand-in "${@:3}"
}

checks_on_both() {
    checks_on_stand_in "$@"
    # One process cannot read another's managed memory.
    checks_job gpu_case "gpu/$1" "$2" OMPI_MCA_btl_vader_single_copy_mechanism=none \
        OMPI_MCA_smsc=^cma "${@:3}"
}

nan=ALLFOLD_CHECK=nan finite=ALLFOLD_CHECK=finite warn=ALLFOLD_CHECK_ACTION=warn
on_any_route=(the_call_after_a_nan_works the_first_of_several_holders_speaks
    infinities_are_bad_only_under_finite what_the_fold_makes_is_told_apart huge_finite_values_pass)
in_full=(a_nan_of_every_type_is_named "${on_any_route[@]}")
in_pieces=("${on_any_route[@]}" no_part_of_a_large_input_is_missed)
in_the_mpi=(the_inputs_of_a_users_operator_are_checked both_groups_of_an_intercommunicator_fail
    a_users_operator_may_get_different_datatypes a_large_broadcast_is_checked)
collectives=(every_collective_checks_what_is_contributed every_collective_does_so_between_groups)

tagged sanitize \
    checks_on_host nan 3 "$nan" -- "${in_full[@]}" one_rank_alone_is_checked "${in_the_mpi[@]}" \
    the_bits_of_a_nan_pass_in_other_types invalid_arguments_still_get_the_mpis_error
tagged mpich,openmpi5 \
    checks_on_host finite 2 "$finite" -- "${in_full[@]}" no_part_of_a_large_input_is_missed \
    every_collective_checks_what_is_contributed a_large_broadcast_is_checked
tagged mpich,openmpi5,sanitize \
    checks_on_host collectives 3 "$nan" -- "${collectives[@]}" \
    a_solver_sees_its_own_nan_on_all_ranks
tagged sanitize \
    checks_on_host warn 3 "$finite" "$warn" -- warnings_are_rate_limited "${on_any_route[@]}" \
    "${in_the_mpi[@]}" every_collective_checks_what_is_contributed
checks_on_host off 2 --never-says ALLFOLD_CHECK -- checks_are_off_by_default
derived=derived_types_of_one_floating_type_are_checked
tagged mpich,openmpi5,sanitize \
    checks_on_host derived 2 "$nan" -- "$derived" absolute_addresses_are_checked \
    each_block_has_its_own_datatype a_block_for_no_neighbour_is_not_checked \
    each_start_is_checked
checks_on_host derived-in-the-mpi 2 "$nan" ALLFOLD_ROUTE=mpi -- "$derived"
checks_on_both derived 2 "$nan" -- memory=managed "$derived"
tagged mpich,openmpi5 checks_on_host at-exit 2 "$nan" --says-once "^allfold: ALLFOLD_CHECK saw 16 \
calls on all ranks: 3 checked, 9 sent no floating-point values, 4 skipped: 1 MPI_Bcast, 2 MPI_Allgather \
\(a datatype that mixes types\); 1 MPI_Bcast \(a packed or unknown datatype\)$" \
    -- calls_of_each_coverage_are_made

checks_on_host sliced 4 "$finite" ALLFOLD_HOST_ALGORITHM=sliced -- algorithm=sliced "${in_pieces[@]}"
checks_on_host chain 3 "$nan" ALLFOLD_HOST_ALGORITHM=chain ALLFOLD_HOST_CHUNK=32K \
    -- algorithm=chain "${in_pieces[@]}"
checks_on_host whole 2 "$nan" ALLFOLD_HOST_ALGORITHM=whole -- algorithm=whole "${in_pieces[@]}"
tagged mpich \
    checks_on_host exchange 2 "$nan" ALLFOLD_ROUTE=exchange -- route=exchange "${in_pieces[@]}"
checks_on_host no-staging 2 "$nan" TEST_THREADS=1 -- a_call_without_staging_is_checked
tagged mpich checks_on_host mpi 2 "$finite" ALLFOLD_ROUTE=mpi -- route=mpi "${in_full[@]}"
checks_on_host mpi-warn 2 "$nan" "$warn" ALLFOLD_ROUTE=mpi -- route=mpi "${on_any_route[@]}"
tagged mpich,sanitize \
    checks_on_host two-nodes 2 "$nan" ALLFOLD_SPLIT_NODE=2 -- route=nodes order=any \
    "${on_any_route[@]}"

tagged mpich checks_on_host fatal-allreduce 2 "$nan" --aborts --says '^allfold:     \[1\] #0 ' \
    --says '^allfold: MPI_Allreduce call 1 on MPI_COMM_WORLD: NaN in the send buffer of rank 1 ' \
    -- a_nan_in_an_allreduce_is_fatal_by_default
tagged mpich checks_on_host fatal-gather 2 "$nan" --aborts \
    --says '^allfold: MPI_Gather call 1 on MPI_COMM_WORLD: NaN in the send buffer of rank 1 ' \
    -- a_nan_in_a_gather_is_fatal_by_default
tagged mpich checks_on_host fatal-iallreduce 2 "$nan" --aborts \
    --says '^allfold: MPI_Iallreduce call 1 on MPI_COMM_WORLD: NaN in the in-place buffer of rank 1 ' \
    -- a_nan_in_a_nonblocking_reduction_is_fatal_by_default
tagged mpich test_case checks/host/example bash "$SOURCE/tests/checks/example.sh"

# An MPI that knows nothing of GPUs can still read managed memory.
tagged sanitize \
    checks_on_both direct 2 "$nan" ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct \
    "${in_full[@]}" a_check_waits_for_the_default_stream \
    route=gpu-via-host host_and_gpu_ranks_are_checked_together \
    memory=managed the_inputs_of_a_users_operator_are_checked a_large_broadcast_is_checked
checks_on_both direct-warn 3 "$finite" "$warn" ALLFOLD_ROUTE=gpu-direct \
    -- memory=device route=gpu-direct the_first_of_several_holders_speaks \
    what_the_fold_makes_is_told_apart huge_finite_values_pass \
    memory=managed both_groups_of_an_intercommunicator_fail
checks_on_both via-host 2 "$finite" ALLFOLD_GPU_WORKSPACE=0 -- memory=pool route=gpu-via-host \
    "${on_any_route[@]}" memory=managed a_large_broadcast_is_checked
cuda_case checks/stand-in/several-devices "$SOURCE/tests/slices/on_machine" nvswitch 0 3 \
    --program ../checks/behaviours "$finite" ALLFOLD_ROUTE=gpu-direct FAKE_CUDA_DEVICES=2 \
    -- devices=2 memory=device route=gpu-direct the_call_after_a_nan_works \
    what_the_fold_makes_is_told_apart one_rank_alone_is_checked memory=managed "${collectives[@]}"
checks_on_stand_in mpi 2 "$nan" ALLFOLD_ROUTE=mpi -- memory=managed route=mpi "${on_any_route[@]}"

# The behaviours of tests/mpi pass NaNs and infinities of their own, and must not notice warnings.
warning_job() {
    "$1" "checks/$2" "$SOURCE/tests/mpi/launch" "$3" "$finite" "$warn" \
        --says '^allfold: MPI_Allreduce call .* in all' "${@:4}"
}

warning_job test_case host/warnings-change-nothing 3 TEST_THREADS=1 -- every_type_and_operator \
    float_mode_is_ignored_and_kept a_mismatch_fails_on_all_ranks count_0_needs_no_buffers \
    waiting_drives_progress largest=1024 random_sizes threads_on_their_own_communicators
warning_job cuda_case stand-in/warnings-change-nothing 3 --stand-in -- memory=device \
    route=gpu-direct buffers_earn_their_mappings kinds_of_memory_mix device_reset_midway \
    memory=pool 'route=gpu-via-host|gpu-workspace' random_sizes
cuda_case checks/stand-in/any-failure "$SOURCE/tests/mpi/launch" 2 --stand-in --program stand_in \
    "$finite" "$warn" ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct \
    largest=4 ranks_fail_or_fall_back_together largest=1024 ranks_fail_or_fall_back_together
