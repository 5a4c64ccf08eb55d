EXTRA_DIST += tests/README.md tests/run tests/runner/cases.sh tests/runner/runner.sh \
    tests/runner/verdicts.sh

check_PROGRAMS += tests/runner/reap
tests_runner_reap_LDFLAGS = -no-install
