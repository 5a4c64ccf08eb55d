# shellcheck shell=bash

# unit_case NAME COMMAND...: needs cmocka.
unit_case() {
    if [[ $HAVE_CMOCKA == yes ]]; then test_case "$@"; else skip_case "$1" "built without cmocka"; fi
}

for module in nodes multinode reference cores plan settings parse wait; do
    unit_case "unit/$module" "$BUILD/tests/unit/test_$module"
done

unit_case unit/bind "$BUILD/tests/unit/test_bind"
unit_case unit/topology "$BUILD/tests/unit/test_topology"
unit_case unit/gpu-map "$BUILD/tests/unit/test_gpu_map"
dgx2_case unit/gpu-map-dgx2 "$BUILD/tests/unit/test_gpu_map"

for set in portable avx2 avx512; do
    unit_case "unit/simd-$set" "$BUILD/tests/unit/test_simd" "$set"
done
test_case unit/simd-x86-widths "$SOURCE/tests/unit/simd_x86.sh"
test_case unit/simd-arm "$SOURCE/tests/unit/simd_arm.sh"

for kind in native arm address thread; do
    test_case "unit/dlsym-$kind" "$SOURCE/tests/unit/dlsym.sh" "$kind"
done
