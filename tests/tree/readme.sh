# shellcheck shell=bash
# Runs the README's commands, its indented lines, in a folder that stands for the source tree. The
# functions below keep them short and inside that folder. A command that none of them serves fails
# the test, unrun.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

[[ -f $BUILD/Makefile && -d $BUILD/src ]] || skip "needs the whole build folder"
exits 0 make -s -C "$BUILD" install DESTDIR="$work/root"
installed=$work/$(dirname "$(find root -name allfold-run -type f)")
library=$work/$(find root -name liballfold.so)
PATH=$installed:$PATH
export LD_LIBRARY_PATH=${library%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
ln -s "$BUILD" build

# It would install packages and run this test again; but it reads its arguments up to --help.
printf '#!/bin/sh\nexec "%s/quickstart" "$@" --help\n' "$SOURCE" >quickstart
printf '#!/bin/sh\nexec "%s/examples/cg/cg" 16\n' "$BUILD" >app
chmod +x quickstart app

# shellcheck disable=SC2317 # eval calls them
{
    sudo() { "$@"; }
    make() { command make --dry-run "$@" DESTDIR="$work/root"; }
    mpirun() {
        [[ $1 =~ ^-np?$ && $2 =~ ^[0-9]+$ ]] || return
        # A benchmark would take minutes; it too reads its arguments first.
        if [[ $* == *allfold-bench* ]]; then set -- "$@" --help; fi
        command "$MPIEXEC" -np 2 "${@:3}"
    }
    mpiexec() { mpirun "$@"; }
}

mapfile -t commands < <(sed -n '/^    /{ :more; /\\$/{ N; b more; }; s/\\\n//g; s/ # .*//; s/^ *//p; }' \
    "$SOURCE/README.md")
known='^([A-Z_]+=[^ ]* +)*(\./quickstart|(sudo )?make|mpirun|mpiexec|allfold-[a-z]+)( |$)'
jobs=0
for line in "${commands[@]}"; do
    echo "$line"
    [[ $line =~ $known && $line != *[\;\&\|\`\(]* ]] || fail "teach ${0##*/} to run this safely"
    exits 0 eval "$line"
    [[ $line == *./app* ]] || continue
    jobs=$((jobs + 1))
    has out iterations
    if [[ $line == *--compare* ]]; then
        has err '^allfold: verdict: Allfold (saves|loses)'
    elif [[ ${line,,} != *report* ]]; then
        ! grep '^allfold' err | grep -v ' ALLFOLD_CHECK saw .* 0 skipped$' || fail "Allfold complains"
    elif [[ ${line,,} != *json* ]]; then
        (($(calls_on host) > 0)) || fail "the report shows no call on the host route"
    fi
done
((jobs > 0)) || fail "the README starts no ./app"
