# shellcheck shell=bash

unit_case() { cmocka_case "unit/${1//_/-}" "$BUILD/tests/unit/test_$1"; }

for module in nodes cores plan settings parse topology gpu_map; do
    tagged sanitize unit_case "$module"
done
for module in multinode reference wait bind; do
    unit_case "$module"
done
dgx2_case unit/gpu-map-dgx2 "$BUILD/tests/unit/test_gpu_map"

cmocka_case unit/simd-portable "$BUILD/tests/unit/test_simd" portable
tagged sanitize cmocka_case unit/simd-avx2 "$BUILD/tests/unit/test_simd" avx2
cmocka_case unit/simd-avx512 "$BUILD/tests/unit/test_simd" avx512
test_case unit/simd-x86-widths "$SOURCE/tests/unit/simd_x86.sh"
test_case unit/simd-arm "$SOURCE/tests/unit/simd_arm.sh"

for kind in native arm address thread; do
    test_case "unit/dlsym-$kind" "$SOURCE/tests/unit/dlsym.sh" "$kind"
done
