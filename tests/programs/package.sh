# shellcheck shell=bash
# make install and make dist
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

builds() {
    [[ -f $BUILD/Makefile && -d $BUILD/src ]] || skip "needs the whole build folder"
    exits 0 make -s -C "$BUILD" "$@"
}

installs_and_uninstalls() {
    local library
    builds install DESTDIR="$work/root"
    library=$(find "$work/root" -name liballfold.so)
    [[ $(find root -name allfold.h) ]] || fail "allfold.h is not installed"
    ALLFOLD_REPORT=1 launch 2 "$(find root -name allfold-run)" "$BUILD/examples/cg/cg" 16
    (($(calls_on host) > 0)) || fail "no call took the host route"
    launch 2 env "LD_LIBRARY_PATH=${library%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
        "$(find root -name allfold-bench)" --sizes 8 --time 0.001 --csv
    has out '^collective,.*,host,'
    builds uninstall DESTDIR="$work/root"
    same "$(find root ! -type d)" ""
}

tarball_holds_every_source() {
    git -C "$SOURCE" ls-files --error-unmatch configure.ac &>/dev/null || skip "needs a git checkout"
    builds distdir distdir="$work/dist"
    git -C "$SOURCE" ls-files | grep -v '^\.' | sort >tracked
    find dist -type f -printf '%P\n' | sort >shipped
    same "$(comm -23 tracked shipped)" ""
}

two_goals_start_one_make_at_a_time() {
    printf '#!/bin/sh\necho begin >>%s; sleep 0.3; echo end >>%s\n' "$work/makes"{,} >inner
    chmod +x inner
    builds -j 4 all test-programs MAKE="$work/inner"
    same "$(xargs <makes)" "begin end begin end"
}

"$@"
