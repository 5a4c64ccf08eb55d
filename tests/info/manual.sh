# shellcheck shell=bash
# What all installed tools have in common, and their man pages.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"

PAGES=$SOURCE/tools/man
read -ra TOOLS < <(sed -n 's,^bin_PROGRAMS += tools/,,p' "$SOURCE/tools/local.mk" | xargs)
((${#TOOLS[@]} >= 3)) || fail "tools/local.mk lists only: ${TOOLS[*]}"

tools_are_honest_about_their_output() {
    local tool option
    for tool in "${TOOLS[@]}"; do
        exits 0 "$BUILD/tools/$tool" --help
        has out "^Usage: .*$tool"
        has out '^Exit status: '
        same "$(cat err)" ""
        exits 0 "$BUILD/tools/$tool" --version
        has out "^$tool [0-9]+\.[0-9]+\.[0-9]+$"
        ! "$BUILD/tools/$tool" $'--bogus\e' >out 2>err || fail "$tool takes a bad option"
        same "$(cat out err)" "$tool: unknown option '--bogus?'"$'\n'"Try '$tool --help'."
        for option in --help --version; do
            ! "$BUILD/tools/$tool" $option >/dev/full 2>err || fail "$tool $option lost its output"
            has err "^$tool: cannot write"
        done
    done
    ! "$BUILD/tools/allfold-info" >/dev/full 2>err || fail "allfold-info lost its output"
    has err '^allfold-info: cannot write'
}

# The options that begin a line of the help are those that begin an item of the page.
pages_match_the_help() {
    local tool name
    for tool in "${TOOLS[@]}"; do
        exits 0 "$BUILD/tools/$tool" --help
        grep -Eo '^  --[a-z-]+(, --[a-z-]+)?' out | grep -Eo -- '--[a-z-]+' | sort -u >in-help
        grep '^\.It Fl' "$PAGES/$tool.1" | grep -Eo 'Fl -[a-z-]+' | sed 's/Fl /-/' | sort >in-page
        has in-help '^--version$'
        diff in-help in-page || fail "$tool --help (<) and $tool.1 (>) differ"
        has "$PAGES/allfold.7" "^\.It Xr $tool 1"
    done
    exits 0 "$BUILD/tools/allfold-info" --settings
    grep -Eho 'ALLFOLD_[A-Z_]+' "$PAGES"/* | sort -u >named
    while read -r name; do has out "^  $name "; done <named
    grep -Eho '^\.It Pa [a-z]+\.md' "$PAGES/allfold.7" | cut -d ' ' -f 3 >named
    while read -r name; do [[ -f $SOURCE/docs/$name ]] || fail "there is no docs/$name"; done <named
}

# The pages that they refer to need not be installed.
pages_are_clean() {
    command -v mandoc >/dev/null || skip "needs mandoc"
    mandoc -T lint -W style "$PAGES"/* >out 2>err || true
    same "$(cat out err | grep -Ev 'referenced manual not found|outdated mandoc.db')" ""
}

"$@"
