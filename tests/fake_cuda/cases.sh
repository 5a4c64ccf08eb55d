# shellcheck shell=bash

for area in strictness channels; do
    cuda_case "fake_cuda/$area" env LD_LIBRARY_PATH="$BUILD/tests/fake_cuda/.libs" \
        "$BUILD/tests/fake_cuda/test_$area"
done
