# shellcheck shell=bash
# The solver and the CuPy and PyTorch scripts.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

CG=$BUILD/examples/cg/cg

# solve RESULTS RANKS COMMAND...: also sets `calls`, the allreduces of all ranks.
solve() {
    ALLFOLD_REPORT=1 launch "${@:2}" 24
    grep -E '^(iterations|residual|error) ' out >"$1"
    awk '$1 == "error" { right = $2 < 1e-7 } END { exit !right }' "$1" || fail "a wrong solution"
    calls=$(($2 * $(awk '$1 == "allreduce" { n = $5 } END { print n + 0 }' out)))
}

solver_agrees_with_stock() {
    solve stock "$1" "$CG"
    ! grep -q allfold err || fail "Allfold is in the stock run"
    solve allfold "$1" "$RUN" "$CG"
    same "$(calls_on host)" "$calls"
    same_results "$1" stock allfold
}

solver_repeats_to_the_same_bits() {
    solve once 2 "$CG"
    solve often 2 "$CG" --seconds=1
    has out '^solves +([2-9]|[0-9]{2,})$'
    same "$(cat often)" "$(cat once)"
    exits 1 "$CG" --seconds=0
    has err '^usage: .*--seconds=N'
}

solver_takes_allfold_by_linking() {
    [[ -n $MPICC ]] || skip "configured without an MPI compiler wrapper"
    exits 0 "$MPICC" -I"$SOURCE" "$SOURCE"/examples/cg/{solver,exchange_mpi,vectors_host}.c \
        -o linked -L"${LIBRARY%/*}" -Wl,-rpath,"${LIBRARY%/*}" -lallfold -lm -ldl
    solve results 2 ./linked
    same "$(calls_on host)" "$calls"
}

cuda_solver_takes_gpu_direct() {
    solve staged 2 "$CG-cuda" --staged
    solve allfold 2 "$RUN" "$CG-cuda" --gpu-buffers
    same "$(($(calls_on gpu-direct) + $(calls_on gpu-via-host)))" "$calls"
    (($(calls_on gpu-direct) > calls / 2)) || fail "most calls should take gpu-direct"
    same_results 2 staged allfold
}

# Of three ranks, one has both neighbours.
graph_solver_agrees_with_the_blocking_one() {
    solve blocking "$1" "$RUN" "$CG-cuda" --gpu-buffers
    solve graph "$1" "$CG-graph"
    has out '^each +[0-9.]+ us an iteration'
    same "$(cat graph)" "$(cat blocking)"
}

cupy_script_takes_gpu_direct() {
    local python
    python=$(pythons | sed -n 1p)
    "$python" -c 'import cupy, mpi4py' 2>/dev/null || skip "needs CuPy and mpi4py"
    ALLFOLD_REPORT=1 launch 2 "$RUN" "$python" "$SOURCE/examples/cupy_allreduce.py"
    cat out err
    same "$(grep -c ' right$' out)" 3
    (($(calls_on gpu-direct) > 300)) || fail "most of the 600 calls should take gpu-direct"
}

# torch_script DEVICE: 600 calls in all, of which 200 are large.
torch_script() {
    local python found='import sys; from importlib.util import find_spec
sys.exit(not (find_spec("torch") and find_spec("mpi4py")))'
    for python in $(pythons) ''; do
        [[ -n $python ]] || skip "needs PyTorch and mpi4py"
        if "$python" -c "$found" 2>/dev/null; then break; fi
    done
    mpi4py_has_our_mpi "$python" || skip "needs an mpi4py with this build's MPI"
    ALLFOLD_REPORT=1 "$MPIEXEC" -np 2 "$RUN" "$python" "$SOURCE/examples/torch_allreduce.py" "$1" \
        >out 2>err || {
        # Asked without Allfold, which may be what broke either.
        "$python" -c 'import torch' 2>/dev/null || skip "needs a PyTorch that can be imported"
        [[ $1 == cpu ]] || "$python" -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null ||
            skip "needs a PyTorch with CUDA"
        fail "the script failed"
    }
    cat out err
    same "$(grep -ac ' right$' out)" 3
}

torch_script_takes_host() {
    torch_script cpu
    same "$(calls_on host)" 600
}

torch_script_takes_gpu_direct() {
    torch_script cuda
    (($(calls_on gpu-direct) > 300)) || fail "most of the 600 calls should take gpu-direct"
}

# Such segments are VMM memory, in pieces.
torch_script_maps_expandable_segments() {
    PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True torch_script cuda
    (($(calls_on gpu-direct) > 300)) || fail "most of the 600 calls should take gpu-direct"
}

"$@"
