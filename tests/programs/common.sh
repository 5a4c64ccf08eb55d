# shellcheck shell=bash
# Sourced by the scripts of this folder. Each runs the function that its arguments name, in an empty
# folder of its own.
set -euo pipefail
export RUN=$BUILD/tools/allfold-run LIBRARY=$BUILD/.libs/liballfold.so
export OWN_BACK_END=$BUILD/.libs/allfold/${MAIN_ABI:-}.so
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export LC_ALL=C
cd "$work"

fail() {
    tail -n 8 out err 2>/dev/null || true
    echo "FAILED: $*"
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

# exits STATUS COMMAND...: keeps the command's output in the files `out` and `err`.
exits() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    ((status == $1)) || fail "status $status, not $1: ${*:2}"
}

# launch RANKS COMMAND...: must succeed.
launch() { exits 0 "$MPIEXEC" -np "$@"; }

# has FILE REGEX
has() { grep -Eq -- "$2" "$1" || fail "nothing in '$1' matches: $2"; }

same() { [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"; }

# calls_on ROUTE [REGEX]: from the report in `err`, of MPI_Allreduce or the calls that match.
calls_on() {
    awk -v route="$1" -v call="${2:-MPI_Allreduce,}" '/, summed over / { wanted = $0 ~ call }
        wanted && $1 == "allfold:" && $2 == route { n += $3 } END { print n + 0 }' err
}

# Sets `python` to one with NumPy and mpi4py.
need_mpi4py() {
    for python in $(pythons) ''; do
        [[ -n $python ]] || skip "needs NumPy, and an mpi4py with this build's MPI"
        if "$python" -c 'import numpy' 2>/dev/null && mpi4py_has_our_mpi "$python"; then break; fi
    done
}

# need_python MODULE WHAT_IS_MISSING: sets `python` to one that has it, and MPIEXEC to the launcher of
# its mpi4py.
need_python() {
    local found="import importlib.metadata as m, importlib.util as u, sys
assert u.find_spec('$1')
assert '$1' != 'torch' or [int(n) for n in m.version('torch').split('.')[:2]] >= [2, 10]"
    if [[ -n ${TEST_PYTORCH:-} && $BACK_ENDS == *openmpi* ]] &&
        "$TEST_PYTORCH/bin/python" -c "$found" 2>/dev/null; then
        python=$TEST_PYTORCH/bin/python MPIEXEC=$TEST_PYTORCH/bin/mpiexec
        return
    fi
    for python in $(pythons); do
        if "$python" -c "$found" 2>/dev/null && mpi4py_has_our_mpi "$python"; then return; fi
    done
    skip "needs $2"
}

# need_torch DEVICE
need_torch() {
    export TEST_DEVICE=$1
    need_python torch "TEST_PYTORCH, or PyTorch 2.10 and an mpi4py with this build's MPI"
    if [[ $1 == cpu ]]; then
        export CUDA_VISIBLE_DEVICES=
    else
        "$python" -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null ||
            skip "needs a PyTorch with CUDA"
    fi
}

# Sets SRUN_PROTOCOL. With the wrong one, Open MPI aborts, and MPICH runs each rank as a job of its own.
need_test_cluster() {
    grep -sqx ClusterName=allfold-test "${SLURM_CONF:-}" ||
        fail "this would use a real cluster: run it through tests/slurm/cluster"
    export SRUN_PROTOCOL=pmix
    [[ $("$MPIEXEC" --version) != *HYDRA* ]] || SRUN_PROTOCOL=pmi2
}

# agree TOLERANCE FILE FILE: the same words, and numbers that differ by at most this share of their
# size, or of 1 if they are smaller.
agree() {
    [[ -s $2 ]] || fail "'$2' is empty"
    paste <(xargs -n 1 <"$2") <(xargs -n 1 <"$3") | awk -v tolerance="$1" '
        function size(x) { return x < 0 ? -x : x }
        $1 "" == $2 "" { next }
        { numbers = NF == 2 && $0 ~ /^[-+0-9.e\t]+$/ }
        !numbers || size($1 - $2) > tolerance * (size($1) > 1 ? size($1) : 1) {
            print "word " NR " differs: " $0
            exit 1
        }' || fail "'$2' and '$3' disagree"
}

# same_results RANKS FILE FILE: two ranks have only one way to sum, more can round differently.
same_results() { agree "$(($1 == 2 ? 0 : 1))e-8" "$2" "$3"; }

# mpi_of FILE: the MPI library that it links.
mpi_of() { ldd "$1" | awk '$1 ~ /^libmpi(ch|_abi)?\.so/ { print $3 }' | xargs -r realpath; }

# has_our_mpi FILE: that of this build's tests and launcher.
has_our_mpi() { [[ $(mpi_of "$1") == "$(mpi_of "$BUILD/examples/cg/cg")" ]]; }

# Those to try, by their whole paths: Open MPI's launcher puts its own folder first on the PATH.
pythons() { command -v python3 /usr/bin/python3; }

# mpi4py_has_our_mpi PYTHON
mpi4py_has_our_mpi() {
    local module
    module=$("$1" -c 'import importlib.util
print(importlib.util.find_spec("mpi4py.MPI").origin)' 2>/dev/null) && has_our_mpi "$module"
}

# Sets `fortran` to the wrapper beside MPICC.
has_fortran() {
    fortran=${MPICC%mpicc*}mpifort${MPICC##*mpicc}
    "$fortran" --version 2>/dev/null | grep -q '^GNU Fortran'
}

need_fortran() { has_fortran || skip "needs $fortran with gfortran"; }

# need_fortran_module NAME: another gfortran may have written the MPI's.
need_fortran_module() {
    need_fortran
    echo "use $1; end" >module.f90
    "$fortran" -fsyntax-only module.f90 2>/dev/null ||
        skip "needs a gfortran that reads this MPI's modules"
}

has_sessions() { [[ $("$MPICC" -E -dM -include mpi.h -x c /dev/null) == *MPI_SESSION_NULL* ]]; }
