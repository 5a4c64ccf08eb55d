#!/usr/bin/env bash
# Checks that the x86 builds use their full width, whether or not this CPU can run them.
set -euo pipefail
if [[ ! -e $BUILD/src/simd/libsimd_avx2.la ]] || ! objdump --version | grep -q GNU; then
    echo "skipped: needs an x86-64 build and GNU objdump"
    exit 77
fi
if grep -Eq '^CFLAGS =.*-flto' "$BUILD/Makefile" || ! grep -Eq '^CFLAGS =.*-O[23]' "$BUILD/Makefile"; then
    echo "skipped: needs a build with -O2 or -O3, and without -flto"
    exit 77
fi

# check SET REGISTER
check() {
    "$SOURCE/tests/unit/simd_uses.sh" objdump "$BUILD/src/simd/.libs/libsimd_$1.a" <<END
fold_F32_SUM   8 vaddps.*%$2
fold_F32_SUM   8 vmovnt.*%$2
fold_F64_SUM   8 vaddpd.*%$2
fold_F16_SUM   8 vcvtph2ps.*%$2
fold_C32_PROD  8 vmulps.*%$2
fold_C64_PROD  8 vmulpd.*%$2
fold_I8_SUM    8 vpaddb.*%$2
fold_I32_MAX   8 vp(cmp|max).*%$2
fold_I64_SUM   8 vpaddq.*%$2
skip_within    8 vpaddq.*%$2
END
}
check avx2 ymm
check avx512 zmm
