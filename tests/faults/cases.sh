# shellcheck shell=bash
# Failures of set-up, hostile machines, and what shares a node with a job.

# faults_job KIND NAME RANKS ARGUMENT...: KIND is test_case or cuda_case.
faults_job() {
    "$1" "faults/$2" "$SOURCE/tests/mpi/launch" "$3" --program ../faults/behaviours "${@:4}"
}

# A made-up machine spares each start the discovery of this one.
faults_machine=('HWLOC_SYNTHETIC=l3:1 l2:4 core:1 pu:1')
faults_sweeps=(patience=150 each_call_of_start_up_fails_once each_call_of_start_up_fails_for_good
    each_call_for_a_new_communicator_fails_once each_call_for_a_new_communicator_fails_for_good)

tagged sanitize \
    faults_job test_case system-calls 2 "${faults_machine[@]}" --says 'memfd_create .* mmap ' \
    -- "${faults_sweeps[@]}"
faults_job test_case system-calls-across-nodes 4 "${faults_machine[@]}" ALLFOLD_SPLIT_NODE=2 \
    ALLFOLD_REPRODUCIBLE=1 ALLFOLD_TIMEOUT=100s -- route=nodes patience=150 \
    each_call_of_start_up_fails_once each_call_for_a_new_communicator_fails_for_good \
    a_record_of_an_unknown_type_is_a_mismatch
faults_job cuda_case system-calls-with-gpus 2 --stand-in "${faults_machine[@]}" \
    ALLFOLD_ROUTE=gpu-direct -- memory=device route=gpu-direct patience=150 \
    each_call_for_a_new_communicator_fails_once each_call_for_a_new_communicator_fails_for_good

tagged sanitize faults_job test_case limits 2 ALLFOLD_REPORT=1 \
    --says "no shared memory on the node's rank 1: Too many open files" \
    --says "no shared memory on the node's rank 0: File too large" \
    --says 'exchange .*the ranks have no shared memory' \
    -- a_rank_has_no_descriptor_left files_must_be_small shared_memory_is_private \
    another_jobs_memory_is_not_taken_for_ours a_record_of_an_unknown_type_is_a_mismatch \
    settings_out_of_range_get_their_defaults
# Without the report: the MPI has found the call allowed at its start, and would use it for that.
faults_job test_case no-process-vm-readv 2 -- process_vm_readv_is_forbidden
if ((EUID == 0)); then
    faults_job test_case two-users 2 -- another_user_cannot_open_it
else
    skip_case faults/two-users "needs root"
fi
cmocka_case faults/socket-peers "$BUILD/tests/faults/test_fd_socket"

# namespaces_job NAME RANKS UNSHARE_OPTIONS ARGUMENT...: each rank in a user namespace of its own.
namespaces_job() {
    local under="unshare --user --map-current-user $3"
    is_wanted "faults/$1" || return 0
    if $under true 2>/dev/null; then
        # The MPIs' own ways through /proc and ptrace are closed too.
        faults_job test_case "$1" "$2" --under "$under" UCX_POSIX_USE_PROC_LINK=n UCX_TLS=^cma \
            OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_smsc=^cma "${@:4}"
    else
        skip_case "faults/$1" "needs the right to make namespaces"
    fi
}

tagged mpich,openmpi5 \
    namespaces_job user-namespaces 3 '' -- shared_memory_comes_over_a_socket \
    shared_memory_is_private
# Open MPI's own shared memory crashes between ranks that have the same PID.
namespaces_job pid-namespaces 2 '--pid --fork --kill-child --mount-proc' \
    OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo -- shared_memory_comes_over_a_socket
namespaces_job system-calls-between-namespaces 2 '' "${faults_machine[@]}" \
    --says ' connect .* sendmsg ' --says ' accept4 .* recvmsg ' \
    -- patience=150 each_call_of_start_up_fails_once

faults_job test_case dev-shm 2 -- dev_shm_is_full nothing_has_a_name_at_any_moment
tagged sanitize test_case faults/killed-rank "$SOURCE/tests/faults/killed.sh"

# recovery_job NAME LAUNCHER_OPTIONS ARGUMENT...: see recovery.c.
recovery_job() {
    tagged mpich,openmpi5 \
        test_case "faults/$1" env "MPIEXEC=$MPIEXEC $2" "$SOURCE/tests/mpi/launch" 3 \
        --program ../faults/recovery ALLFOLD_REPORT=1 --says '^passed ' --never-says '^FAILED ' \
        --says 'mpi .* the MPI runs with fault tolerance' "${@:3}"
}

if grep -q '^#define HAVE_DECL_MPI_FT 1' "$BUILD/config.h"; then
    # After a death, Open MPI 5.0 often hangs in MPI_Finalize's fence, with or without Allfold.
    recovery_job fault-tolerance/dead-rank '--with-ft ulfm' OMPI_MCA_async_mpi_finalize=1 -- death
    recovery_job fault-tolerance/revoked '--with-ft ulfm' ALLFOLD_CHECK=nan ALLFOLD_TIMEOUT=100s \
        --says-once 'ALLFOLD_CHECK and ALLFOLD_TIMEOUT have no effect' -- revocation
elif $MPIEXEC --version 2>&1 | grep -q HYDRA; then
    # Debian's MPICH survives no death, but has the switch.
    recovery_job fault-tolerance/one-rank -disable-auto-cleanup 1:MPIR_CVAR_ENABLE_FT=1 -- nothing
else
    skip_case faults/fault-tolerance "this MPI has no fault tolerance"
fi

tagged sanitize \
    faults_job cuda_case gpu-offers 2 --stand-in ALLFOLD_ROUTE=gpu-direct ALLFOLD_GPU_CACHE=4G \
    -- memory=device route=gpu-direct a_damaged_offer_reaches_no_kernel \
    more_buffers_than_exports_take_turns
tagged sanitize \
    faults_job cuda_case gpu-map 2 --stand-in ALLFOLD_ROUTE=gpu-direct FAKE_CUDA_DEVICES=2 \
    --never-says 'does not know the GPU' \
    -- devices=2 memory=device route=gpu-direct a_damaged_gpu_map_counts_as_empty
faults_job cuda_case old-driver 2 --stand-in --says 'the CUDA driver lacks cuCtxGetId' \
    -- an_old_driver_still_leaves_host_calls_to_allfold
faults_job cuda_case driver-before-12.5 2 --stand-in -- memory=device route=gpu-via-host \
    'reason=older than' a_driver_that_cannot_tell_idleness_launches_only_on_request
faults_job cuda_case driver-before-12.5-forced 2 --stand-in ALLFOLD_ROUTE=gpu-direct \
    -- memory=device route=gpu-direct a_driver_that_cannot_tell_idleness_launches_only_on_request
