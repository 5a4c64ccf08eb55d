# shellcheck shell=bash
# What the dynamic linker sees of liballfold.so
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

# listed SECTION_REGEX
listed() {
    awk -v wanted="^\\\\[($1)]" '/^#/ { next } /^\[/ { on = $0 ~ wanted; next }
        on { for (i = 1; i <= NF; i++) print $i }' "$SOURCE/packaging/exports.txt" | sort
}

exports() {
    listed fortran | sed 'p; s/$/_f08/' | sed 'h; s/$/_/p; s/$/_/p; g; s/.*/\U&/' |
        sort - <(listed all) >wanted
    nm -D --defined-only "$LIBRARY" | awk '{ print $3 }' | sort >exported
    diff wanted exported || fail "packaging/exports.txt (<) and the library (>) differ"
    same "$(listed '.*' | grep -Ev '^(MPIX?_|mpix?_|allfold_)' | LC_ALL=C sort | xargs)" '__allfold_job __gmon_start__ dlsym'
    # The Fortran module has two more.
    same "$(grep '^allfold_' wanted | grep -v '^allfold_fortran_')" \
        "$(sed -n 's/^[a-z].*[ *]\(allfold_[a-z_]*\)(.*/\1/p' "$SOURCE/mpi/allfold.h" | sort)"
}

# A wrapper that the front does not know would never be called.
back_ends_wrap_what_the_front_exports() {
    local abi
    nm -D --defined-only "$LIBRARY" | awk '{ print "wrapper_" $3 }' | sort >known
    for abi in $BACK_ENDS; do
        nm -D --defined-only "${OWN_BACK_END%/*}/$abi.so" | awk '{ print $3 }' | sort >"$abi"
        same "$(comm -13 known "$abi" | xargs)" 'back_end_attach back_end_note_load'
    done
    [[ ! -f openmpi ]] || same "$(comm -23 known openmpi | grep -Ev 'dlsym|wrapper___')" wrapper_allfold_version
}

needed_by() { readelf -d "$1" | sed -n 's/.*NEEDED.*\[\(.*\)]/\1/p'; }

# One build must load on nodes without CUDA, and beside any C++ library.
soname_and_dependencies() {
    exits 0 readelf -d "$LIBRARY"
    has out 'SONAME.*\[liballfold\.so\.0]'
    same "$(needed_by "$LIBRARY" | grep -Ev '^(ld-.*|ld64|libdl|libpthread)\.so')" libc.so.6
    ! needed_by "$OWN_BACK_END" | grep -E 'libcuda|libnv|libstdc' || fail "the back end links too much"
}

"$@"
