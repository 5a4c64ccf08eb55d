# shellcheck shell=bash
device_tests=$BUILD/tests/device

cuda_case device/headers-alone "$SOURCE/tests/device/headers_alone.sh"
cuda_case device/instructions "$SOURCE/tests/device/instructions.sh"
cuda_case device/misuse "$SOURCE/tests/device/misuse.sh"
cuda_case device/resources "$SOURCE/tests/device/resources.sh"
cuda_case device/on-host "$device_tests/test_on_host"
cuda_case device/memory/host "$device_tests/test_memory" host
cuda_case device/reads/host "$device_tests/test_reads" host
cuda_case device/reduce-copy/host "$device_tests/test_reduce_copy" host

gpu_case device/memory/gpu "$device_tests/test_memory" gpu
gpu_case device/reads/gpu "$device_tests/test_reads" gpu
gpu_case device/reduce-copy/gpu "$device_tests/test_reduce_copy" gpu
gpu_case device/group-reduce "$device_tests/test_group_reduce"
gpu_case device/exact-sum "$device_tests/test_exact_sum"
gpu_case device/multimem "$device_tests/test_multimem"
gpu_case device/example "$BUILD/examples/device/average"
for part in alignments counts operators checked scans ends large over-32-bits gates; do
    gpu_case "device/kernels/$part" "$device_tests/test_kernels" "$part"
done
for part in types groups large-groups widths timeout; do
    gpu_case "device/allreduce/$part" "$device_tests/test_allreduce" "$part"
done
for part in alone pushes folds failures; do
    gpu_case "device/stream-kernels/$part" "$device_tests/test_stream_kernels" "$part"
done

for tool in memcheck racecheck; do
    gpu_case "device/sanitizer/$tool" "$SOURCE/tests/device/sanitize.sh" "$tool"
done
