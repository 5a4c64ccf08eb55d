# shellcheck shell=bash
# How a test that has ended is judged and counted, for tests/run and .ci/install. Both set `work` to
# a folder of their own.
verdicts=${work:?}/verdicts
: >"$verdicts"
# Not for a run that a test starts.
may_skip=${TEST_MAY_SKIP-.}
unset TEST_MAY_SKIP

# MPICH's launcher may die of SIGPIPE if it hands the end of its input to a job that is over. So
# tests get one that never ends: <>"$endless".
endless=$work/endless
mkfifo "$endless"

# verdict WORD TEXT: in one piece each, since tests may end side by side.
verdict() {
    echo "$1" >>"$verdicts"
    cat <<<"$(printf '%-5s %s' "$1" "$2")"
}

# judge_skip NAME REASON
judge_skip() {
    if [[ -n $may_skip && $2 =~ $may_skip ]]; then
        verdict skip "$1: $2"
    else
        verdict FAIL "$1: an unexpected skip: $2"
    fi
}

# judge NAME STATUS SECONDS LOG COMMAND...: status 77 alone is no skip. A configure script, for one,
# fails with it.
judge() {
    local reason
    reason=$(sed -n '/^skipped: ./{ s/^skipped: //p; q; }' "$4")
    if (($2 == 0)); then
        verdict ok "$1 ($3 s)"
    elif (($2 == 77)) && [[ -n $reason ]] && ! grep -aq '^FAILED' "$4"; then
        judge_skip "$1" "$reason"
    else
        verdict FAIL "$1 (status $2): ${*:5}"$'\n'"$(tail -n 25 "$4" | tr -d '\0' | sed 's/^/      /')"
    fi
}

# Fails if a test has failed, or if there was none.
totals() {
    awk '{ n[$1]++ } END {
        printf "%d passed, %d failed, %d skipped\n", n["ok"], n["FAIL"], n["skip"]
        exit n["FAIL"] > 0 || NR == 0
    }' "$verdicts"
}
