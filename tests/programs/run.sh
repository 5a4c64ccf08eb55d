# shellcheck shell=bash
# allfold-run
# shellcheck disable=SC2016 # the started shell expands these
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

passes_arguments_input_and_status() {
    exits 0 "$RUN" printf '[%s]' '' 'a b' --help '$(x)*'
    same "$(cat out)" '[][a b][--help][$(x)*]'
    exits 42 "$RUN" -- sh -c 'cat; exit 42' <<<input
    same "$(cat out err)" input
}

becomes_the_program() {
    "$RUN" sh -c 'echo $$ >pid; kill -TERM $$' &
    local started=$!
    exits 143 wait "$started"
    same "$(cat pid)" "$started"
}

keeps_an_existing_preload() {
    LD_PRELOAD=libutil.so.1 exits 0 "$RUN" printenv LD_PRELOAD
    same "$(cat out)" "$(realpath "$LIBRARY"):libutil.so.1"
}

leaves_a_script_without_mpi_alone() {
    printf '#!/bin/sh\ngrep -c liballfold /proc/self/maps >maps\necho b a | tr " " "\\n" | sort\n' >script
    chmod +x script
    ALLFOLD_REPORT=1 exits 0 "$RUN" ./script
    same "$(xargs <out)" "a b"
    same "$(cat err)" ""
    has maps '^[1-9]'
}

# Installs both files by hand, as far apart as configure put them.
install_in() {
    local relative
    install -D "$RUN" "$1/a/b/bin/allfold-run"
    exits 127 "$1/a/b/bin/allfold-run" true
    has err 'the library is missing: there is no .*/liballfold\.so$'
    relative=$(sed 's,.*/a/b/bin/,,' err)
    install -D "$LIBRARY" "$1/a/b/bin/$relative"
}

works_after_a_move_and_through_a_link() {
    install_in first
    mv first second
    ln -s second/a/b/bin/allfold-run link
    exits 0 ./link cat /proc/self/maps
    has out "/second/.*liballfold\.so"
}

names_a_path_that_cannot_be_preloaded() {
    local folder
    for folder in 'with space' 'with:colon'; do
        install_in "$folder"
        exits 126 "$folder/a/b/bin/allfold-run" true
        has err "space or a colon.*/$folder/"
    done
}

sets_what_its_flags_say() {
    unset "${!ALLFOLD_@}"
    ALLFOLD_CHECK=nan ALLFOLD_DISABLE=1 exits 0 "$RUN" --report --compare --report-file 'a $b=%s' \
        --check=finite --check-action warn --timeout 2min --reproducible --disable=0 env
    same "$(grep ^ALLFOLD_ out | sort | paste -sd,)" 'ALLFOLD_CHECK=finite,ALLFOLD_CHECK_ACTION=warn,'\
'ALLFOLD_COMPARE=1,ALLFOLD_DISABLE=0,ALLFOLD_REPORT=1,ALLFOLD_REPORT_FILE=a $b=%s,ALLFOLD_REPRODUCIBLE=1,'\
'ALLFOLD_TIMEOUT=2min'
    exits 0 "$RUN" sh -c 'echo "${ALLFOLD_REPORT-unset} $0"' --report
    same "$(cat out)" "unset --report"
    launch 2 "$RUN" --report --disable "$BUILD/examples/cg/cg" 16
    has err 'ALLFOLD_DISABLE is set'
}

refuses_a_bad_setting() {
    exits 125 "$RUN" --check inf touch ran
    has err "^allfold-run: --check takes .*nan.*, not 'inf'"
    exits 125 "$RUN" --timeout touch ran
    has err "^allfold-run: --timeout takes a time .*, not 'touch'"
    exits 125 "$RUN" --report=$'\e[2J' touch ran
    has err "^allfold-run: --report takes .*, not '\?\[2J'"
    exits 125 "$RUN" --report-file '' touch ran
    exits 125 "$RUN" --check-action
    has err '^allfold-run: --check-action needs a value'
    [[ ! -e ran ]] || fail "the program ran"
}

explains_itself_and_its_errors() {
    exits 0 "$RUN" --help
    has out '^Usage: .*allfold-run'
    exits 0 "$RUN" --version
    has out '^allfold-run [0-9]+\.[0-9]+'
    exits 125 "$RUN"
    has err 'no program given'
    exits 125 "$RUN" --bogus true
    has err "unknown option '--bogus'"
    exits 127 "$RUN" './no %s such'
    has err "cannot run './no %s such': No such file"
    touch plain
    exits 126 "$RUN" ./plain
    has err "cannot run './plain': Permission denied"
}

"$@"
