# shellcheck shell=bash
# Runs what a page shows, in a folder that stands for the source tree.
#
#   pages.sh PAGE [SECTION [compiles]]    SECTION is a heading's anchor; `compiles` starts no job
#
# page.awk tells commands, files and output apart. Output is that of each job since the last output.
# The functions below keep the commands short and inside that folder. A command that none of them
# serves fails the test, unrun.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"
page=$1 section=${2:-} only=${3:-}

# The guide's tests also run where only the programs of a build are, as on a machine with a GPU.
use_build() {
    PATH=$BUILD/tools:$PATH
    export CPATH=$SOURCE/mpi LIBRARY_PATH=$BUILD/.libs PYTHONPATH=$SOURCE/python
    export PYTHONDONTWRITEBYTECODE=1
}

install_build() {
    [[ -f $BUILD/Makefile && -d $BUILD/src ]] || skip "needs the whole build folder"
    exits 0 make -s -C "$BUILD" install DESTDIR="$work/root"
}

use_installation() {
    local library
    library=$work/$(find root -name liballfold.so)
    PATH=$work/$(dirname "$(find root -name allfold-run -type f)"):$PATH
    export LD_LIBRARY_PATH=${library%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

aborts() { ! "$@" >out 2>err || fail "it has succeeded"; }

# use_app COMMAND...
use_app() {
    printf '#!/bin/sh\nexec %s\n' "$(printf '"%s" ' "$@")" >app
    chmod +x app
}

use_app "$BUILD/examples/cg/cg" 16
app_says=iterations run=(exits 0)
case $page#$section in
README.md#)
    install_build
    use_installation
    ln -s "$BUILD" build
    # It would install packages and run this test again; but it reads its arguments up to --help.
    printf '#!/bin/sh\nexec "%s/quickstart" "$@" --help\n' "$SOURCE" >quickstart
    chmod +x quickstart
    ;;
*#modules)
    tool=$(command -v modulecmd || echo "${LMOD_CMD:-}")
    [[ -n $tool ]] || skip "needs lmod or modulecmd"
    install_build
    file=$(find "$work/root" -path '*/allfold/[0-9]*' -type f)
    sed -i "s|^set prefix {|&$work/root|" "$file"
    unset LOADEDMODULES _LMFILES_
    export MODULEPATH=${file%/*/*} HOME=$work
    ;;
*) use_build ;;
esac
case $section in
find-a-nan)
    # The page's stack is that of an optimized program with source lines, whatever the build's flags.
    exits 0 "$MPICC" -g -O2 "$SOURCE/examples/find_nan.c" -o find_nan
    use_app ./find_nan
    app_says='^slope 4.000'
    ;;
find-a-hang)
    exits 0 "$MPICC" -g "$SOURCE/tests/tree/stuck.c" -o stuck
    use_app ./stuck
    app_says='' run=(aborts)
    ;;
python-and-pytorch) need_mpi4py ;;
torchdistributed) need_torch cpu ;;
slurm) need_test_cluster ;;
beside-a-profiler) command -v eztrace >/dev/null || skip "needs EZTrace" ;;
several-nodes) export ALLFOLD_SPLIT_NODE=2 ;;
esac

# shellcheck disable=SC2317 # eval calls them
{
    sudo() { "$@"; }
    make() { command make --dry-run "$@" DESTDIR="$work/root"; }
    module() { eval "$("$tool" bash "$@")"; }
    mpicc() { command "$MPICC" -Wall -Wextra -Werror "$@"; }
    nvcc() { command "$NVCC" "${@/#mpicxx/${MPICC%mpicc*}mpicxx${MPICC##*mpicc}}"; }
    srun() {
        [[ $1 == --mpi=pmix && $2 == -n ]] || return
        command srun --mpi="$SRUN_PROTOCOL" -n 2 "${@:4}"
    }
    mpirun() {
        [[ $1 =~ ^-np?$ && $2 =~ ^[0-9]+$ ]] || return
        # A benchmark would take minutes; it too reads its arguments first.
        if [[ $* == *allfold-bench* ]]; then set -- "$@" --help; fi
        set -- "${@/#60s/2s}"
        set -- "${@/#python3/${python:-python3}}"
        command "$MPIEXEC" -np $(($2 > 3 ? 2 : $2)) "${@:3}"
    }
    mpiexec() { mpirun "$@"; }
}

# What differs from run to run in Allfold's lines: numbers, hosts, folders, and who wins.
blur() {
    sed -E "/^allfold:/ { s/\b(node7|$(hostname))\b/HOST/g; s/0x[0-9a-f]+|[0-9][0-9.]*/0/g
        s|[^ ]*/[^ ]*|PATH|g; s/\b(saves|loses)\b/WINS/; s/: (no difference is shown|0% of this run)$//; s/ +/ /g }"
}

# check_job COMMAND
check_job() {
    [[ $1 == *./app* ]] || return 0
    [[ -z $app_says ]] || has out "$app_says"
    if [[ $1 == *--compare* ]]; then
        has err '^allfold: verdict: Allfold (saves|loses)'
    elif [[ ${1,,} == *report* ]]; then
        [[ ${1,,} == *json* ]] || (($(calls_on host) > 0)) || fail "no call took the host route"
    elif [[ $section != find-a-* ]]; then
        ! grep '^allfold' err | grep -Ev ' ALLFOLD_CHECK saw .* 0 skipped$|; the program runs unbound$' ||
            fail "Allfold complains"
    fi
}

awk -f "$SOURCE/tests/tree/page.awk" "$SOURCE/$page" | sed -n "s/^${section:-[^ ]*} //p" >shown
mapfile -t lines <shown
known='^([A-Z_]+=[^ ]* +)*(\./quickstart|(sudo )?make|module|mpicc|nvcc|mpirun|mpiexec|srun|allfold-[a-z]+)( |$)'
job='^([A-Z_]+=[^ ]* +)*(mpirun|mpiexec|srun) '
commands=0 outputs=() previous=''
for line in "${lines[@]}"; do
    kind=${line%% *} line=${line#* }
    if [[ $kind != [\$\>] ]]; then
        [[ $kind =~ ^[a-z]+\.[a-z]+$ ]] || fail "a block of code does not begin with its file's name"
        echo "$line" >>"$kind"
        continue
    fi
    echo "$kind $line"
    if [[ $only == compiles && ($kind == '>' || $line =~ $job) ]]; then continue; fi
    if [[ $kind == '>' ]]; then
        ((${#outputs[@]} > 0)) || fail "no job comes before this output"
        for output in "${outputs[@]}"; do
            grep -Fxq -- "$(blur <<<"$line")" "$output" || fail "a job does not print that: $(cat "$output")"
        done
    else
        [[ $previous != '>' ]] || outputs=()
        [[ $line =~ $known && $line != *[\;\&\|\`\(]* ]] || fail "teach ${0##*/} to run this safely"
        commands=$((commands + 1))
        "${run[@]}" eval "$line"
        if [[ $line =~ $job ]]; then
            check_job "$line"
            cat out err | blur >"output$commands"
            outputs+=("output$commands")
        fi
    fi
    previous=$kind
done
((commands > 0)) || fail "there is no command"
