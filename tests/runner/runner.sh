# shellcheck shell=bash
# A copy of tests/run, in a tree of made-up tests.
# shellcheck source=tests/programs/common.sh
. "$SOURCE/tests/programs/common.sh"
unset TEST_TAGS TEST_EXCEPT TEST_TIMEOUT

mkdir -p tree/tests/{runner,made_up} build/tests/runner
cp "$SOURCE/tests/run" tree/tests
cp "$SOURCE/tests/runner/verdicts.sh" tree/tests/runner
ln -s "$BUILD/tests/runner/reap" build/tests/runner
echo 'HAVE_CUDA=no HAVE_CMOCKA=no' >build/tests/config.sh

cases() { cat >tree/tests/made_up/cases.sh; }

# runs STATUS TOTALS [REGEX]
runs() {
    exits "$1" tree/tests/run build "${@:3}"
    same "$(tail -n 1 out)" "$2"
}

those() { awk -v verdict="$1" '$1 == verdict { print $2 }' out | tr -d : | sort | xargs; }

chooses_by_tags_and_name() {
    cases <<'END'
tagged mpich test_case one true
tagged mpich,sanitize test_case two true
tagged sanitize tagged waits test_case three true
test_case four true
tagged sanitize gpu_case five false
END
    runs 0 '4 passed, 0 failed, 1 skipped'
    TEST_TAGS=mpich runs 0 '2 passed, 0 failed, 0 skipped'
    same "$(those ok)" 'one two'
    TEST_TAGS=sanitize,-mpich runs 0 '1 passed, 0 failed, 1 skipped'
    same "$(those ok), $(those skip)" 'three, five'
    TEST_TAGS=sanitize,-gpu runs 0 '1 passed, 0 failed, 0 skipped' 'o$|five'
    TEST_TAGS=openmpi5 runs 1 '0 passed, 0 failed, 0 skipped'
    TEST_TAGS=sanitize exits 0 tree/tests/run --list build
    same "$(paste -sd , out)" 'two mpich sanitize,five sanitize gpu,three sanitize waits'
}

refuses_an_unknown_tag() {
    cases <<<'test_case one true'
    TEST_TAGS=-mpihc exits 2 tree/tests/run build
    has err "'mpihc' is none of the tags"
    cases <<<'test_case one true; tagged mpich,sanitise test_case two true'
    exits 2 tree/tests/run build
    has err "'sanitise' is none of the tags"
}

fails_an_unexpected_skip() {
    cases <<'END'
gpu_case early true
test_case late sh -c 'echo "needs a GPU? no"; echo "skipped: needs Spin"; exit 77'
END
    runs 0 '0 passed, 0 failed, 2 skipped'
    TEST_MAY_SKIP='needs (a GPU|Spin)' runs 0 '0 passed, 0 failed, 2 skipped'
    TEST_MAY_SKIP='needs a GPU' runs 1 '0 passed, 1 failed, 1 skipped'
    has out '^FAIL  late: an unexpected skip: needs Spin$'
    TEST_MAY_SKIP='' runs 1 '0 passed, 2 failed, 0 skipped'
}

counts_no_failure_as_a_skip() {
    cases <<'END'
test_case stray-status sh -c 'echo "C compiler cannot create executables"; exit 77'
test_case failed-before sh -c 'echo "FAILED sums"; echo "skipped: the rest"; exit 77'
test_case failed-after sh -c 'echo "skipped: a part"; exit 1'
END
    runs 1 '0 passed, 3 failed, 0 skipped'
}

a_job_that_crashes_after_its_skip_fails() {
    printf '%s\n' 'echo "skipped: this MPI has no such thing"' "exit \$1" >launcher
    MPIEXEC='sh launcher 0' exits 77 "$SOURCE/tests/mpi/launch" 1 --
    MPIEXEC='sh launcher 139' exits 1 "$SOURCE/tests/mpi/launch" 1 --
}

# Two meet in a pipe, so neither ends without the other. A plain test runs alone.
runs_waiting_tests_side_by_side() {
    mkfifo pipe
    cases <<'END'
tagged waits test_case writes sh -c 'touch begun; echo >pipe'
test_case alone sh -c 'sleep 0.2; test ! -e begun'
tagged waits test_case reads cat pipe
for i in 1 2 3 4 5 6; do
    tagged waits test_case "fails-$i" sh -c 'echo + >>running; sleep 0.1; echo - >>running; false'
done
END
    TEST_TIMEOUT=30 runs 1 '3 passed, 6 failed, 0 skipped'
    same "$(those ok)" 'alone reads writes'
    awk '($1 == "+" ? ++n : --n) > 4 { exit 1 }' running || fail "more than four ran at once"
}

# Its grandchild has a session and an environment of its own, and ignores SIGTERM. All hold a lock.
make_deserter() {
    cat >deserter <<'END'
exec 9>lock
flock 9
setsid --fork env -i /bin/sh -c 'trap "" TERM; sleep 100 & : >deserted; wait'
until [ -e deserted ]; do sleep 0.05; done
exec "$@"
END
}

all_are_gone() {
    rm deserted || fail "no process was started"
    flock --nonblock lock true || fail "a process is left"
}

leaves_no_process_behind() {
    make_deserter
    cases <<<'test_case hangs sh deserter sleep 100'
    TEST_TIMEOUT=3 runs 1 '0 passed, 1 failed, 0 skipped'
    has out '^FAIL  hangs \(status 124\)'
    all_are_gone
    cases <<<'test_case passes sh deserter true'
    runs 0 '1 passed, 0 failed, 0 skipped'
    all_are_gone
}

# As by Ctrl-C, which reaches a process group.
leaves_none_when_interrupted() {
    make_deserter
    cases <<<'test_case hangs sh deserter sleep 100; test_case next touch went-on'
    set -m
    tree/tests/run build >out 2>err &
    until [[ -e deserted ]]; do sleep 0.05; done
    kill -INT -- -$!
    wait $! || true
    all_are_gone
    [[ ! -e went-on ]] || fail "the run went on"
}

keeps_the_input_open() {
    cases <<<'test_case reads sh -c "timeout 0.2 cat; test \$? = 124"'
    runs 0 '1 passed, 0 failed, 0 skipped' </dev/null
}

"$@"
