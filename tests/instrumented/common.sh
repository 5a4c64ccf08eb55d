# shellcheck shell=bash
# For a script that takes BUILD [REGEX], builds that again with instruments, and runs its tests.
set -euo pipefail
SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
plain=$(cd "${1:?usage: ${0##*/} BUILD [REGEX]}" && pwd)
only=${2:-}
build=$plain/${0##*/}

# Tests that run none of this build's C code, or take minutes without optimization.
except='^(device|model|runner|threads|tree|install|fuzz)/|^unit/simd-(arm|x86-widths)$|huge-'
except+='|^programs/(quickstart|summary|package)/'${TEST_EXCEPT:+|$TEST_EXCEPT}

# rebuild INSTRUMENT CFLAG...: with the plain build's arguments, and with what nvcc has made for it.
rebuild() {
    local arguments made jobs=(-j "${JOBS:-$(nproc)}")
    eval "arguments=($("$plain/config.status" --config))"
    export TEST_INSTRUMENT=$1 # for tests that link this build's objects themselves
    mkdir -p "$build"
    (cd "$build" && "$SOURCE/configure" "${arguments[@]}" --quiet --disable-werror \
        --without-other-mpis CFLAGS="$*")
    while IFS= read -r made; do
        install -C -D -m 644 "$plain/$made" "$build/$made"
    done < <(cd "$plain" && find device tools examples tests -name '*.fatbin' -o -name '*_cuda.o')
    [[ ${MAKEFLAGS:-} != *-j* ]] || jobs=()
    make -s -C "$build" "${jobs[@]}" V=0 test-programs check_SCRIPTS= >/dev/null
}

run_tests() {
    TEST_EXCEPT=$except "$SOURCE/tests/run" "$build" "$only"
}
