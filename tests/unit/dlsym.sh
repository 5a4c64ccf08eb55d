#!/usr/bin/env bash
# mpi/front/dlsym.c and loader.c among other libraries that wrap functions.
#
#   dlsym.sh native|arm|address|thread      the last two build the program with that sanitizer
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

compiler=gcc flags=() runner=(setarch -R env) set_variable=()
case $1 in
arm) compiler=aarch64-linux-gnu-gcc runner=(qemu-aarch64 -L /usr/aarch64-linux-gnu) set_variable=(-E) ;;
address) flags=(-fsanitize=address -static-libasan) ;;
thread) flags=(-fsanitize=thread -static-libtsan) ;;
esac
command -v "$compiler" >/dev/null || skip "needs $compiler"
command -v "${runner[0]}" >/dev/null || skip "needs ${runner[0]}"

here=$SOURCE/tests/unit/dlsym
compile=("$compiler" -std=c11 -O2 -D_GNU_SOURCE -Wall -Wextra -Werror -I "$SOURCE")
"${compile[@]}" "${flags[@]}" "$here/main.c" -o main -ldl
"${runner[@]}" ./main &>/dev/null || (($? == 1)) || skip "cannot run such a program here"
compile+=(-shared -fPIC)
echo '#define HAVE_CUDA 1' >config.h
"${compile[@]}" -iquote . "$SOURCE"/mpi/front/{dlsym,loader}.c "$SOURCE/src/base/objects.c" \
    "$here/wrappers.c" -o libours.so -ldl
"${compile[@]}" "$here/other_hook.c" -o libother.so -ldl
for layer in first second last; do "${compile[@]}" "$here/layer.c" -o "lib$layer.so" -ldl; done

# preloading NAME...
preloading() {
    "${runner[@]}" "${set_variable[@]}" "LD_PRELOAD=$(printf './lib%s.so:' "$@")" ./main
}

same "$(preloading first ours second last)" "3 -1 0 -1"
same "$(preloading ours first second last)" "3 -1 0 -1"
if [[ $1 == native ]]; then
    same "$(preloading last ours other | cut -d ' ' -f 2-)" "-1 1 -1"
    same "$(preloading last other ours | cut -d ' ' -f 2-)" "1 1 0"
fi
