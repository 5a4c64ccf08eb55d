# shellcheck shell=bash
# The Python package. TEST_PYTORCH names a conda environment with PyTorch and an Open MPI.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

HERE=$SOURCE/tests/python
export PYTHONPATH=$SOURCE/python:$HERE PYTHONDONTWRITEBYTECODE=1 OMP_NUM_THREADS=1
export GLOO_SOCKET_IFNAME=lo
# Open MPI: start without probing for networks, and share the cores with whatever else runs.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
starter=("$RUN")

# Has the package find the library by itself, for the rest of the test.
without_allfold_run() { starter=(env "PATH=${RUN%/*}:$PATH"); }

# passes RANKS SCRIPT FUNCTION...
passes() {
    local status=0
    "$MPIEXEC" -np "$1" "${starter[@]}" "$python" "$HERE/$2.py" "${@:3}" >out 2>err || status=$?
    cat out err
    ((status == 0)) || fail "status $status"
    same "$(grep -ac 'passed [a-z_]*$' out)" $(($# - 2))
}

on_numpy=(every_type_folds a_communicator_is_taken other_arrays_are_taken totals_cover_all_ranks
    check_finds_bad_values bad_arguments_are_named other_threads_run_during_a_wait
    counts_and_addresses_keep_all_bits)

arrays() {
    need_mpi4py
    passes 3 arrays "${on_numpy[@]}"
    ALLFOLD_CHECK=nan passes 3 arrays a_nan_is_named_on_all_ranks
    ALLFOLD_CHECK=nan ALLFOLD_SPLIT_NODE=2 passes 2 arrays a_nan_is_named_on_all_ranks
}

dot() {
    need_mpi4py
    passes 3 arrays dot_products_are_exact
}

arrays_of_numpy_2() {
    need_python ml_dtypes "TEST_PYTORCH, or ml_dtypes"
    without_allfold_run
    passes 3 arrays "${on_numpy[@]}" narrow_floats_of_ml_dtypes_fold
}

# Imported first, the package has Allfold serve mpi4py too.
imported_before_mpi() {
    need_mpi4py
    without_allfold_run
    ALLFOLD_CHECK=nan passes 2 arrays every_type_folds a_nan_is_named_on_all_ranks
    ALLFOLD_REPORT=1 launch 2 "${starter[@]}" "$python" -c 'import allfold, numpy
from mpi4py import MPI
MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, numpy.ones(3))'
    same "$(calls_on host)" 2
}

imported_after_mpi() {
    need_mpi4py
    without_allfold_run
    TEST_MPI_FIRST=1 ALLFOLD_CHECK=nan passes 3 arrays "${on_numpy[@]}" a_nan_is_named_on_all_ranks
    ! grep -q 'has no effect' err || fail "the check is said to be off"
    launch 2 "${starter[@]}" "$python" -c 'import mpi4py; mpi4py.rc.initialize = False
from mpi4py import MPI
import allfold
MPI.Init()
allfold.init()
assert allfold.allreduce(bytearray([3]))[0] == 6 and allfold.last_route() == "host"
MPI.Finalize()'
}

# A data loader's worker imports the script again.
an_import_starts_no_mpi() {
    need_mpi4py
    exits 0 "$RUN" "$python" -c 'import allfold, sys
assert "mpi4py.MPI" not in sys.modules
print(allfold.__version__)'
    same "$(cat out)" "$("$RUN" --version | awk 'NR == 1 { print $NF }')"
}

a_missing_part_is_named() {
    need_mpi4py
    if ! "$python" -c 'import ctypes; ctypes.CDLL("liballfold.so.0")' 2>/dev/null; then
        exits 1 env PATH=/nowhere "$python" -c 'import allfold'
        has err '^ImportError: cannot load liballfold.so.0.*make install.*LD_LIBRARY_PATH'
    fi
    cp -L "$LIBRARY.0" .
    LD_LIBRARY_PATH=$PWD exits 1 "$python" -c 'import allfold; allfold.total(b"")'
    has err 'needs the back end'
    has err '^ImportError: .*--with-other-mpis'
}

on_the_stand_in() {
    need_mpi4py
    export LD_LIBRARY_PATH=$BUILD/tests/fake_cuda/.libs ALLFOLD_CHECK=nan
    passes 3 stand_in calls_block_or_are_enqueued a_query_names_a_nan
    without_allfold_run
    FAKE_CUDA_MPS=1 passes 2 stand_in calls_block_or_are_enqueued a_query_names_a_nan
}

on_cupy() {
    need_python cupy "CuPy, and an mpi4py with this build's MPI"
    passes 2 gpu_arrays cupy_types_fold cupy_streams_are_followed
}

among_torch_streams() {
    need_torch cuda
    passes 2 gpu_arrays torch_streams_are_followed a_freed_tensor_outlasts_its_call
}

under_srun() {
    need_torch cpu
    need_test_cluster
    exits 0 srun --mpi="$SRUN_PROTOCOL" -n 2 "$RUN" "$python" "$HERE/group.py" the_job_is_mpis broadcasts_copy
    has out 'passed broadcasts_copy'
}

# The rest take a DEVICE.

collectives() {
    local more=(large_copies_go_in_pieces allfold_serves_copies async_calls_wait_for_no_rank
        async_errors_come_with_the_wait callbacks_may_call)
    need_torch "$1"
    [[ $1 == cpu ]] || more=(the_callers_stream_runs_on)
    passes 3 group the_job_is_mpis the_package_takes_tensors all_reduce_folds \
        blocks_are_scattered_and_gathered lists_are_scattered_and_gathered broadcasts_copy \
        a_barrier_holds_ranks_back work_is_ordered_in_streams subgroups_reduce_by_themselves \
        functional_collectives_work what_is_lacking_is_named "${more[@]}" \
        a_last_call_needs_no_wait
    has out 'the last sum is 3\.0$'
}

one_thread_at_a_time() {
    need_torch cpu
    MPI4PY_RC_THREAD_LEVEL=serialized passes 2 group async_calls_block work_is_ordered_in_streams
}

checks_on_the_stand_in() {
    need_torch cpu
    unset CUDA_VISIBLE_DEVICES
    export LD_LIBRARY_PATH=$BUILD/tests/fake_cuda/.libs ALLFOLD_CHECK=nan
    passes 3 stand_in a_backward_pass_waits_once
    FAKE_CUDA_MPS=1 passes 2 stand_in a_backward_pass_waits_once
}

failures() {
    need_torch "$1"
    ! ALLFOLD_CHECK=nan "$MPIEXEC" -np 2 "$RUN" "$python" "$HERE/group.py" a_nan_fails_its_own_call \
        one_rank_raises >out 2>err || fail "the job should fail"
    cat out err
    has out 'passed a_nan_fails_its_own_call'
    has err "KeyError: 'of rank 1 alone'"
    [[ $1 == cpu ]] || return 0
    ! "$MPIEXEC" -np 2 "$RUN" "$python" "$HERE/group.py" one_rank_raises_during_a_call >out 2>err ||
        fail "the job should fail"
    has err "KeyError: 'of rank 1 alone'"
}

# Buckets of another size, and so other algorithms, must give the same bits.
training() {
    local weights
    need_torch "$1"
    passes 3 training ddp_reaches_the_weights_of_one_process ranks_may_run_out_of_batches \
        fully_shard_reaches_the_weights_of_one_process fsdp_reaches_the_weights_of_one_process
    weights=$(grep -ao 'weights [0-9a-f]\{64\}' out)
    without_allfold_run
    TEST_BUCKET_MIB=25 passes 3 training ddp_reaches_the_weights_of_one_process
    has out "$weights"
}

training_after_a_nan() {
    need_torch "$1"
    ALLFOLD_CHECK=nan passes 2 training ddp_goes_on_after_a_nan ranks_may_run_out_of_batches \
        fully_shard_goes_on_after_a_nan
    ALLFOLD_CHECK=nan passes 4 training a_mesh_goes_on_after_a_nan
}

example() {
    need_torch "$1"
    launch 2 "$RUN" --check nan "$python" "$SOURCE/examples/train.py"
    has out 'step 120: dropped, for a NaN from rank 1$'
    has out 'step 200: loss 0\.0'
}

# No time is judged.
benchmark() {
    need_torch "$1"
    exits 0 "$python" "$SOURCE/scripts/bench-python" --quick --mpiexec "$MPIEXEC" --run "$RUN"
    cat out
    # Its three parts, as regenerate-figures would keep them.
    awk -v RS= '{ print >(NR == 1 ? "python-overhead.txt" : NR == 2 ? "python-training.txt" : "python-host.txt") }' out
    mkdir docs
    cp "$SOURCE/README.md" .
    cp "$SOURCE/docs/performance.md" docs
    sed -i '/^<!-- figures:/,/^<!-- end/ { /^<!--/!d }' docs/performance.md
    exits 0 "$python" "$SOURCE/scripts/regenerate-figures" write . --tree .
    has docs/performance.md '^\| PyTorch, CPU( \| -?[0-9.,]+){3} \|$'
    has docs/performance.md '^\| no reduction \| [0-9.,]+ \| 1\.00x \|$'
    has docs/performance.md '^The speed-up is [0-9.]+x '
    [[ $1 == cpu ]] || has docs/performance.md '^\| PyTorch, CUDA, on a stream '
}

"$@"
