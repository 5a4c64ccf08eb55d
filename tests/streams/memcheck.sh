#!/usr/bin/env bash
# Runs each algorithm, a graph and the program's own kernels under compute-sanitizer's memcheck.
# The programs link the library, so no preload gets in the tool's way.
set -eu
PATH=$PATH:$CUDA_HOME/bin
if ! command -v compute-sanitizer >/dev/null; then
    echo "skipped: needs compute-sanitizer"
    exit 77
fi
read -ra launcher <<<"$MPIEXEC"
export ALLFOLD_TIMEOUT=30s OMPI_MCA_opal_cuda_support=0 OMPI_MCA_accelerator=null

# Allfold asks the driver questions to which an error is an answer.
check() {
    "${launcher[@]}" -n 2 compute-sanitizer --tool memcheck --report-api-errors no \
        --error-exitcode 1 "$BUILD/tests/streams/$1" patience=80 "${@:2}"
}
check behaviours memory=device route=gpu-stream largest=256 steps=24 random_calls \
    any_call_is_replayed memory=pool random_calls
check kernels steps=3 any_group_reduces_a_value any_group_reduces_an_array
