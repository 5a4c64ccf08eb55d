# shellcheck shell=bash
# allfold-bench --tune in real jobs. What it finds depends on the clock, so only its form is checked.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

BENCH=$BUILD/tools/allfold-bench

# A shell takes the output, and the library all that it exports.
check_output() {
    has out '^# allfold-bench --tune, for 2 ranks'
    ! grep -Ev '^(#|export ALLFOLD_[A-Z_]+=([0-9]+[KM]?|exchange|mpi|mpi-gpu|nccl)$|unset ALLFOLD_[A-Z_]+$)' out ||
        fail "stdout is not for a shell"
    ! grep '^allfold: ' err || fail "the library complained"
}

on_the_host() {
    ALLFOLD_HOST_CHUNK=1K launch 2 "$BENCH" --tune=1
    check_output
    has out '^(unset ALLFOLD_HOST_CHUNK$|export ALLFOLD_HOST_CHUNK=)'
    has err '^\[1/[34]\] ALLFOLD_HOST_.*WHOLE.*: .'
    ! grep -E 'GPU|NODES' err || fail "it turned other knobs"
    ALLFOLD_NODES_DOUBLING_UP_TO=64K ALLFOLD_SPLIT_NODE=2 launch 2 "$BENCH" --tune=0.5
    sed -i '/Tune again/d' err
    check_output
    has err '^\[1/4\] ALLFOLD_ENGINE: .'
    has err '^\[4/4\] ALLFOLD_NODES_CHUNK: .'
    has out '^unset ALLFOLD_NODES_DOUBLING_UP_TO$'
}

refuses_what_it_cannot_tune() {
    exits 2 "$BENCH" --tune=soon
    has err "--tune: 'soon' is not a number of seconds"
    exits 2 "$BENCH" --csv --tune
    has err 'not --csv'
    exits 1 "$MPIEXEC" -np 1 "$BENCH" --tune
    has err 'needs mpirun'
    ALLFOLD_DISABLE=1 exits 1 "$MPIEXEC" -np 2 "$BENCH" --tune
    has err 'nothing to tune.*ALLFOLD_DISABLE'
    ! grep -E '^(export|#)' out || fail "it printed settings"
}

on_gpu() {
    launch 2 "$@" --memory gpu --tune=2
    sed -i '/^[#eu]/!d' out # on a GPU, Open MPI can leave stray bytes
    check_output
    has err 'ALLFOLD_GPU_THREADS: .'
    has err 'ALLFOLD_GPU_WORKSPACE_FROM: .'
}

on_a_gpu() { on_gpu "$BENCH"; }

on_the_stand_in() {
    on_gpu env "LD_PRELOAD=$BUILD/tests/programs/.libs/fake_rewrite.so" \
        "LD_LIBRARY_PATH=$BUILD/tests/fake_cuda/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$BENCH"
}

among_engines_on_the_stand_in() {
    local path=$BUILD/tests/fake_cuda/.libs:$BUILD/tests/programs/.libs
    launch 2 env ALLFOLD_SPLIT_NODE=2 \
        "LD_PRELOAD=$BUILD/tests/programs/.libs/fake_rewrite.so" \
        "LD_LIBRARY_PATH=$path${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$BENCH" --memory gpu --tune=3
    check_output
    has err '^\[1/5\] ALLFOLD_ENGINE: .'
}

"$@"
