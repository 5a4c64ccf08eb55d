#!/usr/bin/env bash
# libFuzzer on the settings' parser, under ASan and UBSan. FUZZ_RUNS and FUZZ_SEED set the course.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

compile=(clang -std=c11 -D_GNU_SOURCE -g -O1 -I "$SOURCE" -I "$BUILD"
    '-fsanitize=fuzzer,address,undefined' -fno-sanitize-recover=all)
command -v clang >/dev/null || skip "needs clang"
echo 'int LLVMFuzzerTestOneInput(const char *data, long size) { return 0; }' >empty.c
{ "${compile[@]}" empty.c -o empty && ./empty -runs=1; } &>/dev/null ||
    skip "needs clang's libFuzzer and sanitizers"
"${compile[@]}" "$SOURCE"/tests/tuning/fuzz_settings.c "$SOURCE"/src/{config/{settings,parse},base/{message,output}}.c \
    -o fuzz

printf '"%s"\n' off never auto true nan gpu-direct KiB M g T ns us ms min h . 1024 60 \
    4611686018427387904 18446744073709551615 REPORT HOST_CHUNK = >words
exits 0 ./fuzz -dict=words -max_len=120 -close_fd_mask=2 "-seed=${FUZZ_SEED:-1}" \
    "-runs=${FUZZ_RUNS:-20000}"
tail -n 2 err
