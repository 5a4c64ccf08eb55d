#!/usr/bin/env bash
# Runs GPU tests under a tool of compute-sanitizer: memcheck or racecheck.
set -eu
PATH=$PATH:$CUDA_HOME/bin
if ! command -v compute-sanitizer >/dev/null; then
    echo "skipped: needs compute-sanitizer"
    exit 77
fi
tool=$1
check() {
    echo "$*"
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$BUILD/tests/device/$1" "${@:2}"
}
check test_memory gpu
check test_group_reduce
check test_kernels ends
check test_allreduce groups
if [[ $tool == memcheck ]]; then
    check test_reduce_copy gpu
    check test_kernels operators checked
    check test_allreduce types
    check test_exact_sum
    check test_stream_kernels alone
fi
