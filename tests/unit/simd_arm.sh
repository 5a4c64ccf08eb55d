#!/usr/bin/env bash
# Cross-compiles the portable code for 64-bit Arm, checks that its loops use NEON, and runs the
# checks against the reference under qemu.
set -euo pipefail
for tool in aarch64-linux-gnu-gcc aarch64-linux-gnu-objdump qemu-aarch64; do
    command -v "$tool" >/dev/null || {
        echo "skipped: needs $tool"
        exit 77
    }
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$work"
printf '%s\0' "$SOURCE"/src/simd/*.c "$SOURCE"/tests/support/reference*.c \
    "$SOURCE"/tests/unit/simd_*.c |
    xargs -0 -n 1 -P "$(nproc)" aarch64-linux-gnu-gcc -std=c11 -ffp-contract=off -O2 -Wall -Wextra \
        -Werror -D_GNU_SOURCE -I"$SOURCE" -c
aarch64-linux-gnu-gcc -static -o checks ./*.o -lm

"$SOURCE/tests/unit/simd_uses.sh" aarch64-linux-gnu-objdump ./checks <<'END'
fold_F32_SUM   8 fadd\s+v[0-9]+\.4s
fold_F64_SUM   8 fadd\s+v[0-9]+\.2d
fold_F64_MAX   8 fcm[gl]t\s+v[0-9]+\.2d
fold_C32_PROD  8 fmul\s+v[0-9]+\.4s
fold_BF16_SUM  8 fadd\s+v[0-9]+\.4s
fold_I8_SUM    8 add\s+v[0-9]+\.16b
fold_I32_PROD  8 mul\s+v[0-9]+\.4s
fold_I32_MAX   8 (cmgt|smax)\s+v[0-9]+\.4s
fold_I64_SUM   8 add\s+v[0-9]+\.2d
skip_within    8 add\s+v[0-9]+\.2d
END
qemu-aarch64 ./checks
