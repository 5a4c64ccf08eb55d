# shellcheck shell=bash

# python_case KIND NAME ARGUMENT...: KIND is test_case, cuda_case or gpu_case. NAME ends in the
# function's, with hyphens.
python_case() {
    local function=${2##*/}
    "$1" "$2" bash "$SOURCE/tests/python/python.sh" "${function//-/_}" "${@:3}"
}

for name in arrays dot arrays-of-numpy-2 imported-before-mpi imported-after-mpi \
    an-import-starts-no-mpi a-missing-part-is-named; do
    python_case test_case "python/$name"
done
python_case cuda_case python/on-the-stand-in
python_case cuda_case python/torch/checks-on-the-stand-in
python_case test_case python/torch/one-thread-at-a-time
python_case gpu_case gpu/python/on-cupy
python_case gpu_case gpu/python/among-torch-streams

for name in collectives failures training training-after-a-nan example benchmark; do
    python_case test_case "python/torch/$name" cpu
    python_case gpu_case "gpu/python/torch/$name" cuda
done
test_case python/torch/under-srun "$SOURCE/tests/slurm/cluster" \
    bash "$SOURCE/tests/python/python.sh" under_srun
